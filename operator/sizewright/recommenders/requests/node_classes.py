"""A DaemonSet has one size for all nodes, while its pods' needs follow the nodes that they are on."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from sizewright.api.values import Key
from sizewright.base.errors import Reason
from sizewright.base.units import CPU, GIB, MEMORY, MIB, plural
from sizewright.domain.advice import Case
from sizewright.domain.decision import Plan
from sizewright.recommenders.requests.formula import size_request
from sizewright.usage.profile import Profile

_UNEVEN_FACTOR = 2
_LEAST_GAP = {CPU: 20, MEMORY: 32 * MIB}
_WITHIN_NOISE = 1.05
_INSTANCE_TYPE = "node.kubernetes.io/instance-type"
_MOST_CLASSES_SHOWN = 6


def compare_node_classes(case: Case, profile: Profile, plan: Plan, key: Key) -> Plan:
    if case.workload.ref.kind != "DaemonSet" or not case.is_guarded:
        return plan
    usage = profile.of(key.resource, key.container)
    needs = {pod: size_request(usage.of({pod: one}), case.keys(key)).value for pod, one in usage.lasting.items()}
    for classes in (_by_node(case, needs), _by_need(needs)):
        sizes = sorted(
            ((max(map(needs.__getitem__, pods)), len(pods), name) for name, pods in classes.items()), reverse=True
        )
        if sizes and sizes[0][0] >= _UNEVEN_FACTOR * sizes[-1][0] + _LEAST_GAP[key.resource]:
            return _noting(plan, key, sizes)
    return plan


def _noting(plan: Plan, key: Key, sizes: Sequence[tuple[int, int, str]]) -> Plan:
    # Among many small nodes, one large one is lost in the percentile.
    request = plan[key].needing(max(plan[key].value, sizes[0][0]), "busiest class of node")
    is_raise = request.value > (request.present or 0) * _WITHIN_NOISE
    each = ", ".join(
        f"{key.text(size)} on {name} ({plural(pods, 'pod')})" for size, pods, name in sizes[:_MOST_CLASSES_SHOWN]
    )
    effect = "raise it on all nodes" if is_raise else "cover the largest"
    message = (
        f"needs {key.resource} by node: {each}; one request would {effect}, so consider a DaemonSet for each class"
    )
    return plan.setting({key: request}).saying(key, Reason.UNEVEN_NODES, message, objects=is_raise)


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


def _by_need(needs: Mapping[str, int]) -> dict[str, list[str]]:
    """Where the nodes are unknown, or alike."""
    top, classes = max(needs.values(), default=0), defaultdict(list)
    for pod, need in needs.items():
        classes["the busiest nodes" if _UNEVEN_FACTOR * need > top else "the other nodes"].append(pod)
    # A few quiet nodes are no reason to doubt the size that most need.
    return classes if len(classes["the busiest nodes"]) <= len(needs) / 2 and needs else {}
