"""`sizewright report`."""

import sys
import time
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from sizewright.api.bill import Bill
from sizewright.api.coverage import Coverage
from sizewright.api.recommendation import AdviceSource, RecommendationList
from sizewright.base.documents import file_error
from sizewright.base.errors import SizewrightError
from sizewright.cli.analytics_input import AnalyticsOptions
from sizewright.cli.bill import bill_of
from sizewright.cli.options import KubeOptions, PromOptions, parse_until
from sizewright.cli.sources import SourceOptions, cluster_options
from sizewright.gitops.updates import Update


def report(
    *,
    to: Annotated[Path, typer.Option("--to", help="The HTML file to write.")] = Path("sizewright-report.html"),
    since: Annotated[
        str, typer.Option(metavar="TIME", help="With Prometheus: how far back the trend of the bill goes.")
    ] = "90d",
    source: SourceOptions,
    wanted: AnalyticsOptions,
    kube: KubeOptions,
    prom: PromOptions,
) -> None:
    """Write the bill, savings, risks and charts to one HTML file that needs no network.

    It reads the Recommendations in the cluster. With --prometheus-url or --prometheus-service it analyses now.
    """
    from sizewright.gitops.snippets import snippets, way_back
    from sizewright.views.report.page import content, render

    # Before an analysis that may take minutes.
    check_destination(to, inputs=[*(source.saved or ()), *(wanted.files or ())])
    results = source.load(wanted, kube, prom)
    if not results.recommendations:
        # A run that failed outright must not replace the last good report.
        results.raise_errors()
    start = parse_until(since, "--since") if prom.url or prom.service else None
    if not (bill := _bill(results, wanted, kube, prom, start)) and results.source is not AdviceSource.SAVED:
        results = replace(results, coverage=Coverage.of_all(list(_coverages(results, wanted, kube))))
    shown = content(results, now=time.time(), snippets=snippets, way_back=way_back, bill=bill)
    write_whole(to, render(shown))
    count = len(shown["workloads"])
    print(f"Wrote {to}: {count:,} workload{'' if count == 1 else 's'}")
    results.raise_errors()


def _bill(
    results: RecommendationList, wanted: AnalyticsOptions, kube: KubeOptions, prom: PromOptions, since: int | None
) -> Bill | None:
    """Only a report on all namespaces has one, since it tells of them all."""
    from sizewright.engine.billing import BillOptions

    if results.source is AdviceSource.SAVED:
        if results.is_cut or not results.bills or len(results.bills) < len(results.clusters):
            return None
        since = None
    elif not wanted.all_namespaces:
        return None
    try:
        return bill_of(results, wanted, kube, prom, BillOptions(since=since))
    except SizewrightError as error:
        print(f"sizewright: warning: the report is without the bill: {error}", file=sys.stderr)
        return None


def _coverages(results: RecommendationList, wanted: AnalyticsOptions, kube: KubeOptions) -> Iterator[Coverage | None]:
    from sizewright.engine.coverage import coverage_in
    from sizewright.kube.cluster_view import ClusterView

    for name, own in cluster_options(kube, results).items():
        client, advice = own.client(), [one for one in results.recommendations if one.cluster == name]
        reaches = {
            *wanted.reaches(client.connection.default_namespace),
            *(one.spec.target_ref.namespace for one in advice),
        }
        scope = None if None in reaches else set(filter(None, reaches))
        yield coverage_in(ClusterView(client, all_pods=list), scope, advice)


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
