"""The cluster as one run sees it. Each kind is listed at most once, when it is first asked for."""

import threading
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property, partial
from typing import Any, NamedTuple, TypeVar

from sizewright.api.objects import Json
from sizewright.base.errors import Reason, SizewrightError
from sizewright.domain.cluster import ClusterPod, Snapshot, Surroundings
from sizewright.domain.pods import ObjectKey, Pod
from sizewright.domain.policies import Policies
from sizewright.domain.workload import Workload
from sizewright.kube.client import KubeClient, KubeError, Resource
from sizewright.kube.discovery import Discovery, Kind
from sizewright.kube.parse_nodes import PodReducer, parse_node, parse_priority_class
from sizewright.kube.parse_pods import controller_of, parse_pod
from sizewright.kube.parse_policies import parse_budget, parse_limit_range, parse_quota, parse_vpa
from sizewright.kube.parse_workloads import parse_autoscaler, parse_workload

T = TypeVar("T")

LIMIT_RANGES = Resource("v1", "limitranges")
QUOTAS = Resource("v1", "resourcequotas")
BUDGETS = Resource("policy/v1", "poddisruptionbudgets")
VPAS = Resource("autoscaling.k8s.io/v1", "verticalpodautoscalers")
PRIORITY_CLASSES = Resource("scheduling.k8s.io/v1", "priorityclasses")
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

    def surroundings(self, namespaces: Collection[str]) -> dict[str, Surroundings]:
        found = {namespace: Surroundings() for namespace in namespaces}

        def owners(resource: Resource) -> list[tuple[str, _Owner]]:
            # These only sharpen the name rules, so someone who may not list a kind still gets advice.
            return _permitted(lambda: self._list(resource, _owner, namespaces, metadata_only=True), lambda _: None)

        # Side by side, the API server prepares one page while another is parsed.
        with ThreadPoolExecutor(3, thread_name_prefix="list") as pool:
            pods = pool.submit(self._shared, PODS, partial(self._pod, namespaces), namespaces)
            autoscalers = pool.submit(self._list, HPAS, parse_autoscaler, namespaces)
            listings = dict(zip(OWNER_KINDS, pool.map(owners, OWNER_KINDS.values()), strict=True))
        for namespace, (pod, _) in pods.result():
            found[namespace].pods += [pod] if pod else []
        for namespace, (target, autoscaler) in autoscalers.result():
            found[namespace].autoscalers.setdefault(target, autoscaler)
        for kind, listing in listings.items():
            for namespace, owner in listing:
                found[namespace].owners[ObjectKey(kind, owner.name)] = owner.controller
        return found

    def policies(self, namespaces: Collection[str]) -> dict[str, Policies]:
        """A kind that may not be listed is noted, and the advice still comes."""
        unreadable: dict[str, str] = {}
        found = {namespace: Policies(unreadable=unreadable) for namespace in namespaces}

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
            namespace_labels=dict(one for _, one in listed(NAMESPACES, _name_and_labels)),
            budgets=_by_namespace(listed(BUDGETS, parse_budget)),
            vpas=_by_namespace((namespace, parse_vpa(raw)) for namespace, raw in vpas),
            unreadable=unreadable,
        )

    @cached_property
    def _has_nodes(self) -> bool:
        with suppress(SizewrightError):
            return bool(self._list(NODES, parse_node, None))
        return False

    def _pod(self, namespaces: Collection[str], raw: Json) -> tuple[Pod | None, ClusterPod | None]:
        own = parse_pod(raw) if raw["metadata"]["namespace"] in namespaces else None
        return own, self._cluster_pod(raw) if self._has_nodes else None

    def _shared(self, resource: Resource, reduce: Callable[[Json], T], namespaces: _Scope) -> list[tuple[str, T]]:
        """For a kind that the snapshot will need from all namespaces, so that one listing serves both."""
        if namespaces and self._has_nodes:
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


def _permitted(read: Callable[[], list[T]], refused: Callable[[KubeError], None]) -> list[T]:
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


def _name_and_labels(raw: Json) -> tuple[str, dict[str, str]]:
    return raw["metadata"]["name"], raw["metadata"].get("labels") or {}
