"""Flux Kustomizations and Argo CD Applications, which may change an overlay's output on its way to the cluster."""

from collections.abc import Iterator
from typing import NamedTuple

from sizewright.api.objects import Json
from sizewright.base.paths import Steps
from sizewright.gitops.manifests import Identity
from sizewright.gitops.places import closed, value_at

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
        yield Deployer(identity, str(spec.get("path") or "."), "", fields, ("spec",))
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
            )


def with_fields(body: Json, fields: Json) -> Json:
    """Both tools edit the kustomization before they build it, so their patches come before its other steps."""
    result = body | fields
    for key in ("patches", "components", "replicas"):
        if isinstance(own := body.get(key), list) and isinstance(fields.get(key), list):
            result[key] = [*own, *fields[key]]
    return result


def _fields(spec: object) -> Json:
    return {key: closed(spec[key]) for key in _FIELDS if spec.get(key)} if isinstance(spec, dict) else {}
