"""`sizewright recommend`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from sizewright.base.errors import InputError, Reason
from sizewright.cli.analytics_input import AnalyticsOptions
from sizewright.cli.options import KubeOptions, PromOptions, Until, build_services, parse_until
from sizewright.cli.sources import read_large, results_in

Output = Literal["table", "json", "yaml", "csv"]


def recommend(
    *,
    wanted: AnalyticsOptions,
    output: Annotated[
        Output, typer.Option("--output", "-o", help="json and yaml print a List of Recommendations.")
    ] = "table",
    sort: Annotated[
        Literal["saving", "cpu", "memory", "risk", "name"] | None,
        typer.Option("--sort", help="The order. A table goes by saving unless this is given."),
    ] = None,
    top: Annotated[int | None, typer.Option("--top", min=1, help="Only the first N workloads in that order.")] = None,
    group_by: Annotated[
        str | None, typer.Option("--group-by", help="The word namespace, or a label such as team. For table and csv.")
    ] = None,
    previous: Annotated[
        Path | None, typer.Option(help="An earlier output in json or yaml, whose numbers the dead band then holds.")
    ] = None,
    until: Until = None,
    kube: KubeOptions,
    prom: PromOptions,
) -> None:
    """Analyse once and print the advice. It only reads, and needs nothing installed in the cluster.

    Without a Prometheus URL it looks for the store's Service, and reaches it through the API server.
    """
    from sizewright.cli.analysis import analyse
    from sizewright.views.listing import PRINTERS
    from sizewright.views.ranking import Ranking

    if group_by and output in ("json", "yaml"):
        raise InputError(Reason.INVALID_SETTING, "--group-by needs the output table or csv")
    if (end := parse_until(until)) and previous:
        raise InputError(
            Reason.INVALID_SETTING, "--until cannot be used with --previous, which may know of later kills"
        )
    services = build_services(kube, prom, defaults_file=wanted.defaults_file, finds_store=True)
    earlier = results_in(read_large(previous), previous).recommendations if previous else ()
    results = analyse(services, wanted.rules(services.kube.connection.default_namespace), earlier, until=end)
    PRINTERS[output](results, Ranking(sort, top, group_by))
    results.raise_errors()
