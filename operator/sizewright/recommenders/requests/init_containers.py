"""A pod reserves the larger of its init container's request and the sum of the others, for as long as it lives."""

from collections.abc import Iterator
from dataclasses import replace

from sizewright.api.values import REQUEST, Key
from sizewright.base.errors import Reason
from sizewright.base.units import MEMORY, SIZED
from sizewright.domain.advice import Case
from sizewright.domain.decision import Plan
from sizewright.domain.pods import Container, PodShape, Role, qos_class
from sizewright.recommenders.requests.formula import proposing, size_request
from sizewright.recommenders.requests.oom import recover_from_oom
from sizewright.usage.kills import kills_of
from sizewright.usage.profile import Profile

# A start of seconds may fall between two scrapes, so one sample is not all that it can take.
_LEAST_SAMPLES = 3


def size_init_containers(case: Case, profile: Profile, plan: Plan) -> Plan:
    """Those that would keep the settled requests from freeing anything. They fall no further than it frees more."""
    for container, key, others in _dominant(plan.shape(case.workload)) if plan.containers else ():
        usage, name = profile.of(key.resource, key.container), key.container
        is_wanted = case.workload.declares(name) and key.resource in case.config.of(name).sized(name)
        is_safe = qos_class(case.workload.shape) != "Guaranteed" and not kills_of(case, container)
        if is_wanted and is_safe and len(usage.ordered) >= _LEAST_SAMPLES:
            request = size_request(usage, case.keys(key))
            if request.upper >= (container.request(key.resource) or 0):
                continue
            request = request.needing(request.upper, "the peak of its starts")
            plan = plan if container in plan.containers else replace(plan, containers=(*plan.containers, container))
            plan = proposing(case, plan, key, request.at_least(others, "the other containers"))
            plan = plan.setting({key.limit: replace(plan[key.limit], floor=0)})
    return plan


def recover_init_containers(case: Case, plan: Plan) -> Plan:
    """One that is killed gets more, whatever its request. It may leave no sample, and keep the others from running."""
    for container in (one for one in case.workload.shape.containers if one.role is Role.INIT):
        if MEMORY in case.config.of(container.name).sized(container.name):
            with_it = replace(plan, containers=(*plan.containers, container))
            plan = recover_from_oom(case, with_it, Key(REQUEST, MEMORY, container.name)) or plan
    return plan


def name_init_containers(plan: Plan, proposed: PodShape) -> Plan:
    for container, key, _ in _dominant(proposed) if plan.containers else ():
        message = (
            f"init container {container.name} requests {key.text(container.request(key.resource))} of {key.resource}, "
            "more than the others together, and the pod reserves that much for as long as it runs"
        )
        plan = plan.noting(Reason.INIT_CONTAINER, message)
    return plan


def _dominant(shape: PodShape) -> Iterator[tuple[Container, Key, int]]:
    """Each with what the others request together."""
    for one in (one for one in shape.containers if one.role is Role.INIT):
        for resource in (resource for resource in SIZED if resource not in shape.pod_requests):
            if (one.request(resource) or 0) > (others := shape.reserved(resource)):
                yield one, Key(REQUEST, resource, one.name), others
