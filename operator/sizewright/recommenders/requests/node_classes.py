"""A DaemonSet has one size for all nodes, while its pods' needs follow the nodes that they are on."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence

from sizewright.base.errors import Reason
from sizewright.base.units import CPU, GIB, HOUR, MEMORY, MIB, format_amount
from sizewright.domain.advice import Case, ContainerAdvice
from sizewright.domain.history import between
from sizewright.recommenders.requests.formula import size_resource

_UNEVEN_FACTOR = 2
_NOTABLE = {CPU: 20, MEMORY: 32 * MIB}
_WITHIN_NOISE = 1.05
_INSTANCE_TYPE = "node.kubernetes.io/instance-type"
_MOST_CLASSES_SHOWN = 6


def compare_node_classes(case: Case, advice: ContainerAdvice) -> ContainerAdvice:
    if case.workload.ref.kind != "DaemonSet" or not case.is_guarded:
        return advice
    keys = case.config.of(advice.present.name)
    for resource, sizing in advice.sizings.items():
        pods = between(
            case.history.of(resource, advice.present.name), case.now - keys.of(resource).window + 1, math.inf
        )
        needs = {
            pod: size_resource(resource, {pod: one}, keys).request
            for pod, one in pods.items()
            if one.end - one.start >= HOUR
        }
        for classes in (_by_node(case, needs), _by_need(needs, sizing.request)):
            sizes = sorted(
                ((max(needs[pod] for pod in members), len(members), name) for name, members in classes.items()),
                reverse=True,
            )
            if sizes and sizes[0][0] >= _UNEVEN_FACTOR * sizes[-1][0] + _NOTABLE[resource]:
                advice = _noting(advice, resource, sizes)
                break
    return advice


def _noting(advice: ContainerAdvice, resource: str, sizes: Sequence[tuple[int, int, str]]) -> ContainerAdvice:
    # Among many small nodes, one large one is lost in the percentile.
    sizing = advice.sizings[resource]
    sizing = sizing.needing(max(sizing.request, *(size for size, _, _ in sizes)), "busiest class of node")
    is_raise = sizing.request > (advice.present.request(resource) or 0) * _WITHIN_NOISE
    each = ", ".join(
        f"{format_amount(resource, size)} on {name} ({pods} pod{'s' * (pods > 1)})"
        for size, pods, name in sizes[:_MOST_CLASSES_SHOWN]
    )
    effect = "raise it on all nodes" if is_raise else "cover the largest"
    return advice.with_sizing(resource, sizing).noting(
        Reason.UNEVEN_NODES,
        f"needs {resource} by node: {each}; one request would {effect}, so consider a DaemonSet for each class",
        objects=is_raise,
    )


def _by_node(case: Case, needs: Mapping[str, int]) -> dict[str, list[str]]:
    classes = defaultdict(list)
    for pod in case.workload.active_pods:
        if (
            pod.name in needs
            and not (case.is_past and pod.created_at > case.now)
            and (node := case.nodes.get(pod.node))
        ):
            cores, memory = round(node.allocatable.get(CPU, 0) / 1000), round(node.allocatable.get(MEMORY, 0) / GIB)
            classes[f"{node.labels.get(_INSTANCE_TYPE, '')} nodes of {cores} cores and {memory}Gi".lstrip()].append(
                pod.name
            )
    return classes


def _by_need(needs: Mapping[str, int], request: int) -> dict[str, list[str]]:
    """Where the nodes are unknown, or alike."""
    top, classes = max(needs.values(), default=request), defaultdict(list)
    for pod, need in needs.items():
        classes["the busiest nodes" if _UNEVEN_FACTOR * need > top else "the other nodes"].append(pod)
    # A few quiet nodes are no reason to doubt the size that most need.
    return classes if len(classes["the busiest nodes"]) <= len(needs) / 2 and needs else {}
