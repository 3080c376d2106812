"""What a namespace demands of its pods."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction

from sizewright.base.units import CPU, Amounts
from sizewright.domain.constraints import Selector, selects
from sizewright.domain.pods import Container, ObjectKey, PodShape, qos_class
from sizewright.domain.vpa import Vpa
from sizewright.domain.workload import Workload, scaled_count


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
    scopes: Selector = ()


@dataclass(frozen=True, slots=True)
class Budget:
    """A PodDisruptionBudget. One without a selector covers no pod."""

    name: str
    selector: Selector | None
    min_available: int | str | None
    max_unavailable: int | str | None


@dataclass
class Policies:
    """Those of one namespace."""

    limit_rules: list[LimitRule] = field(default_factory=list)
    quotas: list[Quota] = field(default_factory=list)
    budgets: list[Budget] = field(default_factory=list)
    # By their target.
    vpas: dict[ObjectKey, list[Vpa]] = field(default_factory=dict)
    # The class that pods get if they name none.
    default_priority_class: str = ""
    # Those of the Namespace that set keys. None if it could not be read.
    annotations: Mapping[str, str] | None = field(default_factory=dict)
    labels: Mapping[str, str] = field(default_factory=dict)
    # The PersistentVolumeClaims that pods on several nodes can mount at once.
    shared_claims: set[str] = field(default_factory=set)
    # The kinds that could not be listed, and why.
    unreadable: dict[str, str] = field(default_factory=dict)

    @property
    def container_defaults(self) -> Container:
        """Admission takes the first default that it meets, in no set order; this takes the first by name."""
        rules = [rule for rule in reversed(self.limit_rules) if not rule.is_for_pod]
        requests = {resource: amount for rule in rules for resource, amount in rule.default_requests.items()}
        limits = {resource: amount for rule in rules for resource, amount in rule.default_limits.items()}
        return Container("", requests=requests, limits=limits)


def least_replicas(workload: Workload, policies: Policies) -> tuple[int, str]:
    """With its rule; 0 without a budget. Other pods under the same budget are not counted on."""
    bounds = ((_least(budget), f"PodDisruptionBudget {budget.name}") for budget in _covering(workload, policies))
    return max(((count, rule) for count, rule in bounds if count), default=(0, ""))


def blocking(workload: Workload, policies: Policies) -> list[Budget]:
    """Those that allow no disruption at any count."""
    return [budget for budget in _covering(workload, policies) if _least(budget) is None]


def _covering(workload: Workload, policies: Policies) -> list[Budget]:
    return [budget for budget in policies.budgets if selects(budget.selector, workload.pod_labels)]


def _least(budget: Budget) -> int | None:
    if budget.max_unavailable is not None:
        return 1 if scaled_count(budget.max_unavailable, 1) else None
    if isinstance(budget.min_available, str):
        # A percentage under 100 leaves room by 100 pods.
        return next((count for count in range(1, 101) if scaled_count(budget.min_available, count) < count), None)
    return (budget.min_available or 0) + 1


def quotas_on(workload: Workload, shape: PodShape, policies: Policies) -> list[Quota]:
    if not policies.quotas:
        return []
    scopes = {
        "BestEffort" if qos_class(shape) == "BestEffort" else "NotBestEffort": "",
        "Terminating" if shape.has_deadline else "NotTerminating": "",
    }
    if priority_class := workload.priority_class or policies.default_priority_class:
        scopes["PriorityClass"] = priority_class
    return [quota for quota in policies.quotas if selects(quota.scopes, scopes)]


def exceeds_ratio(resource: str, request: int, limit: int, ratio: Fraction) -> bool:
    """In the API server's floating-point arithmetic, which refuses some exact ratios."""
    scale = 1 if resource == CPU else 1000
    return float(limit * scale) / float(request * scale) * 1000 > ratio * 1000
