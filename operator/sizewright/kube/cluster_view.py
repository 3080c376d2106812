"""The cluster as one run sees it. Each kind is listed at most once, when it is first asked for."""

import threading
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property, partial
from typing import Any, NamedTuple, TypeVar

from sizewright.api.objects import CONFIG_ANNOTATION, Json, TargetRef
from sizewright.base.errors import Reason, SizewrightError
from sizewright.domain.cluster import ClusterPod, Node, Snapshot, Surroundings
from sizewright.domain.pods import ObjectKey, Pod
from sizewright.domain.policies import Policies
from sizewright.domain.workload import Workload
from sizewright.kube.client import KubeClient, KubeError, Resource
from sizewright.kube.discovery import Discovery, Kind
from sizewright.kube.parse_autoscalers import parse_autoscaler, parse_scaled_object
from sizewright.kube.parse_nodes import PodReducer, parse_node, parse_priority_class
from sizewright.kube.parse_pods import controller_of, parse_pod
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
OWNER_KINDS = {
    "Deployment": Resource("apps/v1", "deployments"),
    "ReplicaSet": Resource("apps/v1", "replicasets"),
    "StatefulSet": Resource("apps/v1", "statefulsets"),
    "DaemonSet": Resource("apps/v1", "daemonsets"),
    "CronJob": Resource("batch/v1", "cronjobs"),
    "Job": Resource("batch/v1", "jobs"),
}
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


class _Namespace(NamedTuple):
    name: str
    labels: dict[str, str]
    annotations: dict[str, str]


