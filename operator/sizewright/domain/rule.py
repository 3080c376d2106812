"""What to analyse, when, and where the results go. An Analytics and a RecommendationRule both state one."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

from sizewright.api import objects
from sizewright.api.analytics import (
    AdviceType,
    Analytics,
    AnalyticsSpec,
    AnalyticsStatus,
    AnalyticsType,
    IdleType,
    NamespaceSelector,
    ResourceSelector,
)
from sizewright.api.objects import SYSTEM_NAMESPACE, Metadata, OwnerReference, TargetRef, changed, short_hash, shorten
from sizewright.api.recommendation import AdoptionType
from sizewright.api.recommendation_rule import RecommendationRule, RuleSpec, RuleStatus
from sizewright.base.errors import InputError, Reason
from sizewright.base.units import DAY, parse_duration
from sizewright.config.layers import Layer
from sizewright.domain.kinds import WORKLOAD_KINDS
from sizewright.domain.workload import Workload

_NAME_LIMIT = 253
# A tool that finds its own label on a Recommendation prunes it as an object that is not in Git.
_CLAIMING_LABELS = ("app.kubernetes.io/instance", "app.kubernetes.io/managed-by")
_CLAIMING_DOMAINS = ("argoproj.io", "fluxcd.io", "helm.sh", "applyset.kubernetes.io", "kapp.k14s.io", objects.GROUP)


_TYPES: dict[str, AdviceType] = {one.value: one for one in (*AnalyticsType, *IdleType)}
_API_VERSIONS = {
    **{kind: one.api_version for kind, one in WORKLOAD_KINDS.items()},
    **dict.fromkeys(("Node", "Pod", "PersistentVolume", "Service", "ReplicationController"), "v1"),
}


@dataclass(frozen=True, kw_only=True)
class Rule:
    # The object that states the rule, and owns its Recommendations.
    kind: str
    metadata: Metadata
    # The one namespace that its selectors may see, or None for all.
    reach: str | None
    # Narrows that reach.
    namespaces: NamespaceSelector | None = None
    selectors: Sequence[ResourceSelector]
    # Whether it also takes the custom kinds that own pods, with the labels of its first selector.
    finds_owners: bool = False
    # Each with its own keys.
    recommenders: Mapping[AdviceType, Layer]
    # Where the results go that do not lie beside their targets.
    home: str
    adoption_type: AdoptionType | None = None
    # Infinite for a rule that runs once.
    period_seconds: float
    is_suspended: bool
    status: AnalyticsStatus
    # What is wrong with its spec. The run reports it.
    defect: InputError | None = None

    @classmethod
    def of(cls, source: Analytics | RecommendationRule, reach: str | None, home: str = SYSTEM_NAMESPACE) -> Self:
        spec = source.spec
        common = partial(
            cls,
            kind=source.kind,
            metadata=source.metadata,
            reach=reach,
            namespaces=spec.namespace_selector,
            is_suspended=bool(spec.suspend),
            status=source.status,
        )
        if isinstance(spec, AnalyticsSpec):
            strategy = spec.completion_strategy
            return common(
                selectors=spec.resource_selectors,
                recommenders={spec.type: spec.config or {}},
                home=source.metadata.namespace,
                period_seconds=strategy.period_seconds
                if strategy.completion_strategy_type == "Periodical"
                else math.inf,
            )
        try:
            period, recommenders, selectors = (
                _period(spec),
                _recommenders(spec),
                list(map(_typed, spec.resource_selectors)),
            )
        except InputError as error:
            return common(selectors=(), recommenders={}, home=home, period_seconds=math.inf, defect=error)
        return common(
            selectors=selectors,
            recommenders=recommenders,
            home=home,
            adoption_type=spec.adoption_type,
            period_seconds=period,
        )

    @property
    def key(self) -> tuple[str, str]:
        """The namespace is empty for a RecommendationRule."""
        return self.metadata.namespace, self.metadata.name

    @property
    def owner_key(self) -> tuple[str, str]:
        return self.metadata.namespace, self.metadata.uid or ""

    @property
    def is_among_tenants(self) -> bool:
        """Whether its results lie beside their targets, where others read them and may edit them."""
        return isinstance(self.status, RuleStatus)

    @property
    def scope(self) -> list[str] | None:
        """The namespaces to list, or None for all."""
        names = self.namespaces.names if self.namespaces else None
        return [self.reach] if self.reach else names

    @property
    def requested_at(self) -> str | None:
        return (self.metadata.annotations or {}).get(objects.REQUESTED_AT_ANNOTATION)

    @property
    def results_selector(self) -> str:
        label = objects.RULE_NAME_LABEL if self.is_among_tenants else objects.ANALYTICS_NAME_LABEL
        return f"{label}={shorten(self.metadata.name)}"

    def visible_from(self, target: TargetRef) -> str | None:
        """The one namespace whose objects the advice may name, or None for all."""
        return target.namespace if self.is_among_tenants else self.reach

    def result_namespace(self, target: TargetRef) -> str:
        return target.namespace if self.is_among_tenants and target.namespace else self.home

    def result_name(self, type_: AdviceType, target: TargetRef) -> str:
        # An Analytics and a rule may have the same name.
        subject = f"{self.kind}/{target.identity}" if self.is_among_tenants else target.identity
        suffix = f"-{type_.lower()}-{short_hash(subject)}"
        return shorten(self.metadata.name, _NAME_LIMIT - len(suffix)) + suffix

    def result_metadata(self, type_: AdviceType, workload: Workload) -> Metadata:
        owner, target = self.metadata, workload.ref
        own_labels = (
            {
                objects.RULE_NAME_LABEL: owner.name,
                objects.RULE_RECOMMENDER_LABEL: type_.value,
                objects.RULE_UID_LABEL: owner.uid,
                objects.TARGET_VERSION_LABEL: target.api_version.rpartition("/")[2],
            }
            if self.is_among_tenants
            else {
                objects.ANALYTICS_NAME_LABEL: owner.name,
                objects.ANALYTICS_TYPE_LABEL: type_.value,
                objects.ANALYTICS_UID_LABEL: owner.uid,
            }
        ) | {
            objects.TARGET_KIND_LABEL: target.kind,
            objects.TARGET_NAMESPACE_LABEL: target.namespace,
            objects.TARGET_NAME_LABEL: target.name,
        }
        labels = {key: value for key, value in workload.labels.items() if not _claims(key)}
        labels |= {key: shorten(value) for key, value in own_labels.items() if value}
        owners = (
            [OwnerReference(api_version=objects.API_VERSION, kind=self.kind, name=owner.name, uid=owner.uid)]
            if owner.uid
            else None
        )
        name, namespace = self.result_name(type_, target), self.result_namespace(target)
        return Metadata(name=name, namespace=namespace, labels=labels, owner_references=owners)


def _period(spec: RuleSpec) -> float:
    try:
        seconds = parse_duration(spec.run_interval or "0")
    except ValueError as error:
        raise InputError(Reason.BAD_RUN_INTERVAL, f"runInterval is {spec.run_interval!r}: {error}") from None
    if seconds > 366 * DAY:
        raise InputError(Reason.BAD_RUN_INTERVAL, f"runInterval is {spec.run_interval!r}, and the longest is 366d")
    return seconds or math.inf


def _recommenders(spec: RuleSpec) -> dict[AdviceType, Layer]:
    found: dict[AdviceType, Layer] = {}
    for one in spec.recommenders:
        if one.name not in _TYPES:
            raise InputError(Reason.INVALID_CONFIG, f"recommender {one.name!r} is none of {', '.join(_TYPES)}")
        if one.name in found:
            raise InputError(Reason.INVALID_CONFIG, f"recommender {one.name} is listed twice")
        found[_TYPES[one.name]] = one.config or {}
    return found


def _typed(selector: ResourceSelector) -> ResourceSelector:
    if not (api_version := selector.api_version or _API_VERSIONS.get(selector.kind)):
        raise InputError(
            Reason.UNKNOWN_KIND, f"kind {selector.kind} is not built in, so its selector needs an apiVersion"
        )
    return changed(selector, api_version=api_version)


def _claims(label: str) -> bool:
    domain = f".{label.rpartition('/')[0]}"
    return label in _CLAIMING_LABELS or any(domain.endswith(f".{claiming}") for claiming in _CLAIMING_DOMAINS)
