"""Looks between runs for advice that is outdated, and for harm in the first day of a merge.

What it finds starts a run of that workload, which finds the same and records it.
"""

import logging
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from sizewright.api.analytics import AnalyticsType
from sizewright.api.follow_up import FollowUp
from sizewright.api.memory import Remembered
from sizewright.api.objects import changed
from sizewright.assess.follow_up.regression import WATCHED_SECONDS, followed, is_in_first_day
from sizewright.assess.outdated import Stored, last_setback, new_values, why_changed, why_expired
from sizewright.base.groups import grouped_by
from sizewright.base.units import DAY, MINUTE
from sizewright.config.layers import resolve_config
from sizewright.controller.inventory import Inventory, Owner
from sizewright.controller.live_view import LiveView
from sizewright.controller.record_keeper import note_watching
from sizewright.controller.vpa_feed import abandon_vpa
from sizewright.domain.advice import Case
from sizewright.domain.cluster import Surroundings
from sizewright.domain.history import History
from sizewright.domain.pods import Pod
from sizewright.domain.policies import Policies
from sizewright.domain.rule import Rule
from sizewright.domain.served_vpa import under_vpa
from sizewright.domain.vpa import Vpa
from sizewright.domain.workload import Workload
from sizewright.engine.fetch import fetch_histories
from sizewright.engine.follow import contained, judged, read_traffic, signals
from sizewright.engine.run import Services
from sizewright.engine.selection import Target, build_targets
from sizewright.kube.cluster_view import PODS
from sizewright.kube.parse_pods import parse_pod
from sizewright.prom.failures import PromError
from sizewright.prom.reader import Reader

logger = logging.getLogger(__name__)

# The symptoms that only Prometheus shows take this long to count.
_HISTORY_SECONDS, _LATER_SECONDS = 15 * MINUTE, DAY / 2
# The run that found a change has stored with it what the rule's own keys tolerate.
_USUAL_KEYS = resolve_config(AnalyticsType.RESOURCE, [])
_Id = tuple[Owner, str]


class _Subject(NamedTuple):
    id: _Id
    rule: Rule
    type: str
    stored: Stored
    follow_up: FollowUp
    # Of all the workload's Recommendations, that which knows of the latest harm.
    latest: FollowUp
    workload: Workload
    vpas: Sequence[Vpa]


@dataclass
class _Seen:
    # What was last examined. The objects are compared by identity first, so an unchanged one costs little.
    state: object = None
    # What the last run was asked for, so that one cause starts one run.
    cause: object = None
    vpa: int | None = None
    awaited_until: float = 0
    read_at: float = -math.inf
    alarmed_at: float = -math.inf
    asked_at: float = -math.inf


