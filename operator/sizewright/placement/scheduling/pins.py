"""What keeps a node from being drained, whatever room there is elsewhere."""

from sizewright.model.capacity import ClusterPod, Pin
from sizewright.model.policies import Budget
from sizewright.model.scheduling import DEFAULT_SCHEDULER, Match, Selector
from sizewright.model.selectors import LabelSelector
from sizewright.model.workload import scaled_count
from sizewright.placement.scheduling.nodes import Ints
from sizewright.placement.scheduling.pods import PodTable


def must_move(pod: ClusterPod) -> bool:
    return not pod.belongs_to_node and not pod.is_terminating


def find_pins(table: PodTable, where: Ints) -> dict[int, Pin]:
    """By node."""
    pins = {index: Pin.PROTECTED for index, node in enumerate(table.nodes.nodes) if node.is_protected}
    blocked = _blocked_by_budgets(table)
    for row, (pod, node) in enumerate(zip(table.pods, where.tolist(), strict=True)):
        if node == table.nowhere or not must_move(pod):
            continue
        if pod.pin:
            pins.setdefault(node, pod.pin)
        elif row in blocked:
            pins.setdefault(node, Pin.DISRUPTION_BUDGET)
        elif pod.constraints.unmodelled or pod.constraints.scheduler != DEFAULT_SCHEDULER:
            pins.setdefault(node, Pin.NOT_MODELLED)
    return pins


def _blocked_by_budgets(table: PodTable) -> set[int]:
    """One allowed disruption is enough, since a drain waits for each replacement."""
    covered, blocked = set[int](), set[int]()
    for namespace, budgets in table.snapshot.budgets.items():
        for budget in budgets:
            rows = table.selected(namespace, _selector(budget.selector))
            pods = [table.pods[row] for row in rows if not table.pods[row].is_terminating]
            # The eviction API refuses a pod that has two budgets.
            blocked |= covered.intersection(rows)
            covered.update(rows)
            if sum(pod.is_ready for pod in pods) <= _must_stay(budget, len(pods)):
                blocked.update(rows)
    return blocked


def _must_stay(budget: Budget, expected: int) -> int:
    if budget.max_unavailable is not None:
        return expected - scaled_count(budget.max_unavailable, expected)
    # A budget that sets neither allows no disruption.
    return expected if budget.min_available is None else scaled_count(budget.min_available, expected)


def _selector(selector: LabelSelector | None) -> Selector | None:
    if selector is None:
        return None
    return (
        *(Match(key, "In", (value,)) for key, value in (selector.match_labels or {}).items()),
        *(Match(one.key, one.operator, tuple(one.values or ())) for one in selector.match_expressions or ()),
    )
