"""`sizewright recommend`."""

import sys
from functools import cache, partial
from pathlib import Path
from typing import Annotated, Literal

import typer

from sizewright.api.bill import NO_GROUP
from sizewright.base.documents import read_documents
from sizewright.base.errors import InputError, Reason
from sizewright.cli.analytics_input import AnalyticsOptions
from sizewright.cli.options import KubeOptions, PromOptions, Until, parse_until
from sizewright.cli.sources import read_large, results_in, warn

Output = Literal["table", "json", "yaml", "csv"]


def recommend(
    *,
    wanted: AnalyticsOptions,
    output: Annotated[
        Output,
        typer.Option("--output", "-o", help="The format. With json or yaml, it prints a List of Recommendations."),
    ] = "table",
    sort: Annotated[
        Literal["saving", "cpu", "memory", "risk", "name"] | None,
        typer.Option("--sort", help="Rank the workloads by this. A table is ranked by saving unless you give it."),
    ] = None,
    top: Annotated[
        int | None, typer.Option("--top", min=1, help="Print only the first N workloads of the ranking.")
    ] = None,
    group_by: Annotated[
        str | None,
        typer.Option("--group-by", help="Group a table or csv by namespace, cluster, or a label such as team."),
    ] = None,
    previous: Annotated[
        Path | None,
        typer.Option(help="An earlier output in json or yaml. Its numbers are kept where the new ones differ little."),
    ] = None,
    until: Until = None,
    kube: KubeOptions,
    prom: PromOptions,
) -> None:
    """Analyse once and print the advice. It only reads, and needs nothing installed in the cluster.

    Without --prometheus-url it looks for Prometheus in the cluster, and reaches it through the API server.
    """
    from sizewright.cli.analysis import analyse_each
    from sizewright.views.listing import PRINTERS
    from sizewright.views.ranking import Ranking

    if group_by and output in ("json", "yaml"):
        raise InputError(Reason.INVALID_SETTING, "--group-by needs the output table or csv")
    if (end := parse_until(until)) and previous:
        raise InputError(
            Reason.INVALID_SETTING, "--until cannot be used with --previous, which may know of later kills"
        )
    earlier = results_in(read_large(previous), previous).recommendations if previous else ()
    rules, is_whole = partial(wanted.rules, read=cache(read_documents)), output in ("json", "yaml")
    results = analyse_each(
        wanted,
        kube,
        prom,
        rules,
        earlier,
        until=end,
        in_full=is_whole,
        with_bill=is_whole,
        with_coverage=output != "csv",
    )
    warn(results)
    ranking = Ranking(sort, top, group_by)
    PRINTERS[output](results, ranking)
    wanted.warn_of_empty_namespaces(results.recommendations)
    if group_by and set(map(ranking.group_of, results.recommendations)) == {NO_GROUP}:
        print(f"sizewright: warning: --group-by: no workload or Namespace has the label {group_by}", file=sys.stderr)
    results.raise_errors()
