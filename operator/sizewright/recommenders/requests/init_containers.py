"""A pod reserves the larger of its init container's request and the sum of the others, for as long as it lives."""

from dataclasses import replace

from sizewright.api.evidence import Note
from sizewright.base.units import SIZED, format_amount
from sizewright.domain.advice import Advice, Case, Cause, ContainerAdvice, patched_shape
from sizewright.domain.history import pooled
from sizewright.domain.kills import kills_of
from sizewright.domain.pods import Container, PodShape, Role, qos_class
from sizewright.guards.floors import limit_step
from sizewright.guards.namespace import fit_namespace
from sizewright.guards.setbacks import cover_setbacks
from sizewright.recommenders.requests.formula import size_resource

# A start of seconds may fall between two scrapes, so one sample is not all that it can take.
_LEAST_SAMPLES = 3


def with_init_containers(case: Case, advice: Advice) -> Advice:
    """Sizes those that would keep the advice for the others from freeing anything."""
    if not advice.containers:
        return advice
    sized = (_size(case, one, advice.shape) for one in advice.shape.containers if one.role is Role.INIT)
    if added := tuple(one for one in sized if one.sizings):
        # They are short-lived by design, so neither an incident nor a limit key has a say.
        containers = (*advice.containers, *fit_namespace(case, added))
        advice = replace(advice, containers=containers, shape=patched_shape(case.workload, containers))
    notes = (
        Note(
            reason="InitContainer",
            message=f"init container {one.name} requests {format_amount(resource, one.request(resource) or 0)} of "
            f"{resource}, more than the others together, and the pod reserves that much for as long as it runs",
        )
        for one in advice.shape.containers
        if one.role is Role.INIT
        for resource in _dominant(one, advice.shape)
    )
    return advice.noting(*notes)


def _dominant(container: Container, shape: PodShape) -> list[str]:
    return [
        one for one in SIZED if (container.request(one) or 0) > shape.reserved(one) and one not in shape.pod_requests
    ]


def _size(case: Case, container: Container, shape: PodShape) -> ContainerAdvice:
    """Only the request falls, and no further than it frees anything: its few samples cannot vouch for a limit."""
    keys, advice = case.config.of(container.name), ContainerAdvice(container, {})
    is_guaranteed = qos_class(case.workload.shape) == "Guaranteed"
    if is_guaranteed or not case.workload.declares(container.name) or kills_of(case, container):
        return advice
    for resource in (one for one in _dominant(container, shape) if one in keys.sized(container.name)):
        pods, present = case.history.of(resource, container.name), container.request(resource) or 0
        if len(pooled(pods.values())) >= _LEAST_SAMPLES:
            sizing = size_resource(resource, pods, keys)
            sizing = sizing.needing(min(present, sizing.upper), "the peak of its starts")
            sizing = sizing.at_least(shape.reserved(resource), Cause("the other containers"))
            advice = advice.with_sizing(resource, replace(sizing, limit=container.limits.get(resource), least_limit=0))
    return limit_step(case, cover_setbacks(case, advice))
