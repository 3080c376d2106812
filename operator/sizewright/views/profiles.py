"""The cost and the risk of each profile, side by side."""

import csv
import sys
from collections.abc import Sequence
from typing import NamedTuple, Self

from sizewright.api.bill import Bill
from sizewright.api.recommendation import Recommendation, Totals, by_workload
from sizewright.api.totals import money
from sizewright.views.bill import table_lines
from sizewright.views.terminal import wrapped


class ProfileOutcome(NamedTuple):
    profile: str
    nodes: int
    monthly: float
    freed_cores: float
    freed_gib: float
    # The mean over the containers that have safe advice.
    time_above_cpu_request: float
    # Of the worst node.
    time_short_of_cpu: float
    time_short_of_memory: float

    @classmethod
    def of(cls, profile: str, bill: Bill, advice: Sequence[Recommendation]) -> Self:
        replays = (one.status.evidence.replay for one, *_ in by_workload(advice) if one.is_safe and one.status.evidence)
        scores = (each.proposed.cpu_time_above_request for one in replays if one for each in one.containers or ())
        shares, saving = [one for one in scores if one is not None], Totals.of(advice).saving
        return cls(
            profile,
            sum(one.proposed.nodes for one in bill.pools),
            bill.monthly.proposed,
            round(saving.cpu_cores, 3) if saving else 0,
            round(saving.memory_gib, 3) if saving else 0,
            round(sum(shares) / max(len(shares), 1), 6),
            round(max(one.time_short_of_cpu or 0 for one in bill.pools), 6),
            round(max(one.time_short_of_memory or 0 for one in bill.pools), 6),
        )


def print_profiles(outcomes: Sequence[ProfileOutcome], bill: Bill) -> None:
    header = "PROFILE", "NODES", "A MONTH", "CORES FREED", "GIB FREED", "OVER REQUEST", "SHORT OF CPU", "OF MEMORY"
    rows = [
        (name, str(nodes), f"{monthly:,.0f}", f"{cores:z,.1f}", f"{gib:z,.1f}", *(f"{one:.1%}" for one in shares))
        for name, nodes, monthly, cores, gib, *shares in outcomes
    ]
    sentences = (
        f"Today the nodes cost {money(bill.monthly.present, bill.currency)} a month, and with today's requests packed "
        f"{money(bill.monthly.tidied, bill.currency)}. Each row is the bill with that profile's safe advice.",
        "OVER REQUEST is the share of the history in which a container would have used more CPU than it requests. "
        "That slows it only on a full node, and the last two columns say how often the worst node was full.",
        f"The prices come from {bill.prices}.",
        "A key or a profile that a Namespace or a workload sets for itself holds in every row.",
    )
    print(*table_lines(header, rows, "<>>>>>>>"), "", *(wrapped(one, "") for one in sentences), sep="\n")


def print_profiles_csv(outcomes: Sequence[ProfileOutcome]) -> None:
    csv.writer(sys.stdout, lineterminator="\n").writerows([ProfileOutcome._fields, *outcomes])
