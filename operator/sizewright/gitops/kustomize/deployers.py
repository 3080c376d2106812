"""Flux Kustomizations and Argo CD Applications, which may change an overlay's output on its way to the cluster."""

from collections.abc import Iterator
from typing import NamedTuple

from sizewright.api.objects import Json
from sizewright.gitops.manifests import Identity
from sizewright.gitops.places import closed, value_at

_FIELDS = ("namespace", "namePrefix", "nameSuffix", "patches", "replicas")


class Deployer(NamedTuple):
    identity: Identity
    path: str
    # Of objects that state none.
    namespace: str
    # What it adds, as the fields of a kustomization.
    fields: Json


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
        yield Deployer(
            identity, str(spec.get("path") or "."), "", _fields({**spec, "namespace": spec.get("targetNamespace")})
        )
    for _, source in argo_sources(body):
        if "path" in source:
            namespace = str(value_at(body, ("spec", "destination", "namespace")) or "")
            yield Deployer(identity, str(source["path"]), namespace, _fields(source.get("kustomize")))


def _fields(spec: object) -> Json:
    return {key: closed(spec[key]) for key in _FIELDS if spec.get(key)} if isinstance(spec, dict) else {}
