"""One run of an Analytics, top to bottom."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial

from sizewright.kube.discovery import Discovery
from sizewright.kube.policies import read_policies
from sizewright.kube.snapshot import read_snapshot
from sizewright.kube.surroundings import read_surroundings
from sizewright.model.advice import Advice, NoAdviceError
from sizewright.model.analytics import Analytics
from sizewright.model.capacity import NodeEstimate
from sizewright.model.config import Config
from sizewright.model.errors import SizewrightError
from sizewright.model.recommendation import Recommendation, RecommendationSpec, RecommendationStatus
from sizewright.model.workload import Workload
from sizewright.pipeline.analyse import Analyser, Outcome
from sizewright.pipeline.check import check
from sizewright.pipeline.configure import Configs
from sizewright.pipeline.fetch import Needs
from sizewright.pipeline.identity import recommendation_metadata, recommendation_name
from sizewright.pipeline.render import advised_status, failed_status
from sizewright.pipeline.select import Selection, select
from sizewright.pipeline.services import RunOptions, Services
from sizewright.pipeline.targets import build_targets
from sizewright.placement.scheduling import Planner
from sizewright.prom.errors import PromError
from sizewright.prom.owners import read_owners
from sizewright.prom.reader import Reader


@dataclass(frozen=True, slots=True)
class Result:
    workload: Workload
    recommendation: Recommendation
    # Set where the workload could not be analysed. A verdict of no advice is not a failure.
    failure: SizewrightError | None


@dataclass(frozen=True, slots=True)
class Run:
    results: list[Result]
    selection: Selection
    unknown_keys: tuple[str, ...]
    nodes: NodeEstimate | None
    stage_seconds: dict[str, float]

    @property
    def errors(self) -> list[SizewrightError]:
        return [*self.selection.problems, *(result.failure for result in self.results if result.failure)]


def run_analytics(analytics: Analytics, services: Services, options: RunOptions) -> Run:
    """Raises SizewrightError if the configuration is bad or the cluster cannot be read."""
    spec, seconds = analytics.spec, dict[str, float]()
    configs = Configs(spec, services.defaults.current())
    reader = Reader(services.prom, services.cache, options.now, options.fresh, options.checkpoint)

    with stage("select", seconds):
        discovery = Discovery(services.kube)
        selection = select(services.kube, discovery, spec, options.reach)
        namespaces = sorted({workload.ref.namespace for workload in selection.workloads.values()})
        surroundings = read_surroundings(services.kube, set(namespaces))
        policies = read_policies(services.kube, discovery, set(namespaces))
        workloads = [
            replace(one, defaults=policies[one.ref.namespace].container_defaults)
            for one in selection.workloads.values()
        ]

    with stage("attribute", seconds):
        window = max((Needs.of(spec.type, configs.of(one)).longest_window for one in workloads), default=0)
        try:
            recorded, outage = read_owners(reader, namespaces, window), None
        except PromError as error:
            recorded, outage = {}, error
        targets = build_targets(workloads, surroundings, recorded)

    with stage("analyse", seconds):
        previous = partial(_previous_status, analytics, options)
        outcomes = Analyser(spec.type, configs, reader, previous, policies, outage).analyse(targets, options.progress)

    with stage("check", seconds):
        nodes = None
        if any(outcome.advice for outcome in outcomes):
            options.checkpoint()
            outcomes, nodes = check(outcomes, policies, Planner(read_snapshot(services.kube, discovery)), options.reach)

    with stage("render", seconds):
        results = [_result(analytics, outcome, configs.of(outcome.workload), options) for outcome in outcomes]
    return Run(results, selection, configs.unknown_keys, nodes, seconds)


def _result(analytics: Analytics, outcome: Outcome, config: Config, options: RunOptions) -> Result:
    workload, type_ = outcome.workload, analytics.spec.type
    metadata = recommendation_metadata(analytics, workload)
    stored = options.previous.get(metadata.name)
    previous = _previous_status(analytics, options, workload)
    failure = None
    if isinstance(outcome.result, Advice):
        status = advised_status(type_, workload, outcome.result, config, previous, now=options.now)
    else:
        status = failed_status(outcome.result, previous, now=options.now)
        failure = None if isinstance(outcome.result, NoAdviceError) else outcome.result
    adoption_type = stored.spec.adoption_type if stored else options.adoption_type
    spec = RecommendationSpec(type=type_, target_ref=workload.ref, adoption_type=adoption_type)
    return Result(workload, Recommendation(metadata=metadata, spec=spec, status=status), failure)


def _previous_status(analytics: Analytics, options: RunOptions, workload: Workload) -> RecommendationStatus:
    stored = options.previous.get(recommendation_name(analytics, workload.ref))
    # A hand-made object under the same name may describe another workload.
    return (
        stored.status if stored and stored.spec.target_ref.identity == workload.ref.identity else RecommendationStatus()
    )


@contextmanager
def stage(name: str, seconds: dict[str, float]) -> Iterator[None]:
    start = time.perf_counter()
    yield
    seconds[name] = time.perf_counter() - start
