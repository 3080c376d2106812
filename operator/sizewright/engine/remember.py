"""Carries held numbers and kills from one run to the next."""

from contextlib import suppress

from sizewright.api.analytics import AnalyticsType
from sizewright.api.evidence import Evidence
from sizewright.api.memory import Held, Kill, Memory
from sizewright.api.objects import changed
from sizewright.api.proposal import Proposal, Setting, pod_cpu_percent
from sizewright.api.recommendation import RecommendationStatus
from sizewright.base.units import parse_amounts, to_datetime
from sizewright.config.layers import Config
from sizewright.config.values import MAX_HISTORY_SECONDS
from sizewright.domain.advice import Case
from sizewright.recommenders.registry import RECOMMENDERS


def recall(type_: AnalyticsType, config: Config, stored: RecommendationStatus) -> Memory:
    """Without the numbers that a change of keys has released."""
    memory = stored.memory or _from_evidence(type_, config, stored)
    return changed(
        memory, held=[one for one in memory.held or () if one.keys_hash == _keys_hash(type_, config, one.setting)]
    )


def remember(type_: AnalyticsType, case: Case, status: RecommendationStatus | None) -> Memory | None:
    """What this run found, over what was known. `status` is that of new advice, if there is any."""
    news = _from_evidence(type_, case.config, status) if status else Memory()
    held = {(one.container_name, one.setting): one for one in (*(case.memory.held or ()), *(news.held or ()))}
    kills = {one.container_name: one for one in (*_with_kills_of_pods(case), *(news.kills or ()))}
    # Only a running pod shows that a container is gone for good, since it may be an injected one.
    names = {None, *(one.name for one in case.workload.shape.containers)}
    gone = {*kills, *(name for name, _ in held)} - names if case.workload.active_pods else set()
    memory = Memory(
        held=[one for one in held.values() if one.container_name not in gone] or None,
        kills=[
            one
            for name, one in kills.items()
            if name not in gone and one.at.timestamp() > case.now - MAX_HISTORY_SECONDS
        ]
        or None,
    )
    return memory if memory.to_json() else None


def _with_kills_of_pods(case: Case) -> list[Kill]:
    """Pods that are being killed are often too unready for advice, and may be gone by the next run."""
    kills = {one.container_name: one for one in case.memory.kills or ()}
    since = case.now - case.config.resource.mem_model_history_length
    for kill in sorted((kill for pod in case.workload.pods for kill in pod.oom_kills), key=lambda kill: kill.at):
        known = kills.get(kill.container)
        if kill.limit and kill.at > (known.at.timestamp() if known else 0):
            level = max(kill.limit, known.level if known and known.at.timestamp() > since else 0)
            kills[kill.container] = Kill(container_name=kill.container, at=to_datetime(kill.at), level=level)
    return list(kills.values())


def _keys_hash(type_: AnalyticsType, config: Config, setting: str) -> str:
    own = [one for one in Setting if one == setting]
    return config.digest_of({*own, *(other for one in own for other in RECOMMENDERS[type_].rests_on.get(one, ()))})


def _from_evidence(type_: AnalyticsType, config: Config, status: RecommendationStatus) -> Memory:
    """Also the migration from release 0.1.0, which stored no memory and held numbers while all keys were the same."""
    evidence = status.evidence or Evidence()
    proposal = (status.proposal if evidence.config_hash == config.digest else None) or Proposal()
    counts = {Setting.REPLICAS: proposal.replicas}
    if (hpa := proposal.effective_hpa) and evidence.replicas:
        counts |= {Setting.MIN_REPLICAS: hpa.min_replicas, Setting.MAX_REPLICAS: hpa.max_replicas}
        counts[Setting.UTILIZATION] = pod_cpu_percent(hpa.metrics)

    def hold(setting: str, value: int) -> Held:
        return Held(setting=setting, value=value, keys_hash=_keys_hash(type_, config, setting))

    held = [hold(name, value) for name, value in counts.items() if value]
    # A stored object may have been edited by hand.
    with suppress(ValueError):
        for one in proposal.containers or ():
            lower, upper = parse_amounts(one.lower_bound), parse_amounts(one.upper_bound)
            for resource, value in parse_amounts(one.target).items():
                own = changed(hold(resource, value), container_name=one.container_name)
                held.append(changed(own, lower_bound=lower.get(resource), upper_bound=upper.get(resource)))
    kills = [
        Kill(container_name=one.container_name, at=one.memory.oom_killed_at, level=one.memory.oom_level)
        for one in evidence.containers or ()
        if one.memory and one.memory.oom_killed_at and one.memory.oom_level
    ]
    return Memory(held=held, kills=kills)
