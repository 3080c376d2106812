"""Finds the workloads that a rule selects, and joins each with its pods and its autoscaler."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from sizewright.api.analytics import AnalyticsType, ResourceSelector
from sizewright.api.objects import GROUP, IGNORE_ANNOTATION, TargetRef
from sizewright.base.errors import Reason, SizewrightError
from sizewright.domain.attribution import Attribution, Controllers
from sizewright.domain.cluster import Surroundings
from sizewright.domain.podnames import PodScope
from sizewright.domain.policies import Policies
from sizewright.domain.rule import Rule
from sizewright.domain.workload import Workload
from sizewright.kube.client import KubeClient, KubeError
from sizewright.kube.cluster_view import ClusterView
from sizewright.kube.discovery import Kind
from sizewright.kube.parse_workloads import bare_workload, with_scale, with_template
from sizewright.recommenders.registry import RECOMMENDERS


@dataclass
class Selection:
    # By the identity of their reference.
    workloads: dict[str, Workload] = field(default_factory=dict)
    # By the index of each selector that failed. They do not stop the others.
    problems: dict[int, SizewrightError] = field(default_factory=dict)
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


def select(cluster: ClusterView, rule: Rule) -> Selection:
    client, reach, selection = cluster.client, rule.reach, Selection()
    for index, selector in enumerate(rule.selectors):
        try:
            kind = cluster.discovery.kind(selector.api_version, selector.kind)
            for type_ in rule.recommenders:
                _check_kind(kind, type_)
            try:
                listed = cluster.workloads(kind, reach)
            except KubeError as error:
                matched = _through_scale(client, kind, selector, reach, error, selection.absent)
            else:
                selection.listed[kind.group, kind.name] = {one.ref.identity for one in listed if not _is_ignored(one)}
                matched = _with_templates(cluster, _matching(listed, selector, reach), reach)
                if kind.replicas_path is None:
                    matched = [scaled for workload in matched if (scaled := with_scale(client, kind, workload))]
        except SizewrightError as error:
            # Without a server or a login, every other selector would fail too.
            if isinstance(error, KubeError) and error.status in (0, 401):
                raise
            selection.problems[index] = error
            continue
        for workload in matched:
            selection.workloads.setdefault(workload.ref.identity, workload)
    return selection


def _with_templates(cluster: ClusterView, workloads: list[Workload], reach: str | None) -> list[Workload]:
    if not any(one.template_from for one in workloads):
        return workloads
    listed = cluster.workloads(cluster.discovery.kind("apps/v1", "Deployment"), reach)
    sources = {(one.ref.namespace, one.ref.name): one for one in listed}
    return [
        with_template(one, sources.get((one.ref.namespace, one.template_from))) if one.template_from else one
        for one in workloads
    ]


def _check_kind(kind: Kind, type_: AnalyticsType) -> None:
    if not kind.is_workload or (RECOMMENDERS[type_].needs_scale and not kind.scalable):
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


@dataclass(frozen=True, slots=True)
class Target:
    workload: Workload
    scope: PodScope
    attribution: Attribution


def build_targets(
    workloads: Iterable[Workload],
    surroundings: Mapping[str, Surroundings],
    policies: Mapping[str, Policies],
    recorded: Mapping[str, Controllers],
) -> list[Target]:
    by_namespace = defaultdict(list)
    for workload in sorted(workloads, key=lambda one: (one.ref.namespace, one.ref.name, one.ref.kind)):
        defaults = policies[workload.ref.namespace].container_defaults
        by_namespace[workload.ref.namespace].append(replace(workload, defaults=defaults))
    targets = []
    for namespace, members in by_namespace.items():
        around = surroundings[namespace]
        attribution = Attribution(
            workloads=members, pods=around.pods, listed=around.owners, recorded=recorded.get(namespace, {})
        )
        for member in members:
            workload = replace(
                member, pods=attribution.live_pods(member), autoscaler=around.autoscalers.get(member.key)
            )
            targets.append(Target(workload, attribution.scope(workload), attribution))
    return targets
