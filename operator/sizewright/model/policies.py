"""What a namespace demands of its pods."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction

from sizewright.model.pods import Container, ObjectKey
from sizewright.model.quantities import SIZED, Amounts
from sizewright.model.selectors import LabelSelector, Requirement


@dataclass(frozen=True, slots=True)
class LimitRule:
    """One item of a LimitRange."""

    source: str
    is_for_pod: bool = False
    min: Amounts = field(default_factory=dict)
    max: Amounts = field(default_factory=dict)
    max_ratio: Mapping[str, Fraction] = field(default_factory=dict)
    default_limits: Amounts = field(default_factory=dict)
    default_requests: Amounts = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Quota:
    name: str
    # By `requests.cpu`, `limits.memory`, `pods` and the like.
    hard: Amounts
    used: Amounts = field(default_factory=dict)
    # Each key is a scope's name.
    scopes: tuple[Requirement, ...] = ()


@dataclass(frozen=True, slots=True)
class Budget:
    """A PodDisruptionBudget. One without a selector covers no pod."""

    name: str
    selector: LabelSelector | None
    min_available: int | str | None
    max_unavailable: int | str | None


@dataclass(frozen=True, slots=True)
class VpaPolicy:
    resources: tuple[str, ...] = SIZED
    min_allowed: Amounts = field(default_factory=dict)
    max_allowed: Amounts = field(default_factory=dict)
    scales_limits: bool = True


@dataclass(frozen=True, slots=True)
class Vpa:
    name: str
    target: ObjectKey
    # In any mode but Off.
    is_active: bool
    is_ours: bool = False
    # Both by container; `*` is the policy for the rest.
    recommended: Mapping[str, Amounts] = field(default_factory=dict)
    policies: Mapping[str, VpaPolicy] = field(default_factory=dict)

    def policy(self, container_name: str) -> VpaPolicy:
        return self.policies.get(container_name) or self.policies.get("*") or VpaPolicy()

    def recreate(self, container: Container) -> Container:
        """The size that an evicted container comes back with."""
        policy, requests, limits = self.policy(container.name), dict(container.requests), dict(container.limits)
        for resource, target in self.recommended.get(container.name, {}).items():
            if not self.is_active or resource not in policy.resources:
                continue
            target = min(max(target, policy.min_allowed.get(resource, 0)), policy.max_allowed.get(resource, 2**63))
            if limit := limits.get(resource):
                if policy.scales_limits:
                    limits[resource] = limit * target // (container.request(resource) or limit)
                else:
                    target = min(target, limit)
            requests[resource] = target
        return replace(container, requests=requests, limits=limits)


@dataclass
class Policies:
    """Those of one namespace."""

    limit_rules: list[LimitRule] = field(default_factory=list)
    quotas: list[Quota] = field(default_factory=list)
    budgets: list[Budget] = field(default_factory=list)
    vpas: list[Vpa] = field(default_factory=list)
    # The class that pods get if they name none.
    default_priority_class: str = ""
    # The kinds that could not be listed, and why.
    unreadable: dict[str, str] = field(default_factory=dict)

    @property
    def container_defaults(self) -> Container:
        """Admission takes the first default that it meets, in no set order; this takes the first by name."""
        rules = [rule for rule in reversed(self.limit_rules) if not rule.is_for_pod]
        requests = {resource: amount for rule in rules for resource, amount in rule.default_requests.items()}
        limits = {resource: amount for rule in rules for resource, amount in rule.default_limits.items()}
        return Container("", requests=requests, limits=limits)
