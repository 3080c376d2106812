"""What an earlier export put in force. Dropping it from the component would undo it in the cluster."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import orjson

from sizewright.cli.export import layout
from sizewright.cli.export.change import (
    HPA,
    Change,
    HpaChange,
    Named,
    Steps,
    container_of,
    leaves,
    patch_of,
    same_quantity,
)
from sizewright.model.api import Json
from sizewright.model.documents import file_error, parse_documents, unpack
from sizewright.model.recommendation import Recommendation


def read_earlier(advice: Recommendation, files: Mapping[str, bytes]) -> Change:
    def manifest(role: str) -> Json:
        name = layout.file_name(advice.spec.target_ref, role)
        text = files.get(name, b"").decode(errors="replace")
        return next(iter(unpack(parse_documents(text, name), name)), {}) if text else {}

    patch, hpa = manifest(layout.PATCH), manifest(layout.HPA_PATCH)
    try:
        values = dict(leaves({"spec": patch["spec"]})) if patch else {}
        for key, value in manifest(layout.SIDECARS).get("data", {}).items():
            name, section, resource = key.rsplit("_", 2)
            values[(*_pod_spec(advice), "initContainers", Named(name), "resources", section, resource)] = value
        hpa_change = HpaChange(hpa["metadata"]["name"], hpa["spec"]) if hpa else None
    except (KeyError, TypeError, ValueError):
        raise file_error(advice.spec.target_ref, "its files in the component were edited; remove them") from None
    return Change(advice, patch_of(values), hpa_change, manifest(layout.AUTOSCALER) or None)


def in_force(earlier: Change) -> bool:
    values = dict(leaves(earlier.patch))
    if not values:
        return _own_hpa(earlier) is not None
    return all(same_quantity(value, _present(earlier.advice, path)) for path, value in values.items())


def carry_over(change: Change, earlier: Change) -> Change:
    # The advice omits a limit that is already right, also where only the earlier patch makes it so.
    values = dict(leaves(change.patch))
    for path, value in leaves(earlier.patch):
        if path not in values and container_of(path) and same_quantity(value, _present(change.advice, path)):
            values[path] = value
    change = replace(change, patch=patch_of(values))
    if own := _own_hpa(earlier):
        # No base holds this HPA, so there is nothing to patch.
        spec = own["spec"] | (change.hpa.spec if change.hpa else {})
        return replace(change, hpa=None, autoscaler={**own, "spec": spec})
    evidence = change.advice.status.evidence
    if earlier.hpa and evidence and evidence.autoscaler and evidence.autoscaler.name == earlier.hpa.name:
        return replace(change, hpa=change.hpa or earlier.hpa)
    return change


def _own_hpa(earlier: Change) -> Json | None:
    """The exported HPA, if it is now the one that scales the workload."""
    evidence, manifest = earlier.advice.status.evidence, earlier.autoscaler
    if not (manifest and evidence and evidence.autoscaler and manifest.get("kind") == HPA):
        return None
    return manifest if manifest.get("metadata", {}).get("name") == evidence.autoscaler.name else None


def _present(advice: Recommendation, path: Steps) -> Any:
    evidence, name = advice.status.evidence, container_of(path)
    if evidence is None:
        return None
    if name is None:
        return evidence.replicas.current_replicas if evidence.replicas else None
    for one in evidence.containers or ():
        if one.container_name == name:
            return ((one.limits if path[-2] == "limits" else one.requests) or {}).get(str(path[-1]))
    return None


def _pod_spec(advice: Recommendation) -> Steps:
    paths = (path for path, _ in leaves(orjson.loads(advice.status.recommended_info or "{}")) if container_of(path))
    return next((path[:-5] for path in paths), ("spec", "template", "spec"))
