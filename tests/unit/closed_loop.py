"""A cluster in miniature: the history that a workload leaves under a load, and the workload once advice is merged."""

from dataclasses import replace

import numpy as np

from sizewright.domain.history import History
from sizewright.domain.workload import Autoscaler
from sizewright.usage.profile import Profile
from tests.unit.factories import NOW, case, history, series


def lived(of, cores):
    """`cores` is each container's summed CPU."""
    cores = cores if isinstance(cores, dict) else {"app": cores}
    even = history(cores, 1)
    if of.autoscaler is None:
        return history(cores, of.replicas)
    demand = Profile(case(replace(of, autoscaler=None), even)).demand
    counts = demand.by_step(demand.under(of.autoscaler, of.shape).replicas).values
    cpu = {
        name: {
            f"web-{index}": series(np.where(counts > index, load / counts, np.nan)).between(0, NOW)
            for index in range(int(counts.max()))
        }
        for name, load in cores.items()
    }
    return History({**even.usage, "cpu": cpu})


def merged(of, advice, *, adds_hpa=False):
    of, hpa = replace(of, template=advice.shape, replicas=advice.replicas or of.replicas), advice.autoscaler
    if hpa and (of.autoscaler or adds_hpa):
        return replace(of, autoscaler=Autoscaler("web", hpa.min_replicas, hpa.max_replicas, hpa.metrics, hpa.behavior))
    return of
