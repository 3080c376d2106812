function comparison(title, rows) {
  if (!rows.length) return null;
  const head = html("tr", {}, ["", "Present", "Proposed"].map((text) => html("th", {}, text)));
  const body = rows.map(([subject, setting, present, proposed]) => {
    const cells = [subject ? `${subject}: ${setting}` : setting, present || "–", proposed || "–"];
    return html("tr", {}, cells.map((text) => html("td", {}, text)));
  });
  return html("section", {}, html("h3", {}, title), html("table", {}, head, body));
}

const listed = (title, items) =>
  items.length && html("section", {}, html("h3", {}, title), html("ul", {}, items.map((item) => html("li", {}, item))));
const days = (count) => `${count} day${count === 1 ? "" : "s"}`;

function drawSnippet([title, text]) {
  if (!text) return html("p", { class: "alert caution" }, title);
  const [code, button] = [html("pre", {}, text), html("button", { class: "copy", "aria-label": `Copy: ${title}` }, "Copy")];
  let timer;
  button.addEventListener("click", async () => {
    try {
      await navigator.clipboard.writeText(text);
      button.textContent = "Copied";
    } catch {
      // A page that is not served over HTTPS has no clipboard.
      getSelection().selectAllChildren(code);
      button.textContent = document.execCommand("copy") ? "Copied" : "Press Ctrl+C";
    }
    for (const other of document.querySelectorAll(".copy")) if (other !== button) other.textContent = "Copy";
    clearTimeout(timer);
    timer = setTimeout(() => (button.textContent = "Copy"), 2000);
  });
  return html("section", { class: "snippet" }, html("h3", {}, button, title), code);
}

function drawAdvice(advice, risks) {
  const { saving, plots, changes, snippets } = advice;
  const [[replayTitle, replay], [backtestDays, backtest]] = [advice.replay, advice.backtest];
  const money = saving && `${figure(saving.monthly)} ${advice.currency}`.trim();
  const either = advice.fixed === null ? "" : ` with the autoscaler, or ${figure(advice.fixed)} with the fixed count`;
  const facts = [
    saving && `Saving: ${figure(saving.cpu)} cores, ${figure(saving.memory)} GiB, ${money} a month${either}`,
    ...advice.verdicts,
    advice.updated && `Written ${advice.updated}`,
    changes.length && !plots.length && "No usage was stored with this advice",
    changes.length && !backtest.length && "No backtest",
  ];
  const dangers = risks.filter(([, , sentence]) => sentence).map(([, label, sentence]) => [html("b", {}, label), `: ${sentence}`]);
  return [
    html("p", { class: "note" }, facts.filter(Boolean).join(" · ")),
    advice.why && html("p", { class: "note why" }, advice.why),
    changes.length && advice.objection && html("p", { class: "alert" }, `Do not apply this unread: ${advice.objection}`),
    html(
      "div",
      { class: "panels" },
      plots.map(drawChart),
      comparison("Changes", changes),
      listed("Steps", advice.steps),
      listed("Risks today", dangers),
      listed("Schedule", advice.schedule),
      listed("Applied", advice.applied),
      snippets.map(drawSnippet),
      comparison(`Replay. ${replayTitle}`, replay),
      comparison(`Backtest: advice from older history, replayed on the last ${days(backtestDays)}`, backtest),
      listed("Remarks", advice.remarks.map(([reason, message]) => [html("b", {}, reason), `: ${message}`])),
    ),
  ].filter(Boolean);
}

function drawRegression([message, snippets]) {
  const told = html("p", { class: "alert" }, `It has been worse since advice was applied. ${message}. Revert that change, or merge the new advice below.`);
  return html("div", { class: "regression" }, told, html("div", { class: "panels" }, snippets.map(drawSnippet)));
}

function drawDetail({ id, advice, risks, regression }) {
  const body = html("div", {});
  const tabs = advice.map(({ type, analytics }, index) => {
    const counted = index === 0 && advice.length > 1 && advice[0].saving;
    const tab = html("button", {}, type, analytics && ` · ${analytics}`, counted && " (in the totals)");
    tab.addEventListener("click", () => {
      view.open.set(id, index);
      writeAddress();
      show();
    });
    return tab;
  });
  function show() {
    const chosen = Math.min(view.open.get(id), advice.length - 1);
    tabs.forEach((tab, index) => tab.setAttribute("aria-pressed", index === chosen));
    body.replaceChildren(...drawAdvice(advice[chosen], risks));
  }
  show();
  const has = (...types) => advice.some(({ type, changes }) => changes.length && types.includes(type));
  const clash =
    has("Resource") &&
    has("Replicas", "HPA") &&
    html("p", { class: "note clash" }, "Apply only one of these, since each assumes that the others are not applied.");
  return html("tr", { class: "detail" }, html("td", { colspan: 6 }, regression && drawRegression(regression), html("div", { class: "tabs" }, tabs), clash, body));
}
