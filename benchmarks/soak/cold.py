"""Compares the operator's last advice with that of runs that start from nothing."""

from collections.abc import Iterator, Mapping
from functools import cache

from benchmarks.soak.world import World
from sizewright.api.analytics import Analytics
from sizewright.api.recommendation import Recommendation, RecommendationStatus
from sizewright.domain.rule import Rule
from sizewright.engine.drafts import RunOptions, by_target
from sizewright.engine.run import Services, run_rule
from sizewright.kube.client import KubeClient
from sizewright.kube.kubeconfig import KubeSettings
from sizewright.prom.connection import PromSettings
from sizewright.prom.reader import HistoryCache
from sizewright.prom.session import PromClient


def compare(world: World, analytics: Analytics) -> Iterator[tuple[str, object, object]]:
    """For each workload: its name, the stored advice, and the cold run's."""
    namespace, name = analytics.metadata.namespace, analytics.metadata.name
    listed = map(Recommendation.model_validate, world.cluster.list("Recommendation", namespace))
    previous = {one.metadata.name: one for one in listed if one.is_of(name)}
    stored = {one.spec.target_ref.name: one.status for one in previous.values()}
    kube, prom = KubeClient(KubeSettings(world.cluster.kubeconfig)), PromClient(PromSettings(url=world.prometheus.url))

    def run(now: int, earlier: Mapping[str, Recommendation]) -> dict[str, RecommendationStatus]:
        options = RunOptions(now=now, previous=by_target(earlier.values()))
        results = run_rule(Rule.of(analytics, namespace), Services(kube, prom, HistoryCache(0)), options).drafts
        return {one.workload.ref.name: one.recommendation.status for one in results}

    cold_at = cache(lambda now: run(now, {}))
    starts = (entry.last_start_time for entry in analytics.status.recommendations or ())
    last_run = int(max(filter(None, starts)).timestamp())
    is_exact = (analytics.spec.config or {}).get("dead-band") == 0
    # With a dead band, the last run only had to find that the stored numbers hold.
    final = run(last_run, {} if is_exact else previous)
    for target in sorted(stored.keys() | final.keys()):
        title, ours, theirs = f"{namespace}/{name}/{target}", stored.get(target), final.get(target)
        if not (ours and theirs and ours.recommended_value and ours.last_update_time):
            yield title, ours and ours.summary, "advice on both sides"
        elif is_exact:
            yield title, (ours.recommended_value, _unheld(ours)), (theirs.recommended_value, _unheld(theirs))
        else:
            # Evidence is as old as the last write.
            then = cold_at(int(ours.last_update_time.timestamp()))[target]
            yield title, (ours.recommended_value, _unheld(ours)), (theirs.recommended_value, _unheld(then))


def _unheld(status: RecommendationStatus) -> object:
    """The requests and the count before the dead band."""
    if not (status.proposal and status.evidence):
        return None
    held = status.evidence.replicas.before_dead_band if status.evidence.replicas else None
    requests = [one.uncapped_target for one in status.proposal.containers or ()]
    return requests, (held or {}).get("replicas", status.proposal.replicas)
