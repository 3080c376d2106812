"""`sizewright bill`."""

import sys
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from pydantic.alias_generators import to_camel

from sizewright.api.analytics import AnalyticsType
from sizewright.api.bill import Bill
from sizewright.api.recommendation import AdviceSource, Recommendation, RecommendationList
from sizewright.base.errors import InputError, Reason, SizewrightError
from sizewright.cli.analytics_input import AnalyticsOptions
from sizewright.cli.options import KubeOptions, PromOptions, parse_until
from sizewright.cli.sources import SourceOptions, cluster_options
from sizewright.config.profiles import PROFILES
from sizewright.domain.rule import Rule
from sizewright.views.age import age_line
from sizewright.views.coverage import coverage_lines
from sizewright.views.terminal import print_json

if TYPE_CHECKING:
    from sizewright.engine.billing import BillOptions


@dataclass(frozen=True)
class PoolOptions:
    pool_label: Annotated[str | None, typer.Option("--pool-label", help="The label that names a node's pool.")] = None
    pool_min: Annotated[
        list[str] | None, typer.Option("--pool-min", help="The least nodes of a pool, such as general=3. Repeatable.")
    ] = None

    @property
    def keys(self) -> dict[str, str]:
        given = {"pool-label": self.pool_label, "pool-minimums": ",".join(self.pool_min or ())}
        return {key: value for key, value in given.items() if value}


def bill(
    *,
    output: Annotated[Literal["table", "json", "csv"], typer.Option("--output", "-o", help="The format.")] = "table",
    group_by: Annotated[
        str | None,
        typer.Option("--group-by", help="Show who spends it: by namespace, cluster, or a label such as team."),
    ] = None,
    since: Annotated[
        str | None, typer.Option(metavar="TIME", help="Show the past too, from a date or an age such as 90d.")
    ] = None,
    by: Annotated[
        Literal["week", "month"] | None, typer.Option("--by", help="With --since: the length of a period.")
    ] = None,
    compare_profiles: Annotated[
        bool, typer.Option("--compare-profiles", help="Analyse with each profile, and show its cost and its risk.")
    ] = False,
    pools: PoolOptions,
    source: SourceOptions,
    wanted: AnalyticsOptions,
    kube: KubeOptions,
    prom: PromOptions,
) -> None:
    """Show what the nodes cost, which of them would go, and what that saves.

    It reads the Recommendations in the cluster. Without any, or with --prometheus-url, it analyses now.
    """
    from sizewright.engine.billing import BillOptions
    from sizewright.views.bill import print_bill, print_csv

    if source.until:
        raise InputError(
            Reason.INVALID_SETTING, "--until cannot be used here, since the nodes are today's; see --since"
        )
    if (start := parse_until(since, "--since")) is None and by:
        raise InputError(Reason.INVALID_SETTING, "--by needs --since")
    wanted = replace(wanted, all_namespaces=not wanted.namespaces)
    if compare_profiles:
        if source.saved or source.stored or group_by or since:
            others = "--from, --stored, --group-by and --since"
            raise InputError(
                Reason.INVALID_SETTING, f"--compare-profiles analyses now, and cannot be used with {others}"
            )
        _compare(
            source, wanted, kube, prom if prom.url or prom.service else replace(prom, service="auto"), pools, output
        )
        return
    results, prom = _advice(source, wanted, kube, prom)
    found = bill_of(
        results, wanted, kube, prom, BillOptions(group_by=group_by or "namespace", since=start, by=by), pools.keys
    )
    if output == "json":
        print_json(found.to_json() | {"source": results.source.value})
    else:
        (print_csv if output == "csv" else print_bill)(found, with_groups=bool(group_by))
    if output == "table":
        print(age_line(results, time.time()) if results.recommendations else "There is no advice yet.")
        print(*coverage_lines(found.coverage), sep="\n")
    elif found.unpriced_nodes:
        print(f"sizewright: warning: no price for {', '.join(found.unpriced_nodes)}", file=sys.stderr)
    results.raise_errors()


