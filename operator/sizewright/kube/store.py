"""Reads and writes Sizewright's own objects."""

import logging
import zlib
from collections.abc import Callable
from contextlib import suppress

import orjson
from pydantic import ValidationError

from sizewright.api.analytics import Analytics, AnalyticsStatus
from sizewright.api.conditions import cut
from sizewright.api.objects import API_VERSION, SYSTEM_NAMESPACE, Json, Metadata, TargetRef
from sizewright.api.recommendation import Recommendation, RecommendationStatus
from sizewright.api.recommendation_rule import RecommendationRule
from sizewright.base.units import format_time
from sizewright.domain.rule import Rule
from sizewright.kube.client import FIELD_MANAGER, KubeClient, KubeError, Resource, suppress_missing

logger = logging.getLogger(__name__)

ANALYTICS = Resource(API_VERSION, "analytics")
RULES = Resource(API_VERSION, "recommendationrules")
RECOMMENDATIONS = Resource(API_VERSION, "recommendations")
RECORDS = Resource(API_VERSION, "workloadrecords")
EVENTS = Resource("v1", "events")
# Takes from an object what an old CRD would refuse.
Fit = Callable[[Json], Json]


def parse_rule(raw: Json, reach: str | None, home: str = SYSTEM_NAMESPACE) -> Rule:
    model = RecommendationRule if raw.get("kind") == "RecommendationRule" else Analytics
    return Rule.of(model.model_validate(raw), reach, home)


def read_rule(client: KubeClient, key: tuple[str, str], reach: str | None, home: str) -> Rule | None:
    raw = client.get(_rule_path(*key))
    return parse_rule(raw, reach, home) if raw else None


def list_wide_rules(client: KubeClient, system_namespace: str) -> list[Rule]:
    """Those that reach all namespaces, as far as they can be read."""
    rules = client.list(ANALYTICS.path(system_namespace), lambda raw: parse_rule(raw, None))
    with suppress(KubeError):
        rules += client.list(RULES.path(), lambda raw: parse_rule(raw, None))
    return rules


def list_names(client: KubeClient, resource: Resource, namespace: str | None) -> set[tuple[str, str]]:
    """Each with its namespace."""

    def key(raw: Json) -> tuple[str, str]:
        return raw["metadata"].get("namespace", ""), raw["metadata"]["name"]

    return set(client.list(resource.path(namespace), key, metadata_only=True))


def write_status(client: KubeClient, rule: Rule, status: AnalyticsStatus, fit: Fit = dict) -> Rule:
    """The UID makes the write fail on another Analytics that has since taken the name."""
    metadata = rule.metadata
    body = {
        "apiVersion": API_VERSION,
        "kind": rule.kind,
        "metadata": {"name": metadata.name, "namespace": metadata.namespace, "uid": metadata.uid},
        "status": status.to_json(),
    }
    return parse_rule(client.apply(_rule_path(*rule.key, "status"), fit(body)), rule.reach, rule.home)


def _rule_path(namespace: str, name: str, subresource: str | None = None) -> str:
    return (ANALYTICS if namespace else RULES).path(namespace, name, subresource)


def list_recommendations(client: KubeClient, namespace: str | None, labels: str | None = None) -> list[Recommendation]:
    return list(filter(None, client.list(RECOMMENDATIONS.path(namespace), _parse_recommendation, labels=labels)))


def list_packed(client: KubeClient, namespace: str | None, labels: str) -> list[tuple[str, bytes]]:
    """Recommendations at a twentieth of their size, each with the identity of its target.

    The labels that others added are hidden, so that the rest can be compared with a new set.
    """

    def packed(raw: Json) -> tuple[str, bytes] | None:
        with suppress(KeyError, ValidationError):
            identity = TargetRef.model_validate(raw["spec"]["targetRef"]).identity
            return identity, zlib.compress(orjson.dumps(_with_applied_labels(raw)), 1)
        return None

    return list(filter(None, client.list(RECOMMENDATIONS.path(namespace), packed, labels=labels)))


def unpacked(packed: bytes) -> Recommendation | None:
    return _parse_recommendation(orjson.loads(zlib.decompress(packed)))


def read_recommendation(client: KubeClient, namespace: str, name: str) -> Recommendation | None:
    raw = client.get(RECOMMENDATIONS.path(namespace, name))
    return _parse_recommendation(raw) if raw else None


def write_recommendation(client: KubeClient, recommendation: Recommendation, fit: Fit = dict) -> str:
    """Returns its UID."""
    metadata = recommendation.metadata
    stored = client.apply(RECOMMENDATIONS.path(metadata.namespace, metadata.name), fit(recommendation.to_json()))
    return str(stored["metadata"]["uid"])


def write_verdict(client: KubeClient, recommendation: Recommendation, status: RecommendationStatus) -> None:
    """Changes only the verdict and its words, and never brings back one that was deleted."""
    metadata = recommendation.metadata
    verdict = status.model_dump(mode="json", include={"action", "summary", "brief", "description", "seal"})
    patch = {"status": {**verdict, "conditions": [one.to_json() for one in status.conditions or ()]}}
    with suppress_missing():
        client.merge(RECOMMENDATIONS.path(metadata.namespace, metadata.name), patch)


def delete_recommendation(client: KubeClient, recommendation: Recommendation) -> None:
    metadata = recommendation.metadata
    client.delete(RECOMMENDATIONS.path(metadata.namespace, metadata.name), uid=metadata.uid or "")


def post_event(
    client: KubeClient, kind: str, metadata: Metadata, *, warning: bool, reason: str, message: str, now: float
) -> None:
    event = {
        "metadata": {"generateName": f"{metadata.name[:200].rstrip('-.')}-"},
        "involvedObject": {
            "apiVersion": API_VERSION,
            "kind": kind,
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
    try:
        client.create(EVENTS.path(metadata.namespace or "default"), event)
    except KubeError as error:
        logger.warning("Cannot post an Event: %s", error)


def _with_applied_labels(raw: Json) -> Json:
    metadata = raw["metadata"]
    applied = {
        field.removeprefix("f:")
        for entry in metadata.get("managedFields") or ()
        if (entry.get("manager"), entry.get("operation")) == (FIELD_MANAGER, "Apply")
        for field in entry.get("fieldsV1", {}).get("f:metadata", {}).get("f:labels", ())
    }
    labels = {key: value for key, value in (metadata.get("labels") or {}).items() if key in applied}
    return {**raw, "metadata": {**metadata, "labels": labels, "managedFields": None}}


def _parse_recommendation(raw: Json) -> Recommendation | None:
    """A status that someone damaged is dropped, so that the next run replaces it. Its memory is kept if it can be."""
    memory = {"memory": (raw.get("status") or {}).get("memory")}
    for candidate in (raw, {**raw, "status": memory}, {**raw, "status": {}}):
        try:
            return Recommendation.model_validate(candidate)
        except ValidationError:
            continue
    return None
