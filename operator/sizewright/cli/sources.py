"""Where commands get Recommendations: a file, a fresh analysis, or the cluster."""

import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Annotated

import typer
from pydantic import ValidationError

from sizewright.api.analytics import describe_invalid
from sizewright.api.objects import Json, TargetRef
from sizewright.api.recommendation import INCOMPLETE, AdviceSource, Recommendation, RecommendationList
from sizewright.api.totals import NodeEstimate
from sizewright.base.documents import file_error, parse_documents, read_text, unpack
from sizewright.base.errors import InputError, Reason, SizewrightError
from sizewright.cli.analytics_input import AnalyticsOptions
from sizewright.cli.options import KubeOptions, PromOptions, Until, build_services, parse_until
from sizewright.domain.rule import Rule
from sizewright.engine.currency import from_file

Narrow = Callable[[list[Rule]], list[Rule]]
# Several times the output for 5,000 workloads.
_MAX_BYTES = 512 * 2**20


@dataclass(frozen=True)
class SourceOptions:
    saved: Annotated[
        list[Path] | None,
        typer.Option("--from", help="Read the advice from json or yaml that `recommend` or kubectl printed."),
    ] = None
    stored: Annotated[
        bool, typer.Option("--stored", help="Read the cluster's Recommendations, even with a Prometheus URL.")
    ] = False
    analytics: Annotated[
        str | None,
        typer.Option("--analytics", help="Only the advice of the Analytics or RecommendationRule of this name."),
    ] = None
    until: Until = None

    def recorded(self, wanted: AnalyticsOptions, kube: KubeOptions) -> RecommendationList:
        """For what only earlier runs can know, so never a fresh analysis."""
        return replace(self, stored=True).load(wanted, kube, PromOptions())

    def load(
        self, wanted: AnalyticsOptions, kube: KubeOptions, prom: PromOptions, narrow: Narrow = list
    ) -> RecommendationList:
        """The caller raises the errors of the results, once it has used the rest."""
        # Standard input can be read only once.
        read = cache(read_large)
        saved = [*(self.saved or ()), *(path for path in wanted.files or () if holds_results(read(path)))]
        until = parse_until(self.until)
        if not (saved or self.stored) and (prom.url or prom.service or wanted.files or until):
            from sizewright.cli.analysis import analyse

            services = build_services(kube, prom, defaults_file=wanted.defaults_file, finds_store=True)
            rules = narrow(wanted.rules(services.kube.connection.default_namespace, read))
            found = analyse(services, rules, until=until, system_namespace=wanted.system_namespace)
            kept = list(found.recommendations)
        elif until:
            raise InputError(Reason.INVALID_SETTING, "--until needs a fresh analysis, and this reads earlier results")
        elif wanted.overrides:
            raise InputError(
                Reason.INVALID_SETTING,
                "--set needs a fresh analysis: give --prometheus-url or --prometheus-service, and no --from",
            )
        else:
            if saved:
                parts = [results_in(read(path), path) for path in saved]
                nodes = parts[0].nodes if len(parts) == 1 else None
                everything = [one for part in parts for one in part.recommendations]
                found = RecommendationList(
                    everything,
                    nodes,
                    shows_gone=lambda ref: all(part.shows_gone(ref) for part in parts),
                    source=AdviceSource.SAVED,
                )
                found, namespaces = from_file(found, int(time.time())), wanted.namespaces
            else:
                found, namespaces = _from_cluster(wanted, kube, self.analytics)
            kept = [one for one in found.recommendations if wanted.admits(one, namespaces)]
        kept = [one for one in kept if self.analytics is None or one.is_of(self.analytics)]
        warn(found)
        wanted.warn_of_empty_namespaces(kept)
        # An estimate of nodes holds only for all of the advice that it was made from.
        is_whole = len(kept) == len(found.recommendations) or (not saved and wanted.all_namespaces)
        filtered = {one.spec.target_ref.identity for one in found.recommendations}

        def shows_gone(ref: TargetRef) -> bool:
            # An empty input is more often a mistake than a fleet that is gone.
            return bool(kept) and not found.errors and (ref.identity in filtered or found.shows_gone(ref))

        hidden = {one.spec.target_ref for one in found.recommendations} - {one.spec.target_ref for one in kept}
        unwatched = {ref: why for ref, why in found.unwatched.items() if ref not in hidden}
        return replace(
            found,
            unwatched=unwatched,
            recommendations=kept,
            nodes=found.nodes if is_whole else None,
            shows_gone=shows_gone,
        )


