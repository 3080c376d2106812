"""Reads who deploys a workload from the marks that each tool leaves on it."""

from collections.abc import Iterator

from sizewright.api.objects import Json, TargetRef
from sizewright.api.owners import Manager, Owner
from sizewright.kube.parse_pods import controller_of

_FLUX_KINDS = {"helm": "HelmRelease", "kustomize": "Kustomization"}


def parse_owners(ref: TargetRef, metadata: Json) -> Iterator[Owner]:
    labels, annotations = metadata.get("labels") or {}, metadata.get("annotations") or {}
    if controller := controller_of(metadata):
        # An operator copies the marks of its own resource to what it makes, so they say nothing more.
        yield Owner(manager=Manager.OPERATOR, kind=controller.kind, name=controller.name, namespace=ref.namespace)
        return
    if release := annotations.get("meta.helm.sh/release-name"):
        namespace, chart = annotations.get("meta.helm.sh/release-namespace"), labels.get("helm.sh/chart")
        yield Owner(manager=Manager.HELM, kind="Release", name=release, namespace=namespace, chart=chart)
    for group, kind in _FLUX_KINDS.items():
        if name := labels.get(f"{group}.toolkit.fluxcd.io/name"):
            namespace = labels.get(f"{group}.toolkit.fluxcd.io/namespace")
            yield Owner(manager=Manager.FLUX, kind=kind, name=name, namespace=namespace)
    application, _, tracked = annotations.get("argocd.argoproj.io/tracking-id", "").partition(":")
    if tracked == f"{ref.group}/{ref.kind}:{ref.namespace}/{ref.name}":
        namespace, _, name = application.rpartition("_")
        yield Owner(manager=Manager.ARGO_CD, kind="Application", name=name, namespace=namespace or None)
