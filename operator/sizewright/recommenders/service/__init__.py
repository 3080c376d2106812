"""Service: a load balancer with nothing behind it, and no workload that would come back."""

from collections.abc import Mapping, Sequence

from sizewright.base.units import MINUTE, plural
from sizewright.config.keys import ServiceKeys
from sizewright.domain.history import percentile, pooled, total
from sizewright.domain.idle import Consumers, Gauge, IdleRecommender, InUse, Service, Unused
from sizewright.domain.pods import Pod
from sizewright.domain.workload import Workload


def _of_endpoints(metric: str) -> str:
    return f'count by (namespace, endpoint) (max_over_time({metric}{{endpoint!=""$labels}}[$step]))'


def _of_slices(metric: str) -> str:
    """A slice has the name of its Service, and five random characters."""
    slices = f'count by (namespace, endpointslice) (max_over_time({metric}{{namespace!=""$labels}}[$step]))'
    return f'count by (namespace, endpoint) (label_replace({slices}, "endpoint", "$1", "endpointslice", "(.+)-.{{5}}"))'


# Newer releases of kube-state-metrics describe EndpointSlices, and no longer Endpoints.
_OLD_INFO, _OLD_ADDRESSES = map(_of_endpoints, ("kube_endpoint_info", "kube_endpoint_address"))
_INFO, _ADDRESSES = map(_of_slices, ("kube_endpointslice_info", "kube_endpointslice_endpoints"))
_SERVICE = ("namespace", "endpoint")
_USED = Gauge(f"{_ADDRESSES} or {_OLD_ADDRESSES}", _SERVICE)
# An allow-list may drop the addresses and keep the rest, and all would then look idle.
_WATCHED = Gauge(f"({_INFO} and on () {_ADDRESSES}) or ({_OLD_INFO} and on () {_OLD_ADDRESSES})", _SERVICE)
_POD_NAME = "statefulset.kubernetes.io/pod-name"


def _judge(service: Service, keys: ServiceKeys, users: Consumers) -> InUse | Unused:
    ref, wanted = service.ref, service.selector.items()
    if not service.is_load_balancer:
        return InUse("it has no load balancer, so it costs nothing")
    if addresses := users.addresses(ref):
        return InUse(f"it has {plural(addresses, 'endpoint')}")
    if service.owner:
        return InUse(f"it belongs to {service.owner.kind} {service.owner.name}")
    if not wanted:
        return InUse("it has no selector, so something else gives it endpoints")
    pods = [pod for pod in users.pods(ref.namespace) if pod.active and wanted <= pod.labels.items()]
    for workload in users.workloads(ref.namespace):
        is_resting = not pods or (workload.autoscaler and workload.autoscaler.scales_to_zero)
        if is_resting and _may_select(service.selector, workload):
            return InUse(f"it may select the pods that {workload.ref.kind} {workload.ref.name} starts later")
    used, watched = (users.history(gauge).get((ref.namespace, ref.name)) for gauge in (_USED, _WATCHED))
    if not pods:
        return Unused("its load balancer has no endpoints, and its selector matches no pod or workload", used, watched)
    if why := _why_busy(pods, keys, users):
        return InUse(why)
    return Unused("its load balancer has no endpoints, and the pods that it selects have little traffic", used, watched)


def _may_select(selector: Mapping[str, str], workload: Workload) -> bool:
    """Pods get labels that their template lacks, such as their ordinal or a database's role, so those may match."""
    if _POD_NAME in selector:
        return selector[_POD_NAME].rpartition("-")[0] == workload.ref.name
    shared = selector.keys() & workload.pod_labels.keys()
    return bool(shared) and all(selector[key] == workload.pod_labels[key] for key in shared)


def _why_busy(pods: Sequence[Pod], keys: ServiceKeys, users: Consumers) -> str | None:
    limits = (
        ("receive", keys.net_receive_bytes, keys.net_receive_percentile),
        ("transmit", keys.net_transfer_bytes, keys.net_transfer_percentile),
    )
    if not any(limit for _, limit, _ in limits):
        return f"it selects {plural(len(pods), 'pod')}"
    for verb, limit, rank in (one for one in limits if one[1]):
        # A namespace's name needs no escaping.
        rate = f'rate(container_network_{verb}_bytes_total{{namespace="{pods[0].namespace}"$labels}}[$step])'
        found = users.history(Gauge(f"sum by (pod) ({rate})", ("pod",), 10 * MINUTE))
        if not all((pod.name,) in found for pod in pods):
            return "Prometheus does not show the traffic of all the pods that it selects"
        if (level := percentile(pooled([total([found[pod.name,] for pod in pods])]), rank)) > limit:
            return f"the pods that it selects {verb} {level:,.0f} bytes a second, which is more than {limit:,}"
    return None


SERVICE = IdleRecommender(kind="Service", keys=ServiceKeys, judge=_judge)
