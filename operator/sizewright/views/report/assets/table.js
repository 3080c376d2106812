const PAGE_ROWS = 50;
const workloads = JSON.parse(byId("data").textContent).map((workload) => {
  const { namespace, name, kind, risk, risks, advice } = workload;
  const words = [
    `${namespace}/${name}`,
    kind,
    ...risks.map(([, label]) => label),
    ...advice.flatMap((one) => [one.type, one.analytics, one.summary, ...one.remarks.map(([reason]) => reason)]),
  ];
  const keys = { name: words[0], advice: advice[0].summary, risk, ...advice[0].saving };
  return { ...workload, keys, text: words.join("\n").toLowerCase(), isOpen: false };
});
const view = { key: "monthly", descending: true, page: 0, matches: [] };
const collator = new Intl.Collator("en", { numeric: true });

function compare(one, other) {
  const [a, b] = [one.keys[view.key], other.keys[view.key]];
  // A workload without a figure comes last in either direction.
  if (a === undefined || b === undefined) return (a === undefined) - (b === undefined);
  return (typeof a === "string" ? collator.compare(a, b) : a - b) * (view.descending ? -1 : 1);
}

function sortBy(key, descending) {
  Object.assign(view, { key, descending });
  for (const heading of document.querySelectorAll("[data-sort]")) {
    if (heading.dataset.sort === key) heading.setAttribute("aria-sort", descending ? "descending" : "ascending");
    else heading.removeAttribute("aria-sort");
  }
  for (const button of document.querySelectorAll("[data-rank]")) {
    button.setAttribute("aria-pressed", descending && button.dataset.rank === key);
  }
  search();
}

function search() {
  const words = byId("search").value.toLowerCase().split(/\s+/);
  view.matches = workloads.filter(({ text }) => words.every((word) => text.includes(word))).sort(compare);
  showPage(0);
}

function showPage(page) {
  view.page = page;
  const [first, total] = [page * PAGE_ROWS, view.matches.length];
  const shown = view.matches.slice(first, first + PAGE_ROWS);
  const [from, to, all] = [first + 1, first + shown.length, total].map((number) => number.toLocaleString("en"));
  const nothing = workloads.length ? "No workload matches" : "There are no Recommendations";
  byId("rows").replaceChildren(...shown.flatMap(drawRows));
  byId("count").textContent = total ? `${from}–${to} of ${all}` : nothing;
  byId("previous").disabled = page === 0;
  byId("next").disabled = first + PAGE_ROWS >= total;
}

function drawRows(workload) {
  const { keys, advice } = workload;
  const opener = html("button", { "aria-expanded": workload.isOpen }, keys.name);
  const number = (value) =>
    html("td", { class: value <= -0.005 ? "number cost" : "number" }, value === undefined ? "–" : figure(value));
  const badge = ([weight, label]) =>
    html("span", { class: `badge ${weight >= 50 ? "grave" : weight <= 10 ? "slight" : ""}` }, label);
  const row = html(
    "tr",
    { class: "workload" },
    html("td", {}, opener, html("small", {}, workload.kind)),
    html("td", {}, keys.advice, advice.length > 1 && html("small", {}, `+${advice.length - 1} more`)),
    [keys.cpu, keys.memory, keys.monthly].map(number),
    html("td", {}, workload.risks.map(badge)),
  );
  row.addEventListener("click", () => {
    workload.isOpen = !workload.isOpen;
    opener.setAttribute("aria-expanded", workload.isOpen);
    if (workload.isOpen) row.after(drawDetail(workload));
    else row.nextElementSibling.remove();
  });
  return workload.isOpen ? [row, drawDetail(workload)] : [row];
}

for (const heading of document.querySelectorAll("[data-sort]")) {
  const key = heading.dataset.sort;
  const isText = key === "name" || key === "advice";
  heading.addEventListener("click", () => sortBy(key, key === view.key ? !view.descending : !isText));
}
for (const button of document.querySelectorAll("[data-rank]")) {
  button.addEventListener("click", () => sortBy(button.dataset.rank, true));
}
byId("search").addEventListener("input", search);
byId("previous").addEventListener("click", () => showPage(view.page - 1));
byId("next").addEventListener("click", () => showPage(view.page + 1));
sortBy("monthly", true);
