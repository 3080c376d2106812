"""Finds the Helm releases of a repository: those that it declares, and those that the user installs by hand."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

from sizewright.api.objects import Json
from sizewright.gitops.helm.argo import argo_releases
from sizewright.gitops.helm.chart import ChartRef, HelmChart, merged, read_mapping
from sizewright.gitops.helm.flux import flux_release
from sizewright.gitops.helm.helmfile import Helmfiles
from sizewright.gitops.helm.spec import ReleaseSpec
from sizewright.gitops.manifests import Identity, ManifestFile, real, shown
from sizewright.gitops.repo_file import FILE_NAME, ReleaseEntry
from sizewright.gitops.sites import Found, Site
from sizewright.gitops.workspace import Workspace


class HelmChoice(NamedTuple):
    values: Sequence[Path] = ()
    charts: Sequence[Path] = ()
    release: str | None = None
    pulls: bool = False


class Releases:
    def __init__(self, work: Workspace, sites: Sequence[Site], choice: HelmChoice) -> None:
        self._work, self._files, self._choice = work, work.files, choice
        self._by_name: defaultdict[tuple[str, str], list[Found]] = defaultdict(list)
        everything = [Found(site, index) for site in sites for index in range(len(site.objects))]
        for one in everything:
            self._by_name[Identity.of(one.body)[1:]].append(one)
        helmfiles = Helmfiles(work)
        self._all, self.notes = [spec for one in everything for spec in self._declared(one)], helmfiles.notes
        self._all += helmfiles.releases()
        for entry in self._files.scope.settings.releases:
            self._state(entry)
        readers = Counter(one for spec in self._all for one in _files_of(spec))
        for spec in self._all:
            # A values file that another release reads too must stay as it is.
            if (
                spec.file
                and not spec.made_layers
                and (readers[spec.file] > 1 or not spec.file.is_relative_to(self._files.root))
            ):
                if spec.holder is None:
                    spec.refuse(f"{shown(spec.file)} serves other releases too; give {spec.title} a file of its own")
                spec.file = None
            elif spec.file and spec.holder:
                spec.place = ()
        self.declared = [one for one in self._all if not one.is_foreign]

    def _declared(self, one: Found) -> Iterator[ReleaseSpec]:
        specs = list(argo_releases(self._work, *one))
        if Identity.of(one.body)[:2] == ("helm.toolkit.fluxcd.io", "HelmRelease") and isinstance(
            one.body.get("spec"), dict
        ):
            specs.append(flux_release(self._work, *one, partial(self._find, one.site)))
        for spec in specs:
            spec.is_foreign, spec.is_deployed = one.site.is_foreign, bool(one.site.deployer_at(one.at))
            yield spec

    def _find(self, near: Site, kind: object, name: object, namespace: object) -> Json:
        found = (one for one in self._by_name.get((str(kind), str(name)), ()) if one.site.is_foreign == near.is_foreign)
        fitting = (one for one in found if not namespace or one.site.namespace_at(one.at) in ("", namespace))
        return next((one.body for one in sorted(fitting, key=lambda one: one.site is not near)), {})

    def _state(self, entry: ReleaseEntry) -> None:
        """The entry completes the releases of its name. With values or without one, it is a release itself."""
        base, charts = self._files.scope.base, self._work.charts
        own = [one for one in self._all if one.name == entry.name and entry.namespace in (None, one.namespace)]
        directory = real(base / entry.chart) if entry.chart and not entry.repository else None
        ref = ChartRef(entry.chart or entry.name, entry.version or "", entry.repository or "")
        opened = partial(charts.at, directory) if directory else partial(charts.find, ref)
        if entry.values or not own:
            values = [real(base / name) for name in entry.values]
            spec = ReleaseSpec(f"release {entry.name} of {FILE_NAME}", entry.name, entry.namespace or "", opened)
            spec.chart = own[0].chart if own and not entry.chart else opened
            spec.layers, spec.directory = [*values], directory
            spec.file = values[-1] if values else directory and directory / "values.yaml"
            if not spec.file:
                spec.refuse(f"{spec.title} has no values file to change")
            self._all = [*(one for one in self._all if one not in own or one.is_foreign), spec]
            own = [spec]
        for spec in own:
            spec.options += [f"--api-versions={one}" for one in entry.api_versions]
            spec.chart = opened if entry.chart else spec.chart

    def by_hand(self, name: str, namespace: str, chart_label: str | None) -> Iterator[ReleaseSpec]:
        """One for each chart that may be this release's."""
        values = [real(path) for path in self._choice.values]
        charts = [one for one in self._work.charts.local if one.metadata.get("type") != "library"]
        parts = {path for one in charts for path in one.local_dependencies} - set(map(real, self._choice.charts))
        charts = [one for one in charts if one.directory not in parts]
        # The label of a subchart's workload names the subchart, and then the release's name is the best hint.
        labelled = [one for one in charts if re.fullmatch(rf"{re.escape(one.name)}(-v?\d.*)?", chart_label or "")]
        named = [one for one in labelled or charts if one.name == name]
        found = named or labelled or charts
        # A chart of the repository may wrap a copy of the same name.
        own = [] if values else [one for one in found if one.directory.is_relative_to(self._files.root)]
        for chart in own or found:
            title, opened = (
                f"release {name} of chart {shown(chart.directory)}",
                partial(self._work.charts.at, chart.directory),
            )
            spec = ReleaseSpec(title, name, namespace, opened, [*values], directory=chart.directory)
            spec.file = values[-1] if values else real(chart.directory / "values.yaml")
            if why := self._why_shared(spec, chart, spec.file):
                spec.refuse(why)
            yield spec

    def _why_shared(self, spec: ReleaseSpec, chart: HelmChart, file: Path) -> str | None:
        """Why a change to the file may reach more than this release, or not reach it."""
        for other in self._all:
            is_same = other.name == spec.name and other.namespace in ("", spec.namespace) and not other.is_foreign
            if not is_same and file in _files_of(other):
                return f"{shown(file)} also serves {other.title}; give --values a file of this release alone"
        if self._choice.values:
            return None
        advice = f"name its values files with --values, or under releases in {FILE_NAME}"
        if not file.is_relative_to(self._files.root):
            return f"chart {shown(chart.directory)} lies outside {shown(self._files.root)}; {advice}"
        if override := next((one for one in self._loose_values if _may_override(one, chart)), None):
            return f"{shown(override.path)} looks like values for chart {shown(chart.directory)}; {advice}"
        return None

    @cached_property
    def _loose_values(self) -> list[ManifestFile]:
        """Files that hold no objects, and are neither a chart's defaults nor its test cases."""
        charts = [one.directory for one in self._work.charts.local]
        own = {one / name for one in charts for name in ("Chart.yaml", "values.yaml", "requirements.yaml")}
        tests = {one / name for one in charts for name in ("ci", "tests")}
        return [
            one
            for one in self._files.sources()
            if one.path not in own and tests.isdisjoint(one.path.parents) and not any(one.objects())
            if one.path.stem.lower() != "kustomization"
        ]


def _files_of(spec: ReleaseSpec) -> set[Path]:
    own = [real(spec.directory / "values.yaml")] if spec.directory else []
    return {one for one in (*spec.layers, *own) if isinstance(one, Path)}


def _may_override(source: ManifestFile, chart: HelmChart) -> bool:
    keys, known = merged(*source.documents).keys(), read_mapping(chart.directory / "values.yaml").keys()
    is_named = "values" in f"{source.path.parent.name}/{source.path.name}".lower() and source.path.suffix != ".json"
    is_near = source.path.is_relative_to(chart.directory)
    return bool(keys) and (keys <= known or (is_named and (is_near or not keys.isdisjoint(known))))
