"""Finds the Helm releases of a repository: those of Flux and Argo CD, and those that the user installs by hand."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from sizewright.api.objects import Json
from sizewright.base.documents import parse_documents
from sizewright.base.errors import InputError
from sizewright.gitops.helm.chart import EXACT_VERSION, HelmChart, merged, read_mapping
from sizewright.gitops.helm.release import Parameter, ReleaseSpec
from sizewright.gitops.kustomize.deployers import argo_sources
from sizewright.gitops.manifests import Files, Identity, ManifestFile, real, shown
from sizewright.gitops.places import Embedded, dumped, value_at
from sizewright.gitops.sandbox import Sandbox
from sizewright.gitops.sites import Site

_VERSION_FIELDS = (("ref", "semver"), ("ref", "tag"), ("version",))
_OUR_FIELDS = re.compile(r"resources|[rR]eplica|metrics|triggers")


class HelmChoice(NamedTuple):
    values: Sequence[Path]
    charts: Sequence[Path]
    release: str | None


class Releases:
    def __init__(self, files: Files, sites: Iterable[Site], choice: HelmChoice, sandbox: Sandbox) -> None:
        self._files, self._choice, self._sandbox = files, choice, sandbox
        directories = [*choice.charts, *(path.parent for path in files.paths if path.name == "Chart.yaml")]
        self._charts = {path: HelmChart(path, sandbox) for path in map(real, directories)}
        self.declared = [
            spec for site in sites for index in range(len(site.objects)) for spec in self._declared(site, index)
        ]
        readers = Counter(one for spec in self.declared for one in spec.layers if isinstance(one, Path))
        for spec in self.declared:
            # A values file that another release reads too must stay as it is.
            if spec.file and (readers[spec.file] > 1 or not spec.file.is_relative_to(files.root)):
                spec.file = None
                spec.layers.append({})

    def by_hand(self, name: str, namespace: str, chart_label: str | None) -> Iterator[ReleaseSpec]:
        """One for each chart that may be this release's."""
        values = [real(path) for path in self._choice.values]
        charts = [one for one in self._charts.values() if one.metadata.get("type") != "library"]
        parts = {path for one in charts for path in one.local_dependencies} - set(map(real, self._choice.charts))
        charts = [one for one in charts if one.directory not in parts]
        # The label of a subchart's workload names the subchart, and then the release's name is the best hint.
        labelled = [one for one in charts if re.fullmatch(rf"{re.escape(one.name)}(-v?\d.*)?", chart_label or "")]
        named = [one for one in labelled or charts if one.name == name]
        for chart in named or labelled or charts:
            spec = ReleaseSpec(f"release {name} of chart {shown(chart.directory)}", name, namespace, chart, [*values])
            spec.file = values[-1] if values else real(chart.directory / "values.yaml")
            spec.problem = self._why_shared(spec, chart, spec.file)
            yield spec

    def _why_shared(self, spec: ReleaseSpec, chart: HelmChart, file: Path) -> str | None:
        """Why a change to the file may reach more than this release, or not reach it."""
        is_own = file == real(chart.directory / "values.yaml")
        for other in self.declared:
            is_same = other.name == spec.name and other.namespace in ("", spec.namespace)
            if not is_same and (file in other.layers or (is_own and other.chart is chart)):
                return f"{shown(file)} also serves {other.title}; give --values a file of this release alone"
        if self._choice.values:
            return None
        if not file.is_relative_to(self._files.root):
            return (
                f"chart {shown(chart.directory)} lies outside {shown(self._files.root)}; name its values file "
                "with --values"
            )
        if override := next((one for one in self._loose_values if _may_override(one, chart)), None):
            return (
                f"{shown(override.path)} looks like values for chart {shown(chart.directory)}; name this release's "
                f"files with --values, even if that is {shown(file)}"
            )
        return None

    @cached_property
    def _loose_values(self) -> list[ManifestFile]:
        """Files that hold no objects, and are neither a chart's defaults nor its test cases."""
        own = {one / name for one in self._charts for name in ("Chart.yaml", "values.yaml", "requirements.yaml")}
        tests = {one / name for one in self._charts for name in ("ci", "tests")}
        return [
            one
            for one in self._files.sources()
            if one.path not in own and tests.isdisjoint(one.path.parents) and not any(one.objects())
        ]

    def _declared(self, site: Site, index: int) -> Iterator[ReleaseSpec]:
        body = site.objects[index]
        if Identity.of(body)[:2] == ("helm.toolkit.fluxcd.io", "HelmRelease") and isinstance(body.get("spec"), dict):
            yield self._flux(site, index, body["spec"])
        for path, source in argo_sources(body):
            local = self._files.in_repository(str(source["path"])) if "path" in source else None
            if "chart" in source or "helm" in source or (local and (local / "Chart.yaml").is_file()):
                yield self._argo(site, index, path, source)

    def _spec(
        self, site: Site, index: int, name: object, namespace: object, chart: object, version: object
    ) -> ReleaseSpec:
        identity, home = Identity.of(site.objects[index]), site.namespace_at(index)
        spec = ReleaseSpec(f"{identity} in {site.where(index)}", str(name), str(namespace or ""), None, holder=site)
        spec.declared_by = identity.kind, home, identity.name
        local, wanted = self._files.in_repository(str(chart)) if chart else None, str(version or "")
        named = [one for one in self._charts.values() if one.name == Path(str(chart)).name]
        if local and (local / "Chart.yaml").is_file() and not EXACT_VERSION.fullmatch(wanted):
            named.insert(0, self._charts.setdefault(local, HelmChart(local, self._sandbox)))
        spec.chart = next((one for one in named if one.has_version(wanted)), None)
        if spec.chart is None:
            used = f"{chart} {wanted}".rstrip()
            spec.problem = f"{spec.title} uses chart {used}, which is not at hand; give it with --chart"
        return spec

    def _flux(self, site: Site, index: int, body: Json) -> ReleaseSpec:
        own, target = Identity.of(site.objects[index]).name, body.get("targetNamespace")
        name = body.get("releaseName") or (f"{target}-{own}" if target else own)
        chart, version = (value_at(body, ("chart", "spec", key)) for key in ("chart", "version"))
        if value_at(body, ("chart", "spec", "sourceRef", "kind")) in ("GitRepository", "Bucket"):
            version = None
        if reference := value_at(body, ("chartRef", "name")):
            holder = _find(site, str(value_at(body, ("chartRef", "kind"))), str(reference))
            chart = str(
                value_at(holder, ("spec", "url")) or value_at(holder, ("spec", "chart")) or reference
            ).rpartition("/")[2]
            version = next(filter(None, (value_at(holder, ("spec", *one)) for one in _VERSION_FIELDS)), None)
        spec = self._spec(site, index, name, target or site.namespace_at(index), chart, version)
        for file in _listed(value_at(body, ("chart", "spec", "valuesFiles"))) if spec.chart else ():
            spec.layers += self._values_file(spec, str(file), str(file))
        for one in _listed(body.get("valuesFrom")):
            holder = _find(site, str(value_at(one, ("kind",))), str(value_at(one, ("name",))), site.namespace_at(index))
            text = (
                value_at(holder, ("data", str(value_at(one, ("valuesKey",)) or "values.yaml")))
                if value_at(one, ("kind",)) == "ConfigMap"
                else None
            )
            if path := value_at(one, ("targetPath",)):
                if text is not None:
                    spec.parameters.append(Parameter("--set", str(path), str(text)))
                elif _OUR_FIELDS.search(str(path)):
                    spec.problem = f"{spec.title} takes {path} from a {one.get('kind')} that cannot be read here"
            elif text:
                spec.layers.append(_parsed(spec, str(text)))
        if _OUR_FIELDS.search(dumped([body.get("postRenderers")])):
            spec.problem = f"a post-renderer of {spec.title} may override its values; set them there"
        spec.layers.append(merged(body.get("values")))
        spec.place = index, "spec", "values"
        return spec

    def _argo(self, site: Site, index: int, path: tuple[str | int, ...], source: Json) -> ReleaseSpec:
        body, helm = site.objects[index], merged(source.get("helm"))
        name, namespace = (
            helm.get("releaseName") or Identity.of(body).name,
            helm.get("namespace") or value_at(body, ("spec", "destination", "namespace")),
        )
        spec = self._spec(
            site,
            index,
            name,
            namespace,
            source.get("chart") or source.get("path"),
            "chart" in source and source.get("targetRevision"),
        )
        for file in map(str, _listed(helm.get("valueFiles")) if spec.chart else ()):
            from_top = file.partition("/")[2] if file.startswith(("$", "/")) else None
            spec.layers += self._values_file(
                spec, None if from_top else file, from_top, may_be_absent=bool(helm.get("ignoreMissingValueFiles"))
            )
        for number, one in enumerate(_listed(helm.get("parameters"))):
            flag = "--set-string" if value_at(one, ("forceString",)) else "--set"
            text = str(value_at(one, ("value",))).replace(",", "\\,")
            place = index, *path, "helm", "parameters", number
            spec.parameters.append(Parameter(flag, str(value_at(one, ("name",))), text, place))
        spec.place = index, *path, "helm", "valuesObject"
        # Argo CD ignores `values` once there is a valuesObject.
        if "valuesObject" not in helm and isinstance(helm.get("values"), Embedded):
            spec.layers.append(merged(helm["values"][0]))
            spec.place = index, *path, "helm", "values", 0
        elif "valuesObject" not in helm and spec.layers and isinstance(last := spec.layers[-1], Path):
            spec.file = last
        else:
            spec.layers.append(merged(helm.get("valuesObject")))
        return spec

    def _values_file(
        self, spec: ReleaseSpec, in_chart: str | None, from_top: str | None, *, may_be_absent: bool = False
    ) -> list[Path]:
        assert spec.chart is not None
        paths = (from_top and self._files.in_repository(from_top), in_chart and spec.chart.directory / in_chart)
        found = [real(path) for path in paths if isinstance(path, Path) and path.is_file()]
        if not found and not may_be_absent:
            spec.problem = f"{spec.title} reads the values file {in_chart or from_top}, which is not in the repository"
        return found[:1]


def _may_override(source: ManifestFile, chart: HelmChart) -> bool:
    keys, known = merged(*source.documents).keys(), read_mapping(chart.directory / "values.yaml").keys()
    is_named = "values" in f"{source.path.parent.name}/{source.path.name}".lower() and source.path.suffix != ".json"
    is_near = source.path.is_relative_to(chart.directory)
    return bool(keys) and (keys <= known or (is_named and (is_near or not keys.isdisjoint(known))))


def _listed(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def _find(site: Site, kind: str, name: str, namespace: str | None = None) -> Json | None:
    found = (index for identity, indexes in site.indexes.items() if identity[1:] == (kind, name) for index in indexes)
    return next((site.objects[index] for index in found if namespace in (None, site.namespace_at(index))), None)


def _parsed(spec: ReleaseSpec, text: str) -> Json:
    try:
        return merged(*parse_documents(text, spec.title, is_lenient=True))
    except InputError as error:
        spec.problem = str(error)
        return {}
