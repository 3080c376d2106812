"""What reserving pods costs. Every figure in money comes from here."""

import numpy as np

from sizewright.base.units import CPU, GIB, MEMORY, to_usage
from sizewright.domain.history import Floats
from sizewright.domain.pods import PodShape, pod_requests
from sizewright.domain.prices import UnitPrices


def reserved(shape: PodShape) -> Floats:
    """Cores and GiB, by what the scheduler sets aside, which an init container may decide."""
    requests = pod_requests(shape)
    return np.array([to_usage(CPU, requests.get(CPU, 0)), requests.get(MEMORY, 0) / GIB])


def hourly_cost(prices: UnitPrices, cores_and_gib: Floats) -> float:
    return float(cores_and_gib[0] * prices.cpu + cores_and_gib[1] * prices.memory)
