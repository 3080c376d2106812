"""Runs Analytics from the command line, with a progress bar on a terminal."""

import sys
import time
from collections.abc import Sequence

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from sizewright.cli.analytics_input import Request
from sizewright.model.recommendation import Recommendation
from sizewright.model.results import Results
from sizewright.pipeline.run import Run, run_analytics
from sizewright.pipeline.services import RunOptions, Services


def analyse(services: Services, requests: Sequence[Request], previous: Sequence[Recommendation] = ()) -> Results:
    """Raises only if nothing worked: what did is still worth printing."""
    console = Console(stderr=True)
    columns = (TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        runs = [_run(services, request, previous, bar) for request in requests]
    for warning in dict.fromkeys(warning for run in runs for warning in run.unknown_keys):
        print(f"sizewright: warning: {warning}", file=sys.stderr)
    results = [result for run in runs for result in run.results]
    nodes = next((run.nodes for run in runs if run.nodes), None)
    found = Results(
        [result.recommendation for result in results], nodes, [error for run in runs for error in run.errors]
    )
    if all(result.failure for result in results):
        found.raise_errors()
    return found


def _run(services: Services, request: Request, previous: Sequence[Recommendation], bar: Progress) -> Run:
    task = bar.add_task(f"Analysing {request.analytics.metadata.name}", total=None)
    options = RunOptions(
        now=int(time.time()),
        reach=request.reach,
        previous={one.metadata.name: one for one in previous},
        progress=lambda done, total: bar.update(task, completed=done, total=total),
    )
    return run_analytics(request.analytics, services, options)
