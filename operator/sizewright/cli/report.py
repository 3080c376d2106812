"""`sizewright report`."""

import time
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import typer

from sizewright.base.documents import file_error
from sizewright.cli.analytics_input import AnalyticsOptions
from sizewright.cli.options import KubeOptions, PromOptions
from sizewright.cli.sources import SourceOptions
from sizewright.gitops.updates import Update


def report(
    *,
    to: Annotated[Path, typer.Option("--to", help="The HTML file to write.")] = Path("sizewright-report.html"),
    source: SourceOptions,
    wanted: AnalyticsOptions,
    kube: KubeOptions,
    prom: PromOptions,
) -> None:
    """Write savings, risks and charts to one HTML file that needs no network.

    It reads the Recommendations in the cluster. With --prometheus-url or --prometheus-service it analyses now.
    """
    from sizewright.gitops.snippets import snippets
    from sizewright.views.report.page import content, render

    # Before an analysis that may take minutes.
    check_destination(to, inputs=[*(source.saved or ()), *(wanted.files or ())])
    results = source.load(wanted, kube, prom)
    if not results.recommendations:
        # A run that failed outright must not replace the last good report.
        results.raise_errors()
    shown = content(results, now=time.time(), snippets=snippets)
    write_whole(to, render(shown))
    count = len(shown["workloads"])
    print(f"Wrote {to}: {count:,} workload{'' if count == 1 else 's'}")
    results.raise_errors()


def check_destination(path: Path, *, inputs: Iterable[Path]) -> None:
    try:
        if str(path) == "-" or (path.exists() and not path.is_file()):
            raise file_error(path, "--to must name a file, such as report.html")
        if not path.parent.is_dir():
            raise file_error(path, "its directory does not exist")
        if path.exists() and any(one.exists() and path.samefile(one) for one in inputs):
            raise file_error(path, "--to names a file that the report is read from")
    except OSError as error:
        raise file_error(path, f"cannot be written: {error.strerror}") from None


def write_whole(path: Path, text: str) -> None:
    Update(path, None, text.encode(errors="replace")).write()
