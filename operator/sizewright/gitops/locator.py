"""Finds the site that makes each object of a change, and the values to set in it."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from sizewright.api.objects import api_group
from sizewright.api.owners import Manager, Owner
from sizewright.api.values import REPLICAS, Key
from sizewright.base.paths import Steps
from sizewright.domain.change import Change
from sizewright.domain.workload import HPA, SCALED_OBJECT
from sizewright.gitops.autoscalers import API_VERSIONS
from sizewright.gitops.exports import Export, ExportPlan
from sizewright.gitops.helm.release import Release
from sizewright.gitops.helm.renderings import Renderings
from sizewright.gitops.kustomize.overlay import Overlay
from sizewright.gitops.manifests import Identity, shown
from sizewright.gitops.markers import Markers, comment, key_of
from sizewright.gitops.operators import block_of
from sizewright.gitops.places import Settings, UneditableError, value_at
from sizewright.gitops.remotes import AbsentError, ElsewhereError
from sizewright.gitops.repo_file import FILE_NAME
from sizewright.gitops.settings import autoscaler_settings, checked, workload_settings
from sizewright.gitops.sites import Found, Site
from sizewright.gitops.survey import SiteFinder

_MOST_PLACES = 4


class _Located(NamedTuple):
    found: Found
    settings: Settings
    # The value that each path stands for, also where Git has it already.
    keys: dict[Steps, Key]


class Locator:
    def __init__(self, survey: SiteFinder, renderings: Renderings, markers: Markers, plan: ExportPlan) -> None:
        self._survey, self._renderings, self._markers, self._namesakes = survey, renderings, markers, plan.namesakes()
        self._advised: dict[str, dict[object, object]] = {}
        for change in (part for one in plan.exports for part in one.change.by_object()):
            for key, value in change.proposed.items():
                if key.container:
                    self._advised.setdefault(key_of(change.ref, key.container), {})[key.field, key.resource] = value

    def settings(self, export: Export) -> tuple[Export, dict[Site, Settings]]:
        """The export as far as it has a place. Each path begins with the index of an object of that site."""
        located: list[_Located] = []
        unplaced: dict[str, str] = {}
        for change in export.change.by_object():
            if change.proposed:
                located += self._of_workload(export, change, unplaced)
        if key := export.change.autoscaler:
            identity = Identity(api_group(API_VERSIONS[key.kind]), *key)
            try:
                found = self._autoscaler(export, identity, [one.found.site for one in located])
                located.append(_Located(found, autoscaler_settings(found.body, export.change), {}))
            except UneditableError as error:
                coupled = (
                    "; the requests stay too, since they need its new targets" if export.change.sets_resources else ""
                )
                raise UneditableError(f"{error}{coupled}") from None
        settings: dict[Site, Settings] = {}
        for found, own, _ in located:
            for path, value in own.items():
                settings.setdefault(found.site, {})[found.at, *path] = value
        settled = frozenset(key for one in located for path, key in one.keys.items() if path not in one.settings)
        change = export.change.only(lambda key: key.container not in unplaced)
        return replace(
            export, change=change, unplaced=(*export.unplaced, *unplaced.values()), settled=settled
        ), settings

    def _of_workload(self, export: Export, change: Change, unplaced: dict[str, str]) -> Iterator[_Located]:
        ref, operator = change.ref, next((one for one in export.owners if one.manager is Manager.OPERATOR), None)
        if ref.is_pod_group:
            yield from self._by_container(export, change, unplaced, AbsentError(export.setting), None)
            return
        if operator:
            yield from self._by_container(export, change, unplaced, *self._resource_of(export, operator))
            return
        try:
            found = self._find(export, Identity(ref.group, ref.kind, ref.name))
        except AbsentError as error:
            yield from self._by_container(export, change, None, error, None)
            return
        if isinstance(found.site, Overlay) and found.site.problem:
            raise UneditableError(found.site.problem)
        if isinstance(found.site, Release) and found.site.spec.problem:
            raise found.site.spec.problem
        if REPLICAS in change.proposed and (scaler := _scaler_of(found, ref.namespace)):
            raise UneditableError(
                f"Git has {scaler} for it, and a count would fight that; analyse again once it is applied"
            )
        # Where a rendering lacks a value that the cluster has, the release has values that we do not see.
        own = workload_settings(found.body, change, is_whole=isinstance(found.site, Release))
        yield _Located(found, own, {change.path(key): key for key in change.proposed})

    def _resource_of(self, export: Export, operator: Owner) -> tuple[AbsentError, Found | None]:
        for sites in (lambda: self._survey.sites, lambda: self._renderings.of(export, may_guess=False)):
            with suppress(AbsentError):
                for identity in {
                    one for site in sites() for one in site.indexes if one[1:] == (operator.kind, operator.name)
                }:
                    if found := self._among(_all(sites(), identity), identity, export):
                        return AbsentError(f"it is made from {operator}"), found
        return ElsewhereError(f"it is made from {operator}"), None

    def _by_container(
        self,
        export: Export,
        change: Change,
        unplaced: dict[str, str] | None,
        error: AbsentError,
        resource: Found | None,
    ) -> Iterator[_Located]:
        """With `unplaced`, some may lack a place, as the containers that an operator adds do."""
        if REPLICAS in change.proposed:
            raise error
        ref, names = change.ref, list(dict.fromkeys(key.container for key in change.proposed if key.container))
        blocks = {name: self._marked(change, name) for name in names if self._markers.has(ref, name)}
        for name in names if resource else ():
            if resource and name not in blocks and (block := block_of(resource.body, name)):
                blocks[name] = resource, block
        missing = [name for name in names if name not in blocks]
        # An autoscaler's new targets need all the new requests.
        if missing and (unplaced is None or not blocks or export.change.autoscaler):
            comments = " and ".join(f"`{comment(ref, name)}`" for name in missing)
            raise (AbsentError if blocks else type(error))(
                f"{error}. To place it by hand, put {comments} above the resources block of its container, in a "
                "YAML file"
            )
        if unplaced is not None:
            unplaced |= {name: f"container {name} has no resources block in the repository" for name in missing}
        yield from (_in_block(export, change, name, *place) for name, place in blocks.items())

    def _marked(self, change: Change, name: str) -> tuple[Found, Steps]:
        marker = self._markers.find(change.ref, name)
        for other in marker.sharers:
            if self._advised.get(other.lower()) != self._advised[key_of(change.ref, name)]:
                raise UneditableError(
                    f"its block in {shown(marker.manifest.source.path)} also serves {other}, whose advice is not "
                    "the same"
                )
        return self._survey.holder(marker, change.ref.namespace), marker.block

    def _autoscaler(self, export: Export, identity: Identity, near: Sequence[Site]) -> Found:
        """It is most likely beside its workload, but need not have the same owner."""
        with suppress(AbsentError):
            return self._among(_all(near, identity), identity, export) or self._find(export, identity)
        if found := self._among(_all(self._survey.sites, identity), identity, export):
            return found
        raise self._not_found(export, identity)

    def _find(self, export: Export, identity: Identity) -> Found:
        """Only in the source of its owner, where it has one."""
        survey, owner, renderings = self._survey, export.deployer, self._renderings
        name = (owner.kind, owner.name) if owner else None
        is_declared = name in survey.deployers or bool(export.owners and renderings.declared(export))
        # A repository without deployers of that kind may be the source of one that is declared elsewhere.
        is_open = not is_declared and (
            bool(survey.discovery.unexpanded) or not owner or all(kind != owner.kind for kind, _ in survey.deployers)
        )
        candidates = _all(survey.sites, identity)
        if (owner and owner.kind == "HelmRelease") or (export.release and not owner):
            candidates = []
        elif owner:
            candidates = [one for one in candidates if one.site.deployer_at(one.at) == (None if is_open else name)]
        if found := self._among(candidates, identity, export):
            return found
        if found := self._among(_all(renderings.of(export, may_guess=is_open), identity), identity, export):
            return found
        if name and name in survey.discovery.objections:
            raise survey.discovery.objections[name]
        if is_declared or not (owner or export.release):
            raise self._not_found(export, identity, is_here=is_declared)
        raise ElsewhereError(f"it is made from {owner or export.release}, which was not found")

    def _not_found(self, export: Export, identity: Identity, *, is_here: bool = True) -> AbsentError:
        has_namesake = any(identity in site.indexes for site in self._survey.sites)
        where = "this directory" if (root := shown(self._survey.root)) == Path() else root
        if is_here and (owner := export.deployer or export.release):
            own = (
                one
                for one in self._survey.sites
                if isinstance(one, Overlay) and one.deployer == (owner.kind, owner.name)
            )
            return AbsentError(
                next(
                    (one.problem for one in own if one.problem),
                    f"{identity} was not found in what {owner} makes from {where}",
                )
            )
        elsewhere = f" for namespace {export.ref.namespace}" if has_namesake else ""
        return (AbsentError if is_here else ElsewhereError)(f"{identity} was not found{elsewhere} in {where}")

    def _among(self, candidates: Sequence[Found], identity: Identity, export: Export) -> Found | None:
        found = [one for one in candidates if one.site.namespace_at(one.at) == export.ref.namespace]
        if not found:
            found = [one for one in candidates if not one.site.namespace_at(one.at)]
            if (
                found
                and identity[1:] in self._namesakes
                and not (export.deployer and found[0].site.deployer_at(found[0].at))
            ):
                raise UneditableError(
                    f"{identity} in {found[0].site.where(found[0].at)} has no namespace, and several have one of "
                    "that name; choose with --namespace"
                )
        found = [one for one in found if one.site.deployer_at(one.at)] or found
        # The directory that the user named may have further overlays within it.
        found = [
            one for one in found if isinstance(one.site, Overlay) and one.site.root.directory == self._survey.root
        ] or found
        if len(found) > 1:
            places = ", ".join(one.site.where(one.at) for one in found[:_MOST_PLACES])
            places += f" and {len(found) - _MOST_PLACES} more" if len(found) > _MOST_PLACES else ""
            advice = f"give --edit the path of one, or name the clusters in {FILE_NAME} and give --cluster"
            raise UneditableError(f"{identity} occurs more than once ({places}); {advice}")
        return found[0] if found else None


def _all(sites: Iterable[Site], identity: Identity) -> list[Found]:
    return [Found(site, index) for site in dict.fromkeys(sites) for index in site.indexes.get(identity, ())]


def _in_block(export: Export, change: Change, name: str, found: Found, block: Steps) -> _Located:
    keys = {(*block, key.field, key.resource): key for key in change.proposed if key.container == name}
    proposed: Settings = {path: change.written(key) for path, key in keys.items()}
    if not value_at(found.body, block) and (evidence := export.advice.status.evidence):
        # Today's values then come from a default, which the first value in the block may displace.
        limits = next((one.limits for one in evidence.containers or () if one.container_name == name), None) or {}
        proposed |= {
            path: limit for resource, limit in limits.items() if (path := (*block, "limits", resource)) not in proposed
        }
    present = {path: change.written(key, undo=True) for path, key in keys.items()}
    return _Located(found, checked(found.body, proposed, present), keys)


def _scaler_of(workload: Found, namespace: str) -> Identity | None:
    site, own = workload.site, Identity.of(workload.body)
    for identity, indexes in site.indexes.items():
        for index in indexes if identity.kind in (HPA, SCALED_OBJECT) else ():
            kind, name = (value_at(site.objects[index], ("spec", "scaleTargetRef", key)) for key in ("kind", "name"))
            if (kind or "Deployment", name) == own[1:] and site.namespace_at(index) in ("", namespace):
                return identity
    return None
