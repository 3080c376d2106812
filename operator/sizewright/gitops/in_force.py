"""What an earlier export put into a component. Dropping it from there would undo it in the cluster."""

from collections.abc import Mapping
from dataclasses import replace

from sizewright.api.evidence import Evidence
from sizewright.api.objects import Json
from sizewright.api.recommendation import Recommendation
from sizewright.base.documents import file_error, parse_documents, unpack
from sizewright.base.paths import leaves, patch_of
from sizewright.base.units import same_quantity
from sizewright.domain.change import RESOURCE_FIELDS, SETTING_AT, Change, ContainerRef, Entry
from sizewright.domain.pods import ObjectKey
from sizewright.domain.tunables import NONE, Tunable, count_in
from sizewright.domain.workload import HPA, SCALED_OBJECT
from sizewright.gitops.autoscalers import scaled_object_spec
from sizewright.gitops.component_files import (
    AUTOSCALER,
    HPA_PATCH,
    PATCH,
    RECORD,
    SIDECARS,
    file_name,
)
from sizewright.gitops.exports import Export


def read_earlier(export: Export, files: Mapping[str, bytes]) -> Export:
    advice, ref = export.advice, export.ref

    def manifest(role: str) -> Json:
        name = file_name(ref, role)
        text = files.get(name, b"").decode(errors="replace")
        text = next((line.removeprefix(RECORD) for line in text.splitlines() if line.startswith(RECORD)), text)
        return next(iter(unpack(parse_documents(text, name), name)), {}) if text else {}

    patch, hpa = manifest(PATCH), manifest(HPA_PATCH)
    try:
        values = dict(leaves({"spec": patch["spec"]} if patch else {}))
        # Stored advice never removes a request, so a patch that does is read with a stand-in for each null.
        filled = {path: "0" if value is None else value for path, value in values.items()}
        change = Change.from_patch(ref, patch_of(filled))
        change = replace(
            change, entries=tuple(one._replace(proposed=values[change.path(one)]) for one in change.entries)
        )
        change = replace(change, pod_path=change.pod_path if change.sets_resources else export.change.pod_path)
        for key, value in manifest(SIDECARS).get("data", {}).items():
            name, kind, resource = key.rsplit("_", 2)
            entry = Entry(
                ObjectKey(ref.kind, ref.name), ContainerRef(name, True), SETTING_AT[kind, resource], None, value
            )
            change = replace(change, entries=(*change.entries, entry))
        change = change.with_autoscaler(ObjectKey(hpa["kind"], hpa["metadata"]["name"]), hpa["spec"]) if hpa else change
    except (KeyError, TypeError, ValueError):
        raise file_error(ref, "its files in the component were edited; remove them") from None
    return Export(advice, change, manifest(AUTOSCALER) or None)


def carry_over(export: Export, earlier: Export) -> Export:
    # The advice omits a limit that is already right, also where only the earlier patch makes it so.
    change, before = export.change, earlier.change
    advised = {(one.container, one.field) for one in change.entries}
    others = [one for one in before.of_workload if (one.container, one.field) not in advised]
    if export.is_revert:
        # It changes only the values that it names. They keep their order, which is that of the containers.
        back = {(one.container, one.field): one for one in (*before.of_workload, *change.entries)}
        export = replace(export, autoscaler=earlier.autoscaler)
        change = replace(change, entries=tuple(back.values()))
    else:
        is_scaled = export.autoscaler and "scaleTargetRef" in export.autoscaler["spec"]
        kept = (one for one in others if _is_present(export.advice, one) and (one.container or not is_scaled))
        change = replace(change, entries=(*change.entries, *kept))
    if own := _own_hpa(earlier):
        # No base holds this HPA, so there is nothing to patch.
        spec = change.autoscaler_spec
        if spec and own["kind"] == SCALED_OBJECT:
            floors = [one for one in own["spec"]["triggers"] if one["type"] == "cron" and "crons" not in spec]
            spec = scaled_object_spec(spec)
            spec["triggers"] += floors
        manifest = {**own, "spec": own["spec"] | spec}
        return replace(export, change=replace(change, entries=change.of_workload), autoscaler=manifest)
    evidence = export.advice.status.evidence
    if (key := before.autoscaler) and export.is_revert and change.autoscaler in (None, key):
        change = change.with_autoscaler(key, before.autoscaler_spec | change.autoscaler_spec)
    elif key and evidence and evidence.autoscaler and evidence.autoscaler.name == key.name:
        # Advice on requests leaves out a range that is already right.
        today = evidence.autoscaler.to_json()
        in_force = {
            field: value
            for field, value in before.autoscaler_spec.items()
            if today.get(field, value) == value or not change.autoscaler
        }
        change = change.with_autoscaler(key, in_force | change.autoscaler_spec)
    return replace(export, change=change)


def _own_hpa(earlier: Export) -> Json | None:
    """The exported autoscaler, if it is now the one that scales the workload."""
    evidence, manifest = earlier.advice.status.evidence, earlier.autoscaler
    if not (
        manifest and evidence and evidence.autoscaler and manifest.get("kind") == (evidence.autoscaler.kind or HPA)
    ):
        return None
    return manifest if manifest.get("metadata", {}).get("name") == evidence.autoscaler.name else None


def _is_present(advice: Recommendation, entry: Entry) -> bool:
    """Whether the workload has the entry's value today."""
    evidence, values = advice.status.evidence or Evidence(), advice.follow_up.values
    if entry.container is None:
        count = evidence.replicas.current_replicas if evidence.replicas else count_in(values, entry.field)
        return evidence.autoscaler is None and entry.proposed == count
    kind, resource = RESOURCE_FIELDS[entry.field]
    if evidence.containers is None and values:
        # Advice on counts describes no containers.
        text = values.get(str(Tunable(kind, resource, entry.container.name)), NONE)
        return text == NONE if entry.proposed is None else same_quantity(entry.proposed, text)
    return any(
        (today := ((one.limits if kind == "limits" else one.requests) or {}).get(resource)) == entry.proposed
        or same_quantity(entry.proposed, today)
        for one in evidence.containers or ()
        if one.container_name == entry.container.name
    )
