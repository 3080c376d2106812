"""Ties each live pod to the advice that is for it, and accounts for the pods that have none."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, Self

from sizewright.api.coverage import Coverage, Gap, Requested
from sizewright.api.recommendation import Recommendation
from sizewright.base.groups import grouped
from sizewright.base.units import CPU, GIB, MEMORY
from sizewright.domain.batch_systems import best_grouping, system_of
from sizewright.domain.cluster import ClusterPod, workload_of
from sizewright.domain.pod_groups import LASTING_KINDS
from sizewright.domain.pods import ObjectKey, Pod, pod_requests

Place = tuple[str, ObjectKey]
_OWNERLESS = {"Pod": "Pods without an owner", "Job": "Jobs", "Node": "Static pods"}


class Selected(NamedTuple):
    """A workload that has a Recommendation."""

    has_advice: bool = True
    # Those that make it a group of pods.
    labels: Mapping[str, str] | None = None

    @classmethod
    def of(cls, one: Recommendation) -> Self:
        return cls(bool(one.status.recommended_value), one.status.pod_labels)


def place_of(one: Recommendation) -> Place:
    ref = one.spec.target_ref
    return ref.namespace, ObjectKey(ref.kind, ref.name)


@dataclass(frozen=True)
class Places:
    selected: Mapping[Place, Selected]
    # The controllers of ReplicaSets and Jobs, where their names do not tell them.
    controllers: Mapping[Place, ObjectKey | None] = field(default_factory=dict)

    def of(self, pod: Pod | ClusterPod) -> Place:
        namespace, named = pod.namespace, workload_of(pod)
        listed = self.controllers.get((namespace, pod.owner)) if pod.owner else None
        if (listed or named).kind not in LASTING_KINDS:
            for key, labels in self._groups.get(namespace, ()):
                if labels.items() <= pod.labels.items():
                    return namespace, key
        known = (key for key in (named, listed, pod.owner) if key and (namespace, key) in self.selected)
        return namespace, next(known, listed or named)

    @cached_property
    def _groups(self) -> dict[str, list[tuple[ObjectKey, Mapping[str, str]]]]:
        return grouped((home, (key, one.labels)) for (home, key), one in self.selected.items() if one.labels)

    def coverage(self, pods: Iterable[Pod | ClusterPod]) -> Coverage:
        sums, sizes = defaultdict[tuple[str, ...], Counter[str]](Counter), dict[int, Mapping[str, int]]()
        for pod in pods:
            if id(pod.shape) not in sizes:
                sizes[id(pod.shape)] = {"pods": 1, **pod_requests(pod.shape)}
            sums[self._gap(pod)].update(sizes[id(pod.shape)])
        parts = {
            gap: Requested(pods=own["pods"], cores=own[CPU] / 1000, gib=own[MEMORY] / GIB) for gap, own in sums.items()
        }
        covered = parts.pop((), Requested())
        gaps = [Gap(**dict(own), namespace=home, name=name, remedy=how) for (home, name, how), own in parts.items()]
        return Coverage.of([covered], gaps, gaps)

    def _gap(self, pod: Pod | ClusterPod) -> tuple[str, ...]:
        """Its namespace, the name of its group and the remedy. Empty for a pod that has advice."""
        namespace, (kind, name) = place = self.of(pod)
        selected = self.selected.get(place)
        if selected and selected.has_advice:
            return ()
        system = None if kind in LASTING_KINDS or (selected and selected.labels) else system_of(pod.labels)
        if selected and not system:
            return namespace, f"{kind} {name}", "It has no advice, and its Recommendation says why."
        if not (system or kind in _OWNERLESS):
            remedy = f"`sizewright recommend -n {namespace}` covers it, unless it is annotated to be ignored."
            return namespace, f"{kind} {name}", remedy
        keys = ",".join(best_grouping(pod.labels))
        how = system.how_to_label if system else "Label them alike"
        remedy = f"Add `--group-pods-by {keys}`." if keys else f"{how}, and add `--group-pods-by LABEL`."
        return namespace, f"{system.name} pods" if system else _OWNERLESS[kind], remedy
