"""Cases for the pure code, built without servers."""

import numpy as np

from sizewright.analysis.case import Case
from sizewright.model.analytics import AnalyticsType
from sizewright.model.api import TargetRef
from sizewright.model.autoscaler import Autoscaler
from sizewright.model.config import resolve_config
from sizewright.model.history import History, Series
from sizewright.model.pods import Container, PodShape
from sizewright.model.quantities import MIB
from sizewright.model.workload import Workload

DAY_STEPS = 288
NOW = 20_000 * 86_400


def container(name="app", cpu=1000, memory=512 * MIB, **fields):
    return Container(name, requests={"cpu": cpu, "memory": memory}, **fields)


def autoscaler(percent=80, min_replicas=2, max_replicas=100, behavior=None):
    metric = {
        "type": "Resource",
        "resource": {"name": "cpu", "target": {"type": "Utilization", "averageUtilization": percent}},
    }
    return Autoscaler("web", min_replicas, max_replicas, (metric,), behavior)


def workload(*containers, replicas=2, **fields):
    ref = TargetRef(api_version="apps/v1", kind="Deployment", namespace="shop", name="web")
    return Workload(ref, replicas=replicas, template=PodShape(containers or (container(),)), **fields)


def series(values, step=300):
    return Series(NOW - (len(values) - 1) * step, step, np.asarray(values, dtype=np.float64))


def history(cores, pods=2, memory=300 * MIB):
    """`cores` is each container's summed CPU, which the pods share evenly."""
    cores = cores if isinstance(cores, dict) else {"app": cores}
    hours = len(next(iter(cores.values()))) // 12
    names = [f"web-{index}" for index in range(pods)]
    return History(
        {
            "cpu": {name: dict.fromkeys(names, series(np.asarray(load) / pods)) for name, load in cores.items()},
            "memory": {name: dict.fromkeys(names, series(np.broadcast_to(memory, hours), 3600)) for name in cores},
        }
    )


def case(of, usage, type_=AnalyticsType.RESOURCE, config=None, **fields):
    return Case(of, usage, resolve_config(type_, [config or {}]), NOW, **fields)


def daily(low, high, days=7):
    return low + (high - low) * (1 - np.cos(2 * np.pi * np.arange(days * DAY_STEPS) / DAY_STEPS)) / 2
