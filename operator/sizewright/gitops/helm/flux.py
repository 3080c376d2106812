"""A HelmRelease, as Flux's helm-controller reads it."""

import hashlib
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path

from sizewright.api.objects import Json
from sizewright.base.documents import parse_documents
from sizewright.base.errors import InputError
from sizewright.gitops.helm.chart import ChartRef, HelmChart, merged
from sizewright.gitops.helm.spec import Parameter, ReleaseSpec, listed
from sizewright.gitops.kustomize.deployers import git_source
from sizewright.gitops.manifests import Identity
from sizewright.gitops.places import UneditableError, dumped, value_at
from sizewright.gitops.sites import Site
from sizewright.gitops.workspace import Workspace

_OUR_FIELDS = re.compile(r"resources|[rR]eplica|metrics|triggers")
_LONGEST_NAME = 53
# By kind, name and namespace. Empty where the repository has none.
Lookup = Callable[[object, object, object], Json]


def flux_release(work: Workspace, site: Site, index: int, find: Lookup) -> ReleaseSpec:
    body, identity, home = site.objects[index]["spec"], Identity.of(site.objects[index]), site.namespace_at(index)
    target = body.get("targetNamespace")
    name = str(body.get("releaseName") or (f"{target}-{identity.name}" if target else identity.name))
    if len(name) > _LONGEST_NAME:
        name = f"{name[:40]}-{hashlib.sha256(name.encode()).hexdigest()[:12]}"
    title, template = f"{identity} in {site.where(index)}", merged(value_at(body, ("chart", "spec")))

    def source_of(reference: object) -> Json:
        kind, own, namespace = (value_at(reference, (key,)) for key in ("kind", "name", "namespace"))
        return find(kind, own, namespace or home)

    reference = merged(body.get("chartRef"))
    if reference.get("kind") == "HelmChart":
        template = merged(source_of(reference).get("spec"))
    is_oci = reference.get("kind") == "OCIRepository"
    source = source_of(reference if is_oci else template.get("sourceRef"))
    url, chart = str(value_at(source, ("spec", "url")) or ""), str(template.get("chart") or reference.get("name"))
    ref, directory = ChartRef(Path(chart).name, str(template.get("version") or ""), url), None
    objection = None
    if is_oci:
        repository, _, own = (url or f"/{chart}").rpartition("/")
        version = next(filter(None, (value_at(source, ("spec", "ref", key)) for key in ("semver", "tag"))), "")
        ref = ChartRef(own, str(version).replace("_", "+"), repository)
    elif value_at(template, ("sourceRef", "kind")) in ("GitRepository", "Bucket") or "/" in chart:
        ref, objection = ChartRef(ref.name), work.remotes.objection(git_source(source), title)
        local = None if objection else work.files.in_repository(chart)
        directory = local if local and (local / "Chart.yaml").is_file() else None
    opened = partial(work.charts.at, directory) if directory else partial(work.charts.find, ref)
    spec = ReleaseSpec(title, name, str(target or home), opened, directory=directory, holder=site)
    spec.declared_by, spec.place = (identity.kind, home, identity.name), (index, "spec", "values")
    spec.defaults = partial(_values_files, work, title, template, chart)
    for one in listed(body.get("valuesFrom")):
        _take_values(spec, merged(one), find, home)
    if _OUR_FIELDS.search(dumped([body.get("postRenderers")])):
        spec.refuse(f"a post-renderer of {title} may override its values; set them there")
    spec.layers.append(merged(body.get("values")))
    return spec


def _values_files(work: Workspace, title: str, template: Json, path: str, chart: HelmChart) -> list[Path]:
    """From the top of a Git repository, or else of the chart."""
    found = []
    for name in map(str, listed(template.get("valuesFiles"))):
        within = Path(name).relative_to(path) if Path(name).is_relative_to(path) else Path(name)
        paths = (chart.directory / within, work.files.in_repository(name))
        if own := next((one for one in paths if one and one.is_file()), None):
            found.append(own)
        elif not template.get("ignoreMissingValuesFiles"):
            raise UneditableError(f"{title} reads the values file {name}, which is not in the repository")
    return found


def _take_values(spec: ReleaseSpec, entry: Json, find: Lookup, home: str) -> None:
    holder = find("ConfigMap", entry.get("name"), home) if entry.get("kind") == "ConfigMap" else {}
    text = value_at(holder, ("data", str(entry.get("valuesKey") or "values.yaml")))
    if path := entry.get("targetPath"):
        if text is not None:
            spec.parameters.append(
                Parameter("--set-literal" if entry.get("literal") else "--set", str(path), str(text))
            )
        elif _OUR_FIELDS.search(str(path)):
            spec.refuse(f"{spec.title} takes {path} from a {entry.get('kind')} that cannot be read here")
    elif text:
        try:
            spec.layers.append(merged(*parse_documents(str(text), spec.title, is_lenient=True)))
        except InputError as error:
            spec.refuse(str(error))
