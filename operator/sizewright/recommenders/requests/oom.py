"""Raises memory after an OOM kill. The bump rests on the limit of that time, so applying it does not compound it."""

from dataclasses import replace

from sizewright.api.evidence import UsageEvidence
from sizewright.api.objects import changed
from sizewright.base.units import MEMORY, MIB, format_time, format_usage, round_up, to_datetime
from sizewright.config.keys import ResourceKeys
from sizewright.domain.advice import Case, ContainerAdvice, Sizing
from sizewright.domain.kills import kills_of
from sizewright.domain.pods import Container, OomKill

_LEAST_BUMP_BYTES = 100 * MIB
# A pod whose peak was this close to today's limit is taken to have died at it.
_NEAR_LIMIT = 0.8


def recover_from_oom(case: Case, advice: ContainerAdvice) -> ContainerAdvice | None:
    """None if there was no kill in the window."""
    keys, container = case.config.of(advice.present.name), advice.present
    kills = _kills(case, container) if keys.oom_protection else []
    if not kills:
        return None
    last, level = max(at for at, _ in kills), max(level for _, level in kills)
    needed = _bumped(keys, level)
    if any(kill.limit is None for kill in kills_of(case, container)):
        needed = max(needed, container.limits.get(MEMORY, 0))
    evidence = UsageEvidence(percentile=keys.mem_request_percentile, margin=0, rule="oom-bump-ratio")
    sizing = advice.sizings.get(MEMORY) or Sizing(needed, needed, needed, needed, evidence)
    sizing = sizing.needing(max(sizing.request, needed, keys.mem_min), "oom-bump-ratio")
    sizing = replace(
        sizing, lower=max(sizing.lower, needed), least_limit=max(sizing.least_limit, needed), is_urgent=True
    )
    return advice.with_sizing(
        MEMORY, replace(sizing, evidence=changed(sizing.evidence, oom_killed_at=to_datetime(last), oom_level=level))
    ).noting(
        "OOMKilled",
        f"was OOM-killed at {format_usage(MEMORY, level)}, last around {format_time(last)}; its true need is unknown, "
        f"so it gets at least {format_usage(MEMORY, needed)} (oom-bump-ratio)",
    )


def _bumped(keys: ResourceKeys, level: int) -> int:
    return round_up(MEMORY, max(level * keys.oom_bump_ratio, level + _LEAST_BUMP_BYTES))


def _kills(case: Case, container: Container) -> list[tuple[float, int]]:
    """Times and levels. The stored kill stands for all up to its time, and outlives the pod that reported it."""
    stored = case.memory.kill_of(container.name)
    known = [(stored.at.timestamp(), stored.level)] if stored else []
    # The series may date a newer kill to the start of its hour, and the limit that they record cannot compound.
    news = [
        (kill.at, _level(case, container, kill))
        for kill in kills_of(case, container)
        if not stored or kill.at > stored.at.timestamp() or (kill.limit and kill in case.history.oom_kills)
    ]
    since = case.now - case.config.of(container.name).mem_model_history_length
    return [(at, level) for at, level in (*known, *news) if at > since and level]


def _level(case: Case, container: Container, kill: OomKill) -> int:
    if kill.limit:
        return kill.limit
    series = case.history.of(MEMORY, container.name).get(kill.pod)
    peak = round(series.peak) if series else 0
    limit = container.limits.get(MEMORY, 0)
    # A limit that is a whole bump above the peak may be earlier advice, applied.
    near = _NEAR_LIMIT * limit <= peak <= limit < _bumped(case.config.of(container.name), peak)
    if kill.limit is None and limit and (not peak or near):
        return limit
    return peak or container.request(MEMORY) or 0
