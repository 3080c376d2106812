"""Why a workload's other pieces of advice differ from the one that leads."""

from sizewright.api.analytics import AnalyticsType
from sizewright.api.recommendation import Recommendation
from sizewright.views.rows import change_rows

_ASSUMES = {
    AnalyticsType.RESOURCE: "sizes the requests for today's count",
    AnalyticsType.REPLICAS: "sizes the count for today's requests",
    AnalyticsType.HPA: "sizes only the autoscaler, for today's requests",
    AnalyticsType.COMBINED: "sizes the requests and the count together",
}


def why_another(first: Recommendation, other: Recommendation) -> str | None:
    """None for the first itself, and where there is nothing to choose between."""
    if not other.status.recommended_value or change_rows(first) == change_rows(other):
        return None
    ours, theirs = AnalyticsType(first.spec.type), AnalyticsType(other.spec.type)
    cause = (
        f"{theirs} {_ASSUMES[theirs]}, and {ours} {_ASSUMES[ours]}."
        if ours is not theirs
        else f"It differs by {_keys(first, other) or 'the time of its analysis'}."
    )
    if not first.is_safe:
        return f"{cause} Neither is safe to apply."
    if not other.is_safe:
        return f"{cause} Export takes the {ours} advice that comes first, since this one is not safe."
    if ours is AnalyticsType.COMBINED and ours is not theirs:
        return f"{cause} Export takes the Combined advice."
    flag = f"--analytics {first.source}" if ours is theirs else f"--type {ours}"
    return f"{cause} Merge only one. The totals count the first, and export takes it with {flag}."


def _keys(*pieces: Recommendation) -> str:
    first, other = (
        {(one.key, one.value) for one in (own.status.evidence and own.status.evidence.keys) or ()} for own in pieces
    )
    return ", ".join(sorted({key for key, _ in first ^ other}))
