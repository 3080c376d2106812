const PAGE_ROWS = 50;
const FILTERS = ["search", "namespace", "label", "risk", "merge", "group"];
const MERGES = ["applied", "watching", "healthy", "regressed", "reverted"];
const ANY_RISK = "any";
const collator = new Intl.Collator("en", { numeric: true });
const workloads = JSON.parse(byId("data").textContent).map((workload) => {
  const { cluster, namespace, name, kind, risk, risks, advice } = workload;
  const pairs = Object.entries(workload.labels).map((pair) => pair.join("="));
  // What its row shows, and its labels.
  const words = [
    `${cluster ? `${cluster}: ` : ""}${namespace}/${name}`,
    kind,
    ...risks.map(([, label]) => label),
    ...[advice[0].present, advice[0].summary, advice[0].safe === false ? "not safe" : "", workload.merge],
    ...pairs,
  ];
  const keys = { name: words[0], advice: advice[0].summary, risk, ...advice[0].saving };
  return { ...workload, id: `${kind}/${words[0]}`, keys, pairs, text: words.join("\n").toLowerCase() };
});
const distinct = (values) => [...new Set(workloads.flatMap(values))].sort(collator.compare);
const labelKeys = distinct(({ labels }) => Object.keys(labels));
USUAL_VIEW.group = labelKeys.find((key) => /(^|\/)team$/.test(key)) ?? "namespace";

const sortKey = () => view.sort.replace(/^-/, "");
const isDescending = () => view.sort.startsWith("-");

function compare(key, sign) {
  return (one, other) => {
    const [a, b] = [one.keys[key], other.keys[key]];
    // A workload without a figure comes last in either direction.
    if (a === undefined || b === undefined) return (a === undefined) - (b === undefined);
    return (typeof a === "string" ? collator.compare(a, b) : a - b) * sign;
  };
}

function matching() {
  const words = view.search.toLowerCase().split(/\s+/);
  return workloads.filter(
    ({ text, namespace, pairs, risks, merge }) =>
      words.every((word) => text.includes(word)) &&
      (!view.namespace || namespace === view.namespace) &&
      (!view.label || pairs.includes(view.label)) &&
      (!view.merge || merge === view.merge || (merge && view.merge === "applied")) &&
      (!view.risk || risks.some(([, label]) => view.risk === ANY_RISK || label === view.risk)),
  );
}

const sorted = () => matching().sort(compare(sortKey(), isDescending() ? -1 : 1));

function change(fields, how) {
  Object.assign(view, { page: "0" }, fields);
  writeAddress(how);
  draw();
}

function draw() {
  for (const name of FILTERS) {
    const field = byId(name);
    // An address from another report may name what this one lacks, and that filter is still in force.
    if (field.options && ![...field.options].some((one) => one.value === view[name])) field.append(option(view[name]));
    if (field.value !== view[name]) field.value = view[name];
  }
  for (const heading of document.querySelectorAll("[data-sort]")) {
    if (heading.dataset.sort === sortKey()) heading.setAttribute("aria-sort", isDescending() ? "descending" : "ascending");
    else heading.removeAttribute("aria-sort");
  }
  for (const button of document.querySelectorAll("[data-rank]")) {
    button.setAttribute("aria-pressed", view.sort === `-${button.dataset.rank}`);
  }
  const matches = sorted();
  drawTotals(matches, matches.length < workloads.length);
  drawGroups(matches, view.group, change);
  drawPage(matches);
}

function drawPage(matches) {
  const total = matches.length;
  const page = Math.max(0, Math.min(parseInt(view.page) || 0, Math.ceil(total / PAGE_ROWS) - 1));
  const first = page * PAGE_ROWS;
  const shown = matches.slice(first, first + PAGE_ROWS);
  const [from, to, all] = [first + 1, first + shown.length, total].map((number) => number.toLocaleString("en"));
  const nothing = workloads.length ? "No workload matches" : "There are no Recommendations";
  view.page = String(page);
  byId("rows").replaceChildren(...shown.flatMap(drawRows));
  byId("count").textContent = total ? `${from}–${to} of ${all}` : nothing;
  byId("previous").disabled = page === 0;
  byId("next").disabled = first + PAGE_ROWS >= total;
}

