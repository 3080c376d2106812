"""From one workload and its history to its advice."""

from sizewright.analysis import coverage
from sizewright.analysis.containers import size_containers
from sizewright.analysis.limits import with_limits
from sizewright.analysis.load import LOAD_WINDOW_SECONDS, measure_load, pod_cpu
from sizewright.analysis.replicas import plan_replicas
from sizewright.analysis.screening import pod_request_cores, screen
from sizewright.model.advice import Advice, NoAdviceError
from sizewright.model.analytics import AnalyticsType
from sizewright.model.config import Config
from sizewright.model.evidence import Evidence
from sizewright.model.history import History, between
from sizewright.model.quantities import CPU
from sizewright.model.reasons import Reason
from sizewright.model.workload import Workload


def check_workload(type_: AnalyticsType, workload: Workload, config: Config, *, now: int) -> None:
    """Raises NoAdviceError where no history could lead to advice, so that none is fetched."""
    if workload.defect:
        raise NoAdviceError(Reason.INVALID_WORKLOAD, workload.defect)
    if type_.sizes_autoscaler:
        screen(workload, config.replicas, now=now)
        pod_request_cores(workload.live_shape)


def advise(type_: AnalyticsType, workload: Workload, history: History, config: Config, *, now: int) -> Advice:
    coverage.check_cluster(history)
    if type_.sizes_requests:
        return _requests(workload, history, config, now)
    return _replicas(type_, workload, history, config, now)


def _requests(workload: Workload, history: History, config: Config, now: int) -> Advice:
    sized = size_containers(workload, history, config, now=now)
    return Advice(
        containers=tuple(map(with_limits, sized.containers)),
        evidence=Evidence(history=sized.history),
        findings=(sized.confidence,),
    )


def _replicas(type_: AnalyticsType, workload: Workload, history: History, config: Config, now: int) -> Advice:
    pods = pod_cpu(workload, history)
    recent = between(pods, now - LOAD_WINDOW_SECONDS + 1, now)
    found = coverage.measure(list(recent.values()), now=now, is_batch=False)
    if found is None:
        raise coverage.no_metrics([CPU], LOAD_WINDOW_SECONDS)
    if found.length_seconds < config.common.min_history_length:
        raise coverage.insufficient(found, config.common, now=now)
    load = measure_load(pods, config, now=now)
    plan = plan_replicas(workload, load, pod_request_cores(workload.live_shape), config.replicas)
    missing = [
        f"container {container.name} has no CPU series, so the load may be understated"
        for container in workload.live_shape.running
        if not history.of(CPU, container.name)
    ]
    return Advice(
        replicas=plan.replicas if type_.sizes_replicas else None,
        autoscaler=plan.autoscaler,
        evidence=Evidence(
            history=coverage.history_evidence(history, found, LOAD_WINDOW_SECONDS),
            replicas=plan.evidence,
            forecast=load.forecast_evidence,
        ),
        findings=(
            plan.elastic,
            coverage.confidence(workload, {"its CPU usage": found}, missing, config.common, now=now),
        ),
    )
