"""The bill: what the nodes cost today, packed as they are, and packed after the advice."""

from collections.abc import Sequence
from enum import StrEnum
from typing import Self

from pydantic import Field

from sizewright.api.coverage import Coverage
from sizewright.api.objects import ApiModel, Figure, Json, changed
from sizewright.base.errors import InputError, Reason
from sizewright.base.groups import grouped_by

IDLE, NO_GROUP = "(idle)", "(none)"


class Scaler(StrEnum):
    """What removes a pool's nodes, or bills its pods."""

    CLUSTER_AUTOSCALER = "ClusterAutoscaler"
    KARPENTER = "Karpenter"
    FARGATE = "Fargate"
    AUTOPILOT = "Autopilot"
    NONE = "None"


class Cost(ApiModel):
    """Nodes, and their price."""

    nodes: int
    """How many."""
    monthly: float
    """Money in 730 hours, for those that have a price."""


class Monthly(ApiModel):
    """Money in 730 hours."""

    present: float
    """For today's nodes."""
    tidied: float
    """For those that today's requests need."""
    proposed: float
    """For those that are needed after the advice that is safe to apply."""
    waiting: float
    """After all advice, with its later steps and what is not safe."""


class PinnedNode(ApiModel):
    """A node that cannot be drained."""

    node: str
    """Its name."""
    reason: str
    """What keeps it, such as BarePod or DisruptionBudget."""
    pod: str | None = None
    """The pod that does, with its namespace."""


class OtherTypes(ApiModel):
    """Nodes that would suit a pool's new requests better."""

    types: dict[str, int]
    """How many of each instance type."""
    saving: float
    """Money in 730 hours, beyond what the advice saves."""


class PoolBill(ApiModel):
    """One pool of nodes."""

    name: str
    """The pool."""
    cluster: str | None = None
    """Its cluster, in a bill of several."""
    scaler: Scaler
    """What removes its nodes, or bills its pods."""
    present: Cost
    """Today."""
    tidied: Cost
    """With today's requests, packed."""
    proposed: Cost
    """With the safe advice, packed."""
    bound_by: str
    """What keeps it from having fewer nodes after the advice."""
    under_threshold: bool | None = None
    """False where more nodes could be drained, were they not above cluster-autoscaler's threshold."""
    time_short_of_cpu: Figure | None = None
    """At most this share of the history, its worst node would have had too little CPU after the advice."""
    time_short_of_memory: Figure | None = None
    """The same for memory."""
    pinned: list[PinnedNode] | None = None
    """The first 20 of its nodes that cannot be drained."""
    swapped_to: dict[str, int] | None = None
    """The cheaper instance types that Karpenter would swap in, and how many of each."""
    other_types: OtherTypes | None = None
    """Set where other instance types would save more."""


class GroupBill(ApiModel):
    """What one namespace, or one value of a label, spends. The groups add up to the bill."""

    name: str
    """Its name. (idle) is the capacity that nobody requests."""
    monthly: float
    """Money in 730 hours."""
    requested_cores: Figure = 0
    """What its pods request."""
    requested_gib: Figure = Field(default=0, validation_alias="requestedGiB", serialization_alias="requestedGiB")
    """The same in GiB of memory."""
    used_cores: Figure = 0
    """The mean usage of those of its pods that have advice on their requests."""
    used_gib: Figure = Field(default=0, validation_alias="usedGiB", serialization_alias="usedGiB")
    """The same in GiB of memory."""
    saving: float = 0
    """Its part of what the bill would fall by. That of (idle) is what tidying alone gives."""
    realised: float | None = None
    """For a period of the past: what applied advice saved in it."""


class Period(ApiModel):
    """A week or a month of the past. Its figures are a month's rate, but for what was realised."""

    start: str
    """Its first day, in UTC."""
    hours: Figure
    """The time within it that has samples."""
    monthly: float
    """For all nodes."""
    groups: list[GroupBill]
    """Who spent it."""


class Bill(ApiModel):
    """An estimate. Nothing acts on it."""

    cluster: str | None = None
    """The cluster, where it is of one."""
    prices: str
    """Where the prices come from."""
    currency: str | None = None
    """A label for the money."""
    price_list: Json | None = None
    """Those of the instance types that it names, in the form of a price file. Absent where the keys gave them."""
    keys: dict[str, str] | None = None
    """The keys about pools that it was drawn up with."""
    monthly: Monthly
    """The totals."""
    pools: list[PoolBill]
    """The same for each pool."""
    grouped_by: str
    """The word namespace, or the key of a label."""
    groups: list[GroupBill]
    """Who spends today's bill."""
    periods: list[Period] | None = None
    """The past."""
    unpriced_nodes: list[str] | None = None
    """Those that no figure includes."""
    notes: list[str] | None = None
    """What else a reader must know."""
    coverage: Coverage | None = None
    """The pods that have advice, and those that have none."""

    @classmethod
    def of_all(cls, bills: Sequence["Bill"]) -> Self:
        def each(bill: Bill, texts: Sequence[str] | None) -> list[str]:
            return [f"{bill.cluster}: {text}" for text in texts or ()]

        if len({one.currency for one in bills}) > 1:
            named = ", ".join(f"{one.cluster} in {one.currency or 'none'}" for one in bills)
            raise InputError(Reason.INVALID_SETTING, f"bills in different currencies do not add up: {named}")
        periods = grouped_by((period for one in bills for period in one.periods or ()), lambda one: one.start)
        return cls(
            prices=", and ".join(dict.fromkeys(one.prices for one in bills)),
            currency=bills[0].currency,
            monthly=Monthly(
                **{name: round(sum(getattr(one.monthly, name) for one in bills), 2) for name in Monthly.model_fields}
            ),
            pools=[changed(pool, cluster=one.cluster) for one in bills for pool in one.pools],
            grouped_by=bills[0].grouped_by,
            groups=summed([group for one in bills for group in one.groups]),
            periods=[
                Period(
                    start=start,
                    hours=max(one.hours for one in own),
                    monthly=round(sum(one.monthly for one in own), 2),
                    groups=summed([group for one in own for group in one.groups]),
                )
                for start, own in sorted(periods.items())
            ]
            or None,
            unpriced_nodes=[text for one in bills for text in each(one, one.unpriced_nodes)] or None,
            notes=[text for one in bills for text in each(one, one.notes)] or None,
            coverage=Coverage.of_all([one.coverage for one in bills]),
        )


def summed(groups: Sequence[GroupBill], name: str | None = None) -> list[GroupBill]:
    """Those of one name as one, or all under the name that is given. The dearest comes first."""

    def total(own: Sequence[GroupBill], field: str) -> float | None:
        known = [figure for one in own if (figure := getattr(one, field)) is not None]
        return round(sum(known), 6) if known else None

    alike, fields = grouped_by(groups, lambda one: name or one.name), GroupBill.model_fields.keys() - {"name"}
    found = (
        GroupBill.model_validate({"name": key, **{one: total(own, one) for one in fields}})
        for key, own in alike.items()
    )
    return sorted(found, key=lambda one: (one.name == IDLE, -one.monthly, one.name))
