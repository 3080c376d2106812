"""Requests and a replica count that fit each other.

The load is spread over a count, and requests are sized for that spread. If they would serve the load with another
count, the load is spread over that one, until the two agree. Advice that has been applied is such a point already.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from sizewright.api.conditions import ConditionType, Finding
from sizewright.api.objects import changed
from sizewright.api.proposal import Setting, pod_cpu_percent
from sizewright.base.units import CPU, HOUR, round_up
from sizewright.config.layers import Config
from sizewright.domain.advice import Advice, Case, ContainerAdvice, Signal, patched_shape, top_up
from sizewright.domain.history import RATES, History
from sizewright.domain.load import spread_history
from sizewright.domain.pods import PodShape
from sizewright.guards.order import guarded
from sizewright.guards.replica_floors import bound_note, why_count_is_bound
from sizewright.guards.scaling_point import cover_scaling_points, retarget, utilization_targets
from sizewright.recommenders.recommender import Recommender
from sizewright.recommenders.replicas import demand
from sizewright.recommenders.replicas.counts import Joint, elasticity, plan_replicas, replica_count
from sizewright.recommenders.replicas.demand import Load, pod_request_cores
from sizewright.recommenders.requests import advise_requests, request_signals
from sizewright.recommenders.requests.containers import SizedContainers, size_containers

_MOST_ROUNDS = 100


@dataclass(frozen=True, slots=True)
class Balance:
    replicas: int
    joint: Joint
    sized: SizedContainers
    shape: PodShape
    # The history with its CPU spread over that many pods.
    spread: History


def _signals(config: Config) -> tuple[Signal, ...]:
    # The hour-of-day medians need a step in every hour.
    keys = config.resource
    window, step = (
        max(config.longest_window(CPU), demand.FORECAST_WINDOW_SECONDS),
        min(keys.cpu_sample_interval, HOUR),
    )
    return tuple(
        one._replace(window=window, step=step) if one.name in RATES else one for one in request_signals(config)
    )


def _advise(case: Case) -> Advice:
    workload, load = case.workload, demand.measure_load(case)
    if why := why_count_is_bound(case):
        return _at_present_count(case, load, why)
    if workload.autoscaler and not elasticity(load, case.config.replicas).status:
        return _under_present_hpa(case, load)
    settled = _balance(case, load)
    shape = settled.shape
    plan = plan_replicas(
        case, load, shape, pod_request_cores(shape), demand.pod_p99(case, settled.spread), settled.joint
    )
    if hpa := plan.autoscaler:
        # Its own CPU target is already for the new requests.
        adjusted = zip(hpa.metrics, retarget(hpa.metrics, workload.shape, shape), strict=True)
        metrics = tuple(own if pod_cpu_percent([own]) else inherited for own, inherited in adjusted)
        plan = replace(plan, autoscaler=replace(hpa, metrics=metrics))
    return replace(plan, containers=settled.sized.containers, spread_over=settled.replicas).finding(
        settled.sized.confidence
    )


def _under_present_hpa(case: Case, load: Load) -> Advice:
    """No new autoscaler is proposed, so the present one goes on deciding how much each pod gets."""
    requests = advise_requests(case, keeps_present=True)
    plan = plan_replicas(case, load, requests.shape, pod_request_cores(requests.shape), demand.pod_p99(case))
    plan = replace(plan, containers=requests.containers, autoscaler=requests.autoscaler)
    return plan.finding(*requests.findings.values()).noting(*requests.evidence.notes or ())


def _at_present_count(case: Case, load: Load, why: str) -> Advice:
    plan, note = _under_present_hpa(case, load), bound_note(why, is_kept=True)
    figures = plan.evidence.replicas and changed(
        plan.evidence.replicas, rules={Setting.REPLICAS: "today's count"}, before_dead_band=None
    )
    evidence = changed(
        plan.evidence, replicas=figures, notes=[one for one in plan.evidence.notes or () if one not in load.notes]
    )
    plan = replace(plan, replicas=case.workload.replicas, causes={}, evidence=evidence).noting(note)
    return plan.finding(Finding(ConditionType.ELASTIC, False, note.reason, note.message))


def _balance(case: Case, load: Load) -> Balance:
    workload = case.workload
    replicas = max(workload.replicas or 0, case.config.replicas.default_min_replicas)
    # An HPA's count moves through the day, so the present request is the steadier place to start.
    if workload.autoscaler and workload.shape.hpa_request(CPU):
        containers = size_containers(case, spread_history(workload, case.history, replicas)).containers
        covering = _covering_count(case, containers, workload.shape, replicas)
        request = pod_request_cores(workload.shape)
        replicas = replica_count(case, load, request, _under_hpa(case, load, request, covering)).value
    # More pods take nothing from a leader, and a throttled pod's demand is not known.
    unshared = {
        one.present.name: one
        for one in size_containers(case).containers
        if (cpu := one.sizings.get(CPU)) and (cpu.evidence.skew or cpu.is_urgent)
    }
    tried: dict[int, Balance] = {}
    while replicas not in tried and len(tried) < _MOST_ROUNDS:
        tried[replicas] = last = _size_for(case, load, replicas, unshared)
        replicas = replica_count(case, load, pod_request_cores(last.shape), last.joint).value
    return last


def _size_for(case: Case, load: Load, replicas: int, unshared: Mapping[str, ContainerAdvice]) -> Balance:
    workload, spread = case.workload, spread_history(case.workload, case.history, replicas)
    sized = size_containers(case, spread)
    containers = tuple(_unless_unshared(one, unshared.get(one.present.name)) for one in sized.containers)
    if CPU not in workload.shape.pod_requests:
        needed = round_up(CPU, load.served / (replicas * case.config.replicas.cpu_target_utilization))
        shortfall = needed - patched_shape(workload, containers).reserved(CPU)
        containers = top_up(workload, containers, CPU, shortfall, "replicas.cpu-target-utilization")
    # The proposed autoscaler replaces the pod's CPU target, and inherits the others.
    inherited = [one for one in utilization_targets(workload) if not one.is_pod_cpu]
    containers = guarded(case, cover_scaling_points(workload, containers, inherited), keeps_present=True)
    shape = patched_shape(workload, containers)
    covering = _covering_count(case, containers, shape, replicas)
    joint = (
        _under_hpa(case, load, pod_request_cores(shape), covering) if workload.autoscaler else Joint(replicas, covering)
    )
    return Balance(replicas, joint, replace(sized, containers=containers), shape, spread)


def _unless_unshared(spread: ContainerAdvice, unshared: ContainerAdvice | None) -> ContainerAdvice:
    if unshared is None:
        return spread
    return unshared if unshared.requests[CPU] >= spread.requests[CPU] else replace(spread, notes=unshared.notes)


def _under_hpa(case: Case, load: Load, request_cores: float, covering: float) -> Joint:
    """No count is applied, so only the requests can carry the advice to a later run.

    They fit their count exactly, so the least noise would add a pod unless the dead band holds the nearest count.
    """
    by_load = load.served / (request_cores * case.config.replicas.cpu_target_utilization)
    return Joint(case.memory.count(Setting.REPLICAS) or round(max(covering, by_load)), covering)


def _covering_count(case: Case, containers: Sequence[ContainerAdvice], shape: PodShape, replicas: int) -> float:
    shares = [0.0]
    for advice in containers:
        container = shape.container(advice.present.name)
        request = container.request(CPU) if container and case.workload.can_resize(container.name) else None
        if request and (sizing := advice.sizings.get(CPU)):
            need = (sizing.evidence.at_percentile or 0) * (1 + sizing.evidence.margin)
            shares.append(1000 * need / case.config.of(advice.present.name).cpu_target_utilization / request)
    return replicas * max(shares)


COMBINED = Recommender(
    needs_scale=True,
    signals=_signals,
    screen=demand.screen_pods,
    advise=_advise,
    rests_on={setting: (Setting.CPU, Setting.REPLICAS) for setting in Setting if setting is not Setting.MEMORY},
)
