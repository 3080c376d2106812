"""Finds the site that makes each object of a change, and the values to set in it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from sizewright.api.objects import api_group
from sizewright.api.owners import Manager
from sizewright.api.values import REPLICAS
from sizewright.domain.change import Change
from sizewright.domain.workload import HPA, SCALED_OBJECT
from sizewright.gitops.autoscalers import API_VERSIONS
from sizewright.gitops.exports import Export, ExportPlan
from sizewright.gitops.helm.release import Release
from sizewright.gitops.helm.renderings import Renderings
from sizewright.gitops.kustomize.overlay import Overlay
from sizewright.gitops.manifests import Identity, shown
from sizewright.gitops.markers import Markers, comment, key_of
from sizewright.gitops.places import Settings, UneditableError, value_at
from sizewright.gitops.settings import autoscaler_settings, checked, workload_settings
from sizewright.gitops.sites import AbsentError, Found, Site
from sizewright.gitops.survey import SiteFinder

_MOST_PLACES = 4


class Locator:
    def __init__(self, survey: SiteFinder, renderings: Renderings, markers: Markers, plan: ExportPlan) -> None:
        self._survey, self._renderings, self._markers, self._namesakes = survey, renderings, markers, plan.namesakes()
        self._advised: dict[str, dict[object, object]] = {}
        for change in (part for one in plan.exports for part in one.change.by_object()):
            for key, value in change.proposed.items():
                if key.container:
                    self._advised.setdefault(key_of(change.ref, key.container), {})[key.field, key.resource] = value

    def settings(self, export: Export) -> dict[Site, Settings]:
        """Each path begins with the index of an object of that site."""
        located: list[tuple[Found, Settings]] = []
        for change in export.change.by_object():
            if change.proposed:
                located += self._of_workload(export, change)
        if key := export.change.autoscaler:
            identity = Identity(api_group(API_VERSIONS[key.kind]), *key)
            try:
                found = self._find(export, identity, [one.site for one, _ in located])
                located.append((found, autoscaler_settings(found.body, export.change)))
            except UneditableError as error:
                coupled = (
                    "; the requests stay too, since they need its new targets" if export.change.sets_resources else ""
                )
                raise UneditableError(f"{error}{coupled}") from None
        settings: dict[Site, Settings] = {}
        for found, own in located:
            for path, value in own.items():
                settings.setdefault(found.site, {})[found.at, *path] = value
        return settings

    def _of_workload(self, export: Export, change: Change) -> Iterator[tuple[Found, Settings]]:
        ref, names = change.ref, list(dict.fromkeys(key.container for key in change.proposed if key.container))
        try:
            if operator := next((one for one in export.owners if one.manager is Manager.OPERATOR), None):
                raise AbsentError(f"it is made from {operator}")
            found = self._find(export, Identity(ref.group, ref.kind, ref.name), [])
        except AbsentError as error:
            if REPLICAS in change.proposed:
                raise
            if missing := [f"`{comment(ref, name)}`" for name in names if not self._markers.has(ref, name)]:
                raise UneditableError(
                    f"{error}. To place it by hand, put {' and '.join(missing)} above the resources block of its "
                    "container"
                ) from None
            yield from (self._marked(export, change, name) for name in names)
            return
        if isinstance(found.site, Overlay) and found.site.problem:
            raise UneditableError(found.site.problem)
        if REPLICAS in change.proposed and (scaler := _scaler_of(found, ref.namespace)):
            raise UneditableError(
                f"Git has {scaler} for it, and a count would fight that; analyse again once it is applied"
            )
        # Where a rendering lacks a value that the cluster has, the release has values that we do not see.
        yield found, workload_settings(found.body, change, is_whole=isinstance(found.site, Release))

    def _marked(self, export: Export, change: Change, name: str) -> tuple[Found, Settings]:
        marker = self._markers.find(change.ref, name)
        for other in marker.sharers:
            if self._advised.get(other.lower()) != self._advised[key_of(change.ref, name)]:
                raise UneditableError(
                    f"its block in {shown(marker.manifest.source.path)} also serves {other}, whose advice is not "
                    "the same"
                )
        found = self._survey.holder(marker, change.ref.namespace)
        keys = {(*marker.block, key.field, key.resource): key for key in change.proposed if key.container == name}
        proposed: Settings = {path: change.written(key) for path, key in keys.items()}
        evidence = export.advice.status.evidence
        if not value_at(found.body, marker.block) and evidence:
            # Today's values then come from a default, which the first value in the block may displace.
            limits = next((one.limits for one in evidence.containers or () if one.container_name == name), None) or {}
            proposed |= {
                path: limit
                for resource, limit in limits.items()
                if (path := (*marker.block, "limits", resource)) not in proposed
            }
        return found, checked(
            found.body, proposed, {path: change.written(key, undo=True) for path, key in keys.items()}
        )

    def _find(self, export: Export, identity: Identity, near: Sequence[Site]) -> Found:
        """`near` holds the site of the workload, where its autoscaler most likely is."""
        is_helm = any(one.manager is Manager.HELM or one.kind == "HelmRelease" for one in export.owners)
        groups: list[Callable[[], Sequence[Site]]] = [lambda: self._survey.sites, lambda: self._renderings.of(export)]
        problems = []
        for sites in (lambda: near, *(reversed(groups) if is_helm else groups)):
            try:
                if found := self._among(sites(), identity, export):
                    return found
            except AbsentError as error:
                problems.append(str(error))
        elsewhere = (
            f" for namespace {export.ref.namespace}"
            if any(identity in site.indexes for site in self._survey.sites)
            else ""
        )
        where = "this directory" if (root := shown(self._survey.root)) == Path() else root
        raise AbsentError(problems[0] if problems else f"{identity} was not found{elsewhere} in {where}")

    def _among(self, sites: Iterable[Site], identity: Identity, export: Export) -> Found | None:
        deployers = {(one.kind, one.name) for one in export.owners if one.kind in ("Kustomization", "Application")}
        candidates = [Found(site, index) for site in dict.fromkeys(sites) for index in site.indexes.get(identity, ())]
        candidates = [
            one for one in candidates if not (deployers and one.site.deployer) or one.site.deployer in deployers
        ]
        found = [one for one in candidates if one.site.namespace_at(one.at) == export.ref.namespace]
        if not found:
            found = [one for one in candidates if not one.site.namespace_at(one.at)]
            if found and identity[1:] in self._namesakes and found[0].site.deployer not in deployers:
                raise UneditableError(
                    f"{identity} in {found[0].site.where(found[0].at)} has no namespace, and several have one of "
                    "that name; choose with --namespace"
                )
        found = [one for one in found if one.site.deployer in deployers] or found
        # The directory that the user named may have further overlays within it.
        found = [
            one for one in found if isinstance(one.site, Overlay) and one.site.root.directory == self._survey.root
        ] or found
        if len(found) > 1:
            places = ", ".join(one.site.where(one.at) for one in found[:_MOST_PLACES])
            places += f" and {len(found) - _MOST_PLACES} more" if len(found) > _MOST_PLACES else ""
            raise UneditableError(f"{identity} occurs more than once ({places}); give --edit the path of one")
        return found[0] if found else None


def _scaler_of(workload: Found, namespace: str) -> Identity | None:
    site, own = workload.site, Identity.of(workload.body)
    for identity, indexes in site.indexes.items():
        for index in indexes if identity.kind in (HPA, SCALED_OBJECT) else ():
            kind, name = (value_at(site.objects[index], ("spec", "scaleTargetRef", key)) for key in ("kind", "name"))
            if (kind or "Deployment", name) == own[1:] and site.namespace_at(index) in ("", namespace):
                return identity
    return None