def _from_cluster(
    wanted: AnalyticsOptions, kube: KubeOptions, analytics: str | None
) -> tuple[RecommendationList, list[str] | None]:
    from sizewright.engine.recheck import from_cluster
    from sizewright.kube.client import KubeError
    from sizewright.kube.discovery import Discovery
    from sizewright.kube.store import list_recommendations, list_wide_rules

    client = kube.client()
    reaches = wanted.reaches(client.connection.default_namespace)
    everywhere = reaches in ([None], [wanted.system_namespace])
    found = []
    # A cluster-wide Analytics keeps its Recommendations in the system namespace.
    for home in reaches if everywhere else dict.fromkeys((*reaches, wanted.system_namespace)):
        try:
            found += list_recommendations(client, home)
        except KubeError as error:
            if error.status == 404:
                message = (
                    "the cluster has no Recommendation CRD; give --prometheus-url to analyse now, or --from a file"
                )
                raise SizewrightError(Reason.UNKNOWN_KIND, message) from None
            if error.status != 403 or home in reaches:
                raise
    owners = list_wide_rules(client, wanted.system_namespace) if everywhere else []
    estimates = (one.status.nodes for one in owners if analytics in (None, one.metadata.name))
    discovery = Discovery(client)

    def shows_gone(ref: TargetRef) -> bool:
        """A Recommendation is also missing while its Analytics is replaced, so this asks for the workload."""
        if not everywhere and ref.namespace not in reaches:
            return True
        try:
            return client.get(discovery.kind(ref.api_version, ref.kind).resource.path(ref.namespace, ref.name)) is None
        except SizewrightError:
            return False

    nodes = next(filter(None, estimates), None)
    listed = RecommendationList(found, nodes, shows_gone=shows_gone, source=AdviceSource.STORED)
    namespaces = None if everywhere else list(filter(None, reaches))

    def is_wanted(one: Recommendation) -> bool:
        return replace(wanted, type_=None).admits(one, namespaces)

    covered = [] if analytics or wanted.selector else namespaces
    return from_cluster(listed, client, wanted.system_namespace, int(time.time()), is_wanted, covered), namespaces


def warn(results: RecommendationList) -> None:
    for warning in results.warnings:
        print(f"sizewright: warning: {warning}", file=sys.stderr)


def read_large(path: Path) -> list[object]:
    return parse_documents(read_text(path, max_bytes=_MAX_BYTES), path)


def holds_results(documents: list[object]) -> bool:
    return any(raw.get("kind") == "Recommendation" for raw in unpack(documents, "the file"))


def results_in(documents: list[object], path: Path) -> RecommendationList:
    objects = unpack(documents, path)
    if not documents or (objects and not holds_results(documents)):
        raise file_error(path, "holds no object with kind: Recommendation")
    estimates: list[Json] = [one["nodes"] for one in documents if isinstance(one, dict) and "nodes" in one]
    recommendations, place = [], "nodes"
    try:
        nodes = NodeEstimate.model_validate(estimates[0]) if len(estimates) == 1 else None
        for number, raw in enumerate(objects, start=1):
            place = f"object {number}"
            if raw.get("kind") == "Recommendation":
                recommendations.append(Recommendation.model_validate(raw))
    except ValidationError as error:
        raise file_error(path, f"{place}: {describe_invalid(error)}") from None
    is_complete = bool(recommendations) and not any(isinstance(one, dict) and one.get(INCOMPLETE) for one in documents)
    return RecommendationList(recommendations, nodes, shows_gone=lambda ref: is_complete)
