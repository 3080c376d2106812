"""What an earlier export put into a component. Dropping it from there would undo it in the cluster."""

from collections.abc import Mapping
from dataclasses import replace

from sizewright.api.codec import analysed_values, parse_value
from sizewright.api.evidence import Evidence
from sizewright.api.objects import Json
from sizewright.api.recommendation import Recommendation
from sizewright.api.values import REPLICAS, Key, Value
from sizewright.base.documents import file_error, parse_documents, unpack
from sizewright.domain.change import Change
from sizewright.domain.flagger import PRIMARY
from sizewright.domain.pods import ObjectKey
from sizewright.domain.workload import HPA, SCALED_OBJECT
from sizewright.gitops.autoscalers import scaled_object_spec
from sizewright.gitops.component_files import AUTOSCALER, HPA_PATCH, PATCH, RECORD, SIDECARS, file_name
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
        change = Change(ref, pod_path=export.change.pod_path).with_patch({"spec": patch["spec"]} if patch else {})
        for entry, text in manifest(SIDECARS).get("data", {}).items():
            name, part, resource = entry.rsplit("_", 2)
            proposed = {**change.proposed, (own := Key(part, resource, name)): parse_value(own, text)}
            change = replace(change, proposed=proposed, sidecars=change.sidecars | {name})
        change = change.with_autoscaler(ObjectKey(hpa["kind"], hpa["metadata"]["name"]), hpa["spec"]) if hpa else change
    except (KeyError, TypeError, ValueError):
        raise file_error(ref, "its files in the component were edited; remove them") from None
    return Export(advice, change, manifest(AUTOSCALER) or None)


def carry_over(export: Export, earlier: Export) -> Export:
    # The advice omits a limit that is already right, also where only the earlier patch makes it so.
    change, before = export.change, earlier.change
    if export.is_revert:
        # It changes only the values that it names. They keep their order, which is that of the containers.
        export, proposed = replace(export, autoscaler=earlier.autoscaler), {**before.proposed, **change.proposed}
    else:
        is_scaled = export.autoscaler and "scaleTargetRef" in export.autoscaler["spec"]
        proposed = dict(change.proposed)
        for name, value in before.proposed.items():
            if _is_present(export.advice, name, value) and (name.is_of_container or not is_scaled):
                proposed.setdefault(name, value)
    change = replace(
        change, proposed=proposed, sidecars=change.sidecars | before.sidecars, proxies=change.proxies | before.proxies
    )
    if own := _own_hpa(earlier):
        # No base holds this HPA, so there is nothing to patch.
        spec = change.autoscaler_spec
        if spec and own["kind"] == SCALED_OBJECT:
            floors = [one for one in own["spec"]["triggers"] if one["type"] == "cron" and "crons" not in spec]
            spec = scaled_object_spec(spec)
            spec["triggers"] += floors
        manifest = {**own, "spec": own["spec"] | spec}
        return replace(export, change=change.with_autoscaler(None, {}), autoscaler=manifest)
    evidence = export.advice.status.evidence
    if (key := before.autoscaler) and export.is_revert and change.autoscaler in (None, key):
        change = change.with_autoscaler(key, before.autoscaler_spec | change.autoscaler_spec)
    elif (
        key
        and evidence
        and evidence.autoscaler
        and key.name in (evidence.autoscaler.name, evidence.autoscaler.name.removesuffix(PRIMARY))
    ):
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


def _is_present(advice: Recommendation, key: Key, value: Value) -> bool:
    """Whether the workload has that value today."""
    evidence, followed = advice.status.evidence or Evidence(), advice.follow_up.values
    today = analysed_values(evidence)
    if key == REPLICAS:
        return evidence.autoscaler is None and value == today.get(key, followed.get(key))
    if evidence.containers is None and followed:
        # Advice on counts describes no containers.
        return value == followed.get(key)
    return value == today.get(key) and any(one.container_name == key.container for one in evidence.containers or ())
