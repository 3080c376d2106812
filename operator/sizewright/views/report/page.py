"""The report as one HTML document: an entry for each workload, and their totals."""

import base64
import hashlib
from collections.abc import Sequence
from importlib.resources import files

import jinja2

from sizewright.api.conditions import ConditionType
from sizewright.api.objects import Json
from sizewright.api.recommendation import Recommendation, RecommendationList, Totals, by_workload
from sizewright.base.errors import describe_errors
from sizewright.base.units import format_time
from sizewright.views.report.plots import plots
from sizewright.views.report.risk import risks
from sizewright.views.rows import change_rows, remarks, replay_rows
from sizewright.views.verification import follow_up_lines

_VERDICTS = (ConditionType.SAFE_TO_APPLY, ConditionType.ADMISSIBLE, ConditionType.SCHEDULABLE)
_ANSWERS = {"True": "yes", "False": "no", "Unknown": "unknown"}
# In the order in which they depend on each other.
_SCRIPTS = ("dom.js", "chart.js", "detail.js", "table.js")


def content(results: RecommendationList, *, now: float) -> Json:
    groups = by_workload(results.recommendations)
    # Two pieces of advice for one workload are alternatives, so their savings do not add up.
    counted = [group[0] for group in groups]
    workloads, totals = [_workload(group) for group in groups], Totals.of(results.recommendations)
    return {
        "written": format_time(now),
        "workloads": workloads,
        "total": totals.saving,
        "realised": totals.realised,
        "regressed": totals.regressed,
        "unsafe": totals.unsafe,
        "unsafe_total": totals.unsafe_saving,
        "added_cost": -sum(
            one.saving.monthly for one in counted if one.saving and one.saving.monthly < 0 and one.is_safe
        ),
        "advised": sum(bool(one.status.recommended_value) for one in counted),
        "at_risk": sum(bool(one["risks"]) for one in workloads),
        "overlapping": sum(len(group) > 1 for group in groups),
        "idle": [one.status.description for one in results.recommendations if one.status.action == "Delete"],
        "nodes": results.nodes,
        "errors": describe_errors(results.errors),
    }


def _workload(group: Sequence[Recommendation]) -> Json:
    target = group[0].spec.target_ref
    found = risks(group)
    return {
        "namespace": target.namespace,
        "name": target.name,
        "kind": target.kind,
        "risk": round(sum(risk.weight for risk in found), 2),
        "risks": found,
        "advice": [_advice(one) for one in group],
    }


def _advice(one: Recommendation) -> Json:
    status, saving, said = one.status, one.saving, remarks(one)
    return {
        "type": one.spec.type,
        "analytics": one.source,
        "updated": format_time(status.last_update_time.timestamp()) if status.last_update_time else "",
        "summary": (status.summary or "")
        if status.recommended_value
        else f"No advice{f': {said[0][0]}' if said else ''}",
        "saving": saving and {"cpu": saving.cpu_cores, "memory": saving.memory_gib, "monthly": saving.monthly},
        "verdicts": [
            f"{each.type}: {_ANSWERS[each.status]}" for each in status.conditions or () if each.type in _VERDICTS
        ],
        "applied": list(follow_up_lines(one)),
        "changes": change_rows(one),
        "replay": replay_rows(status.evidence.replay if status.evidence else None),
        "backtest": replay_rows(status.evidence.backtest if status.evidence else None),
        "remarks": said,
        "plots": plots(one),
    }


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
