"""The cluster as one run sees it. Each kind is listed at most once, when it is first asked for."""

import threading
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, NamedTuple, TypeVar

from sizewright.api.objects import BUILT_IN_GROUPS, Json, TargetRef, api_group
from sizewright.base.errors import Reason, SizewrightError
from sizewright.base.groups import grouped
from sizewright.domain.cluster import ClusterPod, Node, Snapshot, Surroundings
from sizewright.domain.flagger import paired
from sizewright.domain.idle import Candidate, Claim
from sizewright.domain.kinds import WORKLOAD_KINDS
from sizewright.domain.pods import ObjectKey, Pod
from sizewright.domain.policies import Policies
from sizewright.domain.workload import Autoscaler, Workload
from sizewright.kube.client import KubeClient, KubeError, Resource
from sizewright.kube.discovery import Discovery, Kind
from sizewright.kube.parse_autoscalers import parse_autoscaler, parse_scaled_object, with_rival
from sizewright.kube.parse_nodes import PodReducer, parse_node, parse_priority_class
from sizewright.kube.parse_objects import Namespace, parse_claim, parse_namespace, parse_service, parse_volume
from sizewright.kube.parse_pods import owner_of, owner_reference, parse_pod
from sizewright.kube.parse_policies import parse_budget, parse_limit_range, parse_quota, parse_vpa
from sizewright.kube.parse_workloads import parse_workload

T = TypeVar("T")

LIMIT_RANGES = Resource("v1", "limitranges")
QUOTAS = Resource("v1", "resourcequotas")
BUDGETS = Resource("policy/v1", "poddisruptionbudgets")
VPAS = Resource("autoscaling.k8s.io/v1", "verticalpodautoscalers")
PRIORITY_CLASSES = Resource("scheduling.k8s.io/v1", "priorityclasses")
SCALED_OBJECTS = Resource("keda.sh/v1alpha1", "scaledobjects")
CLAIMS = Resource("v1", "persistentvolumeclaims")
NODES = Resource("v1", "nodes")
NAMESPACES = Resource("v1", "namespaces")
PODS = Resource("v1", "pods")
HPAS = Resource("autoscaling/v2", "horizontalpodautoscalers")
OWNER_KINDS = {kind: Resource(one.api_version, f"{kind.lower()}s") for kind, one in WORKLOAD_KINDS.items()}
# Beyond this, one cluster-wide list is fewer requests than a list for each namespace.
_FEW_NAMESPACES = 3
_EVERYWHERE = ""
# None for all namespaces.
_Scope = Collection[str] | None


class _Owner(NamedTuple):
    name: str
    controller: ObjectKey | None
    # None where only the metadata was listed, or the object is being deleted.
    workload: Workload | None = None


