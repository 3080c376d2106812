"""Writes advice to the workload's own annotations."""

from sizewright.kube.client import KubeClient
from sizewright.kube.discovery import Discovery
from sizewright.model.api import GROUP
from sizewright.model.recommendation import Recommendation
from sizewright.model.workload import Workload
from sizewright.model.yamltext import to_yaml
from sizewright.pipeline.proposal import recommended_parts

_ANNOTATIONS = {
    "replicasRecommendation": f"{GROUP}/replicas-recommendation",
    "effectiveHPA": f"{GROUP}/hpa-recommendation",
    "resourceRequest": f"{GROUP}/resource-recommendation",
}


def annotate(
    client: KubeClient,
    discovery: Discovery,
    workload: Workload,
    current: Recommendation,
    previous: Recommendation | None,
) -> None:
    """Advice that was withdrawn is removed, unless another Analytics has written over it."""
    withdrawn = {key: None for key, value in _annotations(previous).items() if workload.annotations.get(key) == value}
    wanted = {**withdrawn, **_annotations(current)}
    if changes := {key: value for key, value in wanted.items() if workload.annotations.get(key) != value}:
        ref = workload.ref
        path = discovery.kind(ref.api_version, ref.kind).resource.path(ref.namespace, ref.name)
        # The UID makes the patch fail on another workload that has since taken the name.
        client.merge(path, {"metadata": {"uid": workload.uid, "annotations": changes}})


def _annotations(recommendation: Recommendation | None) -> dict[str, str]:
    if recommendation is None or recommendation.status.proposal is None:
        return {}
    parts = recommended_parts(recommendation.spec.type, recommendation.status.proposal)
    return {_ANNOTATIONS[name]: to_yaml(part) for name, part in parts.items()}
