"""Who holds GPUs, and what each of them has done."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from sizewright.domain.cluster import GPU
from sizewright.domain.history import Series
from sizewright.domain.pods import Pod, PodShape, pod_requests


class Device(NamedTuple):
    """A card or a MIG slice, for as long as one pod held it."""

    pod: str
    # The peak of each hour, from 0 to 1.
    activity: Series
    memory_bytes: float | None = None
    model: str = ""
    is_slice: bool = False
    is_shared: bool = False


class GpuHolder(NamedTuple):
    # Those that are running with GPUs.
    pods: Sequence[Pod]
    # By pod, the price of one of its GPUs where that is known.
    hourly: Mapping[str, float]
    currency: str | None = None


def gpus_of(shape: PodShape) -> int:
    return sum(count for name, count in pod_requests(shape).items() if GPU.fullmatch(name))
