"""`sizewright recommend`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from sizewright.cli.analytics_input import AnalyticsOptions
from sizewright.cli.options import KubeOptions, PromOptions, build_services
from sizewright.cli.sources import read_recommendations

Output = Literal["table", "json", "yaml", "csv"]


def recommend(
    *,
    wanted: AnalyticsOptions,
    output: Annotated[
        Output, typer.Option("--output", "-o", help="json and yaml print a List of Recommendations.")
    ] = "table",
    previous: Annotated[
        Path | None, typer.Option(help="An earlier output in json or yaml, whose numbers the dead band then holds.")
    ] = None,
    kube: KubeOptions,
    prom: PromOptions,
) -> None:
    """Analyse once and print the advice. It only reads, and needs nothing installed in the cluster."""
    from sizewright.cli.analysis import analyse, raise_errors
    from sizewright.cli.output import PRINTERS

    services = build_services(kube, prom)
    runs = analyse(
        services,
        wanted.requests(services.kube.connection.default_namespace),
        read_recommendations(previous) if previous else (),
    )
    results = [result for run in runs for result in run.results]
    # What did work is still worth printing.
    if all(result.failure for result in results):
        raise_errors(runs)
    PRINTERS[output]([result.recommendation for result in results])
    raise_errors(runs)
