"""From one workload and its history to its advice."""

from collections.abc import Sequence
from dataclasses import replace

from sizewright.analysis import coverage
from sizewright.analysis.backtest import backtest, still_valid
from sizewright.analysis.case import Case
from sizewright.analysis.chart import chart
from sizewright.analysis.combined import balance
from sizewright.analysis.containers import size_containers, to_specification
from sizewright.analysis.deadband import hold_requests
from sizewright.analysis.hpa_coupling import cover_scaling_points, matching_autoscaler, retarget, utilization_targets
from sizewright.analysis.limits import with_limits
from sizewright.analysis.load import Load, measure_load, pod_p99
from sizewright.analysis.replicas import elasticity, plan_replicas
from sizewright.analysis.savings import saving
from sizewright.analysis.screening import pod_request_cores, screen
from sizewright.model.advice import Advice, ContainerAdvice, NoAdviceError, patched_shape
from sizewright.model.analytics import AnalyticsType
from sizewright.model.config import Config
from sizewright.model.evidence import Evidence
from sizewright.model.quantities import CPU
from sizewright.model.reasons import Reason
from sizewright.model.workload import Workload
from sizewright.placement.fitting import fit


def check_workload(type_: AnalyticsType, workload: Workload, config: Config, *, now: int) -> None:
    """Raises NoAdviceError where no history could lead to advice, so that none is fetched."""
    if workload.defect:
        raise NoAdviceError(Reason.INVALID_WORKLOAD, workload.defect)
    if type_.sizes_autoscaler:
        screen(workload, config.replicas, now=now)
        if not type_.sizes_requests:
            pod_request_cores(workload.live_shape)


def advise(type_: AnalyticsType, case: Case) -> Advice:
    coverage.check_cluster(case.history)
    decide = _DECIDERS[type_]
    advice = decide(case)
    if kept := still_valid(case, advice):
        return advice.showing(backtest=kept.backtest, chart=kept.chart, saving=saving(case, advice))
    shown = advice.showing(backtest=backtest(case, decide), chart=chart(case, advice), saving=saving(case, advice))
    # The forecast was needed only for the chart, and thousands of them would fill the memory.
    return replace(shown, forecast=None)


def _requests(case: Case, *, or_present: bool = False) -> Advice:
    workload, sized = case.workload, size_containers(case)
    containers = _finish(
        case, cover_scaling_points(workload, sized.containers, utilization_targets(workload)), or_present=or_present
    )
    autoscaler, notes = matching_autoscaler(workload, patched_shape(workload, containers))
    evidence = Evidence(history=sized.history, notes=notes)
    return Advice(containers=containers, autoscaler=autoscaler, evidence=evidence, findings=(sized.confidence,))


def _replicas(case: Case) -> Advice:
    load = measure_load(case)
    return plan_replicas(case, load, pod_request_cores(case.workload.live_shape), pod_p99(case))


def _autoscaler(case: Case) -> Advice:
    return replace(_replicas(case), replicas=None)


def _combined(case: Case) -> Advice:
    workload, load = case.workload, measure_load(case)
    if workload.autoscaler and not elasticity(load, case.config.replicas).status:
        return _combined_under_present_hpa(case, load)
    # The proposed autoscaler replaces the pod's CPU target, and inherits the others.
    inherited = [one for one in utilization_targets(workload) if (one.resource, one.container) != (CPU, None)]
    settled = balance(
        case,
        load,
        lambda containers: _finish(case, cover_scaling_points(workload, containers, inherited), or_present=True),
    )
    shape = patched_shape(workload, settled.sized.containers)
    plan = plan_replicas(case, load, pod_request_cores(shape), pod_p99(settled.spread), settled.joint)
    if plan.autoscaler:
        own, *others = plan.autoscaler.metrics
        plan = replace(
            plan, autoscaler=replace(plan.autoscaler, metrics=(own, *retarget(others, workload.shape, shape)))
        )
    findings = (plan.findings[0], settled.sized.confidence)
    return replace(plan, containers=settled.sized.containers, spread_over=settled.replicas, findings=findings)


def _combined_under_present_hpa(case: Case, load: Load) -> Advice:
    """No new autoscaler is proposed, so the present one goes on deciding how much each pod gets."""
    requests = _requests(case, or_present=True)
    plan = plan_replicas(
        case, load, pod_request_cores(patched_shape(case.workload, requests.containers)), pod_p99(case)
    )
    findings = (plan.findings[0], *requests.findings)
    plan = replace(plan, containers=requests.containers, autoscaler=requests.autoscaler, findings=findings)
    return plan.showing(notes=requests.evidence.notes)


def _finish(
    case: Case, containers: Sequence[ContainerAdvice], *, or_present: bool = False
) -> tuple[ContainerAdvice, ...]:
    rounded = [to_specification(container, case.config.resource) for container in containers]
    held = [hold_requests(case, container, or_present=or_present) for container in rounded]
    fitted = fit(case.workload, [with_limits(container) for container in held], case.policies)
    if held == rounded:
        return fitted
    unheld = fit(case.workload, [with_limits(container) for container in rounded], case.policies)
    return tuple(map(_with_rules_of, fitted, unheld))


def _with_rules_of(held: ContainerAdvice, unheld: ContainerAdvice) -> ContainerAdvice:
    """A held value already meets the rule that set it, and would otherwise no longer name that rule."""
    for resource, sizing in held.sizings.items():
        cold = unheld.sizings[resource]
        if cold.bound_by and (cold.request, cold.limit) == (sizing.request, sizing.limit):
            held = held.with_sizing(resource, replace(sizing, bound_by=cold.bound_by, evidence=cold.evidence))
    return held


_DECIDERS = {
    AnalyticsType.RESOURCE: _requests,
    AnalyticsType.REPLICAS: _replicas,
    AnalyticsType.HPA: _autoscaler,
    AnalyticsType.COMBINED: _combined,
}