class ClusterView:
    def __init__(self, client: KubeClient) -> None:
        self.client, self.discovery = client, Discovery(client)
        # By resource and scope: the reduced objects of each namespace, or why they could not be listed.
        self._listings: dict[tuple[Resource, str], dict[str, list[Any]] | KubeError] = {}
        self._locks: defaultdict[Resource, threading.Lock] = defaultdict(threading.Lock)
        self._cluster_pod = PodReducer()

    def workloads(self, kind: Kind, reach: str | None) -> list[Workload]:
        """Ask before `surroundings`, which then finds the owners of this kind in the same listing."""

        def reduce(raw: Json) -> _Owner:
            workload = None if "deletionTimestamp" in raw["metadata"] else parse_workload(kind, raw)
            return _owner(raw)._replace(workload=workload)

        listed = self._list(kind.resource, reduce, [reach] if reach else None)
        return [one.workload for _, one in listed if one.workload]

    def built_in_workloads(self, reach: str | None) -> list[TargetRef]:
        return [
            TargetRef(api_version=resource.api_version, kind=kind, namespace=namespace, name=owner.name)
            for kind, resource in OWNER_KINDS.items()
            for namespace, owner in self._owners([reach] if reach else None, resource)
        ]

    def _owners(self, namespaces: _Scope, resource: Resource) -> list[tuple[str, _Owner]]:
        # These only sharpen the name rules, so someone who may not list a kind still gets advice.
        return _permitted(lambda: self._list(resource, _owner, namespaces, metadata_only=True))

    def surroundings(self, namespaces: Collection[str]) -> dict[str, Surroundings]:
        found = {namespace: Surroundings() for namespace in namespaces}

        # Side by side, the API server prepares one page while another is parsed.
        with ThreadPoolExecutor(3, thread_name_prefix="list") as pool:
            pods = pool.submit(self._shared, PODS, partial(self._pod, namespaces), namespaces)
            autoscalers = pool.submit(self._list, HPAS, parse_autoscaler, namespaces)
            listings = dict(
                zip(OWNER_KINDS, pool.map(partial(self._owners, namespaces), OWNER_KINDS.values()), strict=True)
            )
        for namespace, (pod, _) in pods.result():
            found[namespace].pods += [pod] if pod else []
        # A ScaledObject comes first: it knows more than its HPA, and has none while it is paused.
        has_keda = bool(namespaces) and self.discovery.serves(SCALED_OBJECTS)
        scaled = _permitted(lambda: self._list(SCALED_OBJECTS, parse_scaled_object, namespaces)) if has_keda else []
        for namespace, (target, autoscaler) in (*((home, one) for home, one in scaled if one), *autoscalers.result()):
            found[namespace].autoscalers.setdefault(target, autoscaler)
        for kind, listing in listings.items():
            for namespace, owner in listing:
                found[namespace].owners[ObjectKey(kind, owner.name)] = owner.controller
        return found

    def policies(self, namespaces: Collection[str], with_claims: Collection[str] = ()) -> dict[str, Policies]:
        """A kind that may not be listed is noted, and the advice still comes."""
        unreadable: dict[str, str] = {}
        annotations = self._annotations(namespaces)
        found = {name: Policies(unreadable=unreadable, annotations=annotations.get(name)) for name in namespaces}
        for namespace, (name, is_shared) in _permitted(lambda: self._list(CLAIMS, _claim, with_claims)):
            found[namespace].shared_claims |= {name} if is_shared else set()

        def noted(resource: Resource, read: Callable[[], list[T]]) -> list[T]:
            return _permitted(read, lambda error: unreadable.update({resource.plural: str(error)}))

        for namespace, rules in noted(LIMIT_RANGES, lambda: self._list(LIMIT_RANGES, parse_limit_range, namespaces)):
            found[namespace].limit_rules += rules
        for namespace, quota in noted(QUOTAS, lambda: self._list(QUOTAS, parse_quota, namespaces)):
            found[namespace].quotas.append(quota)
        for namespace, budget in noted(BUDGETS, lambda: self._shared(BUDGETS, parse_budget, namespaces)):
            found[namespace].budgets.append(budget)
        for namespace, raw in noted(VPAS, lambda: self.custom_autoscalers(VPAS, namespaces)):
            found[namespace].vpas.append(parse_vpa(raw))
        if any(
            scope.key == "PriorityClass" for one in found.values() for quota in one.quotas for scope in quota.scopes
        ):
            classes = noted(PRIORITY_CLASSES, lambda: self._list(PRIORITY_CLASSES, parse_priority_class, None))
            _, default = min(((one.value, name) for _, (name, one) in classes if one.is_default), default=(0, ""))
            for policies in found.values():
                policies.default_priority_class = default
        return found

    def _annotations(self, names: Collection[str]) -> dict[str, dict[str, str]]:
        """A tenant may not list namespaces, and may still read its own."""
        found = [one for _, one in _permitted(lambda: self._list(NAMESPACES, _namespace, None))] if names else []
        for name in set(names) - {one.name for one in found}:
            found += map(_namespace, _permitted(partial(self._get, NAMESPACES.path(name=name))))
        return {one.name: one.annotations for one in found}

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
            pods=[pod for _, (_, pod) in listed(PODS, partial(self._pod, ())) if pod],
            priority_classes=dict(one for _, one in listed(PRIORITY_CLASSES, parse_priority_class)),
            namespace_labels={one.name: one.labels for _, one in listed(NAMESPACES, _namespace)},
            budgets=_by_namespace(listed(BUDGETS, parse_budget)),
            vpas=_by_namespace((namespace, parse_vpa(raw)) for namespace, raw in vpas),
            unreadable=unreadable,
        )

    @cached_property
    def nodes(self) -> dict[str, Node]:
        """Empty where they cannot be listed."""
        with suppress(SizewrightError):
            return {node.name: node for _, node in self._list(NODES, parse_node, None)}
        return {}

    def _pod(self, namespaces: Collection[str], raw: Json) -> tuple[Pod | None, ClusterPod | None]:
        own = parse_pod(raw) if raw["metadata"]["namespace"] in namespaces else None
        return own, self._cluster_pod(raw) if self.nodes else None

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
            return _by_namespace(self.client.list(path, reduced, metadata_only=metadata_only))
        except KubeError as error:
            return error


def _permitted(read: Callable[[], list[T]], refused: Callable[[KubeError], None] = lambda error: None) -> list[T]:
    try:
        return read()
    except KubeError as error:
        if error.status != 403:
            raise
        refused(error)
        return []


def _by_namespace(items: Iterable[tuple[str, T]]) -> dict[str, list[T]]:
    found: dict[str, list[T]] = {}
    for namespace, item in items:
        found.setdefault(namespace, []).append(item)
    return found


def _owner(raw: Json) -> _Owner:
    return _Owner(raw["metadata"]["name"], controller_of(raw["metadata"]))


def _namespace(raw: Json) -> _Namespace:
    metadata = raw["metadata"]
    own = {
        key: value for key, value in (metadata.get("annotations") or {}).items() if key.startswith(CONFIG_ANNOTATION)
    }
    return _Namespace(metadata["name"], metadata.get("labels") or {}, own)


def _claim(raw: Json) -> tuple[str, bool]:
    return raw["metadata"]["name"], not {"ReadWriteMany", "ReadOnlyMany"}.isdisjoint(
        raw["spec"].get("accessModes") or ()
    )
