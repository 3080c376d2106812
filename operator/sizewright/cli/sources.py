"""Where `explain`, `export` and `report` get Recommendations: a file, a fresh analysis, or the cluster."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Annotated

import typer

from sizewright.cli.analytics_input import AnalyticsOptions, Request
from sizewright.cli.options import KubeOptions, PromOptions, build_services
from sizewright.cli.saved import holds_results, read_large, results_in
from sizewright.model.errors import InputError, SizewrightError
from sizewright.model.reasons import Reason
from sizewright.model.results import Results

Narrow = Callable[[list[Request]], list[Request]]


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

    def load(self, wanted: AnalyticsOptions, kube: KubeOptions, prom: PromOptions, narrow: Narrow = list) -> Results:
        """The caller raises the errors of the results, once it has used the rest."""
        # Standard input can be read only once.
        read = cache(read_large)
        saved = [*(self.saved or ()), *(path for path in wanted.files or () if holds_results(read(path)))]
        if not (saved or self.stored) and (prom.url or wanted.files):
            from sizewright.cli.analysis import analyse

            services = build_services(kube, prom, defaults_file=wanted.defaults_file)
            found = analyse(services, narrow(wanted.requests(services.kube.connection.default_namespace, read)))
            kept = list(found.recommendations)
        elif wanted.overrides:
            raise InputError(
                Reason.INVALID_SETTING, "--set needs a fresh analysis: give --prometheus-url, and no --from"
            )
        else:
            if saved:
                parts = [results_in(read(path), path) for path in saved]
                nodes = parts[0].nodes if len(parts) == 1 else None
                found, namespace = (
                    Results([one for part in parts for one in part.recommendations], nodes),
                    wanted.namespace,
                )
            else:
                found, namespace = _from_cluster(wanted, kube, self.analytics)
            kept = [one for one in found.recommendations if wanted.admits(one, namespace)]
        kept = [one for one in kept if self.analytics is None or one.is_of(self.analytics)]
        # An estimate of nodes holds only for all of the advice that it was made from.
        return replace(
            found,
            recommendations=kept,
            nodes=found.nodes
            if len(kept) == len(found.recommendations) or (not saved and wanted.all_namespaces)
            else None,
        )


def _from_cluster(wanted: AnalyticsOptions, kube: KubeOptions, analytics: str | None) -> tuple[Results, str | None]:
    from sizewright.kube.client import KubeError
    from sizewright.kube.store import list_analytics, list_recommendations

    client = kube.client()
    namespace = None if wanted.all_namespaces else wanted.namespace or client.connection.default_namespace
    everywhere = namespace in (None, wanted.system_namespace)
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
    owners = list_analytics(client, wanted.system_namespace) if everywhere else []
    estimates = (one.status.nodes for one in owners if analytics in (None, one.metadata.name))
    return Results(found, next(filter(None, estimates), None)), None if everywhere else namespace
