"""Looks between runs for advice that was applied, and for harm in its first day.

It writes nothing. What it finds starts a run, which finds the same and records it.
"""

import logging
import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any, NamedTuple, TypeVar

from sizewright.api.analytics import AnalyticsType
from sizewright.api.follow_up import FollowUp
from sizewright.api.memory import Remembered
from sizewright.api.objects import Json
from sizewright.api.values import Values
from sizewright.assess.follow_up.changes import differences, is_ours
from sizewright.assess.follow_up.regression import WATCHED_SECONDS, is_in_first_day
from sizewright.base.errors import SizewrightError
from sizewright.base.units import DAY, MINUTE
from sizewright.config.layers import resolve_config
from sizewright.controller.inventory import Inventory, Owner
from sizewright.domain.advice import Case
from sizewright.domain.cluster import Surroundings
from sizewright.domain.history import History
from sizewright.domain.pods import Container
from sizewright.domain.policies import Policies
from sizewright.domain.rule import Rule
from sizewright.domain.served_vpa import under_vpa
from sizewright.domain.vpa import Vpa
from sizewright.domain.workload import Workload
from sizewright.engine.fetch import fetch_histories
from sizewright.engine.follow import judged, signals
from sizewright.engine.run import Services
from sizewright.engine.selection import Target, build_targets
from sizewright.kube.client import KubeError, Resource
from sizewright.kube.cluster_view import HPAS, PODS, VPAS
from sizewright.kube.discovery import Discovery
from sizewright.kube.mirror import Mirror
from sizewright.kube.parse_autoscalers import parse_autoscaler
from sizewright.kube.parse_pods import parse_pod
from sizewright.kube.parse_policies import parse_vpa
from sizewright.kube.parse_workloads import parse_workload, with_template
from sizewright.prom.failures import PromError
from sizewright.prom.reader import Reader

logger = logging.getLogger(__name__)

T = TypeVar("T")
# The symptoms that only Prometheus shows take this long to count.
_HISTORY_SECONDS = 15 * MINUTE
# What a look does not need of the thousands of workloads that it keeps.
_UNUSED: Any = {"labels": {}, "annotations": {}, "constraints": None, "owners": (), "defaults": Container("")}
# The run that found a change has stored with it what the rule's own keys tolerate.
_USUAL_KEYS = resolve_config(AnalyticsType.RESOURCE, [])
_Id = tuple[Owner, str]


class _Subject(NamedTuple):
    id: _Id
    rule: Rule
    follow_up: FollowUp
    workload: Workload
    vpas: Sequence[Vpa]


@dataclass
class _Seen:
    # What was last examined. The objects are compared by identity first, so an unchanged one costs little.
    state: object = None
    # What the last run was asked for, so that one cause starts one run.
    news: Values = field(default_factory=dict)
    vpa: object = None
    awaited_until: float = 0
    read_at: float = -math.inf
    alarmed_at: float = -math.inf


