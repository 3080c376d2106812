"""Decides whose pod a pod is, or was."""

import os.path
from collections import defaultdict
from collections.abc import Container, Iterable, Sequence

from sizewright.api.objects import BUILT_IN_GROUPS
from sizewright.domain.pod_groups import LASTING_KINDS
from sizewright.domain.podnames import PREFIX_LIMIT, NameRule, PodScope, name_rules, parent_name
from sizewright.domain.pods import ObjectKey, Pod
from sizewright.domain.workload import Workload

Controllers = dict[ObjectKey, ObjectKey | None]

_INTERMEDIATE_KINDS = ("ReplicaSet", "Job")
_POD_OWNERS = (*_INTERMEDIATE_KINDS, "Deployment", "StatefulSet", "DaemonSet", "CronJob", "ReplicationController")
_MOST_EXTRA_RULES = 16


class Attribution:
    """For one namespace. It trusts the API first, then owner series, then the rules by which pods are named."""

    def __init__(
        self, *, workloads: Sequence[Workload], pods: Sequence[Pod], listed: Controllers, recorded: Controllers
    ) -> None:
        owners = (*listed, *listed.values(), *(one.key for one in workloads), *(pod.owner for pod in pods))
        self._recorded = recorded = _respelled(recorded, {*_POD_OWNERS, *(one.kind for one in owners if one)})
        self._pods = {pod.name: pod for pod in pods}
        self._controllers = {**recorded, **listed, **{ObjectKey("Pod", p.name): p.owner for p in pods if p.owner}}
        claimants = {*listed, *(workload.key for workload in workloads)}
        claimants |= {owner for owner in self._controllers.values() if owner and owner.kind not in _INTERMEDIATE_KINDS}
        self._by_name: defaultdict[str, list[ObjectKey]] = defaultdict(list)
        self._claims: defaultdict[str, list[tuple[NameRule, ObjectKey]]] = defaultdict(list)
        self._children: defaultdict[ObjectKey, list[ObjectKey]] = defaultdict(list)
        for key in sorted(claimants):
            self._by_name[key.name].append(key)
            for rule in name_rules(key):
                self._claims[rule.stem].append((rule, key))
            if parent := listed.get(key):
                self._children[parent].append(key)
        self._known = claimants
        self._pod_names: defaultdict[ObjectKey, set[str]] = defaultdict(set)
        self._grouped = {name: one.key for one in workloads if one.group for name in one.group.members}
        # The owners of single runs, each with the group that has taken its pods.
        self._displaced: dict[ObjectKey, ObjectKey] = {}
        for name in self._grouped.keys() & self._pods:
            self._pod_names[self._grouped[name]].add(name)
            self._displaced |= dict.fromkeys(self._owners(name), self._grouped[name])
        recorded_pods = (key.name for key in recorded if key.kind == "Pod")
        for name in {*self._pods, *recorded_pods} - self._grouped.keys() if workloads else ():
            for owner in self._owners(name):
                self._pod_names[owner].add(name)
        self._select_strays(workloads)

    def owns(self, workload: Workload, pod: str) -> bool:
        if pod in self._grouped:
            return self._grouped[pod] == workload.key
        if workload.group:
            return workload.group.resembles(pod) and pod not in self._pods and not self.has_lasting_owner(pod)
        return pod in self._pod_names[workload.key] or workload.key in self._owners(pod)

    def has_lasting_owner(self, pod: str) -> bool:
        return any(owner.kind in LASTING_KINDS for owner in self._owners(pod))

    def is_recorded(self, pod: str) -> bool:
        return ObjectKey("Pod", pod) in self._recorded

    def live_pods(self, workload: Workload) -> tuple[Pod, ...]:
        return tuple(self._pods[name] for name in sorted(self._pod_names[workload.key]) if name in self._pods)

    def stand_in(self, workload: Workload, selected: Container[ObjectKey]) -> ObjectKey | None:
        """Another selected owner of all its pods that gets their advice, so that they count once."""
        if not (pods := workload.active_pods or workload.pods) or workload.group:
            return self._displaced.get(workload.key)
        chains = [[key for key in self._lineage(ObjectKey("Pod", pod.name)) if key in selected] for pod in pods]
        if not all(workload.key in chain for chain in chains):
            return None
        # The nearest, unless that is a ReplicaSet or a Job, which its own owner replaces.
        chosen = [min(chain, key=lambda key: key.kind in _INTERMEDIATE_KINDS) for chain in chains]
        return min(chosen) if chosen and workload.key not in chosen else None

    def scope(self, workload: Workload) -> PodScope:
        """Rules that cover all its pods, those with unusual names too. `owns` weeds out what else they match."""
        width = max(1, len(workload.active_pods), workload.replicas or 0) * max(1, len(workload.live_shape.running))
        if workload.group:
            return PodScope(workload.ref.namespace, workload.group.name_rules, width)
        own = name_rules(workload.key)
        extra = {
            rule
            for child in self._descendants(workload.key)
            if parent_name(child) != (self._controllers[child] or child).name
            for rule in name_rules(child)
        }
        for pod in sorted(self._pod_names[workload.key]):
            if not any(rule.matches(pod) for rule in (*own, *extra)):
                stem, dash, _ = pod.rpartition("-")
                extra.add(NameRule(stem + dash, "[^-]*") if dash else NameRule(pod, ""))
            if len(extra) > _MOST_EXTRA_RULES:
                extra = {NameRule(os.path.commonprefix([rule.stem for rule in extra]), ".*")}  # noqa: RUF071
        return PodScope(workload.ref.namespace, (*own, *sorted(extra)), width)

    def _descendants(self, key: ObjectKey) -> list[ObjectKey]:
        found = list(self._children[key])
        for one in found:
            found += (child for child in self._children.get(one, ()) if child not in found)
        return found

    def _select_strays(self, workloads: Sequence[Workload]) -> None:
        """Labels decide for a live pod that no known workload controls, and for custom kinds that own no pods."""
        strays = [
            pod
            for pod in self._pods.values()
            if pod.name not in self._grouped and not (pod.owner and self._known.intersection(self._lineage(pod.owner)))
        ]
        for workload in workloads:
            names = self._pod_names[workload.key]
            delegates = workload.ref.group not in BUILT_IN_GROUPS and not names
            if selector := workload.selector:
                names.update(
                    p.name for p in (self._pods.values() if delegates else strays) if selector.matches(p.labels)
                )

    def _owners(self, pod: str) -> set[ObjectKey]:
        key = ObjectKey("Pod", pod)
        if key in self._controllers:
            return set(self._lineage(key)[1:])
        stems = {pod[:PREFIX_LIMIT], *(pod[: index + 1] for index, letter in enumerate(pod) if letter == "-")}
        lineages = [
            self._lineage(claimant)
            for stem in stems
            for rule, claimant in self._claims.get(stem, ())
            if rule.matches(pod)
        ]
        ancestors = {ancestor for lineage in lineages for ancestor in lineage[1:]}
        # A ReplicaSet and its Deployment agree. Where two workloads claim a pod, neither gets it.
        return _common(lineage for lineage in lineages if lineage[0] not in ancestors)

    def _lineage(self, key: ObjectKey) -> list[ObjectKey]:
        """The object, its controller, and so on upward."""
        lineage = [key]
        while (parent := self._controller(lineage[-1])) and parent not in lineage:
            lineage.append(parent)
        return lineage

    def _controller(self, key: ObjectKey) -> ObjectKey | None:
        if key in self._controllers or key.kind not in _INTERMEDIATE_KINDS:
            return self._controllers.get(key)
        # A deleted ReplicaSet or Job that no owner series describes.
        namesakes = self._by_name.get(parent_name(key) or "", ())
        if key.kind == "Job":
            candidates = [owner for owner in namesakes if owner.kind == "CronJob"]
        else:
            others = ("CronJob", "DaemonSet", "StatefulSet", *_INTERMEDIATE_KINDS)
            candidates = [owner for owner in namesakes if owner.kind not in others]
        return candidates[0] if len(candidates) == 1 else None


def _respelled(recorded: Controllers, kinds: set[str]) -> Controllers:
    """Azure may return a kind in another case, and its pods would then belong to nobody."""
    spellings = {kind.lower(): kind for kind in sorted(kinds)}
    return recorded | {
        key: owner._replace(kind=spellings.get(owner.kind.lower(), owner.kind))
        for key, owner in recorded.items()
        if owner and owner.kind not in kinds
    }


def _common(lineages: Iterable[list[ObjectKey]]) -> set[ObjectKey]:
    sets = [set(lineage) for lineage in lineages]
    return set.intersection(*sets) if sets else set()
