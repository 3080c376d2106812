"""`--to`: brings a directory in line with the advice."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar

from sizewright.api.evidence import Evidence
from sizewright.api.objects import Json, TargetRef
from sizewright.api.owners import Manager
from sizewright.api.proposal import Setting
from sizewright.api.recommendation import Recommendation
from sizewright.base.documents import file_error, parse_documents, unpack
from sizewright.base.paths import leaves, patch_of
from sizewright.base.units import same_quantity
from sizewright.domain.change import RESOURCE_FIELDS, SETTING_AT, Change, ContainerRef, Entry
from sizewright.domain.pods import ObjectKey
from sizewright.domain.workload import HPA, SCALED_OBJECT
from sizewright.gitops.autoscalers import scaled_object_spec
from sizewright.gitops.component_files import (
    AUTOSCALER,
    HPA_PATCH,
    KUSTOMIZATION,
    PATCH,
    RECORD,
    SIDECARS,
    file_name,
    is_marked,
    render,
    served_by,
    stem,
    workload_of,
)
from sizewright.gitops.exports import Export, LeftOut, Plan
from sizewright.gitops.updates import Update


@dataclass(frozen=True)
class Component:
    directory: Path
    shows_gone: Callable[[TargetRef], bool]
    needs_complete_input: ClassVar[bool] = True

    def place(self, plan: Plan) -> tuple[Plan, list[Update]]:
        own = _own_files(self.directory)
        plan = _without(plan, lambda one: _why_owned(one) or _why_irremovable(one, own))
        plan = _without(plan, _why_disputed(plan))
        notes, parts = list(plan.notes), {}
        for export in plan.exports:
            for index, change in enumerate(export.change.by_object()):
                asked = Export(export.advice, change, None if index else export.autoscaler)
                kept = _carry_over(asked, _read_earlier(asked, own))
                parts[change.ref.identity] = replace(kept, change=kept.change.only(lambda one: not _is_removal(one)))
                if asked.autoscaler and kept.autoscaler and asked.autoscaler["kind"] != kept.autoscaler["kind"]:
                    notes.append(f"{kept.ref}: its exported autoscaler is in force, and stays")
        ordered = sorted(parts.values(), key=lambda one: (one.ref.namespace, one.ref.name, one.ref.identity))
        retained = self._retained(own, plan, {stem(one.ref) for one in ordered})
        notes += [f"{name} is from an earlier export, and stays" for name in retained]
        texts = render(ordered, plan.namesakes(), retained, own.get(KUSTOMIZATION, b""))
        wanted = {name: text.encode() for name, text in texts.items()}
        for name in (*wanted, "kustomization.yml", "Kustomization"):
            if name not in own and ((self.directory / name).exists() or (self.directory / name).is_symlink()):
                raise file_error(
                    self.directory / name, "was not written by an export; give --to a directory of its own"
                )
        found = [
            Update(self.directory / name, own.get(name), wanted.get(name))
            for name in (*wanted, *sorted(own.keys() - wanted.keys() - retained.keys()))
            if name not in own or own[name].replace(b"\r\n", b"\n") != wanted.get(name)
        ]
        return Plan(plan.exports, plan.left_out, notes), found

    def _retained(self, own: Mapping[str, bytes], plan: Plan, written: Collection[str]) -> dict[str, bytes]:
        """Removing a patch would undo it in the cluster, so it takes proof that the workload no longer concerns us."""
        waiting = {stem(part.ref) for one in plan.left_out for part in Change.stored(one.advice).by_object()}
        by_stem: dict[str, dict[str, bytes]] = {}
        for name in sorted(own.keys() - {KUSTOMIZATION}):
            by_stem.setdefault(name.rsplit(".", 2)[0], {})[name] = own[name]

        def is_needed(key: str, files: Mapping[str, bytes]) -> bool:
            served = list(served_by(files))
            is_waiting = not waiting.isdisjoint((key, *map(stem, served)))
            return is_waiting or not all(map(self.shows_gone, (workload_of(key, files), *served)))

        return {
            name: content
            for key, files in by_stem.items()
            if key not in written and is_needed(key, files)
            for name, content in files.items()
        }


def _without(plan: Plan, objection: Callable[[Export], str | None]) -> Plan:
    judged = [(one, objection(one)) for one in plan.exports]
    left_out = [*plan.left_out, *(LeftOut(one.advice, why) for one, why in judged if why)]
    return Plan([one for one, why in judged if not why], left_out, plan.notes)


def _why_owned(export: Export) -> str | None:
    """The manifest of such a workload is in no kustomization, so a patch would match nothing."""
    makers = [
        one for one in export.owners if one.manager in (Manager.OPERATOR, Manager.HELM) or one.kind == "HelmRelease"
    ]
    if makers and export.change.entries:
        return f"it is made from {makers[-1]}, which a component cannot reach; use --edit"
    return None


def _is_removal(entry: Entry) -> bool:
    """Of a value of a native sidecar. Those are changed by replacements, which can only set one."""
    return bool(entry.container and entry.container.is_sidecar and entry.proposed is None)


def _why_irremovable(export: Export, files: Mapping[str, bytes]) -> str | None:
    """Going back to no value works where the component is what sets it. A limit may be in the base as well."""
    change = export.change.by_object()[-1]
    if not (removals := [one for one in change.entries if _is_removal(one) and one.present is not None]):
        return None
    earlier = {
        (one.container, one.field) for one in _read_earlier(replace(export, change=change), files).change.entries
    }
    is_going_back = any(one.proposed is None and one.field in (Setting.CPU, Setting.MEMORY) for one in change.entries)
    for one in removals:
        if not (is_going_back and (one.container, one.field) in earlier):
            kind = RESOURCE_FIELDS[one.field][0].removesuffix("s")
            return f"a component cannot remove the {kind} of a native sidecar; use --edit"
    return None


def _why_disputed(plan: Plan) -> Callable[[Export], str | None]:
    """A Deployment and the Rollouts that refer to it have one pod template between them."""
    users: dict[str, list[Export]] = {}
    for export in plan.exports:
        users.setdefault(export.change.by_object()[-1].ref.identity, []).append(export)

    def objection(export: Export) -> str | None:
        others = (one for one in users[export.change.by_object()[-1].ref.identity] if one is not export)
        return next((f"it shares its pod template with {one.ref}, which has advice too" for one in others), None)

    return objection


def _own_files(directory: Path) -> dict[str, bytes]:
    try:
        paths = [path for path in directory.glob("*.yaml") if path.is_file() and not path.is_symlink()]
        return {path.name: content for path in paths if is_marked(content := path.read_bytes())}
    except OSError as error:
        raise file_error(error.filename or directory, error.strerror or "cannot be read") from None


def _read_earlier(export: Export, files: Mapping[str, bytes]) -> Export:
    """What an earlier export put in force. Dropping it from the component would undo it in the cluster."""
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


def _carry_over(export: Export, earlier: Export) -> Export:
    # The advice omits a limit that is already right, also where only the earlier patch makes it so.
    change, before = export.change, earlier.change
    advised = {(one.container, one.field) for one in change.entries}
    kept = (one for one in before.entries if one.container and (one.container, one.field) not in advised)
    change = replace(change, entries=(*change.entries, *(one for one in kept if _is_present(export.advice, one))))
    if own := _own_hpa(earlier):
        # No base holds this HPA, so there is nothing to patch.
        spec = change.autoscaler_spec
        spec = scaled_object_spec(spec) if spec and own["kind"] == SCALED_OBJECT else spec
        manifest = {**own, "spec": own["spec"] | spec}
        return Export(export.advice, replace(change, entries=change.of_workload), manifest)
    evidence = export.advice.status.evidence
    if (key := before.autoscaler) and evidence and evidence.autoscaler and evidence.autoscaler.name == key.name:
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
    evidence = advice.status.evidence or Evidence()
    if entry.container is None:
        return evidence.replicas is not None and entry.proposed == evidence.replicas.current_replicas
    kind, resource = RESOURCE_FIELDS[entry.field]
    return any(
        (today := ((one.limits if kind == "limits" else one.requests) or {}).get(resource)) == entry.proposed
        or same_quantity(entry.proposed, today)
        for one in evidence.containers or ()
        if one.container_name == entry.container.name
    )
