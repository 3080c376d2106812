"""Where `explain`, `export` and `report` get Recommendations: a file, a fresh analysis, or the cluster."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Annotated

import typer
from pydantic import ValidationError

from sizewright.cli.analytics_input import AnalyticsOptions, Request
from sizewright.cli.options import KubeOptions, PromOptions, build_services
from sizewright.model.analytics import describe_invalid
from sizewright.model.api import Json
from sizewright.model.documents import file_error, read_objects
from sizewright.model.errors import InputError, SizewrightError
from sizewright.model.reasons import Reason
from sizewright.model.recommendation import Recommendation

# The output for 5,000 workloads is a tenth of this.
_MAX_RESULT_BYTES = 512 * 2**20

Narrow = Callable[[list[Request]], list[Request]]


@dataclass(frozen=True)
class Findings:
    recommendations: list[Recommendation]
    # Failures of a fresh analysis, to raise once the rest has been used.
    errors: Sequence[SizewrightError] = field(default_factory=list)


@dataclass(frozen=True)
class SourceOptions:
    saved: Annotated[
        list[Path] | None,
        typer.Option("--from", help="Recommendations in json or yaml, as `recommend` or kubectl printed."),
    ] = None
    stored: Annotated[
        bool, typer.Option("--stored", help="Read the cluster's Recommendations, even with a Prometheus URL.")
    ] = False
    analytics: Annotated[
        str | None, typer.Option("--analytics", help="Only the advice of the Analytics of this name.")
    ] = None

    def load(self, wanted: AnalyticsOptions, kube: KubeOptions, prom: PromOptions, narrow: Narrow = list) -> Findings:
        # Standard input can be read only once.
        read = cache(_read_large)
        saved = [*(self.saved or ()), *(path for path in wanted.files or () if _holds_results(read(path)))]
        if saved or self.stored or not (prom.url or wanted.files):
            if wanted.overrides:
                raise InputError(
                    Reason.INVALID_SETTING, "--set needs a fresh analysis: give --prometheus-url, and no --from"
                )
            if saved:
                found = Findings([one for path in saved for one in _recommendations_in(read(path), path)])
                namespace = wanted.namespace
            else:
                found, namespace = _from_cluster(wanted, kube)
            kept = [one for one in found.recommendations if wanted.admits(one, namespace)]
        else:
            from sizewright.cli.analysis import analyse, raise_errors

            services = build_services(kube, prom)
            runs = analyse(services, narrow(wanted.requests(services.kube.connection.default_namespace, read)))
            results = [result for run in runs for result in run.results]
            if all(result.failure for result in results):
                raise_errors(runs)
            found = Findings([result.recommendation for result in results], [e for run in runs for e in run.errors])
            kept = found.recommendations
        return Findings([one for one in kept if self.analytics is None or one.is_of(self.analytics)], found.errors)


def read_recommendations(path: Path) -> list[Recommendation]:
    return _recommendations_in(_read_large(path), path)


def _read_large(path: Path) -> list[Json]:
    return read_objects(path, max_bytes=_MAX_RESULT_BYTES)


def _holds_results(objects: list[Json]) -> bool:
    return any(raw.get("kind") == "Recommendation" for raw in objects)


def _recommendations_in(objects: list[Json], path: Path) -> list[Recommendation]:
    if objects and not _holds_results(objects):
        raise file_error(path, "holds no object with kind: Recommendation")
    found = []
    for number, raw in enumerate(objects, start=1):
        if raw.get("kind") == "Recommendation":
            try:
                found.append(Recommendation.model_validate(raw))
            except ValidationError as error:
                raise file_error(path, f"object {number}: {describe_invalid(error)}") from None
    return found


def _from_cluster(wanted: AnalyticsOptions, kube: KubeOptions) -> tuple[Findings, str | None]:
    from sizewright.kube.client import KubeError
    from sizewright.kube.store import list_recommendations

    client = kube.client()
    namespace = None if wanted.all_namespaces else wanted.namespace or client.connection.default_namespace
    found = []
    # A cluster-wide Analytics keeps its Recommendations in the system namespace.
    for home in dict.fromkeys((namespace, namespace and wanted.system_namespace)):
        try:
            found += list_recommendations(client, home)
        except KubeError as error:
            if error.status == 404:
                message = (
                    "the cluster has no Recommendation CRD; give --prometheus-url to analyse now, or --from a file"
                )
                raise SizewrightError(Reason.UNKNOWN_KIND, message) from None
            if error.status != 403 or home == namespace:
                raise
    return Findings(found), None if namespace == wanted.system_namespace else namespace
