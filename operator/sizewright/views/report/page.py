"""The report as one HTML document: an entry for each workload, and their totals."""

import base64
import hashlib
import re
from collections.abc import Callable, Hashable, Sequence
from importlib.resources import files

import jinja2

from sizewright.api.bill import IDLE, Bill
from sizewright.api.conditions import ConditionType, find
from sizewright.api.evidence import Evidence
from sizewright.api.objects import Json, qualified
from sizewright.api.recommendation import Recommendation, RecommendationList, Totals, by_workload
from sizewright.base.errors import Reason, describe_errors
from sizewright.base.units import format_time
from sizewright.views.age import age_line
from sizewright.views.alternatives import why_another
from sizewright.views.bill import sentences
from sizewright.views.report.plots import plots
from sizewright.views.risk import risks
from sizewright.views.rows import change_rows, in_words, remarks, replay_rows, worded_rows
from sizewright.views.steps import harm_lines, heading_lines
from sizewright.views.verification import follow_up_lines

_VERDICTS = {
    ConditionType.SAFE_TO_APPLY: "Safe to apply",
    ConditionType.ADMISSIBLE: "The namespace admits it",
    ConditionType.SCHEDULABLE: "It fits the nodes",
}
_MERGES = {Reason.WATCHING.value: "watching", Reason.HEALTHY.value: "healthy", Reason.REVERTED.value: "reverted"}
_ANSWERS = {"True": "yes", "False": "no", "Unknown": "unknown"}
# In the order in which they depend on each other.
_SCRIPTS = ("dom.js", "view.js", "chart.js", "detail.js", "totals.js", "table.js")
# Text to paste, each with its title.
_Snippets = Callable[[Recommendation], list[tuple[str, str]]]


def content(
    results: RecommendationList,
    *,
    now: float,
    snippets: _Snippets = lambda one: [],
    way_back: _Snippets = lambda one: [],
    bill: Bill | None = None,
) -> Json:
    groups = by_workload(results.recommendations)
    # Two pieces of advice for one workload are alternatives, so their savings do not add up.
    counted = [group[0] for group in groups]
    workloads, totals = [_workload(group, snippets, way_back) for group in groups], Totals.of(results.recommendations)
    return {
        "written": format_time(now),
        "age": age_line(results, None),
        "workloads": workloads,
        "total": totals.saving,
        "prices": _prices(counted),
        "realised": totals.realised,
        "added_cost": -sum(
            one.saving.monthly for one in counted if one.saving and one.saving.monthly < 0 and one.is_safe
        ),
        "advised": sum(bool(one.status.recommended_value) for one in counted),
        "regressed": totals.regressed,
        "at_risk": sum(bool(one["risks"]) for one in workloads),
        "overlapping": sum(sum(bool(each["changes"]) for each in one["advice"]) > 1 for one in workloads),
        "idle": [one.status.description for one in results.recommendations if one.is_idle],
        "coverage": list(map(_plain, coverage.describe()))
        if (coverage := (bill and bill.coverage) or results.coverage)
        else [],
        "bill": bill,
        "bill_notes": list(sentences(bill)) if bill else [],
        "trend": _trend(bill) if bill else [],
        "errors": _plain(describe_errors(results.errors)),
    }


def _trend(bill: Bill) -> list[Json]:
    """With each period's share of the dearest, for its bar."""
    most = max((one.monthly for one in bill.periods or ()), default=0) or 1
    return [
        {
            "start": one.start,
            "monthly": one.monthly,
            "share": round(100 * one.monthly / most),
            "idle": sum(group.monthly for group in one.groups if group.name == IDLE),
            "realised": sum(group.realised or 0 for group in one.groups),
        }
        for one in bill.periods or ()
    ]


def _prices(counted: Sequence[Recommendation]) -> str:
    found = {(one.saving.cpu_price, one.saving.mem_price, one.saving.currency) for one in counted if one.saving}
    if len(found) != 1:
        return "The prices differ between workloads." if found else ""
    [(cpu, memory, currency)] = found
    unit = f" {currency}" if currency else ""
    hint = "" if currency else " --prices sets your own."
    return f"Requests are valued at {cpu:g}{unit} for a core-hour and {memory:g}{unit} for a GiB-hour.{hint}"


