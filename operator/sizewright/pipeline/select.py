"""Finds the workloads that an Analytics selects."""

from dataclasses import dataclass, field

from sizewright.kube.client import KubeClient, KubeError
from sizewright.kube.discovery import Discovery, Kind
from sizewright.kube.workloads import bare_workload, list_workloads, with_scale
from sizewright.model.analytics import AnalyticsSpec, AnalyticsType, ResourceSelector
from sizewright.model.api import GROUP, IGNORE_ANNOTATION, TargetRef
from sizewright.model.errors import SizewrightError
from sizewright.model.reasons import Reason
from sizewright.model.workload import Workload


@dataclass
class Selection:
    # By the identity of their reference.
    workloads: dict[str, Workload] = field(default_factory=dict)
    # Selectors that failed. They do not stop the others.
    problems: list[SizewrightError] = field(default_factory=list)
    # For each group and kind with a complete listing, the identities of its objects that are not ignored.
    listed: dict[tuple[str, str], set[str]] = field(default_factory=dict)
    # Named targets of a kind that may not be listed, which the API server says do not exist.
    absent: set[str] = field(default_factory=set)

    def shows_gone(self, target: TargetRef) -> bool:
        """After a faulty selector, such as a mistyped name, only a deleted or ignored workload counts as gone."""
        if not self.problems:
            return target.identity not in self.workloads
        existing = self.listed.get((target.group, target.kind))
        return target.identity in self.absent or (existing is not None and target.identity not in existing)


def select(client: KubeClient, discovery: Discovery, spec: AnalyticsSpec, reach: str | None) -> Selection:
    selection = Selection()
    listings: dict[Kind, list[Workload]] = {}
    for selector in spec.resource_selectors:
        try:
            kind = discovery.kind(selector.api_version, selector.kind)
            _check_kind(kind, spec.type)
            try:
                if kind not in listings:
                    listings[kind] = list_workloads(client, kind, reach)
                    selection.listed[kind.group, kind.name] = {
                        workload.ref.identity for workload in listings[kind] if not _is_ignored(workload)
                    }
            except KubeError as error:
                matched = _through_scale(client, kind, selector, reach, error, selection.absent)
            else:
                matched = _matching(listings[kind], selector, reach)
                if kind.replicas_path is None:
                    matched = [scaled for workload in matched if (scaled := with_scale(client, kind, workload))]
        except SizewrightError as error:
            # Without a server or a login, every other selector would fail too.
            if isinstance(error, KubeError) and error.status in (0, 401):
                raise
            selection.problems.append(error)
            continue
        for workload in matched:
            selection.workloads.setdefault(workload.ref.identity, workload)
    return selection


def _check_kind(kind: Kind, type_: AnalyticsType) -> None:
    if not kind.is_workload or (type_.sizes_autoscaler and not kind.scalable):
        hint = f"; type {type_} needs one, and type Resource does not" if kind.is_workload else ""
        raise SizewrightError(Reason.NOT_SCALABLE, f"kind {kind.name} has no scale subresource{hint}")


def _matching(workloads: list[Workload], selector: ResourceSelector, reach: str | None) -> list[Workload]:
    if selector.name:
        workloads = [workload for workload in workloads if workload.ref.name == selector.name]
        if not workloads:
            raise _not_found(selector, reach)
    return [
        workload
        for workload in workloads
        if not _is_ignored(workload)
        and (selector.label_selector is None or selector.label_selector.matches(_labels(workload)))
    ]


def _is_ignored(workload: Workload) -> bool:
    return workload.annotations.get(IGNORE_ANNOTATION, "").lower() == "true"


def _labels(workload: Workload) -> dict[str, str]:
    pod_labels = workload.selector.match_labels if workload.selector else None
    return {**(pod_labels or {}), **workload.labels}


def _through_scale(
    client: KubeClient, kind: Kind, selector: ResourceSelector, reach: str | None, refusal: KubeError, absent: set[str]
) -> list[Workload]:
    """A named target of a kind that may not be listed can still be sized from its scale subresource and its pods."""
    if refusal.status != 403:
        raise refusal
    by_labels = selector.label_selector and (
        selector.label_selector.match_labels or selector.label_selector.match_expressions
    )
    if not (selector.name and reach and kind.scalable) or by_labels:
        raise SizewrightError(
            Reason.FORBIDDEN,
            f'{refusal}; for the operator, grant it in a ClusterRole labelled {GROUP}/aggregate-to-sizewright: "true"',
        )
    named = bare_workload(kind, reach, selector.name)
    if workload := with_scale(client, kind, named):
        return [workload]
    absent.add(named.ref.identity)
    raise _not_found(selector, reach)


def _not_found(selector: ResourceSelector, reach: str | None) -> SizewrightError:
    place = f"namespace {reach}" if reach else "any namespace"
    return SizewrightError(Reason.TARGET_NOT_FOUND, f"{selector.kind} {selector.name} was not found in {place}")
