// The address holds the whole view, so that a reload, a link and Back all show the same page.
const USUAL_VIEW = { search: "", namespace: "", label: "", risk: "", merge: "", group: "", sort: "-monthly", page: "0" };
const view = {};

function readAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  for (const [name, usual] of Object.entries(USUAL_VIEW)) view[name] = given.get(name) || usual;
  if (!/^-?(name|advice|cpu|memory|monthly|risk)$/.test(view.sort)) view.sort = USUAL_VIEW.sort;
  // The tab that is chosen in each open workload.
  view.open = new Map(given.getAll("open").map((text) => text.split(/:(?=\d+$)/)).map(([id, tab]) => [id, Number(tab) || 0]));
}

function writeAddress({ replaces = false } = {}) {
  const pairs = Object.keys(USUAL_VIEW).filter((name) => view[name] !== USUAL_VIEW[name]).map((name) => [name, view[name]]);
  const text = new URLSearchParams([...pairs, ...[...view.open].map(([id, tab]) => ["open", `${id}:${tab}`])]);
  history[replaces ? "replaceState" : "pushState"](null, "", `#${text}`);
}
