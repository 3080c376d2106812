"""The Helm sources of an Application, as Argo CD reads them."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from sizewright.api.objects import Json
from sizewright.base.paths import Steps
from sizewright.gitops.helm.chart import ChartRef, HelmChart, merged
from sizewright.gitops.helm.spec import Parameter, ReleaseSpec, listed
from sizewright.gitops.kustomize.deployers import argo_git_source, argo_sources
from sizewright.gitops.manifests import Identity, real
from sizewright.gitops.places import Embedded, UneditableError, dumped, value_at
from sizewright.gitops.sites import Site
from sizewright.gitops.workspace import Workspace


def argo_releases(work: Workspace, site: Site, index: int) -> Iterator[ReleaseSpec]:
    for path, source in argo_sources(site.objects[index]):
        local = work.files.in_repository(str(source["path"])) if "path" in source else None
        is_chart = local and (local / "Chart.yaml").is_file() and not source.keys() & {"kustomize", "plugin"}
        if "chart" in source or "helm" in source or is_chart or str(source.get("repoURL")).startswith("oci://"):
            yield _release(work, site, index, path, source, local if is_chart else None)


def _release(work: Workspace, site: Site, index: int, path: Steps, source: Json, local: Path | None) -> ReleaseSpec:
    body, helm = site.objects[index], merged(source.get("helm"))
    identity, url, version = (
        Identity.of(body),
        str(source.get("repoURL") or ""),
        str(source.get("targetRevision") or ""),
    )
    title, objection = f"{identity} in {site.where(index)}", None
    if "chart" in source:
        home, _, name = f"{url if '://' in url or not url else f'oci://{url}'}/{source['chart']}".rpartition("/")
        ref = ChartRef(name, version, home)
    elif url.startswith("oci://"):
        ref = ChartRef(url.rpartition("/")[2], version, url.rpartition("/")[0])
    else:
        ref = ChartRef(Path(str(source.get("path"))).name)
        objection = work.remotes.objection(argo_git_source(source), title)
    directory = None if objection or ref.repository else local
    spec = ReleaseSpec(
        title,
        str(helm.get("releaseName") or identity.name),
        str(helm.get("namespace") or value_at(body, ("spec", "destination", "namespace")) or ""),
        partial(_chart, work, ref, objection) if directory is None else partial(work.charts.at, directory),
        directory=directory,
        holder=site,
        declared_by=(identity.kind, site.namespace_at(index), identity.name),
        options=[f"--api-versions={one}" for one in listed(helm.get("apiVersions"))],
    )
    spec.options += [f"--kube-version={helm['kubeVersion']}"] if helm.get("kubeVersion") else []
    _take_files(work, spec, body, helm)
    for number, one in enumerate(listed(helm.get("parameters"))):
        flag, text = "--set-string" if value_at(one, ("forceString",)) else "--set", str(value_at(one, ("value",)))
        text = text if re.fullmatch(r"\{.*\}", text) else re.sub(r"(?<!\\),", r"\\,", text)
        place = index, *path, "helm", "parameters", number
        spec.parameters.append(Parameter(flag, str(value_at(one, ("name",))), text, place))
    _choose_place(spec, site, (index, *path, "helm"), helm)
    return spec


def _chart(work: Workspace, ref: ChartRef, objection: UneditableError | None) -> HelmChart:
    """A chart from another Git repository serves only as a copy that the user gave."""
    try:
        chart = work.charts.find(ref)
    except UneditableError as error:
        raise objection or error from None
    if objection and chart.directory in work.files.chart_directories:
        raise objection
    return chart


def _take_files(work: Workspace, spec: ReleaseSpec, body: Json, helm: Json) -> None:
    named = {f"${one['ref']}": one for _, one in argo_sources(body) if "ref" in one}
    may_be_absent, of_chart = bool(helm.get("ignoreMissingValueFiles")), list[str]()
    for name in map(str, listed(helm.get("valueFiles"))):
        first, _, rest = name.partition("/")
        if first in named and (
            why := work.remotes.objection(argo_git_source(named[first]), f"{first} of {spec.title}")
        ):
            spec.problem = spec.problem or why
        elif name.startswith(("$", "/")) or spec.directory:
            homes = work.files.tops if name.startswith(("$", "/")) else filter(None, [spec.directory])
            found = next(filter(None, (_matches(one, rest if name[0] in "$/" else name) for one in homes)), [])
            spec.layers += [one for one in found if one not in spec.layers]
            if not (found or may_be_absent):
                spec.refuse(f"{spec.title} reads the values file {name}, which is not in the repository")
        else:
            of_chart.append(name)
    spec.chart_files = lambda chart: [one for name in of_chart for one in _matches(chart.directory, name)]


def _matches(home: Path, pattern: str) -> list[Path]:
    paths = sorted(home.glob(pattern)) if re.search(r"[*?\[]", pattern) else [home / pattern]
    return [real(one) for one in paths if one.is_file()]


def _choose_place(spec: ReleaseSpec, site: Site, at: Steps, helm: Json) -> None:
    # Argo CD ignores `values` once there is a valuesObject.
    is_text = "valuesObject" not in helm and isinstance(helm.get("values"), Embedded)
    inline, last = merged(helm["values"][0] if is_text else helm.get("valuesObject")), next(reversed(spec.layers), None)
    spec.place = (*at, "values", 0) if is_text else (*at, "valuesObject")
    if site.is_derived and "resources" not in dumped([inline]):
        last = last or (spec.directory and real(spec.directory / "values.yaml"))
    elif is_text or "valuesObject" in helm:
        last = None
    spec.file = last if isinstance(last, Path) else None
    spec.layers.append(inline)
