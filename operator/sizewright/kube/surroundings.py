"""Lists what surrounds the selected workloads: pods, owners and autoscalers."""

from collections import defaultdict
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import TypeVar

from sizewright.kube.client import KubeClient, KubeError, Resource
from sizewright.kube.pods import controller_of, parse_pod
from sizewright.model.api import Json
from sizewright.model.autoscaler import Autoscaler
from sizewright.model.pods import ObjectKey, Pod

T = TypeVar("T")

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


@dataclass
class Surroundings:
    """The contents of one namespace."""

    pods: list[Pod] = field(default_factory=list)
    # Every object that can own pods, with its own controller.
    owners: dict[ObjectKey, ObjectKey | None] = field(default_factory=dict)
    autoscalers: dict[ObjectKey, Autoscaler] = field(default_factory=dict)


def read_surroundings(client: KubeClient, namespaces: Collection[str]) -> dict[str, Surroundings]:
    found: defaultdict[str, Surroundings] = defaultdict(Surroundings)
    # Side by side, the API server prepares one page while another is parsed.
    with ThreadPoolExecutor(3, thread_name_prefix="list") as pool:
        pods = pool.submit(list_in, client, PODS, namespaces, parse_pod)
        autoscalers = pool.submit(list_in, client, HPAS, namespaces, _parse_autoscaler)
        owners = {
            kind: pool.submit(_list_owners, client, resource, namespaces) for kind, resource in OWNER_KINDS.items()
        }
    for namespace, pod in pods.result():
        found[namespace].pods.append(pod)
    for namespace, (target, autoscaler) in autoscalers.result():
        found[namespace].autoscalers.setdefault(target, autoscaler)
    for kind, listing in owners.items():
        for namespace, (name, controller) in listing.result():
            found[namespace].owners[ObjectKey(kind, name)] = controller
    return {namespace: found[namespace] for namespace in namespaces}


def _list_owners(
    client: KubeClient, resource: Resource, namespaces: Collection[str]
) -> list[tuple[str, tuple[str, ObjectKey | None]]]:
    try:
        return list_in(client, resource, namespaces, _parse_owner, metadata_only=True)
    except KubeError as error:
        # These only sharpen the name rules, so someone who may not list a kind still gets advice.
        if error.status != 403:
            raise
        return []


def list_in(
    client: KubeClient,
    resource: Resource,
    namespaces: Collection[str],
    reduce: Callable[[Json], T],
    *,
    metadata_only: bool = False,
) -> list[tuple[str, T]]:
    def reduce_wanted(raw: Json) -> tuple[str, T] | None:
        namespace = raw["metadata"]["namespace"]
        return (namespace, reduce(raw)) if namespace in namespaces else None

    scopes = sorted(namespaces) if len(namespaces) <= _FEW_NAMESPACES else [""]
    pages = (client.list(resource.path(scope), reduce_wanted, metadata_only=metadata_only) for scope in scopes)
    return [item for items in pages for item in items if item]


def _parse_owner(raw: Json) -> tuple[str, ObjectKey | None]:
    return raw["metadata"]["name"], controller_of(raw["metadata"])


def _parse_autoscaler(raw: Json) -> tuple[ObjectKey, Autoscaler]:
    spec = raw["spec"]
    return ObjectKey(spec["scaleTargetRef"]["kind"], spec["scaleTargetRef"]["name"]), Autoscaler(
        name=raw["metadata"]["name"],
        min_replicas=spec.get("minReplicas", 1),
        max_replicas=spec["maxReplicas"],
        metrics=tuple(spec.get("metrics") or ()),
        behavior=spec.get("behavior"),
    )
