"""`sizewright explain`."""

import time
from dataclasses import replace
from typing import Annotated

import typer

from sizewright.api.analytics import AnalyticsType, ResourceSelector
from sizewright.api.objects import POD_GROUP, changed
from sizewright.api.recommendation import by_workload
from sizewright.base.errors import InputError, Reason, SizewrightError
from sizewright.cli.analytics_input import AnalyticsOptions
from sizewright.cli.options import KubeOptions, PromOptions
from sizewright.cli.sources import SourceOptions
from sizewright.domain.kinds import WORKLOAD_KINDS
from sizewright.domain.rule import Rule
from sizewright.views.age import age_line
from sizewright.views.alternatives import why_another
from sizewright.views.explanation import explanation

_SHORT_NAMES = {
    **{"deploy": "deployment", "sts": "statefulset", "ds": "daemonset", "rs": "replicaset", "cj": "cronjob"},
    **{"no": "node", "pv": "persistentvolume", "svc": "service"},
}
_WITHOUT_NAMESPACE = {"node", "persistentvolume"}
_BUILT_IN = {
    **{kind.lower(): (one.api_version, kind) for kind, one in WORKLOAD_KINDS.items()},
    "pod": ("v1", "Pod"),
    "rollout": ("argoproj.io/v1alpha1", "Rollout"),
}


def explain(
    *,
    workload: Annotated[str, typer.Argument(metavar="KIND/NAME", help="Such as deployment/web.")],
    source: SourceOptions,
    wanted: AnalyticsOptions,
    kube: KubeOptions,
    prom: PromOptions,
) -> None:
    """Show how one workload's numbers came about.

    With a Prometheus URL it analyses now; without one it reads the stored Recommendations.
    """
    written, _, name = workload.partition("/")
    if not written or not name:
        raise InputError(Reason.INVALID_SETTING, f"{workload!r} is not KIND/NAME, such as deployment/web")
    kind = written.partition(".")[0].lower()
    kind = _SHORT_NAMES.get(kind, kind)
    kinds = {kind, kind.removesuffix("s")}
    if kinds & _WITHOUT_NAMESPACE:
        # As in kubectl, -n says nothing about these.
        wanted = replace(wanted, namespaces=None, all_namespaces=True)

    def narrow(rules: list[Rule]) -> list[Rule]:
        return [narrowed for rule in rules for narrowed in _narrow(rule, kinds, name, wanted)]

    found = source.load(wanted, kube, prom, narrow)
    matching = [
        one
        for one in found.recommendations
        if one.spec.target_ref.kind.lower() in kinds and one.spec.target_ref.name == name
    ]
    if not matching:
        raise SizewrightError(
            Reason.TARGET_NOT_FOUND, f"there is no Recommendation for {workload}; check -n, or the selectors"
        )
    pieces = [explanation(one, why_another(group[0], one)) for group in by_workload(matching) for one in group]
    print(*pieces, *(explanation(one) for one in matching if one.is_about_idleness), sep="\n\n")
    print(f"\n{age_line(replace(found, recommendations=matching), time.time())}")
    found.raise_errors()


def _narrow(rule: Rule, kinds: set[str], name: str, wanted: AnalyticsOptions) -> list[Rule]:
    """The same analysis, for the one workload. With no type given, it is both of those that apply."""
    selectors = [one for one in rule.selectors if one.kind.lower() in kinds and one.name in (None, "", name)]
    recommenders = dict(rule.recommenders)
    if POD_GROUP.lower() in kinds:
        if not (selectors := [one for one in rule.selectors if one.group_pods_by]) and not wanted.files:
            raise InputError(Reason.INVALID_SETTING, "a fresh analysis of a PodGroup needs its --group-pods-by")
        return [replace(rule, selectors=selectors, finds_owners=False)] if selectors else []
    if not wanted.files:
        known = next((_BUILT_IN[kind] for kind in kinds if kind in _BUILT_IN), None)
        if known is None:
            raise InputError(
                Reason.UNKNOWN_KIND,
                f"{max(kinds)} is not a built-in kind of workload; give its Analytics or rule with -f",
            )
        selectors = [ResourceSelector(api_version=known[0], kind=known[1])]
        is_scalable = WORKLOAD_KINDS[known[1]].is_scalable if known[1] in WORKLOAD_KINDS else known[1] != "Pod"
        if wanted.type_ is None and is_scalable:
            recommenders[AnalyticsType.REPLICAS] = recommenders[AnalyticsType.RESOURCE]
    named = [changed(selector, name=name) for selector in selectors]
    return [replace(rule, selectors=named, recommenders=recommenders, finds_owners=False)] if named else []
