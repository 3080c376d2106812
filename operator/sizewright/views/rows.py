"""Present against proposed values, as plain rows."""

import re
from typing import NamedTuple

from sizewright.api.backtest import Replay
from sizewright.api.codec import analysed_values, proposed_values
from sizewright.api.conditions import ConditionType, flaws, is_true
from sizewright.api.objects import Quantities, qualified
from sizewright.api.recommendation import Recommendation
from sizewright.api.values import REPLICAS, REQUEST, Key, differing
from sizewright.base.units import SIZED, parse_amount, to_usage

_ACRONYMS = ("CPU", "CRD", "HPA", "OOM", "QOS", "VPA")


class Row(NamedTuple):
    # Empty for a setting of the whole workload.
    container: str
    setting: str
    present: str
    proposed: str


def change_rows(recommendation: Recommendation) -> list[Row]:
    proposal, evidence = recommendation.status.proposal, recommendation.status.evidence
    if proposal is None or evidence is None:
        return []
    present, proposed, rows = analysed_values(evidence), proposed_values(proposal), []
    if REPLICAS in proposed and REPLICAS in present:
        rows.append(Row("", "replicas", str(present[REPLICAS]), str(proposed[REPLICAS])))
    if hpa := proposal.effective_hpa:
        rows.append(Row("", "HPA", evidence.autoscaler.settings if evidence.autoscaler else "", hpa.describe()))
    for request in (Key(REQUEST, one, each.container_name) for each in proposal.containers or () for one in SIZED):
        for key in (request, request.limit):
            if key in (proposed if key == request else differing(present, proposed)):
                before = key.text(present[key]) if key in present else ""
                rows.append(Row(key.container, key.setting, before, key.text(proposed[key])))
    return rows


def worded_rows(recommendation: Recommendation) -> list[Row]:
    """For people. Beside an autoscaler the count is an alternative, which the saving does not rest on."""
    rows, evidence = change_rows(recommendation), recommendation.status.evidence
    if not (any(row.setting == "HPA" for row in rows) or (evidence and evidence.autoscaler)):
        return rows
    counts = [row._replace(setting="replicas without HPA") for row in rows if row.setting == "replicas"]
    return [*(row for row in rows if row.setting != "replicas"), *counts]


def replay_rows(replay: Replay | None) -> list[Row]:
    if replay is None:
        return []
    rows = []
    for one in replay.containers or ():
        rows += _compare(one.container_name, one.present, one.proposed, _REQUEST_SCORES)
    if scaling := replay.replicas:
        for subject, proposed in (("fixed", scaling.replicas), ("autoscaled", scaling.autoscaler)):
            rows += _compare(subject, scaling.present, proposed, _REPLICA_SCORES) if proposed else []
    return rows


def _compare(subject: str, present: object, proposed: object, scores: dict[str, tuple[str, str]]) -> list[Row]:
    rows = []
    for field, (label, form) in scores.items():
        cells = ["" if (value := getattr(side, field)) is None else _cell(value, form) for side in (present, proposed)]
        if any(cells):
            rows.append(Row(subject, label, *cells))
    return rows


def _cell(value: object, form: str) -> str:
    return "/".join(value.values()) if isinstance(value, dict) else format(value, form)


def remarks(recommendation: Recommendation) -> list[tuple[str, str]]:
    """The reason and message of everything that speaks against merging it unread."""
    flagged, notes = [condition for _, condition in flaws(recommendation.status.conditions)], recommendation.notes
    return list(
        dict.fromkeys([*((one.reason, one.message) for one in flagged), *((n.reason, n.message) for n in notes)])
    )


def objections(recommendation: Recommendation) -> list[tuple[str, str]]:
    """Those of the remarks that say why there is no advice, or why it is not safe."""
    status, notes = recommendation.status, recommendation.notes
    flagged = [(one.reason, one.message) for flaw, one in status.standing_flaws if flaw.unsafe]
    return list(dict.fromkeys([*flagged, *((one.reason, one.message) for one in notes if one.is_objection)]))


def is_ready(recommendation: Recommendation) -> bool:
    return is_true(recommendation.status.conditions, ConditionType.READY)


_REQUEST_SCORES = {
    "requests": ("requests replayed", ""),
    "limits": ("limits replayed", ""),
    "cpu_time_above_request": ("time above the CPU request", ".1%"),
    "cpu_time_above_limit": ("time above the CPU limit", ".1%"),
    "cpu_unused": ("CPU unused", ".0%"),
    "memory_days_above_request": ("days above the memory request", "d"),
    "memory_days_above_limit": ("days above the memory limit", "d"),
    "memory_unused": ("memory unused", ".0%"),
}
_REPLICA_SCORES = {
    "settings": ("scaling replayed", ""),
    "replica_hours": ("replica-hours", ",.0f"),
    "time_overloaded": ("time overloaded", ".1%"),
    "time_at_max_replicas": ("time at maxReplicas", ".1%"),
}


def level(quantities: Quantities | None, resource: str) -> float | None:
    """In cores or bytes. None also for what is no quantity, since a file may have been edited."""
    try:
        return to_usage(resource, parse_amount(resource, (quantities or {})[resource]))
    except (KeyError, ValueError):
        return None


def in_words(reason: str) -> str:
    """ShortHistory becomes "Short history"."""
    if not re.fullmatch(r"[A-Z][A-Za-z]*", reason):
        return reason
    words = re.findall(r"[A-Z]+(?![a-z])|[A-Z][a-z]+", reason)
    text = " ".join(word.upper() if word.upper() in _ACRONYMS else word.lower() for word in words)
    return text[0].upper() + text[1:]


def workload_name(one: Recommendation) -> str:
    ref = one.spec.target_ref
    return f"{one.cluster}{': ' * bool(one.cluster)}{qualified(ref.namespace, ref.name)}"
