"""The bill of past weeks or months."""

from collections.abc import Iterable, Mapping, Sequence

import pandas as pd

from sizewright.api.bill import IDLE, NO_GROUP, GroupBill, Period, summed
from sizewright.api.follow_up import Realised
from sizewright.api.totals import HOURS_A_MONTH
from sizewright.base.units import HOUR
from sizewright.domain.spending import COST, Reading

_FIGURES = ["requested_cores", "requested_gib", "used_cores", "used_gib"]


def periods_of(
    readings: Sequence[Reading],
    step: int,
    frequency: str,
    rates: Mapping[str, float],
    factors: Mapping[str, float],
    weights: Mapping[str, Mapping[str, float]] | None,
    realised: Iterable[tuple[str, Realised]],
) -> list[Period]:
    """`rates` are those of an hour of cores, gib and gpus, and `factors` correct them for each namespace.

    `weights` divide each namespace between the groups.
    """
    if not readings:
        return []
    frames = (
        pd.DataFrame({"figure": one.figure, "namespace": one.namespace, "time": one.times, "value": one.values})
        for one in readings
    )
    table = pd.concat(frames).pivot_table("value", ["time", "namespace"], "figure", "max")
    table = table.reindex(columns=[COST, *_FIGURES, "requested_gpus", *(f"capacity_{unit}" for unit in rates)]).fillna(
        0
    )
    table["monthly"], by_size = (
        sum(table[f"{kind}_{unit}"] * rate for unit, rate in rates.items()) for kind in ("requested", "capacity")
    )
    table["nodes"] = table[COST].where(table[COST] > 0, by_size * factors[""])
    table = table.reset_index()
    table["monthly"] *= table["namespace"].map(factors).fillna(1)
    # A time at which nothing tells of the nodes is a gap in the record.
    table = table[table.groupby("time")["nodes"].transform("sum") > 0]
    saved = list(realised)
    return [
        _period(period, own, step, weights, saved)
        for period, own in table.groupby(pd.to_datetime(table["time"] - 1, unit="s").dt.to_period(frequency))
    ]


def _period(
    period: pd.Period,
    own: pd.DataFrame,
    step: int,
    weights: Mapping[str, Mapping[str, float]] | None,
    realised: Sequence[tuple[str, Realised]],
) -> Period:
    steps = own["time"].nunique()
    means = own[own["namespace"] != ""].groupby("namespace")[["monthly", *_FIGURES]].sum() / steps
    means["monthly"] *= HOURS_A_MONTH
    # cAdvisor's series may not reach as far back.
    for name in ("used_cores", "used_gib"):
        means[name] *= steps / max(own.loc[own[name] > 0, "time"].nunique(), 1)
    groups = [
        GroupBill.model_validate({"name": name, **(row * weight), "monthly": round(row["monthly"] * weight, 2)})
        for namespace, row in means.iterrows()
        for name, weight in ({namespace: 1} if weights is None else weights.get(str(namespace), {NO_GROUP: 1})).items()
    ]
    start, end = period.start_time.timestamp(), period.end_time.timestamp()
    for name, one in realised:
        since, until = one.since.timestamp(), one.until.timestamp()
        if (overlap := min(end, until) - max(start, since)) > 0:
            groups.append(GroupBill(name=name, monthly=0, realised=round(one.total * overlap / (until - since), 2)))
    monthly = round(own["nodes"].sum() / steps * HOURS_A_MONTH, 2)
    idle = GroupBill(name=IDLE, monthly=round(monthly - sum(one.monthly for one in groups), 2))
    return Period(
        start=f"{period.start_time:%Y-%m-%d}",
        hours=steps * step / HOUR,
        monthly=monthly,
        groups=summed([*groups, idle]),
    )