function drawRows(workload) {
  const { id, keys, advice } = workload;
  const opener = html("button", { "aria-expanded": view.open.has(id) }, keys.name);
  const number = (value, unit) =>
    html("td", { class: value <= -0.005 ? "number cost" : "number", "data-unit": unit }, value === undefined ? "–" : figure(value));
  const badge = ([weight, label, sentence]) =>
    html("span", { class: `badge ${weight >= 50 ? "grave" : weight <= 10 ? "slight" : ""}`, title: sentence }, label);
  const row = html(
    "tr",
    { class: "workload" },
    html("td", {}, opener, html("small", {}, workload.kind), workload.merge && html("span", { class: `badge merge ${workload.merge}` }, workload.merge)),
    html(
      "td",
      {},
      advice[0].present && html("span", { class: "was" }, `${advice[0].present} → `),
      keys.advice,
      advice[0].safe === false && html("small", {}, "not safe"),
      advice.length > 1 && html("small", {}, `+${advice.length - 1} more`),
    ),
    number(keys.cpu, "cores"),
    number(keys.memory, "GiB"),
    number(keys.monthly, `${advice[0].currency} a month`),
    html("td", {}, workload.risks.filter(([, label]) => label !== "Regressed").map(badge)),
  );
  row.addEventListener("click", (event) => {
    if (event.target !== opener && !getSelection().isCollapsed) return;
    if (view.open.delete(id)) row.nextElementSibling.remove();
    else {
      view.open.set(id, 0);
      row.after(drawDetail(workload));
    }
    opener.setAttribute("aria-expanded", view.open.has(id));
    writeAddress();
  });
  return view.open.has(id) ? [row, drawDetail(workload)] : [row];
}

const option = (value, text = value) => html("option", { value }, text);
const options = (values) => values.map((one) => option(one));
byId("namespace").append(...options(distinct((one) => one.namespace)));
byId("label").append(...options(distinct((one) => one.pairs)));
byId("risk").append(option(ANY_RISK, "At risk"), ...options(distinct(({ risks }) => risks.map(([, label]) => label))));
byId("merge").append(...options(MERGES));
byId("group").append(...options(["namespace", ...labelKeys.filter((key) => key !== "namespace")]));

for (const heading of document.querySelectorAll("[data-sort]")) {
  const key = heading.dataset.sort;
  const startsDescending = key !== "name" && key !== "advice";
  heading.addEventListener("click", () => {
    change({ sort: ((key === sortKey() ? !isDescending() : startsDescending) ? "-" : "") + key });
  });
}
for (const button of document.querySelectorAll("[data-rank]")) {
  button.addEventListener("click", () => change({ sort: `-${button.dataset.rank}` }));
}
for (const name of FILTERS) {
  // One search is one step back, however many letters it has.
  byId(name).addEventListener("input", ({ target }) =>
    change({ [name]: target.value }, { replaces: name === "search" && view.search !== "" }),
  );
}
byId("regressed")?.addEventListener("click", () => setTimeout(() => document.querySelector("main").scrollIntoView()));
byId("previous").addEventListener("click", () => change({ page: String(Number(view.page) - 1) }));
byId("next").addEventListener("click", () => change({ page: String(Number(view.page) + 1) }));

function restore() {
  readAddress();
  draw();
}
// A link shows the workload that was opened last, also where a newer report has it on another page.
function showOpened() {
  const id = [...view.open.keys()].at(-1);
  const index = sorted().findIndex((one) => one.id === id);
  if (index < 0) return;
  view.page = String(Math.floor(index / PAGE_ROWS));
  draw();
  history.scrollRestoration = "manual";
  document.querySelectorAll(".workload")[index % PAGE_ROWS].scrollIntoView();
}
addEventListener("popstate", restore);
addEventListener("hashchange", showOpened);
restore();
showOpened();
