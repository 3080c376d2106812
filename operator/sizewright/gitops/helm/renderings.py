"""Chooses the releases that may make a workload, and renders each of them once."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from sizewright.api.owners import Manager, Owner
from sizewright.gitops.drafts import Drafts
from sizewright.gitops.exports import Export
from sizewright.gitops.helm.release import Release, ReleaseSpec
from sizewright.gitops.helm.releases import HelmChoice, Releases
from sizewright.gitops.manifests import Identity
from sizewright.gitops.places import UneditableError
from sizewright.gitops.sandbox import Sandbox
from sizewright.gitops.sites import AbsentError, Site


class Renderings:
    def __init__(self, sites: Iterable[Site], choice: HelmChoice, drafts: Drafts, sandbox: Sandbox) -> None:
        self._choice, self._drafts, self._sandbox = choice, drafts, sandbox
        self._releases = Releases(drafts.files, sites, choice, sandbox)
        self._rendered: dict[object, Release | UneditableError] = {}

    def of(self, export: Export) -> list[Release]:
        owners = [one for one in export.owners if one.kind in ("HelmRelease", "Application")]
        release = next((one for one in export.owners if one.manager is Manager.HELM), None)
        declared = [one for one in self._releases.declared if _may_make(one, owners, release, export.ref.namespace)]
        if declared and not self._choice.values:
            return self._render_all(
                [(spec, replace(spec, namespace=spec.namespace or export.ref.namespace)) for spec in declared]
            )
        name = (
            self._choice.release
            or (release and release.name)
            or next((one.name for one in owners if self._choice.values), None)
        )
        if release and release.name != name:
            raise AbsentError(f"it is made from {release}, and --release is {name}")
        namespace = (release and release.namespace) or export.ref.namespace
        specs = list(self._releases.by_hand(name or "", namespace, release.chart if release else None))
        if any(one.kind == "HelmRelease" for one in owners) and not self._choice.values:
            raise AbsentError(f"it is made from {owners[0]}, which was not found")
        if owners and specs and not name:
            raise AbsentError(
                f"it is made from {owners[0]}, and no chart was found for that; if an ApplicationSet makes it from "
                "one, name its values files with --values"
            )
        if specs and not name:
            raise AbsentError("it was not found, and its metadata names no Helm release; for a chart, give --release")
        if release and not specs:
            raise AbsentError(
                f"it is made from {release}, whose chart is not at hand; give it with --chart and --values"
            )
        return self._render_all([((name, namespace, spec.chart), spec) for spec in specs])

    def _render_all(self, specs: Sequence[tuple[object, ReleaseSpec]]) -> list[Release]:
        for key, spec in specs:
            if key not in self._rendered:
                try:
                    self._rendered[key] = Release(spec, self._drafts, self._sandbox)
                except UneditableError as error:
                    self._rendered[key] = error
        results = [self._rendered[key] for key, _ in specs]
        releases = [one for one in results if isinstance(one, Release)]
        if results and not releases:
            raise AbsentError(str(results[0]))
        return releases

    def values_files(self, exports: Iterable[Export]) -> dict[Path, set[Release]]:
        """Each values file with the releases of these workloads that would be changed in it."""
        found: dict[Path, set[Release]] = {}
        for export in exports:
            with suppress(UneditableError):
                for release in self.of(export) if export.owners or self._choice.release else ():
                    if (
                        release.spec.file
                        and Identity(export.ref.group, export.ref.kind, export.ref.name) in release.indexes
                    ):
                        found.setdefault(release.spec.file, set()).add(release)
        return found


def _may_make(spec: ReleaseSpec, owners: Sequence[Owner], release: Owner | None, namespace: str) -> bool:
    kind, home, name = spec.declared_by or ("", "", "")
    if owners:
        return any(
            (one.kind, one.name) == (kind, name) and (not home or one.namespace in (None, home)) for one in owners
        )
    return spec.namespace in ("", (release and release.namespace) or namespace) and (
        release is None or release.name == spec.name
    )
