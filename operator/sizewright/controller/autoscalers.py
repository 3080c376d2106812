"""Keeps an EffectiveHPA in Preview and a VPA in Off mode, for adoption type Auto. Neither changes a pod."""

import threading
from collections.abc import Collection
from dataclasses import dataclass

from sizewright.kube.client import KubeClient, Resource
from sizewright.kube.discovery import Discovery
from sizewright.kube.policies import VPAS
from sizewright.kube.surroundings import list_in
from sizewright.model.api import MANAGED_LABEL, Json, OwnerReference, short_hash, shorten
from sizewright.model.errors import SizewrightError
from sizewright.model.proposal import Proposal
from sizewright.model.reasons import Reason
from sizewright.model.recommendation import Recommendation
from sizewright.model.workload import Workload


@dataclass(frozen=True)
class _Kind:
    name: str
    resource: Resource
    target_field: str


_EHPA = _Kind(
    "EffectiveHorizontalPodAutoscaler",
    Resource("autoscaling.crane.io/v1alpha1", "effectivehorizontalpodautoscalers"),
    "scaleTargetRef",
)
_VPA = _Kind("VerticalPodAutoscaler", VPAS, "targetRef")


class Autoscalers:
    """For one run. It lists each kind once, and only if it is asked."""

    def __init__(self, client: KubeClient, discovery: Discovery, namespaces: Collection[str]) -> None:
        self._client = client
        self._discovery = discovery
        self._namespaces = namespaces
        self._listed: dict[_Kind, dict[tuple[str, str, str], list[Json]]] = {}
        self._lock = threading.Lock()

    def keep(self, recommendation: Recommendation, workload: Workload) -> str:
        """Says what is kept. Raises SizewrightError for what cannot be, once the rest is done."""
        proposal, type_ = recommendation.status.proposal or Proposal(), recommendation.spec.type
        specs = {
            _EHPA: proposal.effective_hpa if type_.sizes_autoscaler else None,
            _VPA: proposal.vertical_pod_autoscaler,
        }
        kept, refusals = [], []
        for kind, spec in specs.items():
            try:
                if spec is None:
                    self._remove(kind, recommendation)
                else:
                    kept.append(f"{kind.name} {self._apply(kind, recommendation, workload, spec.to_json())}")
            except SizewrightError as error:
                refusals.append(error)
        if refusals:
            raise refusals[0]
        return f"Keeps {' and '.join(kept)}" if kept else "There is no autoscaler to keep"

    def remove(self, recommendation: Recommendation) -> None:
        for kind in (_EHPA, _VPA):
            self._remove(kind, recommendation)

    def _apply(self, kind: _Kind, recommendation: Recommendation, workload: Workload, spec: Json) -> str:
        if not self._discovery.serves(kind.resource):
            raise SizewrightError(Reason.CRD_NOT_INSTALLED, f"the cluster has no {kind.name} CRD")
        ref, mark = workload.ref, _mark(recommendation)
        existing = self._on_target(kind, recommendation)
        if foreign := [raw["metadata"]["name"] for raw in existing if not _is_marked(raw, mark)]:
            self._remove(kind, recommendation)
            message = f"{kind.name} {foreign[0]} already targets the workload, and is left alone"
            raise SizewrightError(Reason.FOREIGN_AUTOSCALER, message)
        # An owner must be in the same namespace, which the Analytics may not be.
        owners = recommendation.metadata.owner_references or []
        if recommendation.metadata.namespace != ref.namespace:
            owners = [OwnerReference(api_version=ref.api_version, kind=ref.kind, name=ref.name, uid=workload.uid)]
        name = f"{shorten(ref.name, 40)}-{mark}"
        metadata = {"name": name, "labels": {MANAGED_LABEL: mark}, "ownerReferences": [one.to_json() for one in owners]}
        if not any(
            _includes(raw, {"metadata": metadata, "spec": spec}) and raw["applied"] == short_hash(repr(spec))
            for raw in existing
        ):
            metadata["annotations"] = {MANAGED_LABEL: short_hash(repr(spec))}
            body = {"apiVersion": kind.resource.api_version, "kind": kind.name, "metadata": metadata, "spec": spec}
            self._client.apply(kind.resource.path(ref.namespace, name), body)
        return name

    def _remove(self, kind: _Kind, recommendation: Recommendation) -> None:
        for raw in self._on_target(kind, recommendation) if self._discovery.serves(kind.resource) else ():
            if _is_marked(raw, _mark(recommendation)):
                metadata = raw["metadata"]
                self._client.delete(kind.resource.path(metadata["namespace"], metadata["name"]), uid=metadata["uid"])

    def _on_target(self, kind: _Kind, recommendation: Recommendation) -> list[Json]:
        with self._lock:
            if kind not in self._listed:
                by_target: dict[tuple[str, str, str], list[Json]] = {}
                for namespace, raw in list_in(self._client, kind.resource, self._namespaces, _reduce):
                    target = raw["spec"].get(kind.target_field) or {}
                    by_target.setdefault((namespace, target.get("kind", ""), target.get("name", "")), []).append(raw)
                self._listed[kind] = by_target
        ref = recommendation.spec.target_ref
        return self._listed[kind].get((ref.namespace, ref.kind, ref.name), [])


def _reduce(raw: Json) -> Json:
    """`applied` is the hash of the spec that was last applied, which shows a field that is no longer wanted."""
    metadata = {key: value for key, value in raw["metadata"].items() if key not in ("managedFields", "annotations")}
    applied = (raw["metadata"].get("annotations") or {}).get(MANAGED_LABEL)
    return {"metadata": metadata, "spec": raw.get("spec") or {}, "applied": applied}


def _mark(recommendation: Recommendation) -> str:
    return short_hash(f"{recommendation.metadata.namespace}/{recommendation.metadata.name}")


def _is_marked(raw: Json, mark: str) -> bool:
    return bool((raw["metadata"].get("labels") or {}).get(MANAGED_LABEL) == mark)


def _includes(stored: object, wanted: object) -> bool:
    """The stored object may have defaults beyond what was applied."""
    if isinstance(stored, dict) and isinstance(wanted, dict):
        return all(_includes(stored.get(key), value) for key, value in wanted.items())
    if isinstance(stored, list) and isinstance(wanted, list):
        return len(stored) == len(wanted) and all(map(_includes, stored, wanted))
    return stored == wanted
