"""The bill as tables and sentences."""

import csv
import sys
from collections.abc import Iterator, Sequence

from sizewright.api.bill import Bill, Cost, GroupBill, PoolBill, summed
from sizewright.api.totals import Pin, abridge, money
from sizewright.base.units import plural
from sizewright.views.terminal import as_cell, printable, styled, wrapped

_PINS_SHOWN = 3
_FIGURES = "monthly", "requested_cores", "requested_gib", "used_cores", "used_gib"


def print_bill(bill: Bill, *, with_groups: bool) -> None:
    total = [
        Cost(nodes=sum(getattr(one, stage).nodes for one in bill.pools), monthly=getattr(bill.monthly, stage))
        for stage in ("present", "tidied", "proposed")
    ]
    rows = [(pool_name(one), *_costs(one.present, one.tidied, one.proposed), one.bound_by) for one in bill.pools]
    rows += [("total", *_costs(*total), "")] if len(rows) > 1 else []
    lines = table_lines(("POOL", "TODAY", "", "TIDIED", "", "WITH THE ADVICE", "", "BOUND BY"), rows, "<<><><><")
    if with_groups:
        header: tuple[str, ...] = bill.grouped_by.upper(), "COST", "CORES", "USED", "GIB", "USED", "SAVING"
        lines += ["", *table_lines(header, [(one.name, *_figures(one), f"{one.saving:z,.0f}") for one in bill.groups])]
    if bill.periods:
        header = (
            "FROM",
            bill.grouped_by.upper() if with_groups else "",
            "A MONTH",
            "CORES",
            "USED",
            "GIB",
            "USED",
            "SAVED",
        )
        each = (
            (one.start, group)
            for one in bill.periods
            for group in ([*one.groups, *summed(one.groups, "total")] if with_groups else summed(one.groups, " "))
        )
        lines += [
            "",
            *table_lines(
                header,
                [(start, one.name, *_figures(one), f"{one.realised or 0:z,.0f}") for start, one in each],
                "<<>>>>>>",
            ),
        ]
    print(*lines, "", *(wrapped(one, "") for one in sentences(bill)), sep="\n")


def pool_name(pool: PoolBill) -> str:
    return f"{pool.cluster}/{pool.name}" if pool.cluster else pool.name


def _costs(present: Cost, *later: Cost) -> Iterator[str]:
    yield from (plural(present.nodes, "node"), f"{present.monthly:,.0f}")
    yield from (text for one in later for text in (str(one.nodes), f"{one.monthly:,.0f}"))


def _figures(one: GroupBill) -> tuple[str, ...]:
    sizes = one.requested_cores, one.used_cores, one.requested_gib, one.used_gib
    return f"{one.monthly:z,.0f}", *(f"{size:,.1f}" if size else "-" for size in sizes)


def table_lines(header: Sequence[str], rows: Sequence[Sequence[str]], sides: str = "<>>>>>>") -> list[str]:
    """A title spans the untitled column after it."""
    rows = [list(map(printable, row)) for row in rows]
    spans = [
        index + 1 < len(header) and not header[index + 1] and sides[index + 1] == ">" for index in range(len(header))
    ]
    widths = [
        max(len(title) * (not spans[index]), *(len(row[index]) for row in rows)) for index, title in enumerate(header)
    ]
    titles = []
    for index, title in enumerate(header):
        if spans[index]:
            widths[index + 1] = max(widths[index + 1], len(title) - widths[index] - 2)
            titles.append(f"{title:<{widths[index] + widths[index + 1] + 2}}")
        elif not (index and spans[index - 1]):
            titles.append(f"{printable(title):{sides[index]}{widths[index]}}")
    body = (
        "  ".join(f"{cell:{side}{width}}" for cell, side, width in zip(row, sides, widths, strict=True)) for row in rows
    )
    return [styled("  ".join(titles).rstrip(), bold=True), *(line.rstrip() for line in body)]


def sentences(bill: Bill) -> Iterator[str]:
    monthly = bill.monthly

    def change(before: float, after: float) -> str:
        return f"{'saves' if after <= before else 'adds'} {money(abs(before - after), bill.currency)}"

    yield (
        f"The nodes cost {money(monthly.present, bill.currency)} a month. Packing today's requests "
        f"{change(monthly.present, monthly.tidied)}, and the safe advice "
        f"{change(monthly.tidied, monthly.proposed)} beyond that."
    )
    if monthly.waiting != monthly.proposed:
        yield f"What waits for a later step or a decision {change(monthly.proposed, monthly.waiting)} more."
    for pool in bill.pools:
        yield from (f"Pool {pool_name(pool)}: {one}." for one in _of_pool(pool, bill.currency))
    short = [
        max((getattr(one, f"time_short_of_{name}") or 0 for one in bill.pools), default=0) for name in ("cpu", "memory")
    ]
    yield (
        f"At past usage, the fullest node that stays would have been short of CPU for at most {short[0]:.1%} of the "
        f"time, and of memory for {short[1]:.1%}."
        if any(short)
        else "At past usage, no node that stays would have been short of CPU or memory."
    )
    yield f"The prices come from {bill.prices}."
    if names := bill.unpriced_nodes:
        yield f"No figure includes {plural(len(names), 'node')} without a price: {abridge(names, len(names), 10)}."
    yield from (f"{note}." for note in bill.notes or ())


def _of_pool(pool: PoolBill, currency: str | None) -> Iterator[str]:
    def listed(types: dict[str, int]) -> str:
        return " and ".join(f"{count} of {name}" for name, count in types.items())

    if pool.under_threshold is False:
        yield "its pods would fit fewer nodes, but cluster-autoscaler removes none that is above scale-down-threshold"
    if pool.swapped_to:
        yield f"Karpenter would swap in {listed(pool.swapped_to)}"
    if other := pool.other_types:
        yield f"{listed(other.types)} would hold the new requests, and save {money(other.saving, currency)} more"
    words = {pin.value: pin.words for pin in Pin}
    for one in (pool.pinned or [])[:_PINS_SHOWN]:
        yield f"{one.node} stays, since it {words.get(one.reason, one.reason)}{f' ({one.pod})' if one.pod else ''}"
    if len(pool.pinned or ()) > _PINS_SHOWN:
        yield "more of its nodes are pinned, which -o json lists"


def print_csv(bill: Bill, *, with_groups: bool) -> None:
    """One table: the past if it was asked for, else the groups if they were, else the pools."""
    rows: list[Sequence[object]]
    if bill.periods:
        rows = [("start", "hours", "name", *_FIGURES, "realised")]
        rows += (
            (
                period.start,
                period.hours,
                as_cell(one.name),
                *(round(getattr(one, name), 3) for name in _FIGURES),
                one.realised or 0,
            )
            for period in bill.periods
            for one in period.groups
        )
    elif with_groups:
        rows = [("name", *_FIGURES, "saving")]
        rows += (
            (as_cell(one.name), *(round(getattr(one, name), 3) for name in _FIGURES), one.saving) for one in bill.groups
        )
    else:
        stages = "present", "tidied", "proposed"
        rows = [
            (
                "cluster",
                "pool",
                "scaler",
                *(f"{stage}_{name}" for stage in stages for name in Cost.model_fields),
                "bound_by",
            )
        ]
        rows += (
            (
                *map(as_cell, (one.cluster or bill.cluster or "", one.name, one.scaler)),
                *(value for stage in stages for _, value in getattr(one, stage)),
                as_cell(one.bound_by),
            )
            for one in bill.pools
        )
    csv.writer(sys.stdout, lineterminator="\n").writerows(rows)
