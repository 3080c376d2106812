"""Request, target and range as one decision: the pod size comes first, and then the cheapest way to scale it."""

from dataclasses import replace

import numpy as np

from sizewright.api.codec import target_key
from sizewright.api.hpa_metrics import ResourceTarget
from sizewright.api.values import MAX_REPLICAS, MIN_REPLICAS, REPLICAS
from sizewright.base.units import CPU, MEMORY, to_usage
from sizewright.domain.advice import Advice, Case
from sizewright.domain.decision import Decision, Plan
from sizewright.domain.scaling import present_targets
from sizewright.guards.order import guarded
from sizewright.guards.vouching import highest_point
from sizewright.recommenders.combined.fixed_count import within_budget
from sizewright.recommenders.combined.pod_size import choose_request, share_out
from sizewright.recommenders.combined.search import Search
from sizewright.recommenders.replicas.counts import count, counted, least_count, replica_count
from sizewright.recommenders.replicas.load import Load
from sizewright.recommenders.requests.containers import size_containers
from sizewright.recommenders.requests.spread import memory_growth, size_spread, unless_unshared, unshared
from sizewright.recommenders.scaling_point import cover_scaling_points
from sizewright.usage.memory_load import Growth
from sizewright.usage.profile import Profile


def with_autoscaler(case: Case, profile: Profile, load: Load) -> Advice:
    workload, keys, hpa, demand = case.workload, case.config.replicas, case.workload.autoscaler, profile.demand
    assert demand is not None
    driver = (demand.driver(hpa.metrics, workload.live_shape) if hpa else None) or ResourceTarget(CPU, None, 1)
    bounds, own = _bounds(case, profile), unshared(case, profile)
    least, most = bounds[MIN_REPLICAS].value, bounds[MAX_REPLICAS].ceiling
    top = highest_point(case, profile, target_key(driver))
    wanted = choose_request(case, demand, size_containers(case, profile), driver.container, (least, most), top)
    pods = np.ceil(1000 * demand.cores(driver.container) / min(top, wanted * keys.max_cpu_target_utilization))
    spread = profile.spread(demand.by_step(np.maximum(np.maximum(pods, demand.asked_by_others), least)))
    others = [one for one in present_targets(workload) if one != driver and keys.reference_hpa]

    def search_with(min_replicas: int, growth: dict[str, Growth]) -> Search:
        plan, grown = size_spread(case, spread, growth)
        plan = share_out(case, unless_unshared(plan, own), wanted, driver.container, own)
        plan = guarded(case, profile, cover_scaling_points(case, grown, plan, others, min_replicas).keeping_present())
        return Search(case, profile, demand, plan, driver, bounds, load.forecast.period_seconds, top)

    def cpu_of(plan: Plan) -> list[int]:
        return [one.value for key, one in plan.requests().items() if key.resource == CPU]

    search = search_with(least, growth := memory_growth(case, spread))
    choice, best, plain = search.choose()
    # Memory may rest on the counts, which rest on CPU alone. So it is sized again, unless that would move the CPU.
    if growth or any(one.resource == MEMORY for one in others):
        ready = demand.by_step(search.replay(choice).ready)
        again = search_with(choice.min_replicas, memory_growth(case, profile.spread(ready)))
        search = again if cpu_of(again.requests) == cpu_of(search.requests) else search
    plan, cores = search.plan(choice, best), to_usage(CPU, search.shape.reserved(CPU))
    plan = guarded(case, profile, plan.setting({REPLICAS: replica_count(case, within_budget(case, load), cores)}))
    advice = counted(case, replace(load, note=None), Advice(plan, is_joint=True), cores, spread.pod_p99)
    return replace(advice, plan=search.with_remarks(advice.plan, choice, plain))


def _bounds(case: Case, profile: Profile) -> Plan:
    """The least minReplicas that the guards allow, and the ceiling of maxReplicas."""
    least = replace(least_count(case, MIN_REPLICAS, 0, ""), incumbents=())
    if (hpa := case.workload.autoscaler) and hpa.scales_to_zero:
        least = Decision(0, 1, "its scale to zero")
    plan = guarded(case, profile, Plan({MIN_REPLICAS: least}))
    most = count(case, MAX_REPLICAS, plan[MIN_REPLICAS].value, "minReplicas")
    return plan.setting(guarded(case, profile, plan.setting({MAX_REPLICAS: most})).decisions)
