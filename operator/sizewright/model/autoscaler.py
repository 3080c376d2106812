"""A workload's present HPA, and the targets in its metrics."""

from dataclasses import dataclass
from typing import NamedTuple

from sizewright.model.api import Json


class UtilizationTarget(NamedTuple):
    resource: str
    # None for the whole pod.
    container: str | None
    percent: int


def metric_source(metric: Json) -> Json:
    """The part of an HPA metric that names a resource; empty for the other kinds of metric."""
    return metric.get("resource") or metric.get("containerResource") or {}


def utilization_target(metric: Json) -> UtilizationTarget | None:
    source = metric_source(metric)
    percent = source.get("target", {}).get("averageUtilization")
    return UtilizationTarget(source["name"], source.get("container"), percent) if percent else None


@dataclass(frozen=True, slots=True)
class Autoscaler:
    """An autoscaling/v2 HPA. Metrics and behaviour stay as the API gave them, since they are only passed on."""

    name: str
    min_replicas: int
    max_replicas: int
    metrics: tuple[Json, ...]
    behavior: Json | None
