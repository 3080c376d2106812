"""Where commands get Recommendations: a file, a fresh analysis, or the cluster."""

import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Annotated

import typer
from pydantic import TypeAdapter, ValidationError

from sizewright.api.analytics import describe_invalid
from sizewright.api.bill import Bill
from sizewright.api.coverage import Coverage
from sizewright.api.objects import Json, TargetRef, changed
from sizewright.api.recommendation import INCOMPLETE, AdviceSource, Recommendation, RecommendationList
from sizewright.api.totals import NodeEstimate
from sizewright.base.documents import file_error, parse_documents, read_text, unpack
from sizewright.base.errors import InputError, Reason, SizewrightError
from sizewright.cli.analytics_input import AnalyticsOptions
from sizewright.cli.options import KubeOptions, PromOptions, Until, parse_until
from sizewright.domain.rule import Rule
from sizewright.engine.currency import from_file

Narrow = Callable[[list[Rule]], list[Rule]]
# Several times the output for 5,000 workloads.
_MAX_BYTES = 512 * 2**20


@dataclass(frozen=True)
class SourceOptions:
    saved: Annotated[
        list[Path] | None,
        typer.Option(
            "--from", help="Read the advice from json or yaml that `recommend` or kubectl printed. Repeatable."
        ),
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
            from sizewright.cli.analysis import analyse_each

            found = analyse_each(wanted, kube, prom, lambda home: narrow(wanted.rules(home, read)), until=until)
            kept = list(found.recommendations)
        elif until:
            raise InputError(Reason.INVALID_SETTING, "--until needs a fresh analysis, and this reads earlier results")
        elif wanted.overrides or wanted.group_pods_by:
            raise InputError(
                Reason.INVALID_SETTING,
                f"{'--set' if wanted.overrides else '--group-pods-by'} needs a fresh analysis: "
                "give --prometheus-url or --prometheus-service, and no --from",
            )
        else:
            if saved:
                found = from_file(_of_files({path: results_in(read(path), path) for path in saved}), int(time.time()))
                kept = [one for one in found.recommendations if wanted.admits(one, wanted.namespaces)]
            else:
                parts = [_from_cluster(wanted, own, self.analytics) for own in kube.each]
                found = RecommendationList.of_all([part for part, _ in parts])
                reaches = [namespaces for part, namespaces in parts for _ in part.recommendations]
                kept = [one for one, at in zip(found.recommendations, reaches, strict=True) if wanted.admits(one, at)]
            kept = _at_given_prices(kept, found, wanted, kube) if wanted.defaults.current().prices else kept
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
            coverage=found.coverage if is_whole else None,
            is_cut=found.is_cut or not is_whole,
            shows_gone=shows_gone,
        )


def _of_files(parts: dict[Path, RecommendationList]) -> RecommendationList:
    """Files are of one cluster, unless they name different ones or hold the same Recommendation."""
    keys = [
        (*part.clusters, name)
        for part in parts.values()
        for name in {one.metadata.qualified_name for one in part.recommendations}
    ]
    names = {name for part in parts.values() for name in part.clusters}
    is_clash = len(set(keys)) < len(keys) or (len(names) < 2 and len({key[-1] for key in keys}) < len(keys))
    has_own_stem = len({path.stem for path in parts}) == len(parts)

    def named(path: Path, part: RecommendationList) -> RecommendationList:
        if len(part.clusters) > 1 or not (is_clash or (len(names) > 1 and not part.clusters)):
            return part
        name = path.stem if has_own_stem else str(path)
        return replace(part, clusters=[name], bills=[changed(one, cluster=name) for one in part.bills])

    found = RecommendationList.of_all([named(*pair) for pair in parts.items()])
    return replace(found, source=AdviceSource.SAVED)


def cluster_options(kube: KubeOptions, results: RecommendationList) -> dict[str, KubeOptions]:
    """How to reach the cluster of each Recommendation, by the name that it carries."""
    if len(results.clusters) < 2:
        return {"": kube}
    return {name: replace(kube, context=[name]) for name in results.clusters}


def _at_given_prices(
    kept: list[Recommendation], results: RecommendationList, wanted: AnalyticsOptions, kube: KubeOptions
) -> list[Recommendation]:
    from sizewright.engine.billing import node_prices, repriced
    from sizewright.kube.cluster_view import ClusterView

    views = {name: ClusterView(own.client()) for name, own in cluster_options(kube, results).items()}
    prices = {name: node_prices(view, wanted.defaults.current(), None, 0) for name, view in views.items()}
    units = cache(lambda name, keys: prices[name].units(views[name].nodes.values(), keys))
    return [repriced(one, partial(units, one.cluster)) for one in kept]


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
    found: list[Recommendation] = []
    # A cluster-wide Analytics keeps its Recommendations in the system namespace.
    for home in reaches if everywhere else dict.fromkeys((*reaches, wanted.system_namespace)):
        try:
            # A tenant's annotation must not pass for another cluster.
            listed_here = list_recommendations(client, home)
            found += (
                changed(one, metadata=changed(one.metadata, annotations=None)) if one.cluster else one
                for one in listed_here
            )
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
    name = client.connection.name
    bills = [changed(one.status.bill, cluster=name or None) for one in owners if one.status.bill][:1]
    listed = RecommendationList(
        found, nodes, shows_gone=shows_gone, source=AdviceSource.STORED, clusters=[name] * bool(name), bills=bills
    )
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
    lists: list[Json] = [one for one in documents if isinstance(one, dict) and "items" in one]
    recommendations, place = [], "nodes"
    try:
        nodes = NodeEstimate.model_validate(estimates[0]) if len(estimates) == 1 else None
        place = "clusters, bills or coverage"
        coverage = Coverage.model_validate(stated) if (stated := len(lists) == 1 and lists[0].get("coverage")) else None
        clusters = TypeAdapter(list[str]).validate_python(lists[0].get("clusters", []) if len(lists) == 1 else [])
        bills = TypeAdapter(list[Bill]).validate_python(lists[0].get("bills", []) if len(lists) == 1 else [])
        for number, raw in enumerate(objects, start=1):
            place = f"object {number}"
            if raw.get("kind") == "Recommendation":
                recommendations.append(Recommendation.model_validate(raw))
    except ValidationError as error:
        raise file_error(path, f"{place}: {describe_invalid(error)}") from None
    is_complete = bool(recommendations) and not any(isinstance(one, dict) and one.get(INCOMPLETE) for one in documents)
    return RecommendationList(
        recommendations,
        nodes,
        shows_gone=lambda ref: is_complete,
        clusters=clusters or sorted({one.cluster for one in recommendations} - {""}),
        bills=bills,
        coverage=coverage,
    )
