"""Makes the advice again from the older history alone, and replays the newest part against it."""

import math
from collections.abc import Callable

import numpy as np

from sizewright.api.backtest import Backtest, ContainerBacktest, ReplicaBacktest, ReplicaScore, RequestScore
from sizewright.api.evidence import Evidence
from sizewright.api.proposal import Proposal, describe_autoscaler
from sizewright.api.recommendation import RecommendationStatus
from sizewright.assess.hpa_replay import ControlLaw, replay
from sizewright.base.units import (
    CPU,
    DAY,
    HOUR,
    MEMORY,
    NOISE,
    SIZED,
    format_amounts,
    format_duration,
    to_datetime,
    to_usage,
)
from sizewright.domain.advice import Advice, AutoscalerAdvice, Case, NoAdviceError
from sizewright.domain.history import History, Series, Values, count, highest, pooled, total
from sizewright.domain.kills import kills_of
from sizewright.domain.load import pod_cpu, spread_history
from sizewright.domain.pods import Container
from sizewright.domain.workload import Autoscaler

_LEAST_SECONDS = 2 * DAY
_MOST_DAYS = 2


def backtest(case: Case, advise: Callable[[Case], Advice]) -> Backtest:
    series = case.history.series
    end = min(case.now, max((one.end for one in series), default=case.now))
    span = end - min((one.start - one.step for one in series), default=end)
    if span < _LEAST_SECONDS - HOUR:
        needed, found = format_duration(_LEAST_SECONDS), format_duration(span)
        return Backtest(message=f"The history is too short: a backtest needs {needed}, and there is {found}")
    days = min(_MOST_DAYS, max(1, round(span / DAY / 4)))
    # On the hour, so that no step of memory straddles it.
    split = math.ceil((end - days * DAY) / HOUR) * HOUR
    try:
        fitted = advise(case.as_of(split))
    except NoAdviceError as verdict:
        message = f"The history before the last {days}d is too short or gives no advice: {verdict.reason}"
        return Backtest(message=message)
    later = case.history.between(split + 1, math.inf)
    fit_length = format_duration(round((span - end + split) / HOUR) * HOUR)
    return Backtest(
        message=f"Fitted on the {fit_length} before the last {days}d, which were then replayed",
        start=to_datetime(split),
        days=days,
        containers=_containers(case, fitted, later, split, days) or None,
        replicas=_replicas(case, fitted, later) if fitted.evidence.replicas else None,
    )


def _containers(case: Case, fitted: Advice, later: History, split: int, days: int) -> list[ContainerBacktest]:
    # Requests of type Combined are for its replica count.
    spread = spread_history(case.workload, later, fitted.spread_over) if fitted.spread_over else later

    def score(container: Container, history: History) -> RequestScore:
        requests = {resource: amount for resource in SIZED if (amount := container.request(resource))}
        figures: dict[str, float] = {}
        for resource, request in requests.items():
            if len(values := pooled(history.of(resource, container.name).values())):
                reserved = to_usage(resource, request)
                figures[f"{resource}_unused"] = max(0, 1 - float(np.minimum(values, reserved).mean()) / reserved)
                if resource == CPU:
                    figures["cpu_time_above_request"] = float(np.mean(values > reserved * (1 + NOISE)))
        if memory := list(history.of(MEMORY, container.name).values()):
            peaks = highest(memory)
            kills = [kill for kill in kills_of(case, container) if kill.at > split]
            for name, level in (("request", requests.get(MEMORY)), ("limit", container.limits.get(MEMORY))):
                if level:
                    times = peaks.times[peaks.values > level].tolist()
                    times += [kill.at for kill in kills if (kill.limit or 0) >= level]
                    figures[f"memory_days_above_{name}"] = len({min((at - split - 1) // DAY, days - 1) for at in times})
        settings = {"requests": format_amounts(requests) or None, "limits": format_amounts(container.limits) or None}
        return RequestScore.model_validate({**settings, **figures})

    return [
        ContainerBacktest(
            container_name=one.present.name, present=score(one.present, later), proposed=score(one.proposed, spread)
        )
        for one in fitted.containers
    ]


def _replicas(case: Case, fitted: Advice, later: History) -> ReplicaBacktest | None:
    workload = case.workload
    pods = list(pod_cpu(workload, later).values())
    if not pods:
        return None
    load = total(pods)
    present = to_usage(CPU, workload.live_shape.reserved(CPU))
    proposed = to_usage(CPU, fitted.shape.reserved(CPU)) if fitted.containers else present
    if workload.autoscaler is None:
        today = _fixed(f"{workload.replicas} replicas", workload.replicas or 0, load, present)
    else:
        # Without a CPU target there is no law to replay, so the pods that did run stand in.
        today = _scaled(case, workload.autoscaler, load, present) or _fixed(
            "as it ran", pooled([count(pods)]), load, present
        )
    return ReplicaBacktest(
        present=today,
        replicas=_fixed(f"{fitted.replicas} replicas", fitted.replicas, load, proposed) if fitted.replicas else None,
        autoscaler=_scaled(case, fitted.autoscaler, load, proposed) if fitted.autoscaler else None,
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


def still_valid(case: Case, advice: Advice, status: RecommendationStatus) -> Evidence | None:
    """The stored evidence on requests, while the settings and the advice stand, until the daily refresh."""
    proposal, evidence, written = status.proposal or Proposal(), status.evidence, status.last_update_time
    if not (evidence and written and evidence.backtest and evidence.backtest.start) or advice.evidence.replicas:
        return None
    replayed_until = evidence.backtest.start.timestamp() + (evidence.backtest.days or 0) * DAY
    if evidence.config_hash != case.config.digest or case.now - min(written.timestamp(), replayed_until) >= DAY:
        return None
    stored = [
        (old.container_name, old.requests or {}, old.limits or {}, new.target)
        for old, new in zip(evidence.containers or (), proposal.containers or (), strict=False)
    ]
    current = [
        (one.present.name, *map(format_amounts, (one.present.effective_requests, one.present.limits, one.requests)))
        for one in advice.containers
    ]
    return evidence if stored == current else None
