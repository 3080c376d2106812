"""The scaling point: the usage of a pod at which its autoscaler adds another."""

from sizewright.api.codec import target_key
from sizewright.api.follow_up import ChangeCause
from sizewright.api.hpa_metrics import ResourceTarget, resource_targets
from sizewright.api.values import REQUEST, Key, Percent, Value
from sizewright.domain.advice import Case
from sizewright.domain.pods import PodShape
from sizewright.domain.workload import Workload

# A target is rounded to a whole percent.
SAME_POINT = 0.97


def present_targets(workload: Workload) -> list[ResourceTarget]:
    hpa = workload.autoscaler
    return resource_targets(hpa.metrics) if hpa and not hpa.why_left_alone else []


def point_of(key: Key, target: Value, shape: PodShape) -> float:
    """As an amount. It is 0 where there is none."""
    if isinstance(target, Percent):
        return (shape.hpa_request(key.resource, key.container or None) or 0) * target / 100
    return target or 0


def tuned_shape(case: Case) -> PodShape:
    """The pod that today's targets were set for. It is today's, unless our requests were merged without theirs."""
    shape, follow_up = case.workload.shape, case.memory.follow_up
    if not (follow_up and follow_up.changes):
        return shape
    earlier: dict[Key, Value] = {}
    for key in (target_key(one) for one in present_targets(case.workload) if one.percent):
        for change in reversed(follow_up.changes) if key in (follow_up.proposed or {}) else ():
            own = {one: change.from_.get(one) for one in change.to if one[:2] == (REQUEST, key.resource)}
            if key in change.to or (own and change.cause is not ChangeCause.ADVICE):
                break
            earlier |= {one: value for one, value in own.items() if value}
    return shape.with_values(earlier) if earlier else shape
