"""Reads per-container series for many workloads at once, and fetches only what the cache lacks."""

import threading
import time
from collections import OrderedDict, defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sizewright.base.units import HOUR, MINUTE
from sizewright.domain.history import Series, highest
from sizewright.domain.podnames import PodScope
from sizewright.prom.failures import Piece, answers, bounded
from sizewright.prom.promql import Query, pod_matchers
from sizewright.prom.replies import Samples, SeriesKey, by_scope, on_grid, series_key
from sizewright.prom.session import PromClient

Found = dict[SeriesKey, Series]

# Samples can arrive late, so the newest points are fetched again.
SETTLE_SECONDS = 15 * MINUTE
_SERIES_OVERHEAD_BYTES = 500
# Longer than the usual period.
_UNUSED_SECONDS = 26 * HOUR


class HistoryCache:
    """Bounded in bytes and shared by all Analytics.

    When it is full, it keeps what it has. Every run reads its fleet in the same order, so making room would push out
    each entry just before its turn, and a fleet a little too large would always be read cold.
    """

    def __init__(self, limit_bytes: int, clock: Callable[[], float] = time.monotonic) -> None:
        self._limit_bytes, self._clock = limit_bytes, clock
        # Each with its size and the time of its last use, oldest first.
        self._entries: OrderedDict[Hashable, tuple[Any, int, float]] = OrderedDict()
        self._lock = threading.Lock()
        self.size_bytes = 0

    def get(self, key: Hashable) -> Any:
        with self._lock:
            return self._entries.get(key, (None,))[0]

    def put(self, key: Hashable, entry: object, size_bytes: int) -> None:
        with self._lock:
            now, entries = self._clock(), self._entries
            self.size_bytes -= entries.pop(key, (None, 0))[1]
            while entries and self.size_bytes + size_bytes > self._limit_bytes:
                if now - next(iter(entries.values()))[2] < _UNUSED_SECONDS:
                    break
                self.size_bytes -= entries.popitem(last=False)[1][1]
            if self.size_bytes + size_bytes <= self._limit_bytes:
                entries[key] = entry, size_bytes, now
                self.size_bytes += size_bytes


@dataclass(frozen=True, slots=True)
class _Entry:
    series: Found
    # The longest window that any Analytics has asked for.
    window: int
    # The last point that is fetched again. It also shows whether the server's past has changed.
    resume: int


