"""One run of a rule, top to bottom."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from sizewright.api.analytics import AnalyticsType
from sizewright.api.objects import changed
from sizewright.api.recommendation import AdoptionType, Recommendation, RecommendationSpec, RecommendationStatus
from sizewright.api.totals import NodeEstimate
from sizewright.assess.cluster_fit import fit_cluster
from sizewright.base.errors import InputError, Reason, SizewrightError
from sizewright.base.units import SIZED
from sizewright.config.defaults import Configs, Defaults, DefaultsFile
from sizewright.domain.advice import Advice, Case, NoAdviceError
from sizewright.domain.cluster import Node
from sizewright.domain.history import History
from sizewright.domain.policies import Policies
from sizewright.domain.rule import Rule
from sizewright.domain.served_vpa import under_vpa
from sizewright.domain.workload import Workload
from sizewright.engine.analyse import Analyser, Job, Outcome
from sizewright.engine.follow import follow
from sizewright.engine.remember import recall
from sizewright.engine.render import render_status
from sizewright.engine.selection import Selection, Target, build_targets, select
from sizewright.kube.client import KubeClient
from sizewright.kube.cluster_view import OWNER_KINDS, ClusterView
from sizewright.prom.failures import PromError
from sizewright.prom.owner_series import read_owners
from sizewright.prom.reader import HistoryCache, Reader
from sizewright.prom.session import PromClient
from sizewright.recommenders.registry import RECOMMENDERS


@dataclass(frozen=True)
class Services:
    """Lives as long as the process."""

    kube: KubeClient
    prom: PromClient
    cache: HistoryCache
    defaults: DefaultsFile = field(default_factory=DefaultsFile)


@dataclass(frozen=True, kw_only=True)
class RunOptions:
    now: int
    # What earlier runs stored, by name.
    previous: Mapping[str, Recommendation] = field(default_factory=dict)
    adoption_type: AdoptionType = AdoptionType.STATUS_AND_ANNOTATION
    # Read all history again instead of using the cache.
    fresh: bool = False
    # Raises CancelledError once the run is no longer wanted.
    checkpoint: Callable[[], None] = lambda: None
    # Told how many workloads are done, and how many there are.
    progress: Callable[[int, int], None] = lambda done, total: None


class Draft(NamedTuple):
    """A Recommendation before it is stored."""

    workload: Workload
    recommendation: Recommendation
    # Set where the workload could not be analysed. A verdict of no advice is not a failure.
    failure: SizewrightError | None


@dataclass
class Run:
    cluster: ClusterView
    unknown_keys: tuple[str, ...]
    selection: Selection = field(default_factory=Selection)
    drafts: list[Draft] = field(default_factory=list)
    nodes: NodeEstimate | None = None
    stage_seconds: dict[str, float] = field(default_factory=dict)

    @property
    def errors(self) -> list[SizewrightError]:
        return [*self.selection.problems.values(), *(draft.failure for draft in self.drafts if draft.failure)]

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.stage_seconds[name] = self.stage_seconds.get(name, 0) + time.perf_counter() - start


def run_rule(rule: Rule, services: Services, options: RunOptions) -> Run:
    """Raises SizewrightError if the configuration is bad or the cluster cannot be read."""
    defaults, cluster = services.defaults.current(), ClusterView(services.kube)
    configs = {type_: Configs(type_, keys, defaults) for type_, keys in rule.recommenders.items()}
    run = Run(cluster, tuple(dict.fromkeys(key for one in configs.values() for key in one.unknown_keys)))
    reader = Reader(services.prom, services.cache, options.now, options.fresh, options.checkpoint)
    with run.stage("select"):
        run.selection = select(cluster, rule)
        workloads = run.selection.workloads.values()
        namespaces = {workload.ref.namespace for workload in workloads}
        run.unknown_keys += tuple(_unmatched_targets(defaults, run, rule.reach))
        sizes_counts = any(RECOMMENDERS[type_].needs_scale for type_ in rule.recommenders)
        with_claims = {workload.ref.namespace for workload in workloads if workload.claims and sizes_counts}
        surroundings, policies = cluster.surroundings(namespaces), cluster.policies(namespaces, with_claims)
    with run.stage("attribute"):
        signals = (RECOMMENDERS[type_].signals(of.of(one.ref)) for type_, of in configs.items() for one in workloads)
        window = max((signal.window for each in signals for signal in each), default=0)
        try:
            recorded, outage = read_owners(reader, sorted(namespaces), window), None
        except PromError as error:
            recorded, outage = {}, error
        targets = build_targets(workloads, surroundings, policies, recorded)
    for type_ in rule.recommenders:
        with run.stage("follow"):
            jobs = list(
                _jobs(rule, type_, targets, configs[type_], policies, cluster.nodes if targets else {}, options)
            )
            jobs = follow(jobs, None if outage else reader)
        with run.stage("analyse"):
            outcomes = Analyser(type_, reader, outage).analyse(jobs, options.progress)
        with run.stage("check"):
            pairs = ((job.case.workload, outcomes[job.case.workload.ref.identity]) for job in jobs)
            if advised := [(workload, one) for workload, one in pairs if isinstance(one, Advice) and not one.is_empty]:
                options.checkpoint()
                judged, nodes = fit_cluster(advised, policies, cluster.snapshot(), rule.reach)
                outcomes.update(judged)
                run.nodes = run.nodes or nodes
        with run.stage("render"):
            run.drafts += (_draft(rule, type_, job, outcomes[job.case.workload.ref.identity], options) for job in jobs)
    return run


def _unmatched_targets(defaults: Defaults, run: Run, reach: str | None) -> list[str]:
    selected = [workload.ref for workload in run.selection.workloads.values()]
    return defaults.unmatched(lambda: [*selected, *run.cluster.built_in_workloads(reach)], OWNER_KINDS, reach)


def _jobs(
    rule: Rule,
    type_: AnalyticsType,
    targets: Sequence[Target],
    configs: Configs,
    policies: Mapping[str, Policies],
    nodes: Mapping[str, Node],
    options: RunOptions,
) -> Iterator[Job]:
    earlier = {(one.spec.target_ref.identity, name): one for name, one in options.previous.items()}
    # After an edit of the type the name is new, and the kills are still those of this workload.
    others = {identity: one for (identity, _), one in earlier.items() if one.is_of(rule.metadata.name)}
    largest = {
        resource: max((node.allocatable.get(resource, 0) for node in nodes.values()), default=0) for resource in SIZED
    }
    for target in targets:
        workload, ref = target.workload, target.workload.ref
        config, around = configs.of(ref), policies[ref.namespace]
        if type_ is AnalyticsType.RESOURCE and around.vpas:
            target = replace(target, workload=(workload := under_vpa(workload, around.vpas)))
        fault = NoAdviceError(Reason.INVALID_WORKLOAD, workload.defect) if workload.defect else None
        try:
            config = configs.annotated(ref, around.annotations or {}, workload.annotations)
        except InputError as error:
            fault = NoAdviceError(error.reason, str(error))
        # A hand-made object under the same name may describe another workload.
        own = earlier.get((ref.identity, rule.result_name(type_, ref)))
        stored = own.status if own else RecommendationStatus()
        memory = recall(type_, config, stored)
        if own is None and (other := others.get(ref.identity)):
            memory = changed(recall(other.spec.type, config, other.status), held=None)
        yield Job(target, Case(workload, History(), config, options.now, memory, around, nodes, largest), stored, fault)


def _draft(rule: Rule, type_: AnalyticsType, job: Job, outcome: Outcome, options: RunOptions) -> Draft:
    workload = job.case.workload
    metadata = rule.result_metadata(type_, workload)
    stored = options.previous.get(metadata.name)
    adoption_type = stored.spec.adoption_type if stored else options.adoption_type
    spec = RecommendationSpec(type=type_, target_ref=workload.ref, adoption_type=adoption_type)
    status = render_status(type_, job.case, outcome, job.stored)
    failure = None if isinstance(outcome, Advice | NoAdviceError) else outcome
    return Draft(workload, Recommendation(metadata=metadata, spec=spec, status=status), failure)
