"""One run of a rule, top to bottom."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cache, partial

from sizewright.api.analytics import AdviceType, AnalyticsType, IdleType
from sizewright.api.bill import Bill
from sizewright.api.recommendation import PRECEDENCE
from sizewright.api.totals import NodeEstimate
from sizewright.base.errors import SizewrightError
from sizewright.base.units import HOUR, WEEK
from sizewright.config.defaults import Configs, Defaults, DefaultsFile
from sizewright.config.keys import Keys
from sizewright.config.layers import Layer, split_keys
from sizewright.domain.idle import InUse, Unused
from sizewright.domain.rule import Rule
from sizewright.domain.workload import Workload
from sizewright.engine import past
from sizewright.engine.consumers import ClusterConsumers
from sizewright.engine.drafts import Draft, Drafter, RunOptions
from sizewright.engine.gpus import judge_gpus
from sizewright.engine.idleness import idle_status
from sizewright.engine.pod_groups import add_groups
from sizewright.engine.records import Records
from sizewright.engine.selection import Selection, select
from sizewright.engine.sizer import Sizer
from sizewright.kube.client import KubeClient, KubeError
from sizewright.kube.cluster_pods import ClusterPods
from sizewright.kube.cluster_view import OWNER_KINDS, ClusterView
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
    records: Records
    unknown_keys: tuple[str, ...]
    selection: Selection = field(default_factory=Selection)
    drafts: list[Draft] = field(default_factory=list)
    nodes: NodeEstimate | None = None
    bill: Bill | None = None
    stage_seconds: dict[str, float] = field(default_factory=dict)

    @property
    def errors(self) -> list[SizewrightError]:
        return [*self.selection.problems.values(), *(draft.failure for draft in self.drafts if draft.failure)]

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.stage_seconds[name] = self.stage_seconds.get(name, 0) + time.perf_counter() - start


def run_rule(
    rule: Rule, services: Services, options: RunOptions, take: Callable[[Run, list[Draft]], None] | None = None
) -> Run:
    """Raises SizewrightError if the configuration is bad or the cluster cannot be read.

    With `take`, the drafts are handed over a part at a time and not kept, so that memory does not grow with the fleet.
    """
    if rule.defect:
        raise rule.defect
    kept = cache(services.cluster_pods.current) if services.cluster_pods and rule.scope is not None else None
    defaults, cluster = services.defaults.current(), ClusterView(services.kube, kept)
    keys = {type_: resolve_keys(type_, layer, defaults) for type_, layer in rule.recommenders.items()}
    records = Records(cluster, rule.scope, options.system_namespace, time.time() if options.is_past else options.now)
    run = Run(cluster, records, tuple(dict.fromkeys(key for _, one in keys.values() for key in one.unknown_keys)))
    reader = Reader(services.prom, services.cache, options.now, options.fresh, options.checkpoint)
    drafter = Drafter(
        rule, replace(options, objection=past.objection(options.now)) if options.is_past else options, records
    )
    sizing = {type_: keys[type_][1] for type_ in PRECEDENCE if type_ in keys}
    deliver = partial(take, run) if take else run.drafts.extend
    with run.stage("select"):
        run.selection = select(cluster, rule)
        if run.selection.candidates:
            cluster.pods(rule.scope)
        elif options.with_coverage:
            with suppress(KubeError):
                cluster.pods(rule.scope)
        signals = (one for type_, configs in sizing.items() for one in RECOMMENDERS[type_].signals(configs.of(None)))
        add_groups(cluster, reader, rule, run.selection, max((one.window for one in signals), default=WEEK))
    for type_, (own, configs) in keys.items():
        if isinstance(type_, IdleType):
            with run.stage("analyse"):
                drafts = list(
                    judge_gpus(cluster, run.selection, configs, reader, drafter, defaults)
                    if type_ is IdleType.GPU
                    else _judge_idleness(run, type_, own, configs, reader, drafter)
                )
            deliver(drafts)
    if not sizing:
        # A workload that holds no GPU any more loses its Recommendation.
        run.selection.workloads.clear()
    else:
        run.unknown_keys += tuple(_unmatched_targets(defaults, run, rule.reach))
        sizer = Sizer(cluster, run.selection, sizing, reader, drafter, run.stage, defaults)
        for drafts in sizer.drafts():
            deliver(drafts)
        run.nodes, run.bill = sizer.nodes(), sizer.bill()
    run.unknown_keys += tuple(run.selection.warnings)
    return run


def resolve_keys(type_: AdviceType, layer: Layer, defaults: Defaults) -> tuple[Keys, Configs]:
    """Those of an idle recommender alone, and all others. Raises InputError for a bad one."""
    if isinstance(type_, AnalyticsType):
        return Keys(), Configs(type_, layer, defaults)
    own, rest = split_keys(IDLE_RECOMMENDERS[type_].keys if type_ in IDLE_RECOMMENDERS else Keys, layer)
    return own, Configs(AnalyticsType.RESOURCE, rest, defaults)


def _judge_idleness(
    run: Run, type_: IdleType, keys: Keys, configs: Configs, reader: Reader, drafter: Drafter
) -> Iterator[Draft]:
    recommender = IDLE_RECOMMENDERS[type_]
    candidates = [
        one for one in run.selection.candidates.values() if (one.ref.group, one.ref.kind) == ("", recommender.kind)
    ]
    candidates = [one for one in candidates if drafter.options.takes(one.ref.identity)]
    lengths = [configs.of(one.ref).common.idle_length for one in candidates]
    users = ClusterConsumers(run.cluster, reader, drafter.rule.scope, max([*lengths, HOUR]))
    for candidate, length in zip(candidates, lengths, strict=True):
        found: InUse | Unused | SizewrightError
        try:
            found = recommender.judge(candidate, keys, users)
        except SizewrightError as error:
            found = error
        status = idle_status(candidate, found, drafter.status(type_, candidate.ref), length, reader.now)
        yield drafter.draft(type_, Workload(candidate.ref, candidate.uid, candidate.labels), status, found)


def _unmatched_targets(defaults: Defaults, run: Run, reach: str | None) -> list[str]:
    selected = [workload.ref for workload in run.selection.workloads.values()]
    return defaults.unmatched(lambda: [*selected, *run.cluster.built_in_workloads(reach)], OWNER_KINDS, reach)
