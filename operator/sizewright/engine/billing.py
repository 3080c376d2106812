"""Gathers what the bill of a cluster needs: its nodes, their prices, and its past."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from sizewright.api.bill import Bill
from sizewright.api.follow_up import Realised
from sizewright.api.objects import changed
from sizewright.api.recommendation import Recommendation, by_workload
from sizewright.api.totals import HOURS_A_MONTH, TotalSaving
from sizewright.assess.bill.estate import Estate
from sizewright.assess.bill.resizings import Resizing
from sizewright.assess.coverage import Place
from sizewright.assess.room import has_node_autoscaler
from sizewright.base.errors import Reason, SizewrightError
from sizewright.base.units import WEEK
from sizewright.config.defaults import Defaults
from sizewright.config.layers import Config
from sizewright.domain.cluster import Snapshot
from sizewright.domain.idle import Volume
from sizewright.domain.pods import ObjectKey
from sizewright.domain.pools import Pools
from sizewright.domain.prices import NodePrices, UnitPrices
from sizewright.engine.coverage import places_in
from sizewright.kube.cluster_view import ClusterView, permitted
from sizewright.kube.parse_node_pools import NODE_POOLS, parse_node_pool
from sizewright.prom.prices import OPENCOST, read_prices
from sizewright.prom.session import PromClient
from sizewright.prom.spending import read_spending

if TYPE_CHECKING:
    from sizewright.assess.bill.statement import Statement

# Beyond this many, months are easier to read.
_MOST_WEEKS = 14


@dataclass(frozen=True, kw_only=True)
class BillOptions:
    group_by: str = "namespace"
    cluster: str | None = None
    # The start of the past that is wanted.
    since: int | None = None
    by: Literal["week", "month"] | None = None


def node_prices(
    cluster: ClusterView, defaults: Defaults, prom: PromClient | None, now: int, earlier: Bill | None = None
) -> NodePrices:
    """The one order of sources, for every figure in money. An `earlier` bill knows the operator's."""
    if defaults.prices:
        return NodePrices.listed(defaults.prices, "the price file")
    found = read_prices(prom, list(cluster.nodes.values()), now) if prom and cluster.nodes else NodePrices()
    return NodePrices.of_bill(earlier) if earlier and earlier.price_list and not found.source else found


def draw_up(
    cluster: ClusterView,
    snapshot: Snapshot,
    prices: NodePrices,
    config: Config,
    resizings: Mapping[Place, Resizing],
    now: int,
    options: BillOptions,
) -> "Statement":
    """Raises SizewrightError where there can be no bill."""
    # Importing pandas takes a quarter of a second, which a run without a bill need not pay.
    from sizewright.assess.bill.statement import Statement

    for plural in ("nodes", "pods", "poddisruptionbudgets"):
        if error := snapshot.unreadable.get(plural):
            raise SizewrightError(error.reason, f"the bill needs to list {plural} in the whole cluster: {error}")
    if not snapshot.nodes:
        raise SizewrightError(Reason.NO_NODES, "there is no bill, since the cluster has no nodes")
    is_served = cluster.discovery.serves(NODE_POOLS)
    node_pools = dict(permitted(lambda: cluster.listed(NODE_POOLS, parse_node_pool, None)) if is_served else ())
    has_claims = any(pod.claims for pod in snapshot.pods)
    volumes = permitted(lambda: cluster.candidates("PersistentVolume", None)) if has_claims else ()
    places = {one.claim: one.places for one in volumes if isinstance(one, Volume) and one.claim}
    pools = Pools(config.common, node_pools, has_node_autoscaler(snapshot))
    advised = places_in(cluster, None, {place: one.selected for place, one in resizings.items()})
    estate = Estate(snapshot, pools, prices, now, places, advised)
    if estate.unpriced and not estate.packed.nodes:
        types = sorted(
            {f"{one.instance_type or 'no instance type'}{' (spot)' * one.is_spot}" for one in estate.unpriced}
        )
        raise SizewrightError(
            Reason.INVALID_FILE, f"{prices.source} has no price for any node; they have {', '.join(types[:8])}"
        )
    return Statement(estate, resizings, config.replicas.overload_budget, options.group_by, options.cluster)


