import time
from pathlib import Path
from typing import Annotated

import typer

from sizewright.cli.analytics_input import AnalyticsOptions
from sizewright.cli.options import KubeOptions, PromOptions
from sizewright.cli.report.destination import check_destination, write_whole
from sizewright.cli.sources import SourceOptions


def report(
    *,
    to: Annotated[Path, typer.Option("--to", help="The HTML file to write.")] = Path("sizewright-report.html"),
    source: SourceOptions,
    wanted: AnalyticsOptions,
    kube: KubeOptions,
    prom: PromOptions,
) -> None:
    """Write savings, risks and charts to one HTML file that needs no network."""
    from sizewright.cli.report.content import content
    from sizewright.cli.report.page import render

    # Before an analysis that may take minutes.
    check_destination(to, inputs=[*(source.saved or ()), *(wanted.files or ())])
    results = source.load(wanted, kube, prom)
    if not results.recommendations:
        # A run that failed outright must not replace the last good report.
        results.raise_errors()
    shown = content(results, now=time.time())
    write_whole(to, render(shown))
    count = len(shown["workloads"])
    print(f"Wrote {to}: {count:,} workload{'' if count == 1 else 's'}")
    results.raise_errors()
