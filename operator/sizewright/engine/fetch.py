"""Fetches the signals that a recommender asks for, for a batch of workloads."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from sizewright.base.errors import Reason
from sizewright.base.groups import grouped
from sizewright.base.units import SIZED
from sizewright.domain.advice import NoAdviceError, Signal
from sizewright.domain.history import OOM_KILLED, RATES, History, Series, highest, total
from sizewright.domain.origins import ClusterLabels, Origin
from sizewright.domain.podnames import PodScope
from sizewright.domain.pods import LONGEST_SILENCE_SECONDS
from sizewright.domain.workload import Workload
from sizewright.engine.selection import Target
from sizewright.prom.other_sources import gives_committed_memory, sources_in
from sizewright.prom.promql import Query, query_for
from sizewright.prom.reader import Found, Reader
from sizewright.prom.setting_checks import check_counter, label_hiding_kills
from sizewright.prom.survey import USUAL_INTERVAL_SECONDS, scrape_intervals
from sizewright.usage.kills import recorded_kills

# About 10,000 containers at the default steps.
MAX_WORKLOAD_POINTS = 50_000_000


def check_size(target: Target, signals: Sequence[Signal]) -> None:
    points = target.scope.width * sum(one.window // one.step for one in signals if one.name in SIZED)
    if points > MAX_WORKLOAD_POINTS:
        raise NoAdviceError(
            Reason.TOO_MUCH_HISTORY,
            f"its history would have {points:,} points, and the limit is {MAX_WORKLOAD_POINTS:,}; "
            "raise the sample-interval keys, or lower the history-length keys",
        )


def fetch_histories(reader: Reader, targets: Sequence[Target], signals: Sequence[Signal]) -> list[History]:
    return Fetcher(reader, signals).histories(targets, signals)


class Fetcher:
    """For one batch. Where recommenders need the same series, it is read once, over the longest of their windows."""

    def __init__(self, reader: Reader, signals: Iterable[Signal], source: str = "") -> None:
        self._reader, self._source = reader, source
        self._signals = sorted(signals, key=lambda one: one.window)
        self._windows = {(one.name, one.step): one.window for one in self._signals}
        self._others: dict[str, Fetcher] = {}
        self._found: dict[tuple[Query, int, PodScope], Found] = {}
        self._intervals: dict[PodScope, int | None] = {}

    def histories(self, targets: Sequence[Target], signals: Sequence[Signal]) -> list[History]:
        """Where the usual names leave something to be desired, the first source that does best serves instead."""
        client, now = self._reader.client, self._reader.now
        check_counter(client, now)
        histories = self._own_histories(targets, signals)
        merits = [_merits(target.workload, history, now) for target, history in zip(targets, histories, strict=True)]
        for source in sources_in(client, now) if not all(map(all, merits)) else ():
            reader = replace(self._reader, client=source.client(client))
            other = self._others.setdefault(source.title, Fetcher(reader, self._signals, source.title))
            lacking = [index for index, own in enumerate(merits) if not all(own)]
            found = other._own_histories([targets[index] for index in lacking], signals)
            for index, history in zip(lacking, found, strict=True):
                if (
                    any(history.usage.values())
                    and (own := _merits(targets[index].workload, history, now)) > merits[index]
                ):
                    histories[index], merits[index] = history, own
        return histories

    def _own_histories(self, targets: Sequence[Target], signals: Sequence[Signal]) -> list[History]:
        client, reads_kills = self._reader.client, any(one.name == OOM_KILLED for one in signals)
        blank = History(
            has_committed_memory=gives_committed_memory(client),
            label_hiding_kills=label_hiding_kills(client, self._reader.now) if reads_kills else None,
        )
        histories, is_measured = [blank for _ in targets], False
        for signal in signals:
            if signal.name in RATES and not is_measured:
                histories, is_measured = self._with_intervals(targets, histories), True
            # Workloads that need the same query are read together.
            alike: defaultdict[Query, list[int]] = defaultdict(list)
            for index, (target, history) in enumerate(zip(targets, histories, strict=True)):
                if signal.is_wanted is None or signal.is_wanted(target.workload, history):
                    interval = history.scrape_interval_seconds or USUAL_INTERVAL_SECONDS
                    alike[query_for(signal, interval, is_batch=target.workload.is_batch)].append(index)
            for query, indexes in alike.items():
                found = self._read(query, [targets[index].scope for index in indexes], signal)
                for index, own in zip(indexes, found, strict=True):
                    histories[index] = _adding(histories[index], signal, targets[index], own)
        since = self._reader.now - max((one.window for one in signals if one.name == OOM_KILLED), default=0)
        return [
            replace(history, oom_kills=recorded_kills(history, target.workload.pods, since))
            for target, history in zip(targets, histories, strict=True)
        ]

    def _read(self, query: Query, scopes: Sequence[PodScope], signal: Signal) -> list[Found]:
        query, window = replace(query, source=self._source), self._windows[signal.name, signal.step]
        # A job's CPU has one query whatever the step, so the window is part of the key.
        if news := [scope for scope in scopes if (query, window, scope) not in self._found]:
            self._found |= {
                (query, window, scope): one for scope, one in self._reader.read(query, news, window).items()
            }
        found = [self._found[query, window, scope] for scope in scopes]
        return found if window == signal.window else [self._reader.within(query, one, signal.window) for one in found]

    def _with_intervals(self, targets: Sequence[Target], histories: Sequence[History]) -> list[History]:
        pairs = list(zip(targets, histories, strict=True))
        ends = {
            target.scope: max((one.end for one in history.series), default=0)
            for target, history in pairs
            if not (target.workload.is_batch or target.scope in self._intervals)
        }
        if ends:
            last_seen = {scope: end for scope, end in ends.items() if end}
            self._intervals |= dict.fromkeys(ends) | scrape_intervals(self._reader, list(ends), last_seen)
        return [
            replace(history, scrape_interval_seconds=self._intervals.get(target.scope)) for target, history in pairs
        ]


def _merits(workload: Workload, history: History, now: int) -> tuple[bool, ...]:
    """The weightiest first: it has usage, of the running pods, for every resource, and of the kind that counts."""
    running = {pod.name for pod in workload.pods if pod.must_show_at(now)}
    ends = (
        series.end + series.step
        for containers in history.usage.values()
        for pods in containers.values()
        for pod, series in pods.items()
        if pod in running
    )
    return (
        any(history.usage.values()),
        not running or any(end > now - LONGEST_SILENCE_SECONDS for end in ends),
        all(history.usage.values()),
        history.has_committed_memory or not workload.is_windows,
    )


def _adding(history: History, signal: Signal, target: Target, found: Found) -> History:
    pods = {pod for pod in {key.pod for key in found} if target.attribution.owns(target.workload, pod)}
    owned = {key: found[key] for key in sorted(found) if key.pod in pods}
    if signal.name not in SIZED:
        return replace(history, symptoms={**history.symptoms, signal.name: _by_container(owned)})
    return replace(
        history,
        usage={**history.usage, signal.name: _by_container(owned)},
        by_owner_series=history.by_owner_series or any(map(target.attribution.is_recorded, pods)),
        origins=_with_origins(history, owned),
    )


def _with_origins(history: History, found: Found) -> dict[ClusterLabels, Origin]:
    origins = dict(history.origins)
    for labels, own in grouped((key.cluster, (key.pod, series)) for key, series in found.items()).items():
        pods, series = zip(*own, strict=True)
        new = Origin(frozenset(pods), min(one.start for one in series), max(one.end for one in series))
        origins[labels] = new.joined(origins.get(labels, new))
    return origins


def _by_container(found: Found) -> dict[str, dict[str, Series]]:
    groups = defaultdict(list)
    for key, series in found.items():
        groups[key.container, key.pod, key.cluster, len(key.part)].append(series)
    containers: dict[str, dict[str, Series]] = {}
    for (container, pod, _, _), parts in groups.items():
        pods, series = containers.setdefault(container, {}), total(parts) if len(parts) > 1 else parts[0]
        pods[pod] = highest([pods[pod], series]) if pod in pods else series
    return containers
