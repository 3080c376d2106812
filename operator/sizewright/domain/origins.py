"""The clusters that a workload's series come from, in a store that several share."""

from collections.abc import Collection, Iterator, Mapping
from itertools import combinations
from typing import NamedTuple

from sizewright.base.units import HOUR

# The labels by which a store tells clusters apart, with their values. Empty where a series has none.
ClusterLabels = tuple[tuple[str, str], ...]
# When a label is added or renamed, the old and the new series share a step or two.
_LONGEST_HANDOVER_SECONDS = 3 * HOUR


class Origin(NamedTuple):
    """What the series of one cluster cover."""

    pods: frozenset[str]
    start: int
    end: int

    def joined(self, other: "Origin") -> "Origin":
        return Origin(self.pods | other.pods, min(self.start, other.start), max(self.end, other.end))


def rivals(origins: Mapping[ClusterLabels, Origin]) -> list[ClusterLabels]:
    """Those that cannot all be one cluster."""
    return sorted(set(_rivals(origins)))


def _rivals(origins: Mapping[ClusterLabels, Origin]) -> Iterator[ClusterLabels]:
    for (labels, one), (others, other) in combinations(origins.items(), 2):
        # Azure may answer in any case.
        ours, theirs = ({name: value.lower() for name, value in each} for each in (labels, others))
        if shared := ours.keys() & theirs.keys():
            differ = any(ours[name] != theirs[name] for name in shared)
        else:
            # Labels that cannot be compared show two clusters only by different pods at the same time.
            overlap = min(one.end, other.end) - max(one.start, other.start)
            differ = overlap > _LONGEST_HANDOVER_SECONDS and one.pods.isdisjoint(other.pods)
        if differ:
            yield from (labels, others)


def telling_labels(origins: Mapping[ClusterLabels, Origin], running: Collection[str]) -> ClusterLabels:
    """What picks out the cluster that has the running pods. Empty unless just one has them."""
    every = rivals(origins)
    own = [labels for labels in every if not origins[labels].pods.isdisjoint(running)]
    if len(own) != 1:
        return ()
    telling = tuple(pair for pair in own[0] if not all(pair in labels for labels in every))
    # An empty value matches the series that lack the label.
    return telling or tuple(sorted({(labels[0][0], "") for labels in every if labels}))