@dataclass
class ChangeWatcher:
    services: Services
    # None for all.
    namespace: str | None
    inventory: Inventory
    rules: Callable[[], Sequence[Rule]]
    # Given a rule's key, and the identity of the workload.
    start_run: Callable[[tuple[str, str], str], None]
    clock: Callable[[], float]
    _seen: dict[_Id, _Seen] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._view = LiveView(self.services.kube, self.namespace)

    def look(self) -> None:
        self._view.begin()
        now, vpas = int(self.clock()), self._view.served_vpas()
        self._look_for_abandoned(vpas, now)
        if not (subjects := list(self._subjects(vpas))):
            return
        self._seen = {one.id: self._seen.get(one.id) or _Seen() for one in subjects}
        by_namespace = grouped_by(subjects, lambda one: one.workload.ref.namespace)
        policies, dead = self._view.policies(by_namespace), self._view.dead_pods()
        for namespace, own in by_namespace.items():
            around, pods = policies[namespace], dead.get(namespace, [])
            if news := [one for one in own if self._has_changed(one, (around, pods), now)]:
                targets = _targets(news, pods, around)
                for subject in news:
                    with contained(subject.workload.ref):
                        self._examine(subject, targets[subject.workload.key].workload, around, now)
            for subject in own:
                self._look_again(subject, now)
            if close := [one for one in own if now < self._seen[one.id].awaited_until or _is_watched(one, now)]:
                self._watch(namespace, close, around, now)

    def _subjects(self, vpas: Sequence[tuple[str, Vpa]]) -> Iterator[_Subject]:
        advised = [
            (rule, name, summary, summary.follow_up)
            for rule in self.rules()
            if not rule.is_suspended
            for name, summary in self.inventory.of(rule.owner_key).items()
            if summary.follow_up
        ]
        alike = grouped_by(advised, lambda one: one[2].target)
        served = {(home, one.target): one for home, one in vpas}
        for workload in self._view.workloads(alike) if alike else ():
            own = alike.get(workload.ref, ())
            latest = max((follow_up for *_, follow_up in own), key=last_setback, default=FollowUp())
            vpa = served.get((workload.ref.namespace, workload.key))
            for rule, name, summary, follow_up in own:
                stored, id_ = Stored(summary.written_at, follow_up, summary.basis), (rule.owner_key, name)
                yield _Subject(id_, rule, summary.type, stored, follow_up, latest, workload, [vpa] if vpa else [])

    def _look_for_abandoned(self, vpas: Sequence[tuple[str, Vpa]], now: int) -> None:
        known = {name for _, name in self.inventory.names()} if vpas else set()
        for home, vpa in vpas:
            if vpa.fed_by and vpa.fed_by not in known:
                abandon_vpa(self.services.kube, home, vpa, now)

    def _has_changed(self, subject: _Subject, surroundings: object, now: int) -> bool:
        seen = self._seen[subject.id]
        state = (
            subject.stored,
            subject.workload,
            subject.vpas,
            surroundings,
            why_expired(subject.stored, subject.latest, now),
        )
        seen.state, earlier = state, seen.state
        return state != earlier

    def _examine(self, subject: _Subject, workload: Workload, policies: Policies, now: int) -> None:
        """The workload has only those of its pods that tell of a death."""
        seen, stored, vpa = self._seen[subject.id], subject.stored, next(iter(subject.vpas), None)
        if vpa and subject.type == AnalyticsType.RESOURCE and seen.vpa != vpa.generation:
            if seen.vpa is not None or not vpa.fed_by:
                self._run(subject, "it has a new or edited VPA")
            seen.vpa = vpa.generation
        if vpa and vpa.is_active:
            # Only the pods show when the updater has acted.
            is_awaited = new_values(subject.follow_up, under_vpa(subject.workload, subject.vpas))
            seen.awaited_until, stored = now + WATCHED_SECONDS if is_awaited else 0, stored._replace(follow_up=None)
        why = why_changed(stored, workload, policies, None) or why_expired(subject.stored, subject.latest, now)
        self._tell(subject, why or (None if stored.basis else "its advice is from an earlier release"), workload)

    def _look_again(self, subject: _Subject, now: int) -> None:
        """A merge is judged for two weeks, however seldom its rule runs."""
        seen = self._seen[subject.id]
        if now - max(seen.asked_at, subject.stored.written_at) > _LATER_SECONDS and followed(subject.follow_up, now):
            self._run(subject, "its merge is still being judged")

    def _tell(self, subject: _Subject, why: str | None, workload: Workload) -> None:
        seen, cause = self._seen[subject.id], why and (why, workload.values, workload.annotations)
        if why and cause != seen.cause:
            self._run(subject, why)
        seen.cause = cause

    def _watch(self, namespace: str, subjects: Sequence[_Subject], policies: Policies, now: int) -> None:
        selector = subjects[0].workload.selector if len(subjects) == 1 else None
        labels = ",".join(map("=".join, (selector.match_labels or {}).items())) if selector else None
        targets = _targets(subjects, self.services.kube.list(PODS.path(namespace), parse_pod, labels=labels), policies)
        due = [
            one for one in subjects if now - self._seen[one.id].read_at >= _HISTORY_SECONDS and _is_watched(one, now)
        ]
        histories = self._histories(due, targets, now)
        for subject in subjects:
            seen, workload = self._seen[subject.id], under_vpa(targets[subject.workload.key].workload, subject.vpas)
            news = new_values(subject.follow_up, workload)
            if news and now < seen.awaited_until:
                self._tell(subject, news, workload)
            if subject in due:
                seen.read_at = now
            if subject.id in histories and not news:
                note_watching(self.services.kube, workload.ref, now)
            if _is_watched(subject, now) and now - seen.alarmed_at >= _HISTORY_SECONDS:
                with contained(workload.ref):
                    case = _case(subject, workload, histories.get(subject.id, History()), now)
                    if (after := judged(case).memory.follow_up) and after.regressed:
                        seen.alarmed_at = now
                        self._run(subject, "it is worse since advice was applied")

    def _histories(
        self, subjects: Sequence[_Subject], targets: Mapping[object, Target], now: int
    ) -> dict[_Id, History]:
        reader, queries = Reader(self.services.prom, self.services.cache, now), self.services.defaults.current()
        own = [targets[one.workload.key] for one in subjects]
        try:
            histories = fetch_histories(reader, own, signals(DAY)) if own else []
        except PromError as error:
            logger.warning("Cannot read the history of applied advice: %s", error)
            return {}
        return {
            one.id: replace(
                history,
                traffic=read_traffic(reader, target, _case(one, one.workload, history, now), queries.signal_queries),
            )
            for one, target, history in zip(subjects, own, histories, strict=True)
        }

    def _run(self, subject: _Subject, why: str) -> None:
        logger.info("%s runs now for %s, since %s", subject.rule.metadata.qualified_name, subject.workload.ref, why)
        self._seen[subject.id].asked_at = self.clock()
        self.start_run(subject.rule.key, subject.workload.ref.identity)


def _targets(subjects: Sequence[_Subject], pods: list[Pod], policies: Policies) -> dict[object, Target]:
    workloads, namespace = {one.workload.key: one.workload for one in subjects}, subjects[0].workload.ref.namespace
    around = Surroundings(pods, autoscalers={key: one.autoscaler for key, one in workloads.items() if one.autoscaler})
    return {
        one.workload.key: one
        for one in build_targets(workloads.values(), {namespace: around}, {namespace: policies}, {})
    }


def _case(subject: _Subject, workload: Workload, history: History, now: int) -> Case:
    chosen = next((one.service.chosen for one in subject.follow_up.ours[::-1] if one.service), "off")
    keys = replace(_USUAL_KEYS, common=changed(_USUAL_KEYS.common, signals=chosen))
    return Case(workload, history, keys, now, Remembered(follow_up=subject.follow_up))


def _is_watched(subject: _Subject, now: int) -> bool:
    return is_in_first_day(subject.follow_up, now) and not subject.follow_up.regressed
