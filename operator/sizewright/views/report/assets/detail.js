function comparison(title, rows) {
  if (!rows.length) return null;
  const head = html("tr", {}, ["", "Present", "Proposed"].map((text) => html("th", {}, text)));
  const body = rows.map(([subject, setting, present, proposed]) => {
    const cells = [subject ? `${subject}: ${setting}` : setting, present || "–", proposed || "–"];
    return html("tr", {}, cells.map((text) => html("td", {}, text)));
  });
  return html("section", {}, html("h3", {}, title), html("table", {}, head, body));
}

function drawAdvice(advice) {
  const { saving, plots, changes, replay, backtest } = advice;
  const facts = [
    saving && `Saving: ${figure(saving.cpu)} cores, ${figure(saving.memory)} GiB, ${figure(saving.monthly)} a month`,
    ...advice.verdicts,
    advice.updated && `Written ${advice.updated}`,
    changes.length && !plots.length && "No usage was stored with this advice",
    changes.length && !backtest.length && "No backtest",
  ];
  const remarks = advice.remarks.map(([reason, message]) => html("li", {}, html("b", {}, reason), ` ${message}`));
  return [
    html("p", { class: "note" }, facts.filter(Boolean).join(" · ")),
    html(
      "div",
      { class: "panels" },
      plots.map(drawChart),
      comparison("Changes", changes),
      advice.applied.length &&
        html("section", {}, html("h3", {}, "Applied"), html("ul", {}, advice.applied.map((line) => html("li", {}, line)))),
      comparison("Replay: the proposed numbers, over the whole history", replay),
      comparison("Backtest: advice from older history, replayed on the newest", backtest),
      remarks.length && html("section", {}, html("h3", {}, "Remarks"), html("ul", {}, remarks)),
    ),
  ];
}

function drawDetail({ advice }) {
  const body = html("div", {});
  const tabs = advice.map(({ type, analytics }, index) => {
    const counted = index === 0 && advice.length > 1 && advice[0].saving;
    const tab = html("button", {}, type, analytics && ` · ${analytics}`, counted && " (counted)");
    tab.addEventListener("click", () => choose(index));
    return tab;
  });
  function choose(chosen) {
    tabs.forEach((tab, index) => tab.setAttribute("aria-pressed", index === chosen));
    body.replaceChildren(...drawAdvice(advice[chosen]));
  }
  choose(0);
  return html("tr", { class: "detail" }, html("td", { colspan: 6 }, html("div", { class: "tabs" }, tabs), body));
}
