"""Who spends the bill. Each pod pays for the part of its node that it requests, and the rest is idle."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import pandas as pd

from sizewright.api.bill import IDLE, GroupBill, PoolBill, summed
from sizewright.base.units import Amounts

_SUMMED = ["monthly", "requested_cores", "requested_gib", "used_cores", "used_gib", "saving"]


class Share(NamedTuple):
    """Of one pod."""

    name: str
    namespace: str
    pool: str
    monthly: float
    requested_cores: float
    requested_gib: float
    requested_gpus: int
    used_cores: float
    used_gib: float
    # The worth of the requests that its advice frees.
    freed: float


def part_of(requests: Amounts, by_unit: Mapping[str, float]) -> float:
    return sum(requests.get(name, 0) * rate for name, rate in by_unit.items())


def table_of(shares: Iterable[Share]) -> pd.DataFrame:
    return pd.DataFrame(list(shares), columns=Share._fields)


def groups_of(shares: pd.DataFrame, pools: Sequence[PoolBill]) -> list[GroupBill]:
    """What a pool saves goes to those who free its requests."""
    saved = pd.Series([one.tidied.monthly - one.proposed.monthly for one in pools], [one.name for one in pools])
    freed = shares["freed"].astype(float)
    moved = freed.groupby(shares["pool"]).transform("sum")
    gain = shares["pool"].map(saved.groupby(level=0).sum()).astype(float)
    # Where cuts and raises cancel out, a share of their sum means nothing.
    is_clear = (gain * moved > 0) & (moved.abs() > freed.abs().groupby(shares["pool"]).transform("sum") / 4)
    sums = shares.assign(saving=(gain * freed / moved).where(is_clear, 0)).groupby("name")[_SUMMED].sum()
    groups = [
        GroupBill.model_validate({"name": name, **row})
        for name, row in sums.astype(float).round({"monthly": 2, "saving": 2}).iterrows()
    ]
    present, proposed = sum(one.present.monthly for one in pools), sum(one.proposed.monthly for one in pools)
    rest = (
        round(present - sum(one.monthly for one in groups), 2),
        round(present - proposed - sum(one.saving for one in groups), 2),
    )
    return summed([*groups, GroupBill(name=IDLE, monthly=rest[0], saving=rest[1])])