def _compare(
    source: SourceOptions,
    wanted: AnalyticsOptions,
    kube: KubeOptions,
    prom: PromOptions,
    pools: PoolOptions,
    output: str,
) -> None:
    from sizewright.engine.billing import BillOptions
    from sizewright.views.profiles import ProfileOutcome, print_profiles, print_profiles_csv

    def under(profile: str, rules: list[Rule]) -> list[Rule]:
        return [
            replace(one, recommenders={type_: {**keys, "profile": profile} for type_, keys in one.recommenders.items()})
            for one in rules
        ]

    outcomes = []
    for profile in PROFILES:
        results = source.load(wanted, kube, prom, partial(under, profile))
        if results.source is not AdviceSource.FRESH:
            raise InputError(Reason.INVALID_SETTING, "--compare-profiles analyses now, and -f holds earlier results")
        found = bill_of(results, wanted, kube, prom, BillOptions(), pools.keys)
        outcomes.append(ProfileOutcome.of(profile, found, results.recommendations))
    if output == "json":
        print_json({"profiles": [{to_camel(name): value for name, value in one._asdict().items()} for one in outcomes]})
    elif output == "csv":
        print_profiles_csv(outcomes)
    else:
        print_profiles(outcomes, found)
    results.raise_errors()


def _advice(
    source: SourceOptions, wanted: AnalyticsOptions, kube: KubeOptions, prom: PromOptions
) -> tuple[RecommendationList, PromOptions]:
    """Before any rule is applied, the first bill rests on a fresh analysis."""
    if source.saved or source.stored or source.analytics or wanted.files or prom.url or prom.service:
        return source.load(wanted, kube, prom), prom
    if not (wanted.overrides or wanted.group_pods_by):
        try:
            if (stored := source.load(wanted, kube, prom)).recommendations:
                return stored, prom
        except SizewrightError as error:
            if error.reason != Reason.UNKNOWN_KIND:
                raise
    found = replace(prom, service="auto")
    try:
        return source.load(wanted, kube, found), found
    except InputError as error:
        if error.reason != Reason.INVALID_SETTING:
            raise
        print(f"sizewright: warning: the bill is without advice: {error}", file=sys.stderr)
    each = (RecommendationList([], clusters=[one.name or ""]) for one in kube.each)
    return RecommendationList.of_all(list(each)), prom


def bill_of(
    results: RecommendationList,
    wanted: AnalyticsOptions,
    kube: KubeOptions,
    prom: PromOptions,
    options: "BillOptions",
    keys: Mapping[str, str] | None = None,
) -> Bill:
    """Saved results hold the bill of their time, which serves unless something else is asked for."""
    from sizewright.assess.bill.resizings import resizings
    from sizewright.config.layers import resolve_config
    from sizewright.engine.billing import draw_up, node_prices, with_past
    from sizewright.kube.cluster_view import ClusterView

    now, defaults, bills = int(time.time()), wanted.defaults.current(), []
    is_plain = (
        results.source is AdviceSource.SAVED
        and not results.is_cut
        and not (options.since or keys or wanted.prices or wanted.defaults_file)
    )
    clusters = cluster_options(kube, results)
    for name, own in clusters.items():
        earlier = next((one for one in results.bills if name in ("", one.cluster)), None)
        if is_plain and earlier and earlier.grouped_by == options.group_by:
            bills.append(earlier)
            continue
        client, advice = own.client(), [one for one in results.recommendations if one.cluster == name]
        cluster, store = ClusterView(client), None
        if options.since or prom.url or prom.service:
            store = prom.of_cluster(own.name, is_alone=len(clusters) == 1).client(own.client)
        layers = [_keys_of(advice, earlier), *defaults.layers(defaults.matching(None)), wanted.keys, keys or {}]
        statement = draw_up(
            cluster,
            cluster.snapshot(),
            node_prices(cluster, defaults, store, now, earlier),
            resolve_config(AnalyticsType.RESOURCE, layers),
            resizings(advice, now),
            now,
            replace(options, cluster=client.connection.name or None),
        )
        drawn = statement.bill()
        bills.append(with_past(statement, drawn, advice, store, now, options) if options.since and store else drawn)
    return bills[0] if len(bills) == 1 else Bill.of_all(bills)


def _keys_of(advice: Sequence[Recommendation], earlier: Bill | None) -> dict[str, object]:
    """Those that the advice was made with, so that the operator and the command agree."""
    saving = next((one.saving for one in advice if one.saving), None)
    prices = saving and {"cpu-price": saving.cpu_price, "mem-price": saving.mem_price, "currency": saving.currency}
    given = {**(prices or {}), **((earlier and earlier.keys) or {})}
    return {key: value for key, value in given.items() if value is not None}
