"""`--to`: brings a directory in line with the advice."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar

from sizewright.api.objects import TargetRef
from sizewright.api.owners import Manager
from sizewright.api.values import Key
from sizewright.base.documents import file_error
from sizewright.domain.change import Change
from sizewright.gitops.component_files import KUSTOMIZATION, is_marked, render, scopes, served_by, stem, workload_of
from sizewright.gitops.exports import Export, ExportPlan, LeftOut
from sizewright.gitops.in_force import carry_over, read_earlier
from sizewright.gitops.updates import Update


@dataclass(frozen=True)
class Component:
    directory: Path
    shows_gone: Callable[[TargetRef], bool]
    needs_complete_input: ClassVar[bool] = True

    def place(self, plans: Sequence[ExportPlan]) -> list[tuple[ExportPlan, list[Update]]]:
        return list(map(self._place, plans))

    def _place(self, plan: ExportPlan) -> tuple[ExportPlan, list[Update]]:
        own = _own_files(self.directory)
        plan = _without(plan, lambda one: _why_owned(one) or _why_irremovable(one, own))
        plan = _without(plan, _why_disputed(plan))
        if plan.is_revert and not plan.exports:
            return plan, []
        notes, parts = list(plan.notes), {}
        for export in plan.exports:
            for index, change in enumerate(export.change.by_object()):
                asked = replace(export, change=change, autoscaler=None if index else export.autoscaler)
                kept = carry_over(asked, read_earlier(asked, own))
                settable = {
                    key: value for key, value in kept.change.proposed.items() if key not in _removals(kept.change)
                }
                parts[change.ref.identity] = replace(kept, change=replace(kept.change, proposed=settable))
                if asked.autoscaler and kept.autoscaler and asked.autoscaler["kind"] != kept.autoscaler["kind"]:
                    notes.append(f"{kept.ref}: its exported autoscaler is in force, and stays")
        ordered = sorted(parts.values(), key=lambda one: (one.ref.namespace, one.ref.name, one.ref.identity))
        retained = self._retained(own, plan, {stem(one.ref) for one in ordered})
        notes += [f"{name} is from an earlier export, and stays" for name in retained if not plan.is_revert]
        texts = render(ordered, _namesakes(plan, own, retained), retained, own.get(KUSTOMIZATION, b""))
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
        stems = [{stem(part.ref) for part in one.change.by_object()} for one in plan.exports]
        files = (tuple(one.path for one in found if one.path.name.rsplit(".", 2)[0] in own) for own in stems)
        exports = [replace(one, files=own) for one, own in zip(plan.exports, files, strict=True)]
        return replace(plan, exports=exports, notes=notes), found

    def _retained(self, own: Mapping[str, bytes], plan: ExportPlan, written: Collection[str]) -> dict[str, bytes]:
        """Removing a patch would undo it in the cluster, so it takes proof that the workload no longer concerns us."""
        others = (*(one.advice for one in plan.left_out), *(() if plan.is_revert else plan.untouched))
        waiting = {stem(part.ref) for one in others for part in Change.stored(one).by_object()}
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
            if key not in written and (plan.is_revert or is_needed(key, files))
            for name, content in files.items()
        }


def _namesakes(plan: ExportPlan, own: Mapping[str, bytes], retained: Mapping[str, bytes]) -> set[tuple[str, str]]:
    """A patch that a revert rewrites must match what it matched before, whatever else the input holds."""
    earlier = own.get(KUSTOMIZATION, b"")
    found = plan.namesakes() | scopes(retained, earlier).keys()
    rewritten = scopes({name: own[name] for name in own.keys() - retained.keys()}, earlier) if plan.is_revert else {}
    return {one for one in found | rewritten.keys() if rewritten.get(one, True)}


def _without(plan: ExportPlan, objection: Callable[[Export], str | None]) -> ExportPlan:
    judged = [(one, objection(one)) for one in plan.exports]
    left_out = [*plan.left_out, *(LeftOut(one.advice, why) for one, why in judged if why)]
    return replace(plan, exports=[one for one, why in judged if not why], left_out=left_out)


def _why_owned(export: Export) -> str | None:
    """The manifest of such a workload is in no kustomization, so a patch would match nothing."""
    if export.ref.is_pod_group:
        return f"{export.setting}. A component cannot reach that; --edit can, under a comment"
    makers = [
        one for one in export.owners if one.manager in (Manager.OPERATOR, Manager.HELM) or one.kind == "HelmRelease"
    ]
    if makers and not export.change.is_empty:
        return f"it is made from {makers[-1]}, which a component cannot reach; use --edit"
    return None


def _removals(change: Change) -> list[Key]:
    """Of values of native sidecars. Those are changed by replacements, which can only set one."""
    return [key for key, value in change.proposed.items() if key.container in change.sidecars and value is None]


def _why_irremovable(export: Export, files: Mapping[str, bytes]) -> str | None:
    """Going back to no value works where the component is what sets it. A limit may be in the base as well."""
    change = export.change.by_object()[-1]
    for key in (key for key in _removals(change) if change.present.get(key) is not None):
        if not (export.is_revert and key in read_earlier(replace(export, change=change), files).change.proposed):
            return f"a component cannot remove the {key.field.removesuffix('s')} of a native sidecar; use --edit"
    return None


def _why_disputed(plan: ExportPlan) -> Callable[[Export], str | None]:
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
