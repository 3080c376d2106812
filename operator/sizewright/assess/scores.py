"""Replays history against present and proposed settings."""

import math

import numpy as np

from sizewright.api.backtest import ContainerBacktest, ReplicaBacktest, ReplicaScore, RequestScore
from sizewright.api.proposal import describe_autoscaler
from sizewright.assess.hpa_replay import ControlLaw, replay
from sizewright.base.units import CPU, DAY, HOUR, MEMORY, NOISE, SIZED, format_amounts, to_usage
from sizewright.domain.advice import Advice, AutoscalerAdvice, Case
from sizewright.domain.history import History, Series, Values, between, count, highest, pooled, total
from sizewright.domain.kills import kills_of
from sizewright.domain.load import pod_cpu, spread_history
from sizewright.domain.pods import Container
from sizewright.domain.workload import Autoscaler


def score_containers(case: Case, advice: Advice, history: History, since: int, days: int) -> list[ContainerBacktest]:
    # Requests of type Combined are for its replica count.
    spread = spread_history(case.workload, history, advice.spread_over) if advice.spread_over else history
    return [
        ContainerBacktest(
            container_name=one.present.name,
            present=_score(case, one.present, history, since, days),
            proposed=_score(case, one.proposed, spread, since, days),
        )
        for one in advice.containers
    ]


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


def score_replicas(case: Case, advice: Advice, history: History) -> ReplicaBacktest | None:
    workload = case.workload
    pods = list(pod_cpu(workload, history).values())
    if not pods:
        return None
    load = total(pods)
    present = to_usage(CPU, workload.live_shape.reserved(CPU))
    proposed = to_usage(CPU, advice.shape.reserved(CPU)) if advice.containers else present
    if workload.autoscaler is None:
        today = _fixed(f"{workload.replicas} replicas", workload.replicas or 0, load, present)
    else:
        # Without a CPU target there is no law to replay, so the pods that did run stand in.
        today = _scaled(case, workload.autoscaler, load, present) or _fixed(
            "as it ran", pooled([count(pods)]), load, present
        )
    return ReplicaBacktest(
        present=today,
        replicas=_fixed(f"{advice.replicas} replicas", advice.replicas, load, proposed) if advice.replicas else None,
        autoscaler=_scaled(case, advice.autoscaler, load, proposed) if advice.autoscaler else None,
    )


def _fixed(settings: str, replicas: int | Values, load: Series, request_cores: float) -> ReplicaScore:
    cores = pooled([load])
    return ReplicaScore(
        settings=settings,
        replica_hours=float(np.mean(replicas)) * len(cores) * load.step / HOUR,
        time_overloaded=float(np.mean(cores > replicas * request_cores * (1 + NOISE))),
    )


def _scaled(case: Case, hpa: Autoscaler | AutoscalerAdvice, load: Series, request_cores: float) -> ReplicaScore | None:
    law = ControlLaw.of(hpa)
    if law is None or not request_cores:
        return None
    result = replay(law, load, request_cores, startup_seconds=case.config.replicas.pod_startup_seconds)
    return ReplicaScore(
        settings=f"HPA {describe_autoscaler(hpa.min_replicas, hpa.max_replicas, hpa.metrics)}",
        replica_hours=result.average_replicas * len(pooled([load])) * load.step / HOUR,
        time_overloaded=result.time_overloaded,
        time_at_max_replicas=result.time_at_max,
    )