def with_past(
    statement: "Statement",
    bill: Bill,
    advice: Iterable[Recommendation],
    prom: PromClient,
    now: int,
    options: BillOptions,
) -> Bill:
    from sizewright.assess.bill.trend import periods_of

    estate, since = statement.estate, options.since or now
    has_costs, units = estate.prices.source == OPENCOST, estate.units
    step, readings = read_spending(prom, since, now, with_costs=has_costs)
    with_gpus = [one for one in estate.packed.nodes if one.gpus]
    beyond_size = sum(max(0, (estate.price(one) or 0) - units.cost(one.size)) for one in with_gpus)
    rates = {"cores": units.cpu, "gib": units.memory, "gpus": beyond_size / (sum(one.gpus for one in with_gpus) or 1)}
    costs = statement.shares.groupby(["namespace", "name"])["monthly"].sum() + 1e-9
    # So that a cluster which has not changed has the same bill all along.
    shares, sizes = (
        statement.shares.groupby("namespace").sum(numeric_only=True),
        [one.size for one in estate.nodes.values()],
    )
    by_size = sum(map(units.cost, sizes)) + rates["gpus"] * sum(one.gpus for one in estate.nodes.values())
    requested = (
        shares["requested_cores"] * units.cpu
        + shares["requested_gib"] * units.memory
        + shares["requested_gpus"] * rates["gpus"]
    ) * HOURS_A_MONTH
    factors = {str(name): one for name, one in (shares["monthly"] / requested)[requested > 0].items()}
    factors[""] = bill.monthly.present / HOURS_A_MONTH / (by_size or 1)
    weights = {str(home): (own / own.sum()).droplevel(0).to_dict() for home, own in costs.groupby(level=0)}
    by = options.by or ("week" if now - since <= _MOST_WEEKS * WEEK else "month")
    is_by_namespace = options.group_by == "namespace"
    periods = periods_of(
        readings,
        step,
        by[0].upper(),
        rates,
        factors,
        None if is_by_namespace else weights,
        _realised(statement, advice),
    )
    notes = ["There is no past to show, since the store has no kube_node_status_capacity"] if not periods else []
    notes += (
        ["Past nodes are priced by their size, at what today's cost for theirs"] if periods and not has_costs else []
    )
    notes += (
        ["A namespace's past is divided between the groups as it is today"] if periods and not is_by_namespace else []
    )
    return changed(bill, periods=periods or None, notes=[*(bill.notes or ()), *notes] or None)


def _realised(statement: "Statement", advice: Iterable[Recommendation]) -> Iterator[tuple[str, Realised]]:
    for one, *_ in by_workload(advice):
        if realised := one.status.realised:
            ref = one.spec.target_ref
            yield statement.group_of((ref.namespace, ObjectKey(ref.kind, ref.name)), {}), realised


def repriced(one: Recommendation, units_for: Callable[[UnitPrices], UnitPrices]) -> Recommendation:
    """What is still open, at other prices. What was realised stays at those of its time."""
    if not (one.status.evidence and (saving := one.status.evidence.saving)):
        return one
    units = units_for(UnitPrices(saving.cpu_price, saving.mem_price, saving.currency))

    def priced(total: TotalSaving | None) -> dict[str, Any]:
        monthly = total and (total.cpu_cores * units.cpu + total.memory_gib * units.memory) * HOURS_A_MONTH
        return {"monthly": round(monthly or 0, 2), "currency": units.currency}

    parts = {
        name: own and changed(own, **priced(own))
        for name in ("waiting", "as_fixed_count")
        for own in [getattr(saving, name)]
    }
    saving = changed(saving, **priced(saving), **parts, cpu_price=units.cpu, mem_price=units.memory)
    evidence = changed(one.status.evidence, saving=saving)
    return changed(one, status=changed(one.status, evidence=evidence, monthly_saving=round(saving.monthly)))
