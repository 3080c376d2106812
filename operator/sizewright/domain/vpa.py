"""A VerticalPodAutoscaler, and what its admission controller does to a container."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from sizewright.base.units import MAX_AMOUNT, SIZED, Amounts
from sizewright.domain.pods import Container, ObjectKey

# The name in spec.recommenders by which a VPA asks for our advice.
RECOMMENDER_NAME = "sizewright"
# A condition of the VPA. Its message names the Recommendation, so that two Analytics do not take turns.
FED_BY = "FedBySizewright"
USUAL_MIN_REPLICAS = 2


@dataclass(frozen=True, slots=True)
class VpaPolicy:
    resources: tuple[str, ...] = SIZED
    min_allowed: Amounts = field(default_factory=dict)
    max_allowed: Amounts = field(default_factory=dict)
    scales_limits: bool = True

    def bounded(self, resource: str, amount: int) -> int:
        return min(max(amount, self.min_allowed.get(resource, 0)), self.max_allowed.get(resource, MAX_AMOUNT))


@dataclass(frozen=True, slots=True)
class Vpa:
    name: str
    target: ObjectKey
    # In any mode but Off.
    is_active: bool
    is_ours: bool = False
    # Sizewright is its recommender.
    is_served: bool = False
    # Both by container; `*` is the policy for the rest.
    recommended: Mapping[str, Amounts] = field(default_factory=dict)
    policies: Mapping[str, VpaPolicy] = field(default_factory=dict)
    generation: int = 0
    # The namespace and the name of the Recommendation that keeps its numbers up.
    fed_by: str | None = None
    # The updater changes running pods only where there are this many. It is infinite in mode Initial.
    least_updated: float = USUAL_MIN_REPLICAS

    def policy(self, container_name: str) -> VpaPolicy:
        return self.policies.get(container_name) or self.policies.get("*") or VpaPolicy()

    def recreate(self, container: Container) -> Container:
        """The size that an evicted container comes back with."""
        policy, requests, limits = self.policy(container.name), dict(container.requests), dict(container.limits)
        for resource, target in self.recommended.get(container.name, {}).items():
            if not self.is_active or resource not in policy.resources:
                continue
            target = policy.bounded(resource, target)
            if limit := limits.get(resource):
                if policy.scales_limits:
                    limits[resource] = limit * target // (container.request(resource) or limit)
                else:
                    target = min(target, limit)
            requests[resource] = target
        return replace(container, requests=requests, limits=limits)
