"""What a pod takes of a node or a quota, as Kubernetes 1.34 counts it."""

from collections.abc import Callable

from sizewright.model.pods import Container, PodShape, Role
from sizewright.model.quantities import SIZED, Amounts

KUBERNETES_VERSION = "1.34"


def pod_requests(shape: PodShape) -> dict[str, int]:
    total = _aggregate(shape, lambda container: container.effective_requests)
    # A pod-level limit sets the request only where no container asks for that resource.
    total = _pod_level(shape.pod_limits) | total | _pod_level(shape.pod_requests)
    return _add(total, shape.overhead)


def pod_limits(shape: PodShape) -> dict[str, int]:
    total = _aggregate(shape, lambda container: container.limits) | _pod_level(shape.pod_limits)
    # Overhead does not turn "no limit" into a limit.
    return _add(total, {resource: amount for resource, amount in shape.overhead.items() if total.get(resource)})


def _aggregate(shape: PodShape, amounts: Callable[[Container], Amounts]) -> dict[str, int]:
    running: dict[str, int] = {}
    peak: dict[str, int] = {}
    for container in shape.containers:
        if container.role is Role.INIT:
            # Init containers come first, so only the sidecars declared before this one are running.
            peak = _greater(peak, _add(running, amounts(container)))
        else:
            running = _add(running, amounts(container))
    return _greater(running, peak)


def _pod_level(amounts: Amounts) -> dict[str, int]:
    return {name: amount for name, amount in amounts.items() if name in SIZED or name.startswith("hugepages-")}


def _add(left: Amounts, right: Amounts) -> dict[str, int]:
    return {**left, **{name: left.get(name, 0) + amount for name, amount in right.items()}}


def _greater(left: Amounts, right: Amounts) -> dict[str, int]:
    return {**left, **{name: max(left.get(name, 0), amount) for name, amount in right.items()}}
