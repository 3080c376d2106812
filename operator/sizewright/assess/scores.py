"""Replays history against present and proposed settings."""

import math

import numpy as np

from sizewright.api.backtest import ContainerBacktest, Replay, ReplicaBacktest, ReplicaScore, RequestScore
from sizewright.api.hpa_metrics import cpu_target
from sizewright.assess.scaling import Demand, Scaling
from sizewright.base.units import CPU, DAY, MEMORY, NOISE, SIZED, format_amounts, to_datetime, to_usage
from sizewright.domain.advice import Advice, Case
from sizewright.domain.history import History, between, highest, pooled
from sizewright.domain.kills import kills_of
from sizewright.domain.load import spread_history
from sizewright.domain.pods import Container
from sizewright.domain.workload import is_own_window


def score(case: Case, advice: Advice, history: History, since: int, days: int) -> Replay:
    """Still without its message."""
    demand = Demand.of(case, history) if advice.evidence.replicas or advice.autoscaler else None
    scaled = demand.under(advice.autoscaler, advice.shape) if demand and advice.autoscaler else None
    # Requests of type Combined are for its own replica count.
    counts = demand.by_step(scaled.replicas) if demand and scaled and advice.is_joint else advice.spread_over
    spread = spread_history(case.workload, history, counts) if counts else history
    containers = [
        ContainerBacktest(
            container_name=one.present.name,
            present=_score(case, one.present, history, since, days),
            proposed=_score(case, one.proposed, spread, since, days),
        )
        for one in advice.containers
    ]
    replicas = _score_replicas(case, advice, demand, scaled) if demand else None
    return Replay(message="", start=to_datetime(since), days=days, containers=containers or None, replicas=replicas)


def _score(case: Case, container: Container, history: History, since: int, days: int) -> RequestScore:
    requests = {resource: amount for resource in SIZED if (amount := container.request(resource))}
    keys = case.config.of(container.name)
    pods = {
        one: list(between(history.of(one, container.name), case.now - keys.of(one).window + 1, math.inf).values())
        for one in SIZED
    }
    usage = {resource: pooled(series) for resource, series in pods.items()}

    def above(resource: str, amount: int | None) -> float | None:
        values = usage[resource]
        return float(np.mean(values > to_usage(resource, amount) * (1 + NOISE))) if amount and len(values) else None

    def unused(resource: str) -> float | None:
        reserved, values = to_usage(resource, requests.get(resource, 0)), usage[resource]
        return max(0, 1 - float(np.minimum(values, reserved).mean()) / reserved) if reserved and len(values) else None

    peaks = highest(pods[MEMORY]) if pods[MEMORY] else None
    kills = [kill for kill in kills_of(case, container) if kill.at > since]

    def days_above(level: int | None) -> int | None:
        if not (level and peaks):
            return None
        times = [
            *peaks.times[peaks.values > level].tolist(),
            *(kill.at for kill in kills if (kill.limit or 0) >= level),
        ]
        return len({min((at - since - 1) // DAY, days - 1) for at in times})

    return RequestScore(
        requests=format_amounts(requests) or None,
        limits=format_amounts(container.limits) or None,
        cpu_time_above_request=above(CPU, requests.get(CPU)),
        cpu_time_above_limit=above(CPU, container.limits.get(CPU)),
        cpu_unused=unused(CPU),
        memory_time_above_request=above(MEMORY, requests.get(MEMORY)),
        memory_days_above_request=days_above(requests.get(MEMORY)),
        memory_days_above_limit=days_above(container.limits.get(MEMORY)),
        memory_unused=unused(MEMORY),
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
    shape, proposed = advice.shape if advice.containers else present, advice.autoscaler
    return ReplicaBacktest(
        present=today,
        replicas=scored(f"{advice.replicas} replicas", demand.fixed(advice.replicas, shape))
        if advice.replicas
        else None,
        autoscaler=scored(f"HPA {proposed.describe()}", scaled, proposed.max_replicas) if proposed and scaled else None,
    )