def _workload(group: Sequence[Recommendation], snippets: _Snippets, way_back: _Snippets) -> Json:
    target, found, realised = group[0].spec.target_ref, risks(group), Totals.of(group).realised
    # Several Analytics often give the very same advice.
    alike: dict[Hashable, list[Recommendation]] = {}
    for one in group:
        alike.setdefault((one.spec.type, one.is_safe, *change_rows(one)), []).append(one)
    merged = max((one for one in group if one.status.applied), key=lambda one: one.is_regressed, default=None)
    state = find(merged.status.conditions, ConditionType.REGRESSED) if merged else None
    is_regressed = bool(merged and merged.is_regressed)
    return {
        "merge": "regressed" if is_regressed else _MERGES.get(state.reason if state else "", "applied" * bool(merged)),
        "regression": merged and state and is_regressed and [_plain(state.message), way_back(merged)],
        "namespace": target.namespace,
        "name": target.name,
        "kind": target.kind,
        "cluster": group[0].cluster,
        "labels": group[0].labels | ({"cluster": group[0].cluster} if group[0].cluster else {}),
        "risk": round(sum(risk.weight for risk in found), 2),
        "risks": [one[:3] for one in found],
        "realised": realised and [realised.total, realised.monthly],
        "advice": [
            _advice(same, snippets, is_ambiguous=len({(one.spec.type, one.source) for one in group}) < len(group))
            | {"why": why_another(group[0], same[0])}
            for same in alike.values()
        ],
    }


def _advice(same: Sequence[Recommendation], snippets: _Snippets, *, is_ambiguous: bool) -> Json:
    one = same[0]
    status, saving, evidence = one.status, one.saving, one.status.evidence or Evidence()
    said = [(in_words(reason), _plain(message)) for reason, message in remarks(one)]
    sources = (qualified(each.metadata.namespace * is_ambiguous, each.source) for each in same)
    crons = (status.proposal.effective_hpa.crons if status.proposal and status.proposal.effective_hpa else None) or ()
    return {
        "type": one.spec.type,
        "analytics": ", ".join(dict.fromkeys(sources)),
        "updated": format_time(status.last_update_time.timestamp()) if status.last_update_time else "",
        "present": status.present or "",
        "summary": (status.summary or "")
        if status.recommended_value
        else f"No advice{f': {said[0][0].lower()}' if said else ''}",
        "safe": one.is_safe if status.recommended_value else None,
        "objection": "" if one.is_safe else _plain(one.verdict.message),
        "saving": saving and {"cpu": saving.cpu_cores, "memory": saving.memory_gib, "monthly": saving.monthly},
        "fixed": saving.as_fixed_count.monthly if saving and saving.as_fixed_count else None,
        "currency": (saving and saving.currency) or "",
        "verdicts": [
            f"{words}: {_ANSWERS[each.status]}"
            for type_, words in _VERDICTS.items()
            if (each := find(status.conditions, type_))
        ],
        "applied": list(map(_plain, follow_up_lines(one))),
        "changes": worded_rows(one),
        "steps": [*heading_lines(one), *harm_lines(one)],
        "waiting": saving.waiting.monthly if saving and saving.waiting else 0,
        "schedule": [
            f"At least {cron.target_replicas} pods from {cron.start} to {cron.end} ({cron.timezone})" for cron in crons
        ],
        "replay": [evidence.replay and evidence.replay.message, replay_rows(evidence.replay)],
        "backtest": [evidence.backtest and evidence.backtest.days, replay_rows(evidence.backtest)],
        "remarks": said,
        "snippets": snippets(one),
        "plots": plots(one),
    }


def _plain(message: str) -> str:
    return re.sub(r"`([^`]*)`", r'"\1"', message)


def render(content: Json) -> str:
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    style, script = _asset("report.css"), "\n".join(['"use strict";', *map(_asset, _SCRIPTS)])
    # Should text ever get through as markup, it could neither run nor fetch anything.
    policy = f"default-src 'none'; base-uri 'none'; style-src {_digest(style)}; script-src {_digest(script)}"
    return environment.from_string(_asset("report.html")).render(**content, style=style, script=script, policy=policy)


def _asset(name: str) -> str:
    return (files("sizewright.views.report") / "assets" / name).read_text(encoding="utf-8")


def _digest(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
