"""What reserving pods costs. Every figure in money comes from here."""

import numpy as np

from sizewright.base.units import CPU, GIB, MEMORY, to_usage
from sizewright.config.keys import CommonKeys
from sizewright.domain.history import Floats
from sizewright.domain.pods import PodShape, pod_requests


def reserved(shape: PodShape) -> Floats:
    """Cores and GiB, by what the scheduler sets aside, which an init container may decide."""
    requests = pod_requests(shape)
    return np.array([to_usage(CPU, requests.get(CPU, 0)), requests.get(MEMORY, 0) / GIB])


def hourly_cost(keys: CommonKeys, cores_and_gib: Floats) -> float:
    return float(cores_and_gib[0] * keys.cpu_price + cores_and_gib[1] * keys.mem_price)
