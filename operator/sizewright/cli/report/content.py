"""What the report says: one entry for each workload, and their totals."""

from collections import defaultdict
from collections.abc import Sequence

from sizewright.cli.report.plots import plots
from sizewright.cli.report.risk import risks
from sizewright.cli.rows import backtest_rows, changes, remarks
from sizewright.model.analytics import AnalyticsType
from sizewright.model.api import ANALYTICS_NAME_LABEL, Json
from sizewright.model.conditions import is_true
from sizewright.model.durations import format_time
from sizewright.model.errors import describe_errors
from sizewright.model.reasons import ConditionType
from sizewright.model.recommendation import Recommendation, total_saving
from sizewright.model.results import Results

# Not the greatest saving, which would hide that a workload needs more.
_PREFERRED = (AnalyticsType.COMBINED, AnalyticsType.RESOURCE, AnalyticsType.REPLICAS, AnalyticsType.HPA)
_VERDICTS = (ConditionType.ADMISSIBLE, ConditionType.SCHEDULABLE)
_ANSWERS = {"True": "yes", "False": "no", "Unknown": "unknown"}


def content(results: Results, *, now: float) -> Json:
    covering = defaultdict(list)
    for one in results.recommendations:
        covering[one.spec.target_ref.identity].append(one)
    groups = [sorted(group, key=_precedence) for _, group in sorted(covering.items())]
    # Two pieces of advice for one workload are alternatives, so their savings do not add up.
    counted = [group[0] for group in groups]
    workloads = [_workload(group) for group in groups]
    return {
        "written": format_time(now),
        "workloads": workloads,
        "total": total_saving(counted),
        "added_cost": -sum(one.saving.monthly for one in counted if one.saving and one.saving.monthly < 0),
        "advised": sum(bool(one.status.recommended_value) for one in counted),
        "at_risk": sum(bool(one["risks"]) for one in workloads),
        "overlapping": sum(len(group) > 1 for group in groups),
        "nodes": results.nodes,
        "errors": describe_errors(results.errors),
    }


def _precedence(one: Recommendation) -> tuple[bool, bool, bool, int, float, str, str]:
    status = one.status
    return (
        not status.recommended_value,
        one.saving is None,
        is_true(status.conditions, ConditionType.STALE),
        _PREFERRED.index(one.spec.type),
        -status.last_update_time.timestamp() if status.last_update_time else 0,
        one.metadata.namespace,
        one.metadata.name,
    )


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
        "analytics": (one.metadata.labels or {}).get(ANALYTICS_NAME_LABEL, ""),
        "updated": format_time(status.last_update_time.timestamp()) if status.last_update_time else "",
        "summary": (status.summary or "")
        if status.recommended_value
        else f"No advice{f': {said[0][0]}' if said else ''}",
        "saving": saving and {"cpu": saving.cpu_cores, "memory": saving.memory_gib, "monthly": saving.monthly},
        "verdicts": [
            f"{each.type}: {_ANSWERS[each.status]}" for each in status.conditions or () if each.type in _VERDICTS
        ],
        "changes": changes(one),
        "backtest": backtest_rows(one),
        "remarks": said,
        "plots": plots(one),
    }
