"""One run of a rule, top to bottom."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import chain

from sizewright.api.analytics import AdviceType, AnalyticsType, IdleType
from sizewright.api.evidence import Note
from sizewright.api.objects import BUILT_IN_GROUPS
from sizewright.api.recommendation import (
    PRECEDENCE,
)
from sizewright.api.totals import NodeEstimate
from sizewright.assess.cluster_fit import fit_cluster
from sizewright.base.errors import InputError, Reason, SizewrightError
from sizewright.base.units import HOUR, SIZED, format_duration
from sizewright.config.defaults import Configs, Defaults, DefaultsFile
from sizewright.config.keys import Keys
from sizewright.config.layers import Layer, split_keys
from sizewright.domain.advice import Advice, Case, NoAdviceError
from sizewright.domain.cluster import Node
from sizewright.domain.history import History
from sizewright.domain.idle import InUse, Unused
from sizewright.domain.pods import ObjectKey
from sizewright.domain.policies import Policies
from sizewright.domain.rule import Rule
from sizewright.domain.served_vpa import under_vpa
from sizewright.domain.workload import Workload
from sizewright.engine import past
from sizewright.engine.analyse import Analyser, Job
from sizewright.engine.drafts import Draft, Drafter, RunOptions
from sizewright.engine.follow import follow
from sizewright.engine.idleness import idle_status
from sizewright.engine.render import render_status
from sizewright.engine.selection import Selection, Target, build_targets, select
from sizewright.engine.users import ClusterUsers
from sizewright.kube.client import KubeClient
from sizewright.kube.cluster_pods import ClusterPods
from sizewright.kube.cluster_view import OWNER_KINDS, ClusterView
from sizewright.prom.failures import PromError
from sizewright.prom.owner_series import read_owners
from sizewright.prom.reader import HistoryCache, Reader
from sizewright.prom.session import PromClient
from sizewright.recommenders.registry import IDLE_RECOMMENDERS, RECOMMENDERS


@dataclass(frozen=True)
class Services:
    """Lives as long as the process."""

    kube: KubeClient
    prom: PromClient
    cache: HistoryCache
    defaults: DefaultsFile = field(default_factory=DefaultsFile)
    # Only a process that runs again has a use for it.
    cluster_pods: ClusterPods | None = None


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
    if rule.defect:
        raise rule.defect
    kept = cache(services.cluster_pods.current) if services.cluster_pods and rule.scope is not None else None
    defaults, cluster = services.defaults.current(), ClusterView(services.kube, kept)
    keys = {type_: resolve_keys(type_, layer, defaults) for type_, layer in rule.recommenders.items()}
    run = Run(cluster, tuple(dict.fromkeys(key for _, one in keys.values() for key in one.unknown_keys)))
    reader = Reader(services.prom, services.cache, options.now, options.fresh, options.checkpoint)
    drafter = Drafter(rule, replace(options, objection=past.objection(options.now)) if options.is_past else options)
    with run.stage("select"):
        run.selection = select(cluster, rule)
        if run.selection.candidates:
            cluster.pods(rule.scope)
    for type_, (own, configs) in keys.items():
        if isinstance(type_, IdleType):
            with run.stage("analyse"):
                run.drafts += _judge_idleness(run, type_, own, configs, reader, drafter)
    if sizing := {type_: keys[type_][1] for type_ in PRECEDENCE if type_ in keys}:
        run.unknown_keys += tuple(_unmatched_targets(defaults, run, rule.reach))
        _size_workloads(run, sizing, reader, drafter)
    run.unknown_keys += tuple(run.selection.warnings)
    return run


def resolve_keys(type_: AdviceType, layer: Layer, defaults: Defaults) -> tuple[Keys, Configs]:
    """Those of an idle recommender alone, and all others. Raises InputError for a bad one."""
    if isinstance(type_, AnalyticsType):
        return Keys(), Configs(type_, layer, defaults)
    own, rest = split_keys(IDLE_RECOMMENDERS[type_].keys, layer)
    return own, Configs(AnalyticsType.RESOURCE, rest, defaults)


def _judge_idleness(
    run: Run, type_: IdleType, keys: Keys, configs: Configs, reader: Reader, drafter: Drafter
) -> Iterator[Draft]:
    recommender = IDLE_RECOMMENDERS[type_]
    candidates = [one for one in run.selection.candidates.values() if one.ref.kind == recommender.kind]
    lengths = [configs.of(one.ref).common.idle_length for one in candidates]
    users = ClusterUsers(run.cluster, reader, drafter.rule.scope, max([*lengths, HOUR]))
    for candidate, length in zip(candidates, lengths, strict=True):
        found: InUse | Unused | SizewrightError
        try:
            found = recommender.judge(candidate, keys, users)
        except SizewrightError as error:
            found = error
        status = idle_status(candidate, found, drafter.status(type_, candidate.ref), length, reader.now)
        yield drafter.draft(type_, Workload(candidate.ref, candidate.uid, candidate.labels), status, found)


def _size_workloads(run: Run, configs: Mapping[AnalyticsType, Configs], reader: Reader, drafter: Drafter) -> None:
    cluster, rule, options = run.cluster, drafter.rule, drafter.options
    with run.stage("select"):
        workloads = run.selection.workloads.values()
        namespaces = {workload.ref.namespace for workload in workloads}
        sizes_counts = any(RECOMMENDERS[type_].needs_scale for type_ in configs)
        with_claims = {workload.ref.namespace for workload in workloads if workload.claims and sizes_counts}
        has_custom = any(workload.ref.group not in BUILT_IN_GROUPS for workload in workloads)
        surroundings = cluster.surroundings(namespaces, with_chains=has_custom)
        policies = cluster.policies(namespaces, with_claims)
    with run.stage("attribute"):
        signals = (RECOMMENDERS[type_].signals(of.of(one.ref)) for type_, of in configs.items() for one in workloads)
        window = max((signal.window for each in signals for signal in each), default=0)
        try:
            recorded, outage = read_owners(reader, sorted(namespaces), window), None
        except PromError as error:
            recorded, outage = {}, error
        targets = build_targets(workloads, surroundings, policies, recorded)
    with run.stage("follow"):
        by_type = []
        for type_, own in configs.items():
            taken = [
                one
                for one in targets
                if one.workload.ref.identity in run.selection.scalable or not RECOMMENDERS[type_].needs_scale
            ]
            jobs = list(_jobs(drafter, type_, taken, own, policies, cluster.nodes if taken else {}))
            if options.is_past:
                by_type.append([job._replace(case=past.in_the_past(job.case)) for job in jobs])
            else:
                by_type.append(follow(jobs, None if outage else reader))
    with run.stage("analyse"):
        outcomes = Analyser(reader, outage, options.processes).analyse(list(chain(*by_type)), options.progress)
    for jobs in by_type:
        with run.stage("check"):
            pairs = ((job.case.workload, outcomes[job.key]) for job in jobs)
            judged: dict[str, Advice] = {}
            if advised := [(workload, one) for workload, one in pairs if isinstance(one, Advice) and not one.is_empty]:
                options.checkpoint()
                judged, nodes = fit_cluster(advised, policies, cluster.snapshot(), rule)
                run.nodes = run.nodes or nodes
        with run.stage("render"):
            for job in jobs:
                outcome = judged.get(job.case.workload.ref.identity) or outcomes[job.key]
                if isinstance(outcome, Advice) and (why := options.objection):
                    outcome = outcome.noting(Note(reason=why.reason, message=str(why), is_objection=True))
                status = render_status(job.type, job.case, outcome, job.stored)
                run.drafts.append(drafter.draft(job.type, job.case.workload, status, outcome))


def _unmatched_targets(defaults: Defaults, run: Run, reach: str | None) -> list[str]:
    selected = [workload.ref for workload in run.selection.workloads.values()]
    return defaults.unmatched(lambda: [*selected, *run.cluster.built_in_workloads(reach)], OWNER_KINDS, reach)


def _jobs(
    drafter: Drafter,
    type_: AnalyticsType,
    targets: Sequence[Target],
    configs: Configs,
    policies: Mapping[str, Policies],
    nodes: Mapping[str, Node],
) -> Iterator[Job]:
    now = drafter.options.now
    largest = {
        resource: max((node.allocatable.get(resource, 0) for node in nodes.values()), default=0) for resource in SIZED
    }
    selected: dict[str, set[ObjectKey]] = {}
    for target in targets:
        selected.setdefault(target.workload.ref.namespace, set()).add(target.workload.key)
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
        if (cooldown := config.common.creation_cooldown) and now - workload.created_at < cooldown:
            message = f"it is younger than creation-cooldown ({format_duration(cooldown)})"
            fault = NoAdviceError(Reason.INSUFFICIENT_HISTORY, message)
        if other := target.attribution.stand_in(workload, selected[ref.namespace]):
            message = f"the advice for its pods is that of {other.kind} {other.name}, which is selected too"
            fault = NoAdviceError(Reason.EXCLUDED, message)
        case = Case(workload, History(), config, now, drafter.memory(type_, ref, config), around, nodes, largest)
        yield Job(type_, target, case, drafter.status(type_, ref), fault)
