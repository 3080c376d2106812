"""Carries held numbers and kills from one run to the next."""

from collections.abc import Collection
from contextlib import suppress

from sizewright.api.analytics import AnalyticsType
from sizewright.api.codec import proposed_values, setting_of
from sizewright.api.evidence import Evidence
from sizewright.api.memory import Held, Kill, Remembered, SeenDeath, SeenKill
from sizewright.api.objects import changed
from sizewright.api.proposal import Setting
from sizewright.api.recommendation import RecommendationStatus
from sizewright.api.record import RecordStatus
from sizewright.api.values import MAX_REPLICAS, MIN_REPLICAS, REPLICAS, REQUEST, TARGET, Key, Percent
from sizewright.assess.follow_up.changes import with_proposal
from sizewright.base.groups import grouped_by
from sizewright.base.units import CPU, parse_amounts, to_datetime
from sizewright.config.layers import Config
from sizewright.config.values import MAX_HISTORY_SECONDS
from sizewright.domain.advice import Case
from sizewright.domain.decision import Decision, Plan
from sizewright.domain.knowledge import joined
from sizewright.recommenders.registry import RECOMMENDERS
from sizewright.usage.deaths import deaths_in_status
from sizewright.usage.kills import kills_in_status

_MOST_SEEN_KILLS = 10


def recall(
    type_: AnalyticsType, config: Config, stored: RecommendationStatus, record: RecordStatus | None = None
) -> Remembered:
    """Without the numbers that a change of keys has released. The record must already hold what `stored` remembers."""
    memory = stored.memory or _without_memory(type_, config, stored)
    held = memory.held or []
    if record:
        shared, windows = (record.held or {}).get(type_, []), memory.windows or (record.windows or {}).get(type_)
        known = record if stored.memory or not memory.kills else joined([(1, record), (0, memory)])
        held = [*shared, *held] if stored.record else [*held, *shared]
        memory = changed(memory.knowing(known), windows=windows)
    own = (one for one in held if one.keys_hash == _keys_hash(type_, config, one.setting, one.container_name))
    first = grouped_by(own, lambda one: (one.container_name, one.setting))
    return changed(memory, held=[alike[0] for alike in first.values()])


def remember(type_: AnalyticsType, case: Case, previous: RecommendationStatus, plan: Plan | None) -> Remembered | None:
    """What this run found, over what was known. The plan is that of new advice, if there is any."""
    news = plan or Plan()
    # A released number stays until a new one replaces it, since the edit of its key may be undone.
    known = (previous.memory or case.memory).held or ()
    held = {(one.container_name, one.setting): one for one in (*known, *_held(type_, case.config, news))}
    kills = {one.container_name: one for one in case.memory.kills or ()}
    for key, one in news.requests().items():
        if (at := one.figures.oom_killed_at) and (level := one.figures.oom_level):
            kills[key.container] = Kill(container_name=key.container, at=at, level=level)
    # Only a running pod shows that a container is gone for good, since it may be an injected one.
    names = {None, *(one.name for one in case.workload.shape.containers)}
    gone = {*kills, *(name for name, _ in held)} - names if case.workload.active_pods else set()
    # Another rule may have a longer window than this one.
    since = case.now - MAX_HISTORY_SECONDS
    # Pods that are being killed are often too unready for advice, and may be gone by the next run.
    seen = [
        SeenKill(pod=kill.pod, container_name=kill.container, at=to_datetime(kill.at), limit=kill.limit)
        for kill in kills_in_status(case)
        if kill.limit is not None
        and kill.at > (kills[kill.container].at.timestamp() if kill.container in kills else since)
    ]
    follow_up, hpa = case.memory.follow_up, news.autoscaler_draft
    memory = Remembered(
        held=[one for one in held.values() if one.container_name not in gone] or None,
        kills=[one for name, one in kills.items() if name not in gone and one.at.timestamp() > since] or None,
        windows=list(hpa.windows if hpa else ()) or None if plan else case.memory.windows,
        follow_up=follow_up and with_proposal(follow_up, news.values, case.workload.vpa),
        seen_kills=seen[-_MOST_SEEN_KILLS:] or None,
        deaths=_deaths(case, since, gone) or None,
    )
    return None if memory == Remembered() else memory


def _deaths(case: Case, since: float, gone: Collection[str | None]) -> list[SeenDeath]:
    """Of each container the last, and the eviction in which it used the most."""
    kept = []
    recent = (one for one in deaths_in_status(case) if one.at > since and one.container not in gone)
    for own in grouped_by(recent, lambda one: one.container).values():
        kept += sorted({max(own, key=lambda one: one.at), max(own, key=lambda one: (one.usage or 0, one.at))}, key=str)
    return [
        SeenDeath(pod=one.pod, container_name=one.container, at=to_datetime(one.at), message=one.words, usage=one.usage)
        for one in kept
    ]


def _held(type_: AnalyticsType, config: Config, plan: Plan) -> list[Held]:
    keys = [REPLICAS, MAX_REPLICAS]
    if type_.sizes_autoscaler:
        # Of several targets on CPU, that of the whole pod.
        targets = sorted(key for key in plan.decisions if key[:2] == (TARGET, CPU))[:1]
        keys += [MIN_REPLICAS, *(key for key in targets if isinstance(plan[key].value, Percent))]
    held = []
    for key in (key for key in (*keys, *plan.requests()) if key in plan):
        one, setting, name = plan[key], setting_of(key), key.container if key.is_of_container else None
        bounds = {"lower_bound": one.lower or None, "upper_bound": one.upper or None} if name else {}
        keys_hash = _keys_hash(type_, config, setting, name)
        held.append(Held(setting=setting, container_name=name, value=one.value, keys_hash=keys_hash, **bounds))
    return held


def _keys_hash(type_: AnalyticsType, config: Config, setting: str, container_name: str | None) -> str:
    own = [one for one in Setting if one == setting]
    # A listed size is chosen for both requests at once.
    if container_name and config.of(container_name).specification:
        own = [Setting.CPU, Setting.MEMORY]
    rests_on = RECOMMENDERS[type_].rests_on
    return config.digest_of(
        frozenset({*own, *(other for one in own for other in rests_on.get(one, ()))}), container_name
    )


def _without_memory(type_: AnalyticsType, config: Config, status: RecommendationStatus) -> Remembered:
    """The migration from release 0.1.0, which held the numbers of its proposal while all keys were the same."""
    evidence, decisions = status.evidence or Evidence(), dict[Key, Decision]()
    # A stored object may have been edited by hand.
    with suppress(ValueError):
        if (proposal := status.proposal) and evidence.config_hash == config.digest:
            decisions = {key: Decision(None, value or 0) for key, value in proposed_values(proposal).items()}
            for one in proposal.containers or ():
                lower, upper = parse_amounts(one.lower_bound), parse_amounts(one.upper_bound)
                for resource, value in parse_amounts(one.target).items():
                    bounded = Decision(None, value, lower=lower.get(resource, 0), upper=upper.get(resource, 0))
                    decisions[Key(REQUEST, resource, one.container_name)] = bounded
    kills = [
        Kill(container_name=one.container_name, at=one.memory.oom_killed_at, level=one.memory.oom_level)
        for one in evidence.containers or ()
        if one.memory and one.memory.oom_killed_at and one.memory.oom_level
    ]
    return Remembered(held=_held(type_, config, Plan(decisions)), kills=kills)
