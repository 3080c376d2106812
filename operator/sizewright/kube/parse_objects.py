"""Reduces namespaces, claims, volumes and Services."""

from typing import NamedTuple

from sizewright.api.objects import CONFIG_ANNOTATION, Json, TargetRef, is_ignored
from sizewright.base.units import parse_time
from sizewright.domain.idle import Claim, Service, Volume
from sizewright.domain.pods import ObjectKey


class Namespace(NamedTuple):
    name: str
    labels: dict[str, str]
    # Those that set keys.
    annotations: dict[str, str]
    is_ignored: bool
    is_terminating: bool


def parse_namespace(raw: Json) -> Namespace:
    metadata = raw["metadata"]
    annotations = metadata.get("annotations") or {}
    keys = {key: value for key, value in annotations.items() if key.startswith(CONFIG_ANNOTATION)}
    labels = metadata.get("labels") or {}
    return Namespace(metadata["name"], labels, keys, is_ignored(annotations), "deletionTimestamp" in metadata)


def parse_claim(raw: Json) -> Claim:
    metadata, modes = raw["metadata"], raw["spec"].get("accessModes") or ()
    is_shared = "ReadWriteMany" in modes or "ReadOnlyMany" in modes
    volume, ignored = raw["spec"].get("volumeName", ""), is_ignored(metadata.get("annotations"))
    return Claim(metadata["namespace"], metadata["name"], is_shared, _any_owner(metadata), volume, ignored)


def parse_volume(raw: Json) -> Volume:
    claim, status = raw["spec"].get("claimRef"), raw.get("status") or {}
    terms = ((raw["spec"].get("nodeAffinity") or {}).get("required") or {}).get("nodeSelectorTerms") or ()
    demands = (one for term in terms for kind in ("matchExpressions", "matchFields") for one in term.get(kind) or ())
    return Volume(
        **_candidate("PersistentVolume", raw["metadata"]),
        claim=(claim.get("namespace", ""), claim.get("name", "")) if claim else None,
        phase=status.get("phase", ""),
        places=frozenset(value for one in demands if one["operator"] == "In" for value in one["values"]),
        phase_since=parse_time(at) if (at := status.get("lastPhaseTransitionTime")) else None,
    )


def parse_service(raw: Json) -> Service:
    spec = raw["spec"]
    return Service(
        **_candidate("Service", raw["metadata"]),
        is_load_balancer=spec.get("type") == "LoadBalancer",
        selector=spec.get("selector") or {},
    )


def parse_endpoint_slice(raw: Json) -> tuple[tuple[str, str], int]:
    """The namespace and the name of its Service, and its addresses, whether they are ready or not."""
    metadata = raw["metadata"]
    service = (metadata.get("labels") or {}).get("kubernetes.io/service-name", "")
    return (metadata["namespace"], service), len(raw.get("endpoints") or ())


def _candidate(kind: str, metadata: Json) -> Json:
    return {
        "ref": TargetRef(api_version="v1", kind=kind, namespace=metadata.get("namespace", ""), name=metadata["name"]),
        "uid": metadata["uid"],
        "labels": metadata.get("labels") or {},
        "is_ignored": is_ignored(metadata.get("annotations")) or "deletionTimestamp" in metadata,
        "owner": _any_owner(metadata),
    }


def _any_owner(metadata: Json) -> ObjectKey | None:
    return next((ObjectKey(one["kind"], one["name"]) for one in metadata.get("ownerReferences") or ()), None)
