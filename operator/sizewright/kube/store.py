"""Reads and writes Sizewright's own objects."""

from collections.abc import Sequence

from pydantic import ValidationError

from sizewright.kube.client import FIELD_MANAGER, KubeClient, Resource, suppress_missing
from sizewright.model.analytics import Analytics, AnalyticsStatus
from sizewright.model.api import API_VERSION, Json
from sizewright.model.conditions import Condition, cut
from sizewright.model.durations import format_time
from sizewright.model.recommendation import Recommendation

ANALYTICS = Resource(API_VERSION, "analytics")
RECOMMENDATIONS = Resource(API_VERSION, "recommendations")
EVENTS = Resource("v1", "events")


def read_analytics(client: KubeClient, namespace: str, name: str) -> Analytics | None:
    raw = client.get(ANALYTICS.path(namespace, name))
    return Analytics.model_validate(raw) if raw else None


def list_analytics(client: KubeClient, namespace: str) -> list[Analytics]:
    return client.list(ANALYTICS.path(namespace), Analytics.model_validate)


def list_names(client: KubeClient, resource: Resource, namespace: str | None) -> set[tuple[str, str]]:
    """Each with its namespace."""

    def key(raw: Json) -> tuple[str, str]:
        return raw["metadata"]["namespace"], raw["metadata"]["name"]

    return set(client.list(resource.path(namespace), key, metadata_only=True))


def write_status(client: KubeClient, analytics: Analytics, status: AnalyticsStatus) -> Analytics:
    """The UID makes the write fail on another Analytics that has since taken the name."""
    metadata = analytics.metadata
    body = {
        "apiVersion": API_VERSION,
        "kind": "Analytics",
        "metadata": {"name": metadata.name, "namespace": metadata.namespace, "uid": metadata.uid},
        "status": status.to_json(),
    }
    return Analytics.model_validate(client.apply(ANALYTICS.path(metadata.namespace, metadata.name, "status"), body))


def list_recommendations(
    client: KubeClient, namespace: str | None, labels: str | None = None, *, applied_labels_only: bool = False
) -> list[Recommendation]:
    """`applied_labels_only` hides the labels that others added, so that the rest can be compared with a new set."""
    listed = client.list(
        RECOMMENDATIONS.path(namespace),
        lambda raw: _parse_recommendation(_with_applied_labels(raw) if applied_labels_only else raw),
        labels=labels,
    )
    return [recommendation for recommendation in listed if recommendation]


def read_recommendation(client: KubeClient, namespace: str, name: str) -> Recommendation | None:
    raw = client.get(RECOMMENDATIONS.path(namespace, name))
    return _parse_recommendation(raw) if raw else None


def write_recommendation(client: KubeClient, recommendation: Recommendation) -> str:
    """Returns its UID."""
    metadata = recommendation.metadata
    stored = client.apply(RECOMMENDATIONS.path(metadata.namespace, metadata.name), recommendation.to_json())
    return str(stored["metadata"]["uid"])


def write_conditions(client: KubeClient, recommendation: Recommendation, conditions: Sequence[Condition]) -> None:
    """Changes nothing else, and never brings back one that was deleted."""
    metadata = recommendation.metadata
    patch = {"status": {"conditions": [condition.to_json() for condition in conditions]}}
    with suppress_missing():
        client.merge(RECOMMENDATIONS.path(metadata.namespace, metadata.name), patch)


def delete_recommendation(client: KubeClient, recommendation: Recommendation) -> None:
    metadata = recommendation.metadata
    client.delete(RECOMMENDATIONS.path(metadata.namespace, metadata.name), uid=metadata.uid or "")


def post_event(
    client: KubeClient, analytics: Analytics, *, warning: bool, reason: str, message: str, now: float
) -> None:
    metadata = analytics.metadata
    event = {
        "metadata": {"generateName": f"{metadata.name[:200].rstrip('-.')}-"},
        "involvedObject": {
            "apiVersion": API_VERSION,
            "kind": "Analytics",
            "namespace": metadata.namespace,
            "name": metadata.name,
            "uid": metadata.uid,
        },
        "type": "Warning" if warning else "Normal",
        "reason": reason,
        "message": cut(message, 1024),
        "source": {"component": FIELD_MANAGER},
        "firstTimestamp": format_time(now),
        "lastTimestamp": format_time(now),
        "count": 1,
    }
    client.create(EVENTS.path(metadata.namespace), event)


def _with_applied_labels(raw: Json) -> Json:
    metadata = raw["metadata"]
    applied = {
        field.removeprefix("f:")
        for entry in metadata.get("managedFields") or ()
        if (entry.get("manager"), entry.get("operation")) == (FIELD_MANAGER, "Apply")
        for field in entry.get("fieldsV1", {}).get("f:metadata", {}).get("f:labels", ())
    }
    labels = {key: value for key, value in (metadata.get("labels") or {}).items() if key in applied}
    return {**raw, "metadata": {**metadata, "labels": labels}}


def _parse_recommendation(raw: Json) -> Recommendation | None:
    """A status that someone damaged is dropped, so that the next run replaces it."""
    for candidate in (raw, {**raw, "status": {}}):
        try:
            return Recommendation.model_validate(candidate)
        except ValidationError:
            continue
    return None
