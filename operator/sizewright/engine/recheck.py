"""Reads what the cluster now says of the workloads that stored Recommendations are for."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from sizewright.api.objects import BUILT_IN_GROUPS, TargetRef
from sizewright.api.recommendation import Recommendation, RecommendationList
from sizewright.assess.follow_up.regression import is_in_first_day
from sizewright.assess.outdated import new_values
from sizewright.base.errors import SizewrightError
from sizewright.base.groups import grouped_by
from sizewright.domain.rule import Rule
from sizewright.domain.served_vpa import under_vpa
from sizewright.domain.workload import Workload
from sizewright.engine.currency import Live, rechecked
from sizewright.engine.records import Records
from sizewright.engine.selection import build_targets, completed
from sizewright.kube.client import KubeClient, KubeError
from sizewright.kube.cluster_view import ClusterView
from sizewright.kube.store import ANALYTICS, RULES, parse_rule


def from_cluster(
    found: RecommendationList,
    client: KubeClient,
    system_namespace: str,
    now: int,
    is_wanted: Callable[[Recommendation], bool],
    covered: Sequence[str] | None,
) -> RecommendationList:
    """Only what `is_wanted` is brought up to date, and one that was made by hand speaks for no workload.

    All merges in the `covered` namespaces, or with None in all, are expected to have a Recommendation.
    """
    wanted = [one for one in found.recommendations if is_wanted(one) and not one.is_about_idleness]
    if not (refs := [one.spec.target_ref for one in wanted]):
        return found
    # Nothing is placed on nodes here, so the other namespaces' pods are not needed.
    cluster, problems = ClusterView(client, all_pods=list), list[SizewrightError]()
    scope = None if covered is None else {*covered, *(ref.namespace for ref in refs)}
    records = Records(cluster, scope, system_namespace, now)
    left = {
        one.spec.target_ref: follow_up
        for one in records.others(refs)
        if (covered is None or one.metadata.namespace in covered) and (follow_up := one.status.follow_up)
        if follow_up.regressed or is_in_first_day(follow_up, now)
    }
    live, rules = dict(_live(cluster, [*refs, *left], problems)), dict(_rules(cluster, wanted))
    warnings = [f"cannot check whether the workloads have changed since their advice: {one}" for one in problems[:1]]
    found = replace(found, warnings=[*([str(records.lack)] if records.lack else []), *warnings])
    found = rechecked(found, wanted, lambda group: records.of(group[0].spec.target_ref, group), live, rules, now)
    unwatched = {
        ref: f"no rule covers it any more, and its merge {'had regressed' if one.regressed else 'is in its first day'}"
        for ref, one in left.items()
        if (today := live.get(ref.identity)) and not new_values(one, today[0])
    }
    return replace(found, unwatched={**found.unwatched, **unwatched})


def _live(
    cluster: ClusterView, refs: Sequence[TargetRef], problems: list[SizewrightError]
) -> Iterator[tuple[str, Live | None]]:
    """By identity, with None for one that is gone."""
    workloads: list[Workload] = []
    # Only a run can form a group.
    refs = [ref for ref in refs if not ref.is_pod_group]
    for (api_version, name), own in grouped_by(refs, lambda ref: (ref.api_version, ref.kind)).items():
        scope, wanted = sorted({ref.namespace for ref in own}), {ref.identity for ref in own}
        try:
            kind = cluster.discovery.kind(api_version, name)
            listed = [one for one in cluster.workloads(kind, scope) if one.ref.identity in wanted]
            yield from ((identity, None) for identity in wanted - {one.ref.identity for one in listed})
            workloads += completed(cluster, kind, listed, scope)
        except SizewrightError as error:
            problems.append(error)
    namespaces, has_custom = (
        {one.ref.namespace for one in workloads},
        any(ref.group not in BUILT_IN_GROUPS for ref in refs),
    )
    try:
        surroundings, policies = cluster.surroundings(namespaces, with_chains=has_custom), cluster.policies(namespaces)
    except SizewrightError as error:
        problems.append(error)
        return
    for workload in (target.workload for target in build_targets(workloads, surroundings, policies, {})):
        around = policies[workload.ref.namespace]
        yield workload.ref.identity, (under_vpa(workload, around.vpas.get(workload.key, ())), around)


def _rules(cluster: ClusterView, recommendations: Sequence[Recommendation]) -> Iterator[tuple[str, Rule]]:
    """By their UID, as far as they may be read."""
    homes = grouped_by(
        recommendations, lambda one: any(owner.kind == "Analytics" for owner in one.metadata.owner_references or ())
    )
    for is_analytics, own in homes.items():
        resource, scope = (ANALYTICS, {one.metadata.namespace for one in own}) if is_analytics else (RULES, None)
        with suppress(KubeError):
            yield from (
                (one.metadata.uid or "", one)
                for one in cluster.listed(resource, partial(parse_rule, reach=None), scope)
            )