@dataclass
class ChangeWatcher:
    services: Services
    # None for all.
    namespace: str | None
    inventory: Inventory
    rules: Callable[[], Sequence[Rule]]
    start_run: Callable[[tuple[str, str]], None]
    clock: Callable[[], float]
    _mirrors: dict[Resource, Mirror[Any]] = field(default_factory=dict)
    _seen: dict[_Id, _Seen] = field(default_factory=dict)

    def look(self) -> None:
        now, subjects = int(self.clock()), list(self._subjects())
        self._seen = {one.id: self._seen.get(one.id) or _Seen() for one in subjects}
        close: defaultdict[str, list[_Subject]] = defaultdict(list)
        for subject in subjects:
            seen = self._seen[subject.id]
            if seen.state != (state := (subject.follow_up, subject.workload, subject.vpas)):
                seen.state = state
                self._examine(subject, seen, now)
            if now < seen.awaited_until or _is_in_first_day(subject.follow_up, now):
                close[subject.workload.ref.namespace].append(subject)
        for namespace, members in close.items():
            self._watch(namespace, members, now)

    def _subjects(self) -> Iterator[_Subject]:
        followed = [
            (rule, name, summary, summary.follow_up)
            for rule in self.rules()
            if not rule.is_suspended
            for name, summary in self.inventory.of(rule.owner_key).items()
            if summary.follow_up
        ]
        discovery, used = Discovery(self.services.kube), set[Resource]()

        def mirrored(resource: Resource, reduce: Callable[[Json], T]) -> dict[tuple[str, str], T]:
            used.add(resource)
            mirror = Mirror(self.services.kube, resource.path(self.namespace), reduce)
            try:
                return self._mirrors.setdefault(resource, mirror).refreshed() if discovery.serves(resource) else {}
            except KubeError as error:
                if error.status != 403:
                    raise
                return {}

        @cache
        def workloads(api_version: str, kind_name: str) -> dict[tuple[str, str], Workload]:
            try:
                kind = discovery.kind(api_version, kind_name)
            except SizewrightError:
                return {}
            return mirrored(kind.resource, lambda raw: replace(parse_workload(kind, raw), **_UNUSED))

        hpas = (
            {(home, key): one for (home, _), (key, one) in mirrored(HPAS, parse_autoscaler).items()} if followed else {}
        )
        served = (
            {(home, one.target): one for (home, _), one in mirrored(VPAS, parse_vpa).items() if one.is_served}
            if followed
            else {}
        )
        for rule, name, summary, follow_up in followed:
            ref = summary.target
            if workload := workloads(ref.api_version, ref.kind).get((ref.namespace, ref.name)):
                if source := workload.template_from:
                    workload = with_template(workload, workloads("apps/v1", "Deployment").get((ref.namespace, source)))
                place = ref.namespace, workload.key
                vpas = [served[place]] if place in served and summary.type == AnalyticsType.RESOURCE else []
                workload = replace(workload, autoscaler=hpas[place]) if place in hpas else workload
                yield _Subject((rule.owner_key, name), rule, follow_up, workload, vpas)
        self._mirrors = {resource: one for resource, one in self._mirrors.items() if resource in used}

    def _examine(self, subject: _Subject, seen: _Seen, now: int) -> None:
        vpa = next(iter(subject.vpas), None)
        if vpa and seen.vpa != (spec := (vpa.is_active, vpa.policies)):
            if seen.vpa or not vpa.recommended:
                self._run(subject, "has a new or edited VPA")
            seen.vpa = spec
        news = _news(subject.follow_up, under_vpa(subject.workload, subject.vpas))
        if vpa and vpa.is_active:
            # Only the pods show when the updater has acted.
            seen.awaited_until = now + WATCHED_SECONDS if news else 0
        else:
            self._tell(subject, seen, news)

    def _tell(self, subject: _Subject, seen: _Seen, news: Values) -> None:
        if news and news != seen.news:
            self._run(subject, f"has new values for {', '.join(map(str, news))}")
        seen.news = news

    def _watch(self, namespace: str, subjects: Sequence[_Subject], now: int) -> None:
        selector = subjects[0].workload.selector if len(subjects) == 1 else None
        labels = ",".join(map("=".join, (selector.match_labels or {}).items())) if selector else None
        around = Surroundings(self.services.kube.list(PODS.path(namespace), parse_pod, labels=labels))
        around.autoscalers = {one.workload.key: one.workload.autoscaler for one in subjects if one.workload.autoscaler}
        built = build_targets((one.workload for one in subjects), {namespace: around}, {namespace: Policies()}, {})
        targets = {one.workload.key: one for one in built}
        due = [
            one
            for one in subjects
            if now - self._seen[one.id].read_at >= _HISTORY_SECONDS and _is_in_first_day(one.follow_up, now)
        ]
        histories = dict(
            zip((one.id for one in due), self._histories([targets[one.workload.key] for one in due], now), strict=True)
        )
        for subject in subjects:
            seen, workload = self._seen[subject.id], under_vpa(targets[subject.workload.key].workload, subject.vpas)
            seen.read_at = now if subject.id in histories else seen.read_at
            if now < seen.awaited_until:
                self._tell(subject, seen, _news(subject.follow_up, workload))
            is_watched = _is_in_first_day(subject.follow_up, now) and now - seen.alarmed_at >= _HISTORY_SECONDS
            case = Case(
                workload,
                histories.get(subject.id, History()),
                _USUAL_KEYS,
                now,
                Remembered(follow_up=subject.follow_up),
            )
            if is_watched and (after := judged(case).memory.follow_up) and after.regressed:
                seen.alarmed_at = now
                self._run(subject, "is worse since advice was applied")

    def _histories(self, targets: Sequence[Target], now: int) -> list[History]:
        try:
            return fetch_histories(Reader(self.services.prom, self.services.cache, now), targets, signals(DAY))
        except PromError as error:
            logger.warning("Cannot read the history of applied advice: %s", error)
            return [History()] * len(targets)

    def _run(self, subject: _Subject, cause: str) -> None:
        logger.info("%s %s, so %s runs now", subject.workload.ref, cause, subject.rule.metadata.qualified_name)
        self.start_run(subject.rule.key)


def _news(follow_up: FollowUp, workload: Workload) -> Values:
    """Other changes wait for the next run."""
    news = differences(follow_up, workload).items()
    return {key: value for key, value in news if is_ours(follow_up, key, value) or key in (follow_up.baseline or ())}


def _is_in_first_day(follow_up: FollowUp, now: int) -> bool:
    return is_in_first_day(follow_up, now) and not follow_up.regressed
