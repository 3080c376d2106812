"""Takes the selected workloads from their surroundings to their drafts, a part of the fleet at a time."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from functools import cache, cached_property, partial
from itertools import chain

from sizewright.api.analytics import AnalyticsType
from sizewright.api.bill import Bill
from sizewright.api.objects import BUILT_IN_GROUPS, TargetRef, changed
from sizewright.api.record import RecordStatus
from sizewright.api.totals import NodeEstimate
from sizewright.assess.bill.resizings import Resizing, resizings
from sizewright.assess.cluster_fit import fit_cluster
from sizewright.assess.coverage import Place
from sizewright.assess.outdated import basis_of
from sizewright.assess.scheduling.planner import Planner
from sizewright.assess.scheduling.pod_table import NewPods
from sizewright.base.errors import InputError, Reason, SizewrightError
from sizewright.base.units import SIZED, format_duration
from sizewright.config.defaults import Configs, Defaults
from sizewright.domain.advice import Advice, Case, NoAdviceError
from sizewright.domain.cluster import Snapshot
from sizewright.domain.history import History
from sizewright.domain.pods import ObjectKey
from sizewright.domain.prices import NodePrices, UnitPrices
from sizewright.domain.served_vpa import under_vpa
from sizewright.engine import past
from sizewright.engine.analyse import Analyser, Job, Outcome
from sizewright.engine.billing import BillOptions, draw_up, node_prices
from sizewright.engine.drafts import Draft, Drafter
from sizewright.engine.follow import contained, follow, knowing
from sizewright.engine.remember import recall
from sizewright.engine.render import failed_status, render_status
from sizewright.engine.selection import Selection, Target, build_targets
from sizewright.kube.cluster_view import ClusterView
from sizewright.prom.failures import PromError
from sizewright.prom.owner_series import read_owners
from sizewright.prom.reader import Reader
from sizewright.recommenders.registry import RECOMMENDERS

# The stored and the new advice of a workload take about 100 KB while it is worked on.
_PART_WORKLOADS = 250


class Sizer:
    def __init__(
        self,
        cluster: ClusterView,
        selection: Selection,
        configs: Mapping[AnalyticsType, Configs],
        reader: Reader,
        drafter: Drafter,
        stage: Callable[[str], AbstractContextManager[None]],
        defaults: Defaults,
    ) -> None:
        self._cluster, self._configs, self._drafter, self._stage = cluster, configs, drafter, stage
        self._scalable, self._options, self._reader = selection.scalable, drafter.options, reader
        with stage("select"):
            workloads = selection.workloads.values()
            namespaces = {workload.ref.namespace for workload in workloads}
            sizes_counts = any(RECOMMENDERS[type_].needs_scale for type_ in configs)
            with_claims = {workload.ref.namespace for workload in workloads if workload.claims and sizes_counts}
            has_custom = any(one.ref.group not in BUILT_IN_GROUPS and not one.group for one in workloads)
            surroundings = cluster.surroundings(namespaces, with_chains=has_custom)
            self._policies = cluster.policies(namespaces, with_claims)
            # A quota is judged on all of a namespace's advice together.
            taken = {one.ref for one in workloads if self._options.takes(one.ref.identity)}
            whole = {ref.namespace for ref in taken if self._policies[ref.namespace].quotas}
            namespaces = {ref.namespace for ref in taken}
        with stage("attribute"):
            signals = (
                RECOMMENDERS[type_].signals(of.of(one.ref)) for type_, of in configs.items() for one in workloads
            )
            window = max((signal.window for each in signals for signal in each), default=0)
            try:
                unread = sorted(namespaces - selection.recorded.keys())
                recorded, self._outage = selection.recorded | read_owners(reader, unread, window), None
                self._prices = node_prices(cluster, defaults, reader.client, reader.now)
            except PromError as error:
                recorded, self._outage, self._prices = {}, error, NodePrices()
            self._targets = build_targets(workloads, surroundings, self._policies, recorded)
        self._taken = {type_: self._keys_taken(type_) for type_ in configs}
        self._targets = [
            one for one in self._targets if one.workload.ref in taken or one.workload.ref.namespace in whole
        ]
        self._analyser = Analyser(reader, self._outage, self._options.processes, self._options.in_full)
        # Of each type, for the estimate of nodes.
        self._proposed: dict[AnalyticsType, list[NewPods]] = {type_: [] for type_ in configs}
        # Each type has all of it, since only one is merged.
        self._spare_room = cache(lambda type_: self._planner.spare_room(self._options.claims.setdefault(type_, {})))
        self._units = cache(lambda keys: self._prices.units(cluster.nodes.values(), keys))
        self._is_wide = drafter.rule.reach is None and self._options.in_full
        self._resizings: dict[Place, Resizing] = {}

    def drafts(self) -> Iterator[list[Draft]]:
        done, total = 0, sum(len(keys) for taken in self._taken.values() for keys in taken.values())
        for part in self._parts():
            with self._stage("follow"):
                records = {one.workload.ref: self._drafter.record(one.workload.ref).status for one in part}
                by_type = self._followed({type_: list(self._jobs(type_, part, records)) for type_ in self._configs})
            with self._stage("analyse"):
                jobs = list(chain(*by_type.values()))
                outcomes = self._analyser.analyse(jobs, partial(self._progress, done, total))
            done += len(jobs)
            drafts = [draft for type_, own in by_type.items() for draft in self._drafts(type_, own, outcomes)]
            if self._has_bill:
                self._resizings |= resizings((one.recommendation for one in drafts), self._options.now)
            yield drafts

    def nodes(self) -> NodeEstimate | None:
        """Only a rule that reaches all namespaces learns of them, and by the type of advice that counts."""
        proposed = next(filter(None, self._proposed.values()), None)
        with self._stage("check"):
            return self._planner.estimate_nodes(proposed) if proposed and self._is_wide else None

    def bill(self) -> Bill | None:
        """The advice does not depend on it, so none is no failure. `sizewright bill` tells the cause."""
        if not self._has_bill:
            return None
        config, now = next(iter(self._configs.values())).of(None), self._options.now
        with self._stage("check"), suppress(SizewrightError):
            options = BillOptions(cluster=self._cluster.client.connection.name or None)
            return draw_up(self._cluster, self._snapshot, self._prices, config, self._resizings, now, options).bill()
        return None

    @property
    def _has_bill(self) -> bool:
        return self._is_wide and self._options.with_bill and not self._outage and bool(self._cluster.nodes)

    @cached_property
    def _snapshot(self) -> Snapshot:
        return self._cluster.snapshot()

    @cached_property
    def _planner(self) -> Planner:
        return Planner(self._snapshot)

    def _progress(self, before: int, total: int, done: int) -> None:
        self._options.progress(before + done, total)

    def _parts(self) -> Iterator[list[Target]]:
        """A quota is judged on all of a namespace's advice together."""
        part: list[Target] = []
        for target in self._targets:
            namespace = target.workload.ref.namespace
            is_bound = part and part[-1].workload.ref.namespace == namespace and self._policies[namespace].quotas
            # Each part forks its workers anew, so more of them take larger parts.
            if len(part) >= _PART_WORKLOADS * self._options.processes**2 and not is_bound:
                yield part
                part = []
            part.append(target)
        yield part

    def _keys_taken(self, type_: AnalyticsType) -> dict[str, set[ObjectKey]]:
        taken: dict[str, set[ObjectKey]] = {}
        for workload in (target.workload for target in self._targets):
            if workload.ref.identity in self._scalable or not RECOMMENDERS[type_].needs_scale:
                taken.setdefault(workload.ref.namespace, set()).add(workload.key)
        return taken

    def _followed(self, by_type: Mapping[AnalyticsType, list[Job]]) -> dict[AnalyticsType, list[Job]]:
        """Once for each workload, and by the values that its pods really get."""
        if self._options.is_past:
            return {
                type_: [job._replace(case=past.in_the_past(job.case)) for job in own] for type_, own in by_type.items()
            }
        first: dict[str, Job] = {}
        for job in chain(*by_type.values()):
            workload = job.case.workload
            if job.type is not AnalyticsType.RESOURCE and (vpas := job.case.policies.vpas.get(workload.key)):
                job = job._replace(case=replace(job.case, workload=under_vpa(workload, vpas)))
            first.setdefault(workload.ref.identity, job)
        own_queries = next(iter(self._configs.values())).signal_queries
        found = follow(list(first.values()), None if self._outage else self._reader, own_queries)
        return {
            type_: [job._replace(case=knowing(job.case, found[job.case.workload.ref.identity])) for job in own]
            for type_, own in by_type.items()
        }

    def _drafts(self, type_: AnalyticsType, jobs: Sequence[Job], outcomes: Mapping[Hashable, Outcome]) -> list[Draft]:
        judged: dict[str, Advice] = {}
        with self._stage("check"):
            pairs = ((job.case.workload, outcomes[job.key]) for job in jobs)
            if advised := [(workload, one) for workload, one in pairs if isinstance(one, Advice) and not one.is_empty]:
                self._options.checkpoint()
                spare, rule = self._spare_room(type_), self._drafter.rule
                judged, proposed = fit_cluster(advised, self._policies, self._planner, spare, rule)
                self._proposed[type_] += proposed
        with self._stage("render"):
            return [self._draft(job, judged.get(job.case.workload.ref.identity) or outcomes[job.key]) for job in jobs]

    def _draft(self, job: Job, outcome: Outcome) -> Draft:
        if isinstance(outcome, Advice) and (why := self._options.objection):
            outcome = outcome.noting(why.reason, str(why), objects=True)
        case, rule, status = job.case, self._drafter.rule, None
        with contained(case.workload.ref):
            status = render_status(job.type, case, outcome, job.stored)
        if status is None:
            outcome = SizewrightError(Reason.INTERNAL_ERROR, "its advice cannot be written; check its WorkloadRecord")
            status = failed_status(outcome, job.stored, now=case.now)
        basis = basis_of(case.workload, case.policies, rule.recommenders[job.type], rule.period_seconds, case.now)
        labels = {key: value for key, value in case.policies.labels.items() if key != "kubernetes.io/metadata.name"}
        status = changed(status, basis=basis, record=None, namespace_labels=labels or None)
        return self._drafter.draft(job.type, case.workload, status, outcome)

    def _jobs(
        self, type_: AnalyticsType, targets: Sequence[Target], records: Mapping[TargetRef, RecordStatus]
    ) -> Iterator[Job]:
        drafter, configs, selected, now = self._drafter, self._configs[type_], self._taken[type_], self._options.now
        nodes = self._cluster.nodes if targets else {}
        largest = {
            resource: max((node.allocatable.get(resource, 0) for node in nodes.values()), default=0)
            for resource in SIZED
        }
        for target in targets:
            workload, ref = target.workload, target.workload.ref
            if workload.key not in selected.get(ref.namespace, ()):
                continue
            config, around = configs.of(ref), self._policies[ref.namespace]
            if type_ is AnalyticsType.RESOURCE and (vpas := around.vpas.get(workload.key)):
                target = replace(target, workload=(workload := under_vpa(workload, vpas)))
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
            if workload.copied_to:
                message = f"Flagger runs it only during a release, so its advice is that of {workload.copied_to}"
                fault = NoAdviceError(Reason.EXCLUDED, message)
            stored, record = drafter.status(type_, ref), records[ref]
            memory, prices = recall(type_, config, stored, record), self._units(UnitPrices.of(config.common))
            case = Case(workload, History(), config, now, memory, around, nodes, largest, prices)
            written = stored.last_update_time.timestamp() if stored.last_update_time else 0
            yield Job(type_, target, case, stored, fault, max(record.seconds, written))