@dataclass(frozen=True)
class Reader:
    """For one run."""

    client: PromClient
    cache: HistoryCache
    now: int
    # Ignore what the cache holds, and replace it.
    fresh: bool = False
    # Called before each request; it raises to end the run.
    checkpoint: Callable[[], None] = lambda: None

    def read(self, query: Query, scopes: Sequence[PodScope], window: int) -> dict[PodScope, Found]:
        scopes = list(dict.fromkeys(scopes))
        first, last = self._first(query, window), self.now - self.now % query.step
        entries = {scope: entry for scope in scopes if (entry := self._usable(query, scope, window, first, last))}
        found: dict[PodScope, Found] = {}
        for group in _by_resume_time(entries):
            resume = min(entries[scope].resume for scope in group)
            for scope, news in self._fetch(query, group, resume, last).items():
                if (joined := _join(entries[scope], news, resume)) is not None:
                    found[scope] = self._keep(query, scope, joined, entries[scope].window)
        if cold := [scope for scope in scopes if scope not in found]:
            for scope, series in self._fetch(query, cold, first, last).items():
                found[scope] = self._keep(query, scope, series, window)
        found = {scope: _between(series, first, last) for scope, series in found.items()}
        if query.is_peak and scopes and self.now > last:
            self._add_unfinished_step(query, found, last)
        return found

    def within(self, query: Query, found: Found, window: int) -> Found:
        """What `read` would have given for a shorter window."""
        return _between(found, self._first(query, window), self.now + query.step)

    def instant(
        self, query: Query, scopes: Sequence[PodScope], *, at: int, window: int
    ) -> Iterator[tuple[PodScope, Samples]]:
        def request(piece: Piece[PodScope]) -> list[Samples]:
            return self.client.query(query.text(self._matchers(query, piece), window), at)

        for piece, reply in answers(Piece(scopes, at, at, 1), request):
            yield from by_scope(reply, piece.items)

    def _first(self, query: Query, window: int) -> int:
        """The first point whose step reaches into the window."""
        return (self.now - window) // query.step * query.step + query.step

    def _usable(self, query: Query, scope: PodScope, window: int, first: int, last: int) -> _Entry | None:
        entry: _Entry | None = None if self.fresh else self.cache.get((query, scope))
        if entry is None or not (entry.series or query.is_optional):
            return None
        return entry if entry.window >= window and first <= entry.resume <= last else None

    def _keep(self, query: Query, scope: PodScope, series: Found, window: int) -> Found:
        series = _between(series, self._first(query, window), self.now)
        settled = (self.now - SETTLE_SECONDS) // query.step * query.step
        # Where the newest point is old, Prometheus may still be catching up on what followed it.
        newest = max((one.end for one in series.values()), default=settled)
        resume = settled if query.is_optional else min(settled, newest)
        held = (one.values if one.values.base is None else one.values.base for one in series.values())
        size = sum(values.nbytes for values in held) + _SERIES_OVERHEAD_BYTES * (len(series) + 1)
        self.cache.put((query, scope), _Entry(series, window, resume), size)
        return series

    def _fetch(self, query: Query, scopes: Sequence[PodScope], first: int, last: int) -> dict[PodScope, Found]:
        def request(piece: Piece[PodScope]) -> list[Samples]:
            if query.is_raw_counter:
                text = query.text(self._matchers(query, piece), piece.steps * piece.step + query.window)
                return self.client.query(text, piece.last)
            return self.client.query_range(
                query.text(self._matchers(query, piece)), piece.first, piece.last, piece.step
            )

        parts: dict[PodScope, defaultdict[SeriesKey, list[Series]]] = {scope: defaultdict(list) for scope in scopes}
        whole = Piece(scopes, min(first, last), last, query.step)
        for chunk in bounded(whole, series=sum(scope.width for scope in scopes)):
            for piece, reply in answers(chunk, request):
                for scope, samples in by_scope(reply, piece.items):
                    if series := on_grid(samples, query, piece.first, piece.last):
                        parts[scope][series_key(samples.labels)].append(series)
        return {scope: {key: highest(series) for key, series in keyed.items()} for scope, keyed in parts.items()}

    def _add_unfinished_step(self, query: Query, found: dict[PodScope, Found], last: int) -> None:
        """An instant query, because some servers rewrite or drop the points of a range that reaches the present."""
        for scope, samples in self.instant(query, list(found), at=self.now, window=self.now - last):
            if len(samples.values):
                key, tail = series_key(samples.labels), Series(last + query.step, query.step, samples.values[-1:])
                found[scope][key] = highest([found[scope][key], tail]) if key in found[scope] else tail

    def _matchers(self, query: Query, piece: Piece[PodScope]) -> str:
        self.checkpoint()
        return pod_matchers(piece.items, self.client.settings.labels, query.containers)


def _by_resume_time(entries: Mapping[PodScope, _Entry]) -> list[list[PodScope]]:
    """Two groups at most, so that one long-idle workload does not make the rest read days again."""
    recent = max((entry.resume for entry in entries.values()), default=0) - HOUR
    groups = [[scope for scope, entry in entries.items() if (entry.resume >= recent) == kind] for kind in (True, False)]
    return [group for group in groups if group]


def _join(entry: _Entry, news: Found, resume: int) -> Found | None:
    """None if series have come or gone in what was settled, as after a backfill or a restore."""
    if _between(entry.series, resume, entry.resume).keys() != _between(news, resume, entry.resume).keys():
        return None
    joined = _between(entry.series, 0, resume - 1)
    for key, series in news.items():
        joined[key] = highest([joined[key], series]) if key in joined else series
    return joined


def _between(found: Found, first: int, last: int) -> Found:
    return {key: part for key, series in found.items() if (part := series.between(first, last))}
