"""The replica counts that leave a disruption budget room to evict a pod."""

from sizewright.model.policies import Budget, Policies
from sizewright.model.workload import Workload, scaled_count


def least_replicas(workload: Workload, policies: Policies) -> tuple[int, str]:
    """With its rule; 0 without a budget. Other pods under the same budget are not counted on."""
    bounds = ((_least(budget), f"PodDisruptionBudget {budget.name}") for budget in _covering(workload, policies))
    return max(((count, rule) for count, rule in bounds if count), default=(0, ""))


def blocking(workload: Workload, policies: Policies) -> list[Budget]:
    """Those that allow no disruption at any count."""
    return [budget for budget in _covering(workload, policies) if _least(budget) is None]


def _covering(workload: Workload, policies: Policies) -> list[Budget]:
    return [budget for budget in policies.budgets if budget.selector and budget.selector.matches(workload.pod_labels)]


def _least(budget: Budget) -> int | None:
    if budget.max_unavailable is not None:
        return 1 if scaled_count(budget.max_unavailable, 1) else None
    if isinstance(budget.min_available, str):
        # A percentage under 100 leaves room by 100 pods.
        return next((count for count in range(1, 101) if scaled_count(budget.min_available, count) < count), None)
    return (budget.min_available or 0) + 1
