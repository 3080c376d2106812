"""Fetches the signals that a recommender asks for, for a batch of workloads."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from sizewright.base.errors import Reason
from sizewright.base.units import SIZED
from sizewright.domain.advice import NoAdviceError, Signal
from sizewright.domain.history import OOM_KILLED, RATES, History, Series, highest, total
from sizewright.domain.kills import recorded_kills
from sizewright.domain.podnames import PodScope
from sizewright.engine.selection import Target
from sizewright.prom.promql import Query, query_for
from sizewright.prom.reader import Found, Reader
from sizewright.prom.survey import USUAL_INTERVAL_SECONDS, scrape_intervals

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
    histories = [History() for _ in targets]
    intervals: dict[PodScope, int] | None = None
    for signal in signals:
        if signal.name in RATES and intervals is None:
            intervals = _measure_intervals(reader, targets, histories)
            histories = [
                replace(history, scrape_interval_seconds=intervals.get(target.scope))
                for target, history in zip(targets, histories, strict=True)
            ]
        # Workloads that need the same query are read together.
        alike: defaultdict[Query, list[int]] = defaultdict(list)
        for index, (target, history) in enumerate(zip(targets, histories, strict=True)):
            if signal.is_wanted is None or signal.is_wanted(target.workload, history):
                interval = history.scrape_interval_seconds or USUAL_INTERVAL_SECONDS
                alike[query_for(signal, interval, is_batch=target.workload.is_batch)].append(index)
        for query, indexes in alike.items():
            found = reader.read(query, [targets[index].scope for index in indexes], signal.window)
            for index in indexes:
                histories[index] = _adding(histories[index], signal, targets[index], found[targets[index].scope])
    since = reader.now - max((one.window for one in signals if one.name == OOM_KILLED), default=0)
    return [replace(history, oom_kills=recorded_kills(history, since)) for history in histories]


def _measure_intervals(reader: Reader, targets: Sequence[Target], histories: Sequence[History]) -> dict[PodScope, int]:
    ends = {
        target.scope: [one.end for one in history.series] for target, history in zip(targets, histories, strict=True)
    }
    services = [target.scope for target in targets if not target.workload.is_batch]
    return (
        scrape_intervals(reader, services, {scope: max(ends[scope]) for scope in services if ends[scope]})
        if services
        else {}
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
        cluster_labels=history.cluster_labels.union(*(key.cluster for key in owned)),
    )


def _by_container(found: Found) -> dict[str, dict[str, Series]]:
    groups = defaultdict(list)
    for key, series in found.items():
        groups[key.container, key.pod, key.cluster, len(key.part)].append(series)
    containers: dict[str, dict[str, Series]] = {}
    for (container, pod, _, _), parts in groups.items():
        pods, series = containers.setdefault(container, {}), total(parts) if len(parts) > 1 else parts[0]
        pods[pod] = highest([pods[pod], series]) if pod in pods else series
    return containers
