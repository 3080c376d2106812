"""The sizes for which Fargate and GKE Autopilot bill a pod. A cut within one size saves nothing."""

from sizewright.api.bill import Scaler
from sizewright.base.units import CPU, GIB, MEMORY, MIB, Amounts
from sizewright.domain.cluster import ClusterPod
from sizewright.domain.pods import pod_requests

COMPUTE_CLASS = "cloud.google.com/compute-class"
# Cores, and the GiB that they come with.
_FARGATE = {
    0.25: (0.5, 1, 2),
    0.5: range(1, 5),
    1: range(2, 9),
    2: range(4, 17),
    4: range(8, 31),
    8: range(16, 61, 4),
    16: range(32, 121, 8),
}
_FARGATE_OVERHEAD = 256 * MIB
# The least millicores and bytes, and the least and the most GiB for a core.
AUTOPILOT_CLASSES = {"": (50, 52 * MIB, 1, 6.5), "Balanced": (250, 512 * MIB, 1, 8), "Scale-Out": (250, GIB, 4, 4)}
_AUTOPILOT_DEFAULTS = {CPU: 500, MEMORY: 2 * GIB}
_FREE_NAMESPACES = "kube-system", "gke-", "gmp-system"


def compute_class(pod: ClusterPod) -> str:
    return next((one.values[0] for one in pod.constraints.node_selector if one.key == COMPUTE_CLASS), "")


def billed_size(scaler: Scaler, pod: ClusterPod) -> Amounts:
    requests = pod_requests(pod.shape)
    if scaler is Scaler.FARGATE:
        cpu, memory = requests.get(CPU, 0), requests.get(MEMORY, 0) + _FARGATE_OVERHEAD
        sizes = ((int(1000 * cores), int(gib * GIB)) for cores, own in _FARGATE.items() for gib in own)
        cpu, memory = next((one for one in sizes if one[0] >= cpu and one[1] >= memory), (cpu, memory))
        return {CPU: cpu, MEMORY: memory}
    if pod.namespace.startswith(_FREE_NAMESPACES):
        return {}
    least_cpu, least_memory, low, high = AUTOPILOT_CLASSES.get(compute_class(pod), AUTOPILOT_CLASSES[""])
    cpu, memory = (
        max(least, requests.get(name) or _AUTOPILOT_DEFAULTS[name])
        for name, least in ((CPU, least_cpu), (MEMORY, least_memory))
    )
    return {CPU: max(cpu, round(1000 * memory / GIB / high)), MEMORY: max(memory, int(cpu / 1000 * low * GIB))}
