"""Flux Kustomizations and Argo CD Applications, which may change an overlay's output on its way to the cluster."""

from collections.abc import Iterator
from typing import NamedTuple

from sizewright.api.objects import Json
from sizewright.base.paths import Steps
from sizewright.gitops.manifests import Identity
from sizewright.gitops.places import closed, value_at
from sizewright.gitops.remotes import GitSource

_ANY_SOURCE = GitSource()
_FIELDS = ("namespace", "namePrefix", "nameSuffix", "patches", "replicas", "components")
_OTHER_TOOLS = (("helm",), ("plugin",), ("directory", "include"), ("directory", "exclude"))


class Deployer(NamedTuple):
    identity: Identity
    path: str
    # Of objects that state none.
    namespace: str
    # What it adds, as the fields of a kustomization, and where it has them.
    fields: Json
    place: Steps
    # What it reads of a directory without a kustomization: the manifests in it, and those below it.
    reads_files: bool = True
    recurses: bool = True
    source: GitSource = _ANY_SOURCE
    # Of Flux: its GitRepository, its own variables, and the ConfigMaps with more, or None without a postBuild.
    source_name: str = ""
    variables: Json | None = None
    variables_from: tuple[str, ...] | None = None
    skips_missing_components: bool = False

    @property
    def is_flux(self) -> bool:
        return self.identity.kind == "Kustomization"


def argo_sources(body: Json) -> Iterator[tuple[tuple[str | int, ...], Json]]:
    if Identity.of(body)[:2] == ("argoproj.io", "Application"):
        several = value_at(body, ("spec", "sources"))
        paths = (
            [("spec", "sources", n) for n in range(len(several))]
            if isinstance(several, list) and several
            else [("spec", "source")]
        )
        yield from ((path, source) for path in paths if isinstance(source := value_at(body, path), dict))


def deployers(body: Json) -> Iterator[Deployer]:
    identity, spec = Identity.of(body), body.get("spec")
    if identity[:2] == ("kustomize.toolkit.fluxcd.io", "Kustomization") and isinstance(spec, dict):
        fields = _fields({**spec, "namespace": spec.get("targetNamespace")})
        own, others = (value_at(spec, ("postBuild", key)) for key in ("substitute", "substituteFrom"))
        maps = [one for one in others if value_at(one, ("kind",)) == "ConfigMap"] if isinstance(others, list) else []
        is_git = value_at(spec, ("sourceRef", "kind")) == "GitRepository"
        yield Deployer(
            identity,
            str(spec.get("path") or "."),
            "",
            fields,
            ("spec",),
            source_name=str(value_at(spec, ("sourceRef", "name"))) * is_git,
            variables=own if isinstance(own, dict) else None,
            variables_from=tuple(str(one.get("name")) for one in maps) if own or others else None,
            skips_missing_components=bool(spec.get("ignoreMissingComponents")),
        )
    if identity[:2] == ("fluxcd.controlplane.io", "FluxInstance") and isinstance(
        sync := value_at(spec, ("sync",)), dict
    ):
        made = Identity("kustomize.toolkit.fluxcd.io", "Kustomization", str(sync.get("name") or "flux-system"))
        yield Deployer(made, str(sync.get("path") or "."), "", {}, ())
    for place, source in argo_sources(body):
        if "path" in source:
            yield Deployer(
                identity,
                str(source["path"]),
                str(value_at(body, ("spec", "destination", "namespace")) or ""),
                _fields(source.get("kustomize")),
                (*place, "kustomize"),
                reads_files=not any(value_at(source, one) for one in _OTHER_TOOLS),
                recurses=bool(value_at(source, ("directory", "recurse"))),
                source=argo_git_source(source),
            )


def argo_git_source(source: Json) -> GitSource:
    return GitSource(str(source.get("repoURL") or ""), str(source.get("targetRevision") or ""))


def git_source(body: Json) -> GitSource:
    """Of one of Flux's GitRepositories."""
    pin = next(filter(None, (value_at(body, ("spec", "ref", key)) for key in ("commit", "semver", "tag"))), None)
    revision = pin or value_at(body, ("spec", "ref", "name")) or ""
    return GitSource(str(value_at(body, ("spec", "url")) or ""), str(revision), bool(pin))


def with_fields(body: Json, fields: Json) -> Json:
    """Both tools edit the kustomization before they build it, so their patches come before its other steps."""
    result = body | fields
    for key in ("patches", "components", "replicas"):
        if isinstance(own := body.get(key), list) and isinstance(fields.get(key), list):
            result[key] = [*own, *fields[key]]
    return result


def _fields(spec: object) -> Json:
    return {key: closed(spec[key]) for key in _FIELDS if spec.get(key)} if isinstance(spec, dict) else {}
