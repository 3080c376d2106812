"""The CPU request of a pod under an autoscaler.

Small pods follow the load closely, and each costs its memory again. Large ones are wasted at minReplicas.
"""

import math

import numpy as np

from sizewright.base.units import CPU, GIB, MEMORY, NOISE, ceil, round_up, to_usage
from sizewright.domain.advice import Case
from sizewright.domain.decision import Plan
from sizewright.domain.history import Floats, percentile
from sizewright.guards.dead_band import kept
from sizewright.usage.demand import Demand

# The present size stays while it costs at most this much more than the cheapest.
_NEARLY_AS_CHEAP = 1.1
_SIZES_A_DOUBLING = 4
# Part of a pod's CPU does not shrink when there are more pods, so the count is not multiplied without bound.
_MOST_TIMES_THE_PODS = 2


def choose_request(
    case: Case, demand: Demand, usual: Plan, container: str | None, counts: tuple[int, int], top: float
) -> int:
    """Of the pod, or of the container that the autoscaler scales on.

    `usual` is the advice for the pods that ran, `counts` the range of the autoscaler, and `top` its highest point.
    """
    least_pods, most_pods = counts
    workload, keys, shape = case.workload, case.config, usual.shape(case.workload)
    present = workload.shape.hpa_request(CPU, container)
    cores, percent = 1000 * demand.cores(container), keys.replicas.max_cpu_target_utilization
    busy = percentile(cores / demand.ran, 0.99)
    # Nothing shows that a pod can use more than it requests or has used: it may have a single thread.
    largest = present if present and busy <= present else max(1, ceil(busy / percent))
    if workload.autoscaler is None and top >= (present or 0) * keys.replicas.cpu_target_utilization:
        # So lean a count is what our own advice gives. Smaller pods would carry less, and call for smaller ones again.
        top = math.inf
    memory = to_usage(MEMORY, shape.reserved(MEMORY)) / GIB * keys.common.mem_price
    others = shape.reserved(CPU) - (shape.hpa_request(CPU, container) or shape.reserved(CPU))
    sizes = np.unique(np.ceil(2 ** (np.arange(24 * _SIZES_A_DOUBLING) / _SIZES_A_DOUBLING)))
    sizes = np.append(sizes[(sizes < largest) & (sizes > largest / 1024)], largest)

    def cost(requests: Floats) -> Floats:
        floor = np.maximum(demand.asked_by_others, least_pods)
        points = np.minimum(requests * percent, top)
        pods = np.maximum(np.ceil(cores / points[:, None]), floor).mean(axis=1)
        is_too_many = pods > _MOST_TIMES_THE_PODS * max(demand.ran.mean(), least_pods)
        # Where maxReplicas cannot rise, smaller pods would take away the room to grow.
        is_too_many |= cores.max() * keys.replicas.max_replicas_factor > most_pods * points
        # With prices of 0, the fewest cores win.
        return np.where(
            is_too_many, np.inf, pods * ((requests + others) / 1000 * (keys.common.cpu_price or NOISE) + memory)
        )

    costs = cost(sizes)
    if not np.isfinite(costs).any():
        return largest
    held = sum(
        one.value for one in case.memory.held or () if one.setting == CPU and container in (None, one.container_name)
    )
    limit = _NEARLY_AS_CHEAP * costs.min()
    if incumbent := kept(
        case, (present, held if held <= largest else None), lambda one: cost(np.array([one]))[0] <= limit
    ):
        return incumbent
    # Of sizes that cost about the same, the largest changes least.
    return int(sizes[costs <= 1.02 * costs.min()].max())


def share_out(case: Case, plan: Plan, request: int, container: str | None, own: Plan) -> Plan:
    """Divides the request by usage. Containers that no patch reaches, and those in `own`, keep what they have."""
    workload = case.workload
    if container is None and CPU in workload.shape.pod_requests:
        return plan
    members = {
        key: one.figures.at_percentile or NOISE
        for key, one in plan.requests(container).items()
        if key.resource == CPU and workload.can_resize(key.container) and key not in own
    }
    others = (one for one in plan.shape(workload).running if all(key.container != one.name for key in members))
    left = request - sum(one.request(CPU) or 0 for one in others if container in (None, one.name))
    shares = {}
    for key in sorted(members, key=members.__getitem__):
        # A container at its floor leaves less for the others.
        share = round(left * members[key] / sum(usage for other, usage in members.items() if other not in shares))
        used = round_up(CPU, members[key]) if len(members) > 1 or left < request else 0
        shares[key] = max(share, case.keys(key).least, used)
        left -= shares[key]
    return plan.setting({key: plan[key].needing(share, "the cheapest pod size") for key, share in shares.items()})
