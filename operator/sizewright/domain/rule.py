"""What to analyse, when, and where the results go. An Analytics is one way to write a rule."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from sizewright.api import objects
from sizewright.api.analytics import Analytics, AnalyticsStatus, AnalyticsType, ResourceSelector
from sizewright.api.objects import Metadata, OwnerReference, TargetRef, short_hash, shorten
from sizewright.config.layers import Layer
from sizewright.domain.workload import Workload

_NAME_LIMIT = 253
# A tool that finds its own label on a Recommendation prunes it as an object that is not in Git.
_CLAIMING_LABELS = ("app.kubernetes.io/instance", "app.kubernetes.io/managed-by")
_CLAIMING_DOMAINS = ("argoproj.io", "fluxcd.io", "helm.sh", "applyset.kubernetes.io", "kapp.k14s.io", objects.GROUP)


@dataclass(frozen=True, kw_only=True)
class Rule:
    # The object that states the rule, and owns its Recommendations.
    kind: str
    metadata: Metadata
    # The one namespace that its selectors may see, or None for all.
    reach: str | None
    selectors: Sequence[ResourceSelector]
    # Each with its own keys.
    recommenders: Mapping[AnalyticsType, Layer]
    # Infinite for a rule that runs once.
    period_seconds: float
    is_suspended: bool
    status: AnalyticsStatus

    @classmethod
    def of(cls, analytics: Analytics, reach: str | None) -> Self:
        spec, strategy = analytics.spec, analytics.spec.completion_strategy
        return cls(
            kind=analytics.kind,
            metadata=analytics.metadata,
            reach=reach,
            selectors=spec.resource_selectors,
            recommenders={spec.type: spec.config or {}},
            period_seconds=strategy.period_seconds if strategy.completion_strategy_type == "Periodical" else math.inf,
            is_suspended=bool(spec.suspend),
            status=analytics.status,
        )

    @property
    def key(self) -> tuple[str, str]:
        return self.metadata.namespace, self.metadata.name

    @property
    def owner_key(self) -> tuple[str, str]:
        return self.metadata.namespace, self.metadata.uid or ""

    @property
    def requested_at(self) -> str | None:
        return (self.metadata.annotations or {}).get(objects.REQUESTED_AT_ANNOTATION)

    @property
    def results_selector(self) -> str:
        return f"{objects.ANALYTICS_NAME_LABEL}={shorten(self.metadata.name)}"

    def result_name(self, type_: AnalyticsType, target: TargetRef) -> str:
        suffix = f"-{type_.lower()}-{short_hash(target.identity)}"
        return shorten(self.metadata.name, _NAME_LIMIT - len(suffix)) + suffix

    def result_metadata(self, type_: AnalyticsType, workload: Workload) -> Metadata:
        owner, target = self.metadata, workload.ref
        own_labels = {
            objects.ANALYTICS_NAME_LABEL: owner.name,
            objects.ANALYTICS_TYPE_LABEL: type_.value,
            objects.ANALYTICS_UID_LABEL: owner.uid,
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
        return Metadata(
            name=self.result_name(type_, target), namespace=owner.namespace, labels=labels, owner_references=owners
        )


def _claims(label: str) -> bool:
    domain = f".{label.rpartition('/')[0]}"
    return label in _CLAIMING_LABELS or any(domain.endswith(f".{claiming}") for claiming in _CLAIMING_DOMAINS)
