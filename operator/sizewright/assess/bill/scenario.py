"""The cluster's pods at one stage of the advice, each with what it has used."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from sizewright.assess.bill.resizings import POINTS, Resizing, Sizing, Stage
from sizewright.assess.coverage import Place
from sizewright.base.groups import grouped_by
from sizewright.base.units import CPU, SIZED
from sizewright.domain.cluster import ClusterPod
from sizewright.domain.history import Floats
from sizewright.domain.pods import PodShape

# The limit of a supported cluster, so that a mistaken count cannot exhaust memory.
_MOST_PODS = 150_000


class Resident(NamedTuple):
    pod: ClusterPod
    # For each resource, the peak of each span of time.
    peaks: Floats


def residents(
    by_place: Mapping[Place, Sequence[ClusterPod]],
    resizings: Mapping[Place, Resizing],
    stage: Stage,
    is_fixed: Callable[[str], bool],
) -> Iterator[Resident]:
    """A pool that scales pays for the average count, and a node that `is_fixed` must be there for the highest."""
    for place, pods in by_place.items():
        resizing = resizings.get(place)
        sizing, today = (resizing.stages[one] if resizing else Sizing({}, None) for one in (stage, Stage.TIDIED))
        at = int(is_fixed(pods[0].node))
        count = min(_MOST_PODS, max(round(sizing.pods[at]), 1)) if sizing.pods else len(pods)
        # Fewer pods each carry more.
        factor = today.pods[at] / sizing.pods[at] if today.pods and sizing.pods and sizing.pods[at] else 1
        # A controller that scales down takes Pending and unready pods first.
        kept = sorted(pods, key=lambda pod: (not pod.node, not pod.is_ready))[:count]
        kept += (pods[0]._replace(name=f"{pods[0].name}/{index}", node="") for index in range(len(kept), count))
        for alike in grouped_by(kept, lambda pod: id(pod.shape)).values():
            shape = alike[0].shape.with_values(sizing.values) if sizing.values else None
            peaks = _peaks(alike[0].shape, resizing, factor)
            yield from (Resident(pod._replace(shape=shape, held=shape) if shape else pod, peaks) for pod in alike)


def _peaks(shape: PodShape, resizing: Resizing | None, factor: float) -> Floats:
    """A container without history is taken to use what it requests."""
    peaks = np.zeros((len(SIZED), POINTS), np.float32)
    for row, resource in enumerate(SIZED):
        for one in shape.running:
            known = resizing.peaks.get((one.name, resource)) if resizing else None
            peaks[row] += one.request(resource) or 0 if known is None else known * (factor if resource == CPU else 1)
    return peaks
