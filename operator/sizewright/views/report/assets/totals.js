const isCounted = ({ advice: [first] }) => first.safe && first.saving;
const sum = (items, value) => items.reduce((total, one) => total + value(one), 0);
const saved = (workloads, key) => sum(workloads.filter(isCounted), (one) => one.advice[0].saving[key]);

function currencyOf(workloads) {
  const names = new Set(workloads.filter(({ advice }) => advice[0].saving).map(({ advice }) => advice[0].currency));
  return names.size > 1 ? "in mixed currencies" : ([...names][0] ?? "");
}

function setCard(id, value, note) {
  if (!byId(id)) return;
  byId(id).querySelector("strong").textContent = value;
  if (note !== undefined) byId(id).lastElementChild.textContent = note;
}

function drawTotals(workloads, isFiltered) {
  const money = (value) => `${figure(value)} ${currencyOf(workloads)}`.trim();
  const hasAny = workloads.some(({ advice }) => advice[0].saving);
  const added = -sum(workloads.filter(isCounted), ({ advice }) => Math.min(0, advice[0].saving.monthly));
  const scope = isFiltered ? "for the workloads shown" : "from the advice that is safe to apply";
  setCard("monthly", hasAny ? money(saved(workloads, "monthly")) : "–", added ? `net of ${money(added)} in added cost` : scope);
  for (const key of ["cpu", "memory"]) setCard(key, hasAny ? figure(saved(workloads, key), 1) : "–");
  const realised = (index) => money(sum(workloads, (one) => one.realised?.[index] ?? 0));
  setCard("realised", realised(0), `by applied advice; now ${realised(1)} a month`);
  setCard("risky", workloads.filter(({ risks }) => risks.length).length.toLocaleString("en"));

  const waiting = sum(workloads.filter(isCounted), ({ advice }) => advice[0].waiting);
  byId("waiting").hidden = !waiting;
  byId("waiting").textContent = `A further ${money(waiting)} a month waits for a later step, or for qos: may-change or mem-limit: request.`;

  const unsafe = workloads.filter(({ advice }) => advice[0].safe === false);
  const apart = money(sum(unsafe, ({ advice }) => advice[0].saving?.monthly ?? 0));
  byId("unsafe").hidden = !unsafe.length;
  byId("unsafe").textContent = `The totals leave out the advice that is not safe to apply (${unsafe.length.toLocaleString("en")} here), which would save ${apart} a month.`;
}

function drawGroups(workloads, key, choose) {
  const groups = new Map();
  for (const one of workloads) {
    const name = key === "namespace" ? one.namespace : Object.hasOwn(one.labels, key) ? one.labels[key] : "";
    (groups.get(name) ?? groups.set(name, []).get(name)).push(one);
  }
  const ranked = [...groups].map(([name, members]) => [name, members, saved(members, "monthly")]).sort((a, b) => b[2] - a[2]);
  const rows = ranked.map(([name, members, monthly]) => {
    const link = name ? html("button", {}, name) : `No ${key}`;
    if (name) link.addEventListener("click", () => choose(key === "namespace" ? { namespace: name } : { label: `${key}=${name}` }));
    const numbers = [members.length, members.filter(({ risks }) => risks.length).length, figure(monthly)];
    return html("tr", {}, html("td", {}, link), numbers.map((text) => html("td", { class: "number" }, String(text))));
  });
  const focused = byId("groups").contains(document.activeElement) && document.activeElement.textContent;
  byId("groups").replaceChildren(...rows);
  [...byId("groups").querySelectorAll("button")].find((one) => one.textContent === focused)?.focus();
}
