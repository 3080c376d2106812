"""Raises memory after a kill or an eviction. A bump rests on the limit of that time, so it does not compound."""

from dataclasses import replace

from sizewright.api.values import Key
from sizewright.base.errors import Reason
from sizewright.base.units import MEMORY, MIB, format_time, format_usage, round_up, to_datetime
from sizewright.config.keys import ResourceKeys
from sizewright.domain.advice import Case
from sizewright.domain.decision import Decision, Figures, Plan
from sizewright.domain.pods import Container, OomKill
from sizewright.recommenders.requests.formula import proposing
from sizewright.usage.deaths import deaths_of
from sizewright.usage.kills import kills_of

_RULE = "oom-bump-ratio"
_LEAST_BUMP_BYTES = 100 * MIB
# A pod whose peak was this close to today's limit is taken to have died at it.
_NEAR_LIMIT = 0.8


def recover_from_oom(case: Case, plan: Plan, key: Key) -> Plan | None:
    """None if there was no kill in the window."""
    keys, container = case.config.of(key.container), plan.container(key)
    kills = _kills(case, container) if keys.oom_protection else []
    if not kills:
        return None
    last, level = max(at for at, _ in kills), max(level for _, level in kills)
    needed = _bumped(keys, level)
    if any(kill.limit is None for kill in kills_of(case, container)):
        needed = max(needed, container.limits.get(MEMORY, 0))
    if key not in plan:
        figures = Figures(keys.mem_request_percentile)
        plan = proposing(case, plan, key, Decision(None, needed, _RULE, figures=figures, lower=needed, upper=needed))
    request = plan[key].needing(max(plan[key].value, needed, keys.mem_min), _RULE)
    request = replace(request, lower=max(request.lower, needed), is_urgent=True)
    request = request.with_figures(oom_killed_at=to_datetime(last), oom_level=level)
    message = (
        f"was OOM-killed at {format_usage(MEMORY, level)}, last around {format_time(last)}; its true need is unknown, "
        f"so it gets at least {format_usage(MEMORY, needed)} ({_RULE})"
    )
    plan = plan.setting({key: request, key.limit: plan[key.limit].with_floor(needed)})
    return plan.saying(key, Reason.OOM_KILLED, message)


def recover_from_eviction(case: Case, plan: Plan, key: Key) -> Plan:
    """What the kubelet saw it use counts as a sample."""
    evictions = [one for one in deaths_of(case, plan.container(key)) if one.usage]
    if not (evictions and case.config.of(key.container).oom_protection):
        return plan
    used, last = max(one.usage or 0 for one in evictions), evictions[-1].at
    needed = case.keys(key).covering(MEMORY, used)
    request = plan[key].needing(max(plan[key].value, needed), "an eviction").with_floor(round_up(MEMORY, used))
    message = f"was evicted while it used {format_usage(MEMORY, used)}, last around {format_time(last)}"
    return plan.setting({key: request.with_figures(evicted_at=to_datetime(last))}).saying(key, Reason.EVICTED, message)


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
