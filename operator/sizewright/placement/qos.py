"""The QoS class of a pod."""

from typing import Literal

from sizewright.model.pods import PodShape
from sizewright.model.quantities import SIZED
from sizewright.placement.footprint import pod_requests

QosClass = Literal["Guaranteed", "Burstable", "BestEffort"]


def has_pod_level_resources(shape: PodShape) -> bool:
    return any(resource in shape.pod_requests or resource in shape.pod_limits for resource in SIZED)


def qos_class(shape: PodShape) -> QosClass:
    """A zero counts as not set. Pod-level resources, where there are any, decide alone."""
    if has_pod_level_resources(shape):
        requests = pod_requests(PodShape(shape.containers, shape.pod_requests, shape.pod_limits))
        pairs = [(requests.get(resource), shape.pod_limits.get(resource)) for resource in SIZED]
    else:
        pairs = [(one.request(resource), one.limits.get(resource)) for one in shape.containers for resource in SIZED]
    if not any(request or limit for request, limit in pairs):
        return "BestEffort"
    return "Guaranteed" if all(limit and request == limit for request, limit in pairs) else "Burstable"
