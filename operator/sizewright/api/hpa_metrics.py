"""The targets on CPU and memory in the metrics of an HPA."""

from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from sizewright.api.objects import Json
from sizewright.base.units import CPU, format_amount, parse_amount


class ResourceTarget(NamedTuple):
    resource: str
    # None for the whole pod.
    container: str | None
    # Of the request, for a Utilization target. An AverageValue target has an amount instead.
    percent: int | None
    amount: int | None = None

    @property
    def subject(self) -> tuple[str, str | None]:
        return self.resource, self.container

    @property
    def value(self) -> int | str:
        return self.percent or format_amount(self.resource, self.amount or 0)

    def describe(self) -> str:
        return f"{self.value}{'%' if self.percent else ''}"

    def point(self, request: int | None) -> float | None:
        """The usage of a pod at which the HPA holds its count, as an amount."""
        return self.amount or (request * self.percent / 100 if request and self.percent else None)

    def to_metric(self) -> Json:
        target = (
            {"type": "Utilization", "averageUtilization": self.percent}
            if self.percent
            else {"type": "AverageValue", "averageValue": self.value}
        )
        if self.container:
            return {
                "type": "ContainerResource",
                "containerResource": {"name": self.resource, "container": self.container, "target": target},
            }
        return {"type": "Resource", "resource": {"name": self.resource, "target": target}}


def resource_target(metric: Json) -> ResourceTarget | None:
    """None for the other kinds of metric."""
    source = metric.get("resource") or metric.get("containerResource") or {}
    target = source.get("target") or {}
    if percent := target.get("averageUtilization"):
        return ResourceTarget(source["name"], source.get("container"), percent)
    with suppress(ValueError):
        if "averageValue" in target and (amount := parse_amount(source["name"], str(target["averageValue"]))):
            return ResourceTarget(source["name"], source.get("container"), None, amount)
    return None


def resource_targets(metrics: Iterable[Json]) -> list[ResourceTarget]:
    return [target for metric in metrics if (target := resource_target(metric))]


def cpu_target(metrics: Iterable[Json]) -> ResourceTarget | None:
    """Of several, that of the whole pod."""
    targets = (one for one in resource_targets(metrics) if one.resource == CPU)
    return min(targets, key=lambda one: (one.container is not None, one.percent is None), default=None)


def pod_cpu_percent(metrics: Iterable[Json]) -> int | None:
    return target.percent if (target := cpu_target(metrics)) and target.container is None else None


def describe_autoscaler(min_replicas: int, max_replicas: int, metrics: Iterable[Json], windows: int = 0) -> str:
    targets = "/".join(target.describe() for target in resource_targets(metrics))
    return f"{min_replicas}-{max_replicas}{f' at {targets}' if targets else ''}{' on a schedule' if windows else ''}"
