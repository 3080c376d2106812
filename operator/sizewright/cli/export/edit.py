"""`--edit`: changes the user's own manifests. A workload gets all of its advice, or none."""

from functools import cache
from pathlib import Path

from sizewright.cli.export.change import HPA, Change, LeftOut, Plan
from sizewright.cli.export.editor import Editor
from sizewright.cli.export.files import Update
from sizewright.cli.export.manifests import Manifests, Source, UneditableError
from sizewright.cli.export.settings import Settings, hpa_settings, workload_settings

# By the index of a change.
_Wanted = dict[int, dict[Source, Settings]]


def updates(plan: Plan, root: Path) -> tuple[Plan, list[Update]]:
    manifests, namesakes = Manifests(root), plan.namesakes()
    wanted: _Wanted = {}
    refused: dict[int, str] = {}
    for index, change in enumerate(plan.changes):
        try:
            wanted[index] = _settings(change, manifests, namesakes)
        except UneditableError as error:
            refused[index] = str(error)
    found = _settle(wanted, refused)
    left_out = [*plan.left_out, *(LeftOut(plan.changes[index].advice, why) for index, why in sorted(refused.items()))]
    return Plan([plan.changes[index] for index in wanted], left_out, [*plan.notes, *manifests.unread]), found


def _settings(change: Change, manifests: Manifests, namesakes: set[tuple[str, str]]) -> dict[Source, Settings]:
    ref = change.ref
    settings: dict[Source, Settings] = {}
    if change.patch:
        has_namesake = (ref.kind, ref.name) in namesakes
        workload = manifests.find(ref.group, ref.kind, ref.namespace, ref.name, has_namesake=has_namesake)
        settings[workload.source] = workload_settings(workload, change.patch)
    if change.hpa:
        name = change.hpa.name
        try:
            hpa = manifests.find("autoscaling", HPA, ref.namespace, name, has_namesake=(HPA, name) in namesakes)
            settings.setdefault(hpa.source, {}).update(hpa_settings(hpa, change.hpa))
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
