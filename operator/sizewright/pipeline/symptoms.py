"""Adds OOM kills, RSS and throttling to the history of those workloads whose advice they could change."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from sizewright.analysis.cpu import may_be_throttled
from sizewright.analysis.memory import may_hold_file_cache
from sizewright.model.history import CPU_PERIODS, RSS, THROTTLED_PERIODS, History, PodSeries, Series, pooled
from sizewright.model.pods import Container, OomKill
from sizewright.model.quantities import CPU, MEMORY
from sizewright.pipeline.fetch import Needs, by_container, owned, read_each
from sizewright.pipeline.targets import Target
from sizewright.prom import symptoms
from sizewright.prom.grid import SeriesKey
from sizewright.prom.promql import Signal
from sizewright.prom.reader import Found, Reader
from sizewright.prom.scrape import USUAL_INTERVAL_SECONDS


def add_symptoms(
    reader: Reader, targets: Sequence[Target], histories: Sequence[History], needs: Needs
) -> list[History]:
    pairs = list(zip(targets, histories, strict=True))

    def suspects(resource: str, test: Callable[[Container, PodSeries], bool]) -> list[tuple[Target, History]]:
        return [
            (target, history)
            for target, history in pairs
            if any(test(one, history.of(resource, one.name)) for one in target.workload.shape.running)
        ]

    def periods(metric: str, history: History) -> Signal:
        return symptoms.periods_signal(
            metric, needs.cpu_step, history.scrape_interval_seconds or USUAL_INTERVAL_SECONDS
        )

    cached = [target.scope for target, _ in suspects(MEMORY, may_hold_file_cache)]
    found = {RSS: reader.read(symptoms.rss_signal(needs.memory_step), cached, needs.memory_window)}
    limited = suspects(CPU, may_be_throttled)
    for metric in (THROTTLED_PERIODS, CPU_PERIODS):
        found[metric] = read_each(
            reader, {target.scope: periods(metric, history) for target, history in limited}, needs.cpu_window
        )
    kills = _oom_kills(reader, targets, needs.memory_window)
    return [
        replace(
            history,
            symptoms={name: by_container(owned(target, series)) for name, series in found.items()},
            oom_kills=own,
        )
        for (target, history), own in zip(pairs, kills, strict=True)
    ]


def _oom_kills(reader: Reader, targets: Sequence[Target], window: int) -> list[tuple[OomKill, ...]]:
    marks = reader.read(symptoms.OOM_KILLED, [target.scope for target in targets], window)
    killed = [target.scope for target in targets if owned(target, marks)]
    details = [
        reader.read(signal, killed, window)
        for signal in (symptoms.TERMINATED_AT, symptoms.RESTARTS, symptoms.MEMORY_LIMIT)
    ]
    return [
        tuple(
            kill
            for key, mark in owned(target, marks).items()
            if (kill := _kill(key, mark, reader.now - window, *(found[target.scope] for found in details)))
        )
        for target in targets
    ]


def _kill(
    key: SeriesKey, mark: Series, since: int, terminated_at: Found, restarts: Found, limits: Found
) -> OomKill | None:
    """The reason stays on a container until it ends again, so the kill may be much older than the mark."""
    # A kill within a step is dated to the step's start; 0 is one from before the window.
    at: float = mark.start - mark.step + 1 if mark.start - mark.step > since else 0
    if key in restarts and (counts := restarts[key].between(mark.start - mark.step, mark.end)):
        present = ~np.isnan(counts.values)
        risen = counts.times[present][1:][np.diff(counts.values[present]) > 0]
        at = max([at, *(risen - mark.step + 1).tolist()])
    if key in terminated_at and (stamps := terminated_at[key].between(mark.start, mark.end)):
        at = float(pooled([stamps]).max())
    if at <= since:
        return None
    limit = limits[key].between(at, at + 2 * mark.step) or limits[key] if key in limits else None
    return OomKill(key.pod, key.container, at, int(limit.values[0]) if limit else None)
