"""Chooses the releases that may make a workload, and renders each of them once."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import cast

from sizewright.api.owners import Owner
from sizewright.gitops.exports import Export
from sizewright.gitops.helm.release import Release
from sizewright.gitops.helm.releases import HelmChoice, Releases
from sizewright.gitops.helm.spec import ReleaseSpec
from sizewright.gitops.manifests import Identity
from sizewright.gitops.places import UneditableError
from sizewright.gitops.remotes import AbsentError, ElsewhereError
from sizewright.gitops.repo_file import FILE_NAME
from sizewright.gitops.sites import Site
from sizewright.gitops.workspace import Workspace


class Renderings:
    def __init__(self, work: Workspace, sites: Sequence[Site], choice: HelmChoice) -> None:
        self._choice, self._work, self.releases = choice, work, Releases(work, sites, choice)
        self._rendered: dict[object, Release | UneditableError] = {}

    def declared(self, export: Export) -> list[ReleaseSpec]:
        owner, release = export.deployer, export.release
        found = [one for one in self.releases.declared if _may_make(one, owner, release, export.ref.namespace)]
        # A helmfile that bootstraps the cluster may name a release that its owner has since taken over.
        found = [one for one in found if owner and one.declared_by] or found
        return [one for one in found if one.is_deployed] or found

    def of(self, export: Export, *, may_guess: bool = True) -> list[Release]:
        """Without `may_guess`, a release must be declared, or named by the flags."""
        choice, owner, release, home = self._choice, export.deployer, export.release, export.ref.namespace
        if (declared := self.declared(export)) and not choice.values:
            return self._render_all(
                [((spec, spec.namespace or home), replace(spec, namespace=spec.namespace or home)) for spec in declared]
            )
        is_named = choice.values or choice.release
        if not is_named and not (may_guess and (owner is None or owner.kind != "HelmRelease")):
            return []
        name = choice.release or (release and release.name) or (owner and owner.kind != "Kustomization" and owner.name)
        if release and release.name != name:
            raise AbsentError(f"it is made from {release}, and --release is {name}")
        namespace = (release and release.namespace) or home
        specs = list(self.releases.by_hand(name or "", namespace, release.chart if release else None))
        if specs and not name and not export.owners:
            raise ElsewhereError(
                "it was not found, and its metadata names no Helm release; for a chart, give --release"
            )
        if release and not specs and not owner:
            advice = f"give it with --chart and --values, or under releases in {FILE_NAME}"
            raise ElsewhereError(f"it is made from {release}, whose chart is not at hand; {advice}")
        return self._render_all([((name, namespace, spec.directory), spec) for spec in specs if name])

    def _render_all(self, specs: Sequence[tuple[object, ReleaseSpec]]) -> list[Release]:
        for key, spec in specs:
            if key not in self._rendered:
                try:
                    if isinstance(spec.problem, ElsewhereError):
                        raise spec.problem
                    self._rendered[key] = Release(spec, self._work)
                except ElsewhereError as error:
                    self._rendered[key] = error
                except UneditableError as error:
                    self._rendered[key] = AbsentError(str(spec.problem or f"{spec.title}: {error}"))
        results = [self._rendered[key] for key, _ in specs]
        releases, errors = ([one for one in results if isinstance(one, kind)] for kind in (Release, UneditableError))
        if errors and not releases:
            raise cast(UneditableError, errors[0])
        return cast(list[Release], releases)

    def values_files(self, exports: Iterable[Export]) -> dict[Path, set[Release]]:
        """Each values file with the releases of these workloads that would be changed in it."""
        found: dict[Path, set[Release]] = {}
        for export in exports:
            with suppress(UneditableError):
                is_by_hand = (export.owners or self._choice.release) and (
                    self._choice.values or not self.declared(export)
                )
                for release in (
                    self.of(export)
                    if is_by_hand and (export.release or self._choice.values or self._choice.release)
                    else ()
                ):
                    if (
                        release.spec.file
                        and Identity(export.ref.group, export.ref.kind, export.ref.name) in release.indexes
                    ):
                        found.setdefault(release.spec.file, set()).add(release)
        return found


def _may_make(spec: ReleaseSpec, owner: Owner | None, release: Owner | None, namespace: str) -> bool:
    if owner and spec.declared_by:
        kind, home, name = spec.declared_by
        return (owner.kind, owner.name) == (kind, name) and (not home or owner.namespace in (None, home))
    if owner and not release:
        return spec.name == owner.name and spec.namespace in ("", namespace)
    return spec.namespace in ("", (release and release.namespace) or namespace) and (
        release is None or release.name == spec.name
    )