class ClusterView:
    def __init__(self, client: KubeClient, all_pods: Callable[[], list[ClusterPod]] | None = None) -> None:
        self.client, self.discovery, self._all_pods = client, Discovery(client), all_pods
        # By resource and scope: the reduced objects of each namespace, or why they could not be listed.
        self._listings: dict[tuple[Resource, str], dict[str, list[Any]] | KubeError] = {}
        self._locks: defaultdict[Resource, threading.Lock] = defaultdict(threading.Lock)
        self._cluster_pod = PodReducer()
        self._last_pod: Pod | None = None
        # Of all that has been listed: the namespace and kind of an object, and the API version and kind of its owner.
        self._custom_owners: set[tuple[str, str, str, str]] = set()
        self._single_namespaces: dict[str, list[Namespace]] = {}

    def workloads(self, kind: Kind, scope: _Scope) -> list[Workload]:
        """Ask before `surroundings`, which then finds the owners of this kind in the same listing."""

        def reduce(raw: Json) -> _Owner:
            workload = None if "deletionTimestamp" in raw["metadata"] else parse_workload(kind, raw)
            return self._owner(kind.name, raw)._replace(workload=workload)

        listed = self._list(kind.resource, reduce, scope)
        return paired(one.workload for _, one in listed if one.workload)

    def built_in_workloads(self, reach: str | None) -> list[TargetRef]:
        return [
            TargetRef(api_version=resource.api_version, kind=kind, namespace=namespace, name=owner.name)
            for kind, resource in OWNER_KINDS.items()
            for namespace, owner in self._owners([reach] if reach else None, kind, resource)
        ]

    def controllers(self, scope: _Scope, kinds: Collection[str]) -> dict[tuple[str, ObjectKey], ObjectKey | None]:
        """Of the objects of these built-in kinds, by namespace and key."""
        each = ((kind, *pair) for kind in kinds for pair in self._owners(scope, kind, OWNER_KINDS[kind]))
        return {(namespace, ObjectKey(kind, one.name)): one.controller for kind, namespace, one in each}

    def _owners(self, namespaces: _Scope, kind: str, resource: Resource) -> list[tuple[str, _Owner]]:
        # These only sharpen the name rules, so someone who may not list a kind still gets advice.
        return permitted(lambda: self._list(resource, partial(self._owner, kind), namespaces, metadata_only=True))

    def _owner(self, kind: str, raw: Json) -> _Owner:
        metadata = raw["metadata"]
        if (owner := owner_reference(metadata)) and api_group(owner["apiVersion"]) not in BUILT_IN_GROUPS:
            self._custom_owners.add((metadata["namespace"], kind, owner["apiVersion"], owner["kind"]))
        return _Owner(metadata["name"], owner_of(metadata))

    def pods(self, scope: _Scope) -> list[Pod]:
        """Only the pods in the first scope that is asked for are kept whole, so ask for the widest first."""
        read = self._list if self._all_pods else self._shared
        return [pod for _, (pod, _) in read(PODS, partial(self._pod, scope), scope) if pod]

    def custom_pod_owners(self, scope: _Scope) -> list[tuple[str, str]]:
        """The API version and name of each custom kind that owns pods which no built-in workload stands for."""
        self.pods(scope)
        for kind in ("ReplicaSet", "Job"):
            self._owners(scope, kind, OWNER_KINDS[kind])
        return self._owner_kinds(scope, ("Pod", "ReplicaSet", "Job"))

    def _owner_kinds(self, scope: _Scope, of: Collection[str]) -> list[tuple[str, str]]:
        return sorted(
            {
                (api_version, kind)
                for namespace, child, api_version, kind in self._custom_owners
                if child in of and (scope is None or namespace in scope)
            }
        )

    def _chains(self, namespaces: Collection[str]) -> Iterator[tuple[str, list[tuple[str, _Owner]]]]:
        """The custom kinds between pods and their topmost owners."""
        children, done = {"Pod", *OWNER_KINDS}, set[tuple[str, str]]()
        while news := [one for one in self._owner_kinds(namespaces, children) if one not in done]:
            for api_version, name in news:
                done.add((api_version, name))
                children.add(name)
                try:
                    kind = self.discovery.kind(api_version, name)
                except SizewrightError as error:
                    if isinstance(error, KubeError):
                        raise
                    # It is cluster-scoped, or no longer served.
                    continue
                yield name, self._owners(namespaces, name, kind.resource)

    def listed(self, resource: Resource, reduce: Callable[[Json], T], scope: _Scope) -> list[T]:
        return [one for _, one in self._list(resource, reduce, scope)]

    def candidates(self, kind: str, scope: _Scope) -> list[Candidate]:
        if kind == "Service":
            return self.listed(Resource("v1", "services"), parse_service, scope)
        if kind == "PersistentVolume":
            return self.listed(Resource("v1", "persistentvolumes"), parse_volume, None)
        return [
            Candidate(
                ref=TargetRef(api_version="v1", kind=kind, name=one.name),
                uid=one.uid,
                labels=one.labels,
                is_ignored=one.is_ignored,
            )
            for one in self.listed(NODES, parse_node, None)
        ]

    def claims(self, scope: _Scope) -> list[Claim]:
        return self.listed(CLAIMS, parse_claim, scope)

    def scaled_objects(self, scope: _Scope) -> list[tuple[str, tuple[ObjectKey, Autoscaler]]]:
        listed = self._list(SCALED_OBJECTS, parse_scaled_object, scope) if self.discovery.serves(SCALED_OBJECTS) else []
        return [(home, one) for home, one in listed if one]

    def surroundings(self, namespaces: Collection[str], *, with_chains: bool = False) -> dict[str, Surroundings]:
        found = {namespace: Surroundings() for namespace in namespaces}

        # Side by side, the API server prepares one page while another is parsed.
        with ThreadPoolExecutor(3, thread_name_prefix="list") as pool:
            pods = pool.submit(self.pods, namespaces)
            autoscalers = pool.submit(self._list, HPAS, parse_autoscaler, namespaces)
            owners = pool.map(partial(self._owners, namespaces), OWNER_KINDS, OWNER_KINDS.values())
            listings = list(zip(OWNER_KINDS, owners, strict=True))
        for pod in pods.result():
            found[pod.namespace].pods.append(pod)
        listings += self._chains(namespaces) if with_chains else ()
        # A ScaledObject comes first: it knows more than its HPA, and has none while it is paused.
        scaled = permitted(lambda: self.scaled_objects(namespaces)) if namespaces else []
        for namespace, (target, autoscaler) in (*scaled, *autoscalers.result()):
            known = found[namespace].autoscalers
            known[target] = with_rival(known.get(target, autoscaler), autoscaler)
        for kind, listing in listings:
            for namespace, owner in listing:
                found[namespace].owners[ObjectKey(kind, owner.name)] = owner.controller
        return found

    def policies(self, namespaces: Collection[str], with_claims: Collection[str] = ()) -> dict[str, Policies]:
        """A kind that may not be listed is noted, and the advice still comes."""
        unreadable: dict[str, str] = {}
        known = self.namespaces(namespaces)
        annotations = {name: one.annotations for name, one in known.items()}
        found = {name: Policies(unreadable=unreadable, annotations=annotations.get(name)) for name in namespaces}
        for name in found.keys() & known:
            found[name].labels = known[name].labels
        for claim in permitted(lambda: self.claims(with_claims)):
            found[claim.namespace].shared_claims |= {claim.name} if claim.is_shared else set()

        def noted(resource: Resource, read: Callable[[], list[T]]) -> list[T]:
            return permitted(read, lambda error: unreadable.update({resource.plural: str(error)}))

        for namespace, rules in noted(LIMIT_RANGES, lambda: self._list(LIMIT_RANGES, parse_limit_range, namespaces)):
            found[namespace].limit_rules += rules
        for namespace, quota in noted(QUOTAS, lambda: self._list(QUOTAS, parse_quota, namespaces)):
            found[namespace].quotas.append(quota)
        for namespace, budget in noted(BUDGETS, lambda: self._shared(BUDGETS, parse_budget, namespaces)):
            found[namespace].budgets.append(budget)
        for namespace, raw in noted(VPAS, lambda: self.custom_autoscalers(VPAS, namespaces)):
            vpa = parse_vpa(raw)
            found[namespace].vpas.setdefault(vpa.target, []).append(vpa)
        if any(
            scope.key == "PriorityClass" for one in found.values() for quota in one.quotas for scope in quota.scopes
        ):
            classes = noted(PRIORITY_CLASSES, lambda: self._list(PRIORITY_CLASSES, parse_priority_class, None))
            _, default = min(((one.value, name) for _, (name, one) in classes if one.is_default), default=(0, ""))
            for policies in found.values():
                policies.default_priority_class = default
        return found

    def namespaces(self, names: Collection[str]) -> dict[str, Namespace]:
        """Those that can be read. A tenant may not list namespaces, and may still read its own."""
        found = permitted(lambda: self.listed(NAMESPACES, parse_namespace, None)) if names else []
        for name in set(names) - {one.name for one in found}:
            if name not in self._single_namespaces:
                read = permitted(partial(self._get, NAMESPACES.path(name=name)))
                self._single_namespaces[name] = list(map(parse_namespace, read))
            found += self._single_namespaces[name]
        return {one.name: one for one in found}

    def namespace_names(self) -> list[str]:
        return [one.name for one in permitted(lambda: self.listed(NAMESPACES, parse_namespace, None))]

    def _get(self, path: str) -> list[Json]:
        return [raw] if (raw := self.client.get(path)) else []

    def custom_autoscalers(self, resource: Resource, namespaces: _Scope) -> list[tuple[str, Json]]:
        """Whole objects, since adoption compares them with what it would apply. Empty where the CRD is absent."""

        def reduce(raw: Json) -> Json:
            return {**raw, "metadata": {**raw["metadata"], "managedFields": None}, "spec": raw.get("spec") or {}}

        return self._shared(resource, reduce, namespaces) if self.discovery.serves(resource) else []

    def snapshot(self) -> Snapshot:
        """A list that fails is noted, so that only the checks that need it are Unknown."""
        unreadable: dict[str, SizewrightError] = {}

        def noted(resource: Resource, read: Callable[[], list[T]]) -> list[T]:
            try:
                return read()
            except SizewrightError as error:
                unreadable[resource.plural] = error
                return []

        def listed(resource: Resource, reduce: Callable[[Json], T]) -> list[tuple[str, T]]:
            return noted(resource, lambda: self._list(resource, reduce, None))

        if not (nodes := listed(NODES, parse_node)):
            return Snapshot(unreadable=unreadable)
        vpas = noted(VPAS, lambda: self.custom_autoscalers(VPAS, None))
        return Snapshot(
            nodes=[node for _, node in nodes],
            pods=noted(PODS, self._all_pods)
            if self._all_pods
            else [pod for _, (_, pod) in listed(PODS, partial(self._pod, ())) if pod],
            priority_classes=dict(one for _, one in listed(PRIORITY_CLASSES, parse_priority_class)),
            namespace_labels={one.name: one.labels for _, one in listed(NAMESPACES, parse_namespace)},
            budgets=grouped(listed(BUDGETS, parse_budget)),
            vpas=grouped((namespace, parse_vpa(raw)) for namespace, raw in vpas),
            unreadable=unreadable,
        )

    @cached_property
    def nodes(self) -> dict[str, Node]:
        """Empty where they cannot be listed."""
        with suppress(SizewrightError):
            return {node.name: node for _, node in self._list(NODES, parse_node, None)}
        return {}

    def _pod(self, scope: _Scope, raw: Json) -> tuple[Pod | None, ClusterPod | None]:
        if is_own := scope is None or raw["metadata"]["namespace"] in scope:
            self._owner("Pod", raw)
        return self._sharing(parse_pod(raw)) if is_own else None, self._cluster_pod(
            raw
        ) if self.nodes and not self._all_pods else None

    def _sharing(self, pod: Pod) -> Pod:
        """Replicas are listed one after the other, and need only one copy of what they have in common."""
        if (last := self._last_pod) and (last.shape, last.labels, last.owner) == (pod.shape, pod.labels, pod.owner):
            return replace(pod, shape=last.shape, labels=last.labels, owner=last.owner)
        self._last_pod = pod
        return pod

    def _shared(self, resource: Resource, reduce: Callable[[Json], T], namespaces: _Scope) -> list[tuple[str, T]]:
        """For a kind that the snapshot will need from all namespaces, so that one listing serves both."""
        if namespaces and self.nodes:
            with suppress(SizewrightError):
                self._list(resource, reduce, None)
        return self._list(resource, reduce, namespaces)

    def _list(
        self,
        resource: Resource,
        reduce: Callable[[Json], T],
        namespaces: _Scope,
        *,
        metadata_only: bool = False,
    ) -> list[tuple[str, T]]:
        """Each with its namespace. A resource must always be reduced to the same type."""
        found: list[tuple[str, T]] = []
        with self._locks[resource]:
            is_wide = (
                isinstance(self._listings.get((resource, _EVERYWHERE)), dict) or len(namespaces or ()) > _FEW_NAMESPACES
            )
            for scope in [_EVERYWHERE] if is_wide or namespaces is None else sorted(namespaces):
                if (resource, scope) not in self._listings:
                    self._listings[resource, scope] = self._request(resource.path(scope), reduce, metadata_only)
                if isinstance(listing := self._listings[resource, scope], KubeError):
                    raise listing
                found += (
                    (home, one) for home in listing if namespaces is None or home in namespaces for one in listing[home]
                )
        if any(isinstance(one, ValueError) for _, one in found):
            # The cause would quote an object that may be another tenant's.
            raise SizewrightError(Reason.KUBERNETES_ERROR, f"one of the {resource.plural} holds a value out of range")
        return found

    def _request(
        self, path: str, reduce: Callable[[Json], object], metadata_only: bool
    ) -> dict[str, list[Any]] | KubeError:
        def reduced(raw: Json) -> tuple[str, object]:
            # An odd object fails only those who ask for its namespace.
            try:
                return raw["metadata"].get("namespace", ""), reduce(raw)
            except ValueError:
                return raw["metadata"].get("namespace", ""), ValueError()

        try:
            return grouped(self.client.list(path, reduced, metadata_only=metadata_only))
        except KubeError as error:
            return error


def permitted(read: Callable[[], list[T]], refused: Callable[[KubeError], None] = lambda error: None) -> list[T]:
    try:
        return read()
    except KubeError as error:
        if error.status != 403:
            raise
        refused(error)
        return []
