"""Carries held numbers and kills from one run to the next."""

from collections.abc import Sequence
from contextlib import suppress

from sizewright.api.analytics import AnalyticsType
from sizewright.api.evidence import Evidence
from sizewright.api.hpa_metrics import cpu_target
from sizewright.api.memory import Held, Kill, Memory, SeenKill, Window
from sizewright.api.objects import changed
from sizewright.api.proposal import Proposal, Setting
from sizewright.api.recommendation import RecommendationStatus
from sizewright.assess.follow_up.changes import with_proposal
from sizewright.base.units import MEMORY, parse_amounts, to_datetime
from sizewright.config.layers import Config
from sizewright.config.values import MAX_HISTORY_SECONDS
from sizewright.domain.advice import Case
from sizewright.domain.kills import kills_in_status
from sizewright.recommenders.registry import RECOMMENDERS

_MOST_SEEN_KILLS = 10


def recall(type_: AnalyticsType, config: Config, stored: RecommendationStatus) -> Memory:
    """Without the numbers that a change of keys has released."""
    memory = stored.memory or _from_evidence(type_, config, stored)
    return changed(
        memory,
        held=[
            one
            for one in memory.held or ()
            if one.keys_hash == _keys_hash(type_, config, one.setting, one.container_name)
        ],
    )


def remember(
    type_: AnalyticsType,
    case: Case,
    previous: RecommendationStatus,
    status: RecommendationStatus | None,
    windows: Sequence[Window] = (),
) -> Memory | None:
    """What this run found, over what was known. `status` is that of new advice, if there is any."""
    news = _from_evidence(type_, case.config, status) if status else Memory()
    # A released number stays until a new one replaces it, since the edit of its key may be undone.
    known = (previous.memory or case.memory).held or ()
    held = {(one.container_name, one.setting): one for one in (*known, *(news.held or ()))}
    kills = {one.container_name: one for one in (*(case.memory.kills or ()), *(news.kills or ()))}
    # Only a running pod shows that a container is gone for good, since it may be an injected one.
    names = {None, *(one.name for one in case.workload.shape.containers)}
    gone = {*kills, *(name for name, _ in held)} - names if case.workload.active_pods else set()
    since = case.now - MAX_HISTORY_SECONDS
    # Pods that are being killed are often too unready for advice, and may be gone by the next run.
    seen = [
        SeenKill(pod=kill.pod, container_name=kill.container, at=to_datetime(kill.at), limit=kill.limit or 0)
        for kill in kills_in_status(case)
        if kill.at
        > (
            kills[kill.container].at.timestamp()
            if kill.container in kills
            else case.now - case.config.longest_window(MEMORY)
        )
    ]
    follow_up = case.memory.follow_up
    memory = Memory(
        held=[one for one in held.values() if one.container_name not in gone] or None,
        kills=[one for name, one in kills.items() if name not in gone and one.at.timestamp() > since] or None,
        windows=list(windows) or None if status else case.memory.windows,
        follow_up=follow_up and with_proposal(follow_up, status.proposal if status else None, case.workload.vpa),
        seen_kills=seen[-_MOST_SEEN_KILLS:] or None,
    )
    return memory if memory.to_json() else None


def _keys_hash(type_: AnalyticsType, config: Config, setting: str, container_name: str | None) -> str:
    own = [one for one in Setting if one == setting]
    # A listed size is chosen for both requests at once.
    if container_name and config.of(container_name).specification:
        own = [Setting.CPU, Setting.MEMORY]
    rests_on = RECOMMENDERS[type_].rests_on
    return config.digest_of({*own, *(other for one in own for other in rests_on.get(one, ()))}, container_name)


def _from_evidence(type_: AnalyticsType, config: Config, status: RecommendationStatus) -> Memory:
    """Also the migration from release 0.1.0, which stored no memory and held numbers while all keys were the same."""
    evidence = status.evidence or Evidence()
    proposal = (status.proposal if evidence.config_hash == config.digest else None) or Proposal()
    counts = {Setting.REPLICAS: proposal.replicas}
    if hpa := proposal.effective_hpa:
        counts[Setting.MAX_REPLICAS] = hpa.max_replicas
        if evidence.replicas:
            target = cpu_target(hpa.metrics)
            counts |= {Setting.MIN_REPLICAS: hpa.min_replicas, Setting.UTILIZATION: target.percent if target else None}

    def hold(setting: str, value: int, name: str | None = None) -> Held:
        return Held(
            setting=setting, container_name=name, value=value, keys_hash=_keys_hash(type_, config, setting, name)
        )

    held = [hold(name, value) for name, value in counts.items() if value]
    # A stored object may have been edited by hand.
    with suppress(ValueError):
        for one in proposal.containers or ():
            lower, upper = parse_amounts(one.lower_bound), parse_amounts(one.upper_bound)
            for resource, value in parse_amounts(one.target).items():
                own = hold(resource, value, one.container_name)
                held.append(changed(own, lower_bound=lower.get(resource), upper_bound=upper.get(resource)))
    kills = [
        Kill(container_name=one.container_name, at=one.memory.oom_killed_at, level=one.memory.oom_level)
        for one in evidence.containers or ()
        if one.memory and one.memory.oom_killed_at and one.memory.oom_level
    ]
    return Memory(held=held, kills=kills)
