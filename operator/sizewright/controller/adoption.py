"""Writes advice beyond the Recommendation, as its adoption type asks."""

from collections.abc import Iterator
from contextlib import contextmanager

from sizewright.controller.autoscalers import Autoscalers
from sizewright.kube.client import KubeClient, KubeError
from sizewright.kube.discovery import Discovery
from sizewright.model.api import GROUP
from sizewright.model.conditions import Finding
from sizewright.model.errors import SizewrightError
from sizewright.model.reasons import ConditionType, Reason
from sizewright.model.recommendation import AdoptionType, Recommendation
from sizewright.model.workload import Workload
from sizewright.model.yamltext import to_yaml
from sizewright.pipeline.proposal import recommended_parts
from sizewright.pipeline.run import Result

_ANNOTATIONS = {
    "replicasRecommendation": f"{GROUP}/replicas-recommendation",
    "effectiveHPA": f"{GROUP}/hpa-recommendation",
    "resourceRequest": f"{GROUP}/resource-recommendation",
}


def adopt(
    client: KubeClient, discovery: Discovery, autoscalers: Autoscalers, result: Result, previous: Recommendation | None
) -> tuple[Finding | None, KubeError | None]:
    """The Adopted condition, where there is something to say, and a failure that another run may not meet."""
    current, adoption = result.recommendation, result.recommendation.spec.adoption_type
    finding, refusals, passing = None, [], []

    @contextmanager
    def attempt(action: str) -> Iterator[None]:
        try:
            yield
        except SizewrightError as error:
            if isinstance(error, KubeError) and error.status == 0:
                raise
            if isinstance(error, KubeError) and (error.is_passing or _is_replaced(error)):
                passing.append(error)
            refusals.append(Finding(ConditionType.ADOPTED, False, error.reason, f"cannot {action}: {error}"))

    if adoption is not AdoptionType.STATUS:
        with attempt("annotate the workload"):
            _annotate(client, discovery, result.workload, current, previous)
    with attempt("keep its autoscaler"):
        if adoption is AdoptionType.AUTO:
            finding = Finding(ConditionType.ADOPTED, True, Reason.ADOPTED, autoscalers.keep(current, result.workload))
        elif previous and previous.status.observed_adoption_type is AdoptionType.AUTO:
            autoscalers.remove(current)
    return refusals[0] if refusals else finding, passing[0] if passing else None


def _is_replaced(error: KubeError) -> bool:
    """Another workload has taken the name since the run began."""
    return error.status == 409 or (error.status == 422 and "metadata.uid" in str(error))


def _annotate(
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
