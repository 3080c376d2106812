"""Reads what a cluster had, requested and used in the past, by namespace."""

from collections.abc import Iterator
from functools import partial

from sizewright.base.units import CPU, DAY, GIB, HOUR, MEMORY
from sizewright.domain.history import METRIC_NAMES
from sizewright.domain.spending import COST, Reading
from sizewright.prom.failures import Piece, answers
from sizewright.prom.prices import NODE_COST
from sizewright.prom.promql import REAL_CONTAINERS, label_matchers
from sizewright.prom.replies import Samples
from sizewright.prom.session import PromClient

_MOST_STEPS = 1500
_RESOURCES = {CPU: ("cores", 1), MEMORY: ("gib", GIB), "nvidia_com_gpu": ("gpus", 1)}


def read_spending(client: PromClient, since: int, now: int, *, with_costs: bool) -> tuple[int, list[Reading]]:
    """With the seconds that each sample stands for."""
    step = HOUR * next((one for one in (1, 2, 3, 6, 12) if (now - since) / HOUR / one <= _MOST_STEPS), DAY // HOUR)

    def of(metric: str, *matchers: str) -> str:
        return f"{metric}{{{','.join((*matchers, *label_matchers(client.settings.labels)))}}}"

    def by_namespace(expression: str) -> str:
        # A second scrape must not count twice.
        return f"sum by (namespace, resource) (max by (namespace, pod, container, resource) ({expression}))"

    sized, ended = (
        f'resource=~"{"|".join(_RESOURCES)}"',
        of("kube_pod_status_phase", 'phase=~"Succeeded|Failed|Pending"'),
    )
    queries = {
        "requested": by_namespace(
            f"{of('kube_pod_container_resource_requests', sized)} unless on (namespace, pod) {ended} == 1"
        ),
        "capacity": f"sum by (resource) (max by (node, resource) ({of('kube_node_status_capacity', sized)}))",
        "used_cores": by_namespace(f"rate({of(METRIC_NAMES[CPU], REAL_CONTAINERS)}[10m])"),
        "used_gib": f"{by_namespace(of(METRIC_NAMES[MEMORY], REAL_CONTAINERS))} / {GIB}",
    } | ({COST: f"sum(max by (node, exported_node) ({of(NODE_COST)}))"} if with_costs else {})
    whole = Piece([None], since // step * step + step, now // step * step, step)

    def request(query: str, piece: Piece[None]) -> list[Samples]:
        return client.query_range(query, piece.first, piece.last, step)

    replies = ((name, reply) for name, query in queries.items() for _, reply in answers(whole, partial(request, query)))
    return step, [one for name, reply in replies for one in _readings(name, reply)]


def _readings(name: str, reply: list[Samples]) -> Iterator[Reading]:
    for one in reply:
        unit, size = _RESOURCES.get(one.labels.get("resource", ""), ("", 1))
        yield Reading(f"{name}_{unit}" if unit else name, one.labels.get("namespace", ""), one.times, one.values / size)
