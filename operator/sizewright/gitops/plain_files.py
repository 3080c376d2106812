"""`--edit`: changes the user's own manifests. A workload gets all of its advice, or none."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, ClassVar

from sizewright.api.hpa_metrics import resource_target, resource_targets
from sizewright.api.objects import Json, api_group
from sizewright.base.paths import Named, Steps
from sizewright.base.units import same_quantity
from sizewright.domain.change import Change
from sizewright.domain.workload import SCALED_OBJECT, WINDOW_PREFIX
from sizewright.gitops.autoscalers import API_VERSIONS, KEDA_COUNTS, cron_trigger, resource_trigger, v1_spec
from sizewright.gitops.exports import LeftOut, Plan
from sizewright.gitops.manifests import Manifest, Manifests, Source, UneditableError
from sizewright.gitops.updates import Update
from sizewright.gitops.yaml_editor import Editor, Settings

# By the index of a change.
_Wanted = dict[int, dict[Source, Settings]]


@dataclass(frozen=True)
class PlainFiles:
    root: Path
    needs_complete_input: ClassVar[bool] = False

    def place(self, plan: Plan) -> tuple[Plan, list[Update]]:
        manifests, namesakes = Manifests(self.root), plan.namesakes()
        wanted: _Wanted = {}
        refused: dict[int, str] = {}
        for index, export in enumerate(plan.exports):
            try:
                wanted[index] = _settings(export.change, manifests, namesakes)
            except UneditableError as error:
                refused[index] = str(error)
        found = _settle(wanted, refused)
        left_out = [
            *plan.left_out,
            *(LeftOut(plan.exports[index].advice, why) for index, why in sorted(refused.items())),
        ]
        return Plan([plan.exports[index] for index in wanted], left_out, [*plan.notes, *manifests.unread]), found


def _settings(change: Change, manifests: Manifests, namesakes: set[tuple[str, str]]) -> dict[Source, Settings]:
    ref = change.ref
    settings: dict[Source, Settings] = {}
    if change.of_workload:
        has_namesake = (ref.kind, ref.name) in namesakes
        workload = manifests.find(ref.group, ref.kind, ref.namespace, ref.name, has_namesake=has_namesake)
        settings[workload.source] = _differences(
            workload, {change.path(one): one.proposed for one in change.of_workload}
        )
    if key := change.autoscaler:
        try:
            hpa = manifests.find(
                api_group(API_VERSIONS[key.kind]), key.kind, ref.namespace, key.name, has_namesake=key in namesakes
            )
            own = (_scaled_object_settings if key.kind == SCALED_OBJECT else _hpa_settings)(
                hpa, key.name, change.autoscaler_spec
            )
            settings.setdefault(hpa.source, {}).update(own)
        except UneditableError as error:
            coupled = "; the requests stay too, since they need its new targets" if change.sets_resources else ""
            raise UneditableError(f"{error}{coupled}") from None
    return {source: values for source, values in settings.items() if values}


def _settle(wanted: _Wanted, refused: dict[int, str]) -> list[Update]:
    """Moves changes from `wanted` to `refused` until the rest can be made, since they may share anchors."""
    editor = cache(Editor)
    while True:
        by_source: dict[Source, dict[int, Settings]] = {}
        for index, sources in wanted.items():
            for source, settings in sources.items():
                by_source.setdefault(source, {})[index] = settings
        found: list[Update] = []
        failed: dict[int, str] = {}
        for source, parts in by_source.items():
            settings = {path: value for part in parts.values() for path, value in part.items()}
            try:
                if shared := editor(source).shared(settings):
                    failed |= {index: shared[path] for index, part in parts.items() for path in part if path in shared}
                else:
                    found.append(Update(source.path, source.content, source.encode(editor(source).edited(settings))))
            except UneditableError as error:
                failed |= dict.fromkeys(parts, str(error))
        if not failed:
            return found
        refused |= failed
        for index in failed:
            del wanted[index]


def _hpa_settings(manifest: Manifest, name: str, advised: Json) -> Settings:
    mismatch = UneditableError(f"HPA {name} in {manifest.source.path} has other metrics than the advice")
    spec = v1_spec(advised) if manifest.body.get("apiVersion") == "autoscaling/v1" else advised
    if spec is None or not isinstance(manifest.body.get("spec"), dict):
        raise mismatch
    values: Settings = {("spec", key): value for key, value in spec.items()}
    if "metrics" in spec and (written := manifest.body["spec"].get("metrics")):
        del values["spec", "metrics"]
        try:
            places = {
                (*target.subject, bool(target.percent)): index
                for index, one in enumerate(written)
                if (target := resource_target(one))
            }
        except (AttributeError, KeyError, TypeError):
            raise mismatch from None
        wanted = {
            (*target.subject, bool(target.percent)): target.value
            for one in spec["metrics"]
            if (target := resource_target(one))
        }
        if places.keys() != wanted.keys():
            raise mismatch
        for (resource, container, is_percent), index in places.items():
            source = "containerResource" if container else "resource"
            field = "averageUtilization" if is_percent else "averageValue"
            values["spec", "metrics", index, source, "target", field] = wanted[resource, container, is_percent]
    return _differences(manifest, values)


def _scaled_object_settings(manifest: Manifest, name: str, advised: Json) -> Settings:
    values: Settings = {("spec", theirs): advised[ours] for ours, theirs in KEDA_COUNTS.items() if ours in advised}
    written = (manifest.body.get("spec") or {}).get("triggers")
    if not isinstance(written, list) or not all(
        isinstance(one, dict) and isinstance(one.get("metadata"), dict) for one in written
    ):
        raise UneditableError(f"ScaledObject {name} in {manifest.source.path} has no list of triggers")
    places = {
        (one.get("type"), one["metadata"].get("containerName") or None): index for index, one in enumerate(written)
    }
    added = []
    for target in resource_targets(advised["metrics"]):
        if target.subject in places:
            values["spec", "triggers", places[target.subject], "metadata", "value"] = str(target.value)
        else:
            added.append(resource_trigger(target))
    ours = {
        one["name"]: index
        for index, one in enumerate(written)
        if one.get("type") == "cron" and str(one.get("name")).startswith(WINDOW_PREFIX)
    }
    for trigger in map(cron_trigger, advised.get("crons", ())):
        if (index := ours.pop(trigger["name"], None)) is None:
            added.append(trigger)
        else:
            values |= {
                ("spec", "triggers", index, "metadata", key): value for key, value in trigger["metadata"].items()
            }
    gone: Settings = {
        (*manifest.path, "spec", "triggers", index): None for index in ours.values() if "crons" in advised
    }
    new = {(*manifest.path, "spec", "triggers", len(written) + number): one for number, one in enumerate(added)}
    return _differences(manifest, values) | gone | new


def _differences(manifest: Manifest, values: Settings) -> Settings:
    settings: Settings = {}
    for path, value in values.items():
        where = f"{manifest.source.path}: {_spelled(path)}"
        reached, rest, present = _follow(manifest.body, path, where)
        if value is None:
            settings |= {(*manifest.path, *reached): None} if present is not None else {}
        elif rest:
            at = settings.setdefault((*manifest.path, *reached), {})
            for step in rest[:-1]:
                at = at.setdefault(step, {})
            at[rest[-1]] = value
        elif not same_quantity(value, value):
            settings |= {(*manifest.path, *reached): value} if present != value else {}
        elif present is not None and not same_quantity(present, present):
            raise UneditableError(f"{where} is {str(present)[:40]!r}, not a number; set it where it comes from")
        elif not same_quantity(present, value):
            settings[(*manifest.path, *reached)] = value
    return _without_emptied(manifest, settings)


def _without_emptied(manifest: Manifest, settings: Settings) -> Settings:
    """A mapping that loses all its keys goes too."""
    for parent in {path[:-1] for path, value in settings.items() if value is None}:
        own = {path: value for path, value in settings.items() if path[:-1] == parent}
        _, _, written = _follow(manifest.body, parent[len(manifest.path) :], "")
        if all(value is None for value in own.values()) and len(own) == len(written):
            settings = {path: value for path, value in settings.items() if path not in own} | {parent: None}
    return settings


def _follow(at: Any, path: Steps, where: str) -> tuple[Steps, Steps, Any]:
    """The steps that could be taken, the others, and the value there."""
    reached: Steps = ()
    for number, step in enumerate(path):
        rest = path[number:]
        if at is None and all(isinstance(one, str) for one in rest):
            return reached, rest, None
        if isinstance(step, Named) and isinstance(at, list):
            names = [str(item.get("name")) if isinstance(item, dict) else None for item in at]
            if names.count(step.name) != 1:
                raise UneditableError(f"{where}: container {step.name} is absent, or there twice")
            step = names.index(step.name)
        elif not isinstance(at, dict if isinstance(step, str) else list):
            raise UneditableError(f"{where} has no place in this manifest")
        at = at.get(step) if isinstance(step, str) else at[step]
        reached = (*reached, step)
    return reached, (), at


def _spelled(path: Steps) -> str:
    return "".join(f"[{step.name}]" if isinstance(step, Named) else f".{step}" for step in path).lstrip(".")
