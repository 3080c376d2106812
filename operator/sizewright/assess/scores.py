"""Replays history against present and proposed settings."""

import numpy as np

from sizewright.api.backtest import ContainerBacktest, Replay, ReplicaBacktest, ReplicaScore, RequestScore
from sizewright.api.hpa_metrics import cpu_target
from sizewright.base.units import CPU, DAY, MEMORY, SIZED, format_amounts, to_datetime, to_usage
from sizewright.domain.advice import Advice, Case
from sizewright.domain.pods import Container
from sizewright.domain.workload import is_own_window
from sizewright.usage.demand import Demand, Scaling
from sizewright.usage.kills import kills_of
from sizewright.usage.profile import Profile
from sizewright.usage.samples import Usage


def score(case: Case, advice: Advice, profile: Profile, since: int, days: int) -> Replay:
    """Still without its message."""
    hpa, values = advice.autoscaler, advice.plan.values
    demand = profile.demand if advice.sizes_count or hpa else None
    scaled = demand.under(hpa, advice.shape) if demand and hpa else None
    # Requests of type Combined are for its own replica count.
    counts = demand.by_step(scaled.replicas) if demand and scaled and advice.is_joint else advice.spread_over
    today = profile.as_today if advice.plan.containers and not counts else profile
    spread = profile.spread(counts) if counts else today
    containers = [
        ContainerBacktest(
            container_name=one.name,
            present=_score(case, one, today, since, days),
            proposed=_score(case, one.with_values(values), spread, since, days),
        )
        for one in advice.plan.containers
    ]
    replicas = _score_replicas(case, advice, demand, scaled) if demand else None
    return Replay(message="", start=to_datetime(since), days=days, containers=containers or None, replicas=replicas)


def _score(case: Case, container: Container, profile: Profile, since: int, days: int) -> RequestScore:
    requests = {resource: amount for resource in SIZED if (amount := container.request(resource))}
    cpu, memory = (profile.of(resource, container.name) for resource in SIZED)
    kills = [kill for kill in kills_of(case, container) if kill.at > since]

    def above(usage: Usage, amount: int | None) -> float | None:
        return usage.share_above(to_usage(usage.resource, amount)) if amount and usage.pods else None

    def unused(usage: Usage) -> float | None:
        reserved = to_usage(usage.resource, requests.get(usage.resource, 0))
        return max(0, 1 - usage.mean_up_to(reserved) / reserved) if reserved and usage.pods else None

    def days_above(level: int | None) -> int | None:
        if not (level and memory.pods):
            return None
        times = memory.busiest.times[memory.busiest.values > level].tolist() if memory.peak > level else []
        times += [kill.at for kill in kills if (kill.limit or 0) >= level]
        return len({min((at - since - 1) // DAY, days - 1) for at in times})

    return RequestScore(
        requests=format_amounts(requests) or None,
        limits=format_amounts(container.limits) or None,
        cpu_time_above_request=above(cpu, requests.get(CPU)),
        cpu_time_above_limit=above(cpu, container.limits.get(CPU)),
        cpu_unused=unused(cpu),
        memory_time_above_request=above(memory, requests.get(MEMORY)),
        memory_days_above_request=days_above(requests.get(MEMORY)),
        memory_days_above_limit=days_above(container.limits.get(MEMORY)),
        memory_unused=unused(memory),
    )


def _score_replicas(case: Case, advice: Advice, demand: Demand, scaled: Scaling | None) -> ReplicaBacktest:
    workload, hpa, present = case.workload, case.workload.autoscaler, case.workload.live_shape

    def scored(settings: str, scaling: Scaling, most: int | None = None) -> ReplicaScore:
        at_max = float(np.mean(scaling.replicas == most)) if most else None
        hours = scaling.average_replicas * demand.hours
        return ReplicaScore(
            settings=settings, replica_hours=hours, time_overloaded=scaling.time_overloaded, time_at_max_replicas=at_max
        )

    if hpa is None:
        today = scored(f"{workload.replicas} replicas", demand.fixed(workload.replicas or 0, present))
    elif cpu_target(hpa.metrics) and not any(map(is_own_window, hpa.triggers)):
        today = scored(f"HPA {hpa.describe()}", demand.under(hpa, present), hpa.max_replicas)
    else:
        # There is no law to replay, so the pods that did run stand in.
        today = scored("as it ran", demand.fixed(demand.ran, present))
    shape, proposed = advice.shape if advice.plan.containers else present, advice.autoscaler
    return ReplicaBacktest(
        present=today,
        replicas=scored(f"{advice.replicas} replicas", demand.fixed(advice.replicas, shape))
        if advice.replicas
        else None,
        autoscaler=scored(f"HPA {proposed.describe()}", scaled, proposed.max_replicas) if proposed and scaled else None,
    )
