"""Finds the workloads that a rule selects, and joins each with its pods and its autoscaler."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import TypeVar

from sizewright.api.analytics import AnalyticsType, IdleType, ResourceSelector
from sizewright.api.objects import GROUP, TargetRef, api_group, changed
from sizewright.base.errors import InputError, Reason, SizewrightError
from sizewright.base.groups import grouped
from sizewright.domain.attribution import Attribution, Controllers
from sizewright.domain.cluster import Surroundings
from sizewright.domain.idle import Candidate
from sizewright.domain.podnames import PodScope
from sizewright.domain.policies import Policies
from sizewright.domain.rule import Rule
from sizewright.domain.workload import Workload
from sizewright.kube.client import KubeClient, KubeError
from sizewright.kube.cluster_view import ClusterView
from sizewright.kube.discovery import Kind
from sizewright.kube.parse_workloads import bare_workload, with_scale, with_template
from sizewright.recommenders.registry import IDLE_RECOMMENDERS, RECOMMENDERS

T = TypeVar("T", Workload, Candidate)


@dataclass
class Selection:
    # By the identity of their reference.
    workloads: dict[str, Workload] = field(default_factory=dict)
    candidates: dict[str, Candidate] = field(default_factory=dict)
    # The workloads whose kind has a scale subresource.
    scalable: set[str] = field(default_factory=set)
    warnings: list[str] = field(default_factory=list)
    # By the index of each selector that failed. They do not stop the others.
    problems: dict[int, SizewrightError] = field(default_factory=dict)
    # For each group and kind with a complete listing, the identities of its objects that are not ignored.
    listed: dict[tuple[str, str], set[str]] = field(default_factory=dict)
    # Named targets of a kind that may not be listed, which the API server says do not exist.
    absent: set[str] = field(default_factory=set)
    # The selectors of kind Pod: those that form groups by their index, and the others.
    groupings: dict[int, ResourceSelector] = field(default_factory=dict)
    single_pods: list[ResourceSelector] = field(default_factory=list)
    # The owner series of the namespaces that have been read already.
    recorded: dict[str, Controllers] = field(default_factory=dict)

    def shows_gone(self, target: TargetRef) -> bool:
        """After a faulty selector, such as a mistyped name, only a deleted or ignored workload counts as gone."""
        if not self.problems:
            return target.identity not in self.workloads and target.identity not in self.candidates
        existing = self.listed.get((target.group, target.kind))
        return target.identity in self.absent or (existing is not None and target.identity not in existing)


def select(cluster: ClusterView, rule: Rule) -> Selection:
    selection = Selection(warnings=list(_namespace_warnings(rule)))
    for index, selector in enumerate(rule.selectors):
        is_of_pods = (selector.api_version, selector.kind) == ("v1", "Pod") or selector.group_pods_by
        if problem := _add_pods(rule, index, selection) if is_of_pods else _add(cluster, rule, selector, selection):
            selection.problems[index] = problem
    for api_version, kind in _custom_owners(cluster, rule, selection) if rule.finds_owners else ():
        if problem := _add(cluster, rule, changed(rule.selectors[0], api_version=api_version, kind=kind), selection):
            selection.warnings.append(f"the pods that kind {kind} ({api_version}) owns are passed over: {problem}")
    return selection


def _custom_owners(cluster: ClusterView, rule: Rule, selection: Selection) -> list[tuple[str, str]]:
    """Without those whose pods are all in groups, such as a kind with an object for each run."""
    found, groupings = (
        cluster.custom_pod_owners(rule.scope),
        [one.group_pods_by for one in selection.groupings.values()],
    )
    kinds = grouped(
        (any(all(map(pod.labels.get, keys or ())) for keys in groupings), pod.owner.kind)
        for pod in (cluster.pods(rule.scope) if groupings else ())
        if pod.owner
    )
    taken = set(kinds.get(True, ())) - set(kinds.get(False, ()))
    return [one for one in found if one[1] not in taken]


def _add_pods(rule: Rule, index: int, selection: Selection) -> SizewrightError | None:
    selector, judges_gpus = rule.selectors[index], IdleType.GPU in rule.recommenders
    if (selector.api_version, selector.kind) != ("v1", "Pod"):
        return InputError(
            Reason.INVALID_CONFIG, f"groupPodsBy needs kind Pod (v1), and its selector has {selector.kind}"
        )
    if selector.group_pods_by and (judges_gpus or AnalyticsType.RESOURCE in rule.recommenders):
        selection.groupings[index] = selector
    elif selector.group_pods_by:
        return SizewrightError(Reason.NOT_SCALABLE, "a group of pods has no count to size, so it needs type Resource")
    elif judges_gpus:
        selection.single_pods.append(selector)
    else:
        return SizewrightError(Reason.NOT_SCALABLE, "kind Pod needs groupPodsBy, the labels that its runs share")
    return None


def _add(cluster: ClusterView, rule: Rule, selector: ResourceSelector, selection: Selection) -> SizewrightError | None:
    idle_kinds = [IDLE_RECOMMENDERS[one].kind for one in rule.recommenders if one in IDLE_RECOMMENDERS]
    is_idle_kind = selector.api_version == "v1" and selector.kind in idle_kinds
    try:
        (_add_candidates if is_idle_kind else _add_workloads)(cluster, rule, selector, selection)
    except SizewrightError as error:
        # Without a server or a login, every other selector would fail too.
        if isinstance(error, KubeError) and error.status in (0, 401):
            raise
        return error
    return None


def _add_workloads(cluster: ClusterView, rule: Rule, selector: ResourceSelector, selection: Selection) -> None:
    client, kind = cluster.client, cluster.discovery.kind(selector.api_version, selector.kind)
    _check_kind(kind, rule)
    try:
        listed = cluster.workloads(kind, rule.scope)
    except KubeError as error:
        matched = _through_scale(client, kind, selector, rule.reach, error, selection.absent)
        matched = matching(cluster, rule, selector, matched, Selection())
    else:
        matched = completed(cluster, kind, matching(cluster, rule, selector, listed, selection), rule.scope)
    for workload in matched:
        selection.workloads.setdefault(workload.ref.identity, workload)
    selection.scalable.update(one.ref.identity for one in matched if kind.scalable)


def _add_candidates(cluster: ClusterView, rule: Rule, selector: ResourceSelector, selection: Selection) -> None:
    if selector.kind != "Service" and not (rule.namespaces and rule.namespaces.any):
        raise InputError(Reason.INVALID_CONFIG, f"a {selector.kind} is in no namespace, so set namespaceSelector.any")
    if selector.kind == "Service" or rule.reach is None:
        matched = matching(cluster, rule, selector, cluster.candidates(selector.kind, rule.scope), selection)
        selection.candidates |= {one.ref.identity: one for one in matched}


def _namespace_warnings(rule: Rule) -> Iterator[str]:
    if rule.namespaces and rule.namespaces.names == []:
        yield "namespaceSelector selects nothing; set any, matchNames or labelSelector"
    elif rule.namespaces and rule.reach == rule.metadata.namespace:
        yield f"namespaceSelector cannot reach beyond namespace {rule.reach}; use a RecommendationRule"


def completed(cluster: ClusterView, kind: Kind, workloads: list[Workload], scope: list[str] | None) -> list[Workload]:
    """With the template and the count, where the object itself does not hold them."""
    workloads = _with_templates(cluster, workloads, scope)
    if kind.replicas_path is None:
        return [scaled for workload in workloads if (scaled := with_scale(cluster.client, kind, workload))]
    return workloads


def _with_templates(cluster: ClusterView, workloads: list[Workload], scope: list[str] | None) -> list[Workload]:
    if not any(one.template_from for one in workloads):
        return workloads
    listed = cluster.workloads(cluster.discovery.kind("apps/v1", "Deployment"), scope)
    sources = {(one.ref.namespace, one.ref.name): one for one in listed}
    return [
        with_template(one, sources.get((one.ref.namespace, one.template_from))) if one.template_from else one
        for one in workloads
    ]


def _check_kind(kind: Kind, rule: Rule) -> None:
    """One recommender that takes it is enough."""
    types = [one for one in rule.recommenders if isinstance(one, AnalyticsType)]
    if not kind.is_workload:
        raise SizewrightError(Reason.NOT_SCALABLE, f"kind {kind.name} has no scale subresource, and owns no pods")
    if IdleType.GPU in rule.recommenders:
        return
    if not types:
        raise SizewrightError(Reason.NOT_SCALABLE, f"none of the rule's recommenders takes kind {kind.name}")
    if not kind.scalable and all(RECOMMENDERS[one].needs_scale for one in types):
        raise SizewrightError(
            Reason.NOT_SCALABLE,
            f"kind {kind.name} has no scale subresource; type {types[0]} needs one, and type Resource does not",
        )


def matching(
    cluster: ClusterView,
    rule: Rule,
    selector: ResourceSelector,
    listed: list[T],
    selection: Selection,
    *,
    must_exist: bool = True,
) -> list[T]:
    """Also notes in the selection which objects exist."""
    homes = {one.ref.identity: one.namespace if isinstance(one, Candidate) else one.ref.namespace for one in listed}
    names = set(filter(None, homes.values()))
    known = cluster.namespaces(names)
    if rule.namespaces and rule.namespaces.label_selector and not (known or not names):
        raise SizewrightError(Reason.FORBIDDEN, "namespaceSelector.labelSelector needs the right to list namespaces")
    labels = {name: known[name].labels if name in known else {} for name in names}
    outside = {name for name in names if rule.namespaces and not rule.namespaces.matches(name, labels[name])}
    within = [one for one in listed if homes[one.ref.identity] not in outside]
    # Nothing can be written into a namespace that is being deleted.
    ignored = {one.name for one in known.values() if one.is_ignored or one.is_terminating}
    kept = [one for one in within if not one.is_ignored and homes[one.ref.identity] not in ignored]
    selection.listed[api_group(selector.api_version), selector.kind] = {one.ref.identity for one in kept}
    if must_exist and selector.name and not any(one.ref.name == selector.name for one in within):
        raise _not_found(selector, rule.reach)
    return [
        one
        for one in kept
        if selector.name in (None, "", one.ref.name)
        and (selector.label_selector is None or selector.label_selector.matches(_labels(one)))
    ]


def _labels(one: Workload | Candidate) -> dict[str, str]:
    pod_labels = one.selector.match_labels if isinstance(one, Workload) and one.selector else None
    return {**(pod_labels or {}), **one.labels}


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
