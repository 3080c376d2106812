"""Writes advice beyond the Recommendation, as its adoption type asks: annotations, and autoscalers that do not act."""

import threading
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from sizewright.api.analytics import AnalyticsType
from sizewright.api.conditions import ConditionType, Finding
from sizewright.api.objects import GROUP, MANAGED_LABEL, Json, OwnerReference, short_hash, shorten
from sizewright.api.proposal import Proposal, recommended_parts
from sizewright.api.recommendation import AdoptionType, Recommendation
from sizewright.base.documents import to_yaml
from sizewright.base.errors import Reason, SizewrightError
from sizewright.domain.workload import EFFECTIVE_HPA, Workload
from sizewright.engine.drafts import Draft
from sizewright.kube.client import KubeError, Resource
from sizewright.kube.cluster_view import VPAS, ClusterView

_ANNOTATIONS = {
    "replicasRecommendation": f"{GROUP}/replicas-recommendation",
    "effectiveHPA": f"{GROUP}/hpa-recommendation",
    "resourceRequest": f"{GROUP}/resource-recommendation",
}


@dataclass(frozen=True)
class _Kind:
    name: str
    resource: Resource
    target_field: str


_EHPA = _Kind(
    EFFECTIVE_HPA,
    Resource("autoscaling.crane.io/v1alpha1", "effectivehorizontalpodautoscalers"),
    "scaleTargetRef",
)
_VPA = _Kind("VerticalPodAutoscaler", VPAS, "targetRef")


class Autoscalers:
    """For one run."""

    def __init__(self, cluster: ClusterView, namespaces: Collection[str] | None) -> None:
        self._cluster, self._client, self._namespaces = cluster, cluster.client, namespaces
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
        if not self._cluster.discovery.serves(kind.resource):
            raise SizewrightError(Reason.CRD_NOT_INSTALLED, f"the cluster has no {kind.name} CRD")
        ref, mark = workload.ref, _mark(recommendation)
        existing = self._on_target(kind, recommendation)
        foreign = [f"{kind.name} {raw['metadata']['name']}" for raw in existing if not _is_marked(raw, mark)]
        message = f"{min(foreign, default='')} already targets the workload, and is left alone"
        if kind is _EHPA and (hpa := workload.autoscaler) and hpa.kind != EFFECTIVE_HPA:
            foreign.append(hpa.name)
            message = (
                f"{hpa.kind} {hpa.name} scales the workload, and the HPA of an EffectiveHPA on the same pods would "
                "disable both"
            )
        if foreign:
            self._remove(kind, recommendation)
            raise SizewrightError(Reason.FOREIGN_AUTOSCALER, message)
        # An owner must be in the same namespace or in none, which the Analytics may not be.
        owners = recommendation.metadata.owner_references or []
        if recommendation.metadata.namespace != ref.namespace:
            owners = [OwnerReference(api_version=ref.api_version, kind=ref.kind, name=ref.name, uid=workload.uid)]
        name = f"{shorten(ref.name, 40)}-{mark}"
        metadata = {"name": name, "labels": {MANAGED_LABEL: mark}, "ownerReferences": [one.to_json() for one in owners]}
        # The hash shows a field that was applied earlier, and is no longer wanted.
        metadata["annotations"] = {MANAGED_LABEL: short_hash(repr(spec))}
        if not any(_includes(raw, {"metadata": metadata, "spec": spec}) for raw in existing):
            body = {"apiVersion": kind.resource.api_version, "kind": kind.name, "metadata": metadata, "spec": spec}
            self._client.apply(kind.resource.path(ref.namespace, name), body)
        return name

    def _remove(self, kind: _Kind, recommendation: Recommendation) -> None:
        for raw in self._on_target(kind, recommendation):
            if _is_marked(raw, _mark(recommendation)):
                metadata = raw["metadata"]
                self._client.delete(kind.resource.path(metadata["namespace"], metadata["name"]), uid=metadata["uid"])

    def _on_target(self, kind: _Kind, recommendation: Recommendation) -> list[Json]:
        with self._lock:
            if kind not in self._listed:
                by_target: dict[tuple[str, str, str], list[Json]] = {}
                for namespace, raw in self._cluster.custom_autoscalers(kind.resource, self._namespaces):
                    target = raw["spec"].get(kind.target_field) or {}
                    by_target.setdefault((namespace, target.get("kind", ""), target.get("name", "")), []).append(raw)
                self._listed[kind] = by_target
        ref = recommendation.spec.target_ref
        return self._listed[kind].get((ref.namespace, ref.kind, ref.name), [])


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


def adopt(
    cluster: ClusterView, autoscalers: Autoscalers, draft: Draft, previous: Recommendation | None
) -> tuple[Finding | None, KubeError | None]:
    """The Adopted condition, where there is something to say, and a failure that another run may not meet."""
    current, adoption = draft.recommendation, draft.recommendation.spec.adoption_type
    finding, refusals, transient = None, [], []

    @contextmanager
    def attempt(action: str) -> Iterator[None]:
        try:
            yield
        except SizewrightError as error:
            if isinstance(error, KubeError) and error.status == 0:
                raise
            if isinstance(error, KubeError) and (error.is_transient or _is_replaced(error)):
                transient.append(error)
            refusals.append(Finding(ConditionType.ADOPTED, False, error.reason, f"cannot {action}: {error}"))

    if adoption is not AdoptionType.STATUS:
        with attempt("annotate the workload"):
            _annotate(cluster, draft.workload, current, previous)
    with attempt("keep its autoscaler"):
        if adoption is AdoptionType.AUTO:
            finding = Finding(ConditionType.ADOPTED, True, Reason.ADOPTED, autoscalers.keep(current, draft.workload))
        elif previous and previous.status.observed_adoption_type is AdoptionType.AUTO:
            autoscalers.remove(current)
    return refusals[0] if refusals else finding, transient[0] if transient else None


def _is_replaced(error: KubeError) -> bool:
    """Another workload has taken the name since the run began."""
    return error.status == 409 or (error.status == 422 and "metadata.uid" in error.fields)


def _annotate(
    cluster: ClusterView,
    workload: Workload,
    current: Recommendation,
    previous: Recommendation | None,
) -> None:
    """Advice that was withdrawn is removed, unless another Analytics has written over it."""
    wanted: dict[str, str | None] = {**_annotations(current)}
    if others := [key for key in _ANNOTATIONS.values() if key in workload.annotations and key not in wanted]:
        earlier = _annotations(previous)
        wanted |= {key: None for key in others if workload.annotations[key] == earlier.get(key)}
    if changes := {key: value for key, value in wanted.items() if workload.annotations.get(key) != value}:
        ref = workload.ref
        path = cluster.discovery.kind(ref.api_version, ref.kind).resource.path(ref.namespace, ref.name)
        # The UID makes the patch fail on another workload that has since taken the name.
        cluster.client.merge(path, {"metadata": {"uid": workload.uid, "annotations": changes}})


def _annotations(recommendation: Recommendation | None) -> dict[str, str]:
    if recommendation is None or recommendation.status.proposal is None or recommendation.is_about_idleness:
        return {}
    parts = recommended_parts(AnalyticsType(recommendation.spec.type), recommendation.status.proposal)
    return {_ANNOTATIONS[name]: to_yaml(part) for name, part in parts.items()}
