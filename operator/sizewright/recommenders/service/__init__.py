"""Service: a load balancer with nothing behind it, and no workload that would come back."""

from collections.abc import Sequence

from sizewright.base.units import MINUTE, plural
from sizewright.config.keys import ServiceKeys
from sizewright.domain.history import percentile, pooled, total
from sizewright.domain.idle import Gauge, IdleRecommender, InUse, Service, Unused, Users
from sizewright.domain.pods import Pod

_ADDRESSES = 'max_over_time(kube_endpoint_address{endpoint!=""$labels}[$step])'
_SERVICE = ("namespace", "endpoint")
_USED = Gauge(f"count by (namespace, endpoint) ({_ADDRESSES})", _SERVICE)
# An allow-list may drop the addresses and keep the rest, and all would then look idle.
_WATCHED = Gauge(
    'count by (namespace, endpoint) (max_over_time(kube_endpoint_info{endpoint!=""$labels}[$step])) '
    f"and on () count({_ADDRESSES})",
    _SERVICE,
)


def _judge(service: Service, keys: ServiceKeys, users: Users) -> InUse | Unused:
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
        if is_resting and wanted <= workload.pod_labels.items():
            return InUse(f"it selects {workload.ref.kind} {workload.ref.name}, which scales to zero and may come back")
    used, watched = (users.history(gauge).get((ref.namespace, ref.name)) for gauge in (_USED, _WATCHED))
    if not pods:
        return Unused("its load balancer has no endpoints, and its selector matches no pod or workload", used, watched)
    if why := _why_busy(pods, keys, users):
        return InUse(why)
    return Unused("its load balancer has no endpoints, and the pods that it selects have little traffic", used, watched)


def _why_busy(pods: Sequence[Pod], keys: ServiceKeys, users: Users) -> str | None:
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
