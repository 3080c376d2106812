"""A pod is trusted only with a little more than the load that pods have been seen to carry."""

import math
from collections.abc import Iterator

from sizewright.api.values import MIN_REPLICAS, TARGET, Key, Percent
from sizewright.base.errors import Reason
from sizewright.base.units import CPU, MEMORY, ceil, format_usage
from sizewright.domain.advice import Case
from sizewright.domain.decision import Plan
from sizewright.domain.scaling import SAME_POINT, point_of
from sizewright.guards.harm import Bound
from sizewright.guards.pace import today
from sizewright.usage.carried import sustained
from sizewright.usage.memory_load import bytes_a_core
from sizewright.usage.profile import Profile

_MOST_MORE = 1.25


def trusted_cores(case: Case, profile: Profile, container: str = "") -> tuple[float, str]:
    """With the reason. Where memory is not sized with the count, a pod must also stay within today's limits."""
    carried = profile.carried(container)
    found = [
        (
            carried * _MOST_MORE,
            f"has never had a pod carry over {format_usage(CPU, carried)} for long, and a step may add a quarter",
        )
    ]
    for one in case.workload.shape.running if case.shows_formula else ():
        if (limit := one.limits.get(MEMORY)) and (slope := bytes_a_core(profile.history, one.name)):
            room = max(0, limit - profile.of(MEMORY, one.name).peak * (1 + case.config.of(one.name).of(MEMORY).margin))
            found.append((carried + room / slope, f"takes more memory with more load, up to the limit of {one.name}"))
    return min(found)


def carried_point(case: Case, profile: Profile, plan: Plan, key: Key) -> Iterator[Bound]:
    """A new autoscaler gets no lower target than the keys allow, and its minReplicas makes up for that."""
    lowest = Percent(ceil(100 * case.config.replicas.min_cpu_target_utilization))
    cores, why = trusted_cores(case, profile, key.container)
    least = today(case, plan, key) or point_of(key, lowest, plan.shape(case.workload))
    if least:
        yield Bound(
            max(1000 * cores, least), Reason.STEP, f"{why}, which limits the load at which pods are added", waits=True
        )


def carried_share(case: Case, profile: Profile, plan: Plan, key: Key) -> Iterator[Bound]:
    if not profile.load.pods or (key == MIN_REPLICAS and _scales_in_time(case, profile, plan)):
        return
    cores, why = trusted_cores(case, profile)
    least = min(plan[key].present or 0, ceil(sustained(profile.load.busiest) / cores) if cores else 0)
    yield Bound(least, Reason.STEP, f"{why}, so {key} is {least} or more", waits=True)


def _scales_in_time(case: Case, profile: Profile, plan: Plan) -> bool:
    """Or the target is still to be chosen."""
    shape, targets = plan.shape(case.workload), [key for key in plan.decisions if key[:2] == (TARGET, CPU)]
    return not targets or any(
        (point_of(key, plan[key].value, shape) or math.inf) * SAME_POINT
        <= 1000 * trusted_cores(case, profile, key.container)[0]
        for key in targets
    )


def over_domains(case: Case, _: Profile, plan: Plan, key: Key) -> Iterator[Bound]:
    spreads = case.workload.constraints.spreads if case.workload.constraints else ()
    if (domains := max((one.min_domains for one in spreads), default=1)) > 1:
        least = min(plan[key].present or 0, domains)
        yield Bound(
            least, Reason.COUNT_IS_BOUND, f"is to be spread over {domains} domains, so {key} is {least} or more"
        )
