"""Reads per-container series for many workloads at once, and fetches only what the cache lacks."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from sizewright.model.durations import HOUR, MINUTE
from sizewright.model.history import Series, highest
from sizewright.model.podnames import PodScope
from sizewright.prom.cache import HistoryCache
from sizewright.prom.client import PromClient
from sizewright.prom.grid import SeriesKey, by_scope, on_grid, series_key
from sizewright.prom.promql import Signal, pod_matchers
from sizewright.prom.replies import Samples
from sizewright.prom.splitting import Piece, answers, bounded

Found = dict[SeriesKey, Series]

# Samples can arrive late, so the newest points are fetched again.
SETTLE_SECONDS = 15 * MINUTE
_SERIES_OVERHEAD_BYTES = 500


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

    def read(self, signal: Signal, scopes: Sequence[PodScope], window: int) -> dict[PodScope, Found]:
        scopes = list(dict.fromkeys(scopes))
        first, last = self._first(signal, window), self.now - self.now % signal.step
        entries = {scope: entry for scope in scopes if (entry := self._usable(signal, scope, window, first, last))}
        found: dict[PodScope, Found] = {}
        for group in _by_resume_time(entries):
            resume = min(entries[scope].resume for scope in group)
            for scope, news in self._fetch(signal, group, resume, last).items():
                if (joined := _join(entries[scope], news, resume)) is not None:
                    found[scope] = self._keep(signal, scope, joined, entries[scope].window)
        if cold := [scope for scope in scopes if scope not in found]:
            for scope, series in self._fetch(signal, cold, first, last).items():
                found[scope] = self._keep(signal, scope, series, window)
        found = {scope: _between(series, first, last) for scope, series in found.items()}
        if signal.is_peak and scopes and self.now > last:
            self._add_unfinished_step(signal, found, last)
        return found

    def instant(
        self, signal: Signal, scopes: Sequence[PodScope], *, at: int, window: int
    ) -> Iterator[tuple[PodScope, Samples]]:
        def request(piece: Piece[PodScope]) -> list[Samples]:
            return self.client.query(signal.query(self._matchers(piece), window), at)

        for piece, reply in answers(Piece(scopes, at, at, 1), request):
            yield from by_scope(reply, piece.items)

    def _first(self, signal: Signal, window: int) -> int:
        """The first point whose step reaches into the window."""
        return (self.now - window) // signal.step * signal.step + signal.step

    def _usable(self, signal: Signal, scope: PodScope, window: int, first: int, last: int) -> _Entry | None:
        entry: _Entry | None = None if self.fresh else self.cache.get((signal, scope))
        if entry is None or not (entry.series or signal.is_optional):
            return None
        return entry if entry.window >= window and first <= entry.resume <= last else None

    def _keep(self, signal: Signal, scope: PodScope, series: Found, window: int) -> Found:
        series = _between(series, self._first(signal, window), self.now)
        settled = (self.now - SETTLE_SECONDS) // signal.step * signal.step
        # Where the newest point is old, Prometheus may still be catching up on what followed it.
        newest = max((one.end for one in series.values()), default=settled)
        resume = settled if signal.is_optional else min(settled, newest)
        held = (one.values if one.values.base is None else one.values.base for one in series.values())
        size = sum(values.nbytes for values in held) + _SERIES_OVERHEAD_BYTES * (len(series) + 1)
        self.cache.put((signal, scope), _Entry(series, window, resume), size)
        return series

    def _fetch(self, signal: Signal, scopes: Sequence[PodScope], first: int, last: int) -> dict[PodScope, Found]:
        def request(piece: Piece[PodScope]) -> list[Samples]:
            if signal.is_raw_counter:
                query = signal.query(self._matchers(piece), piece.steps * piece.step + signal.window)
                return self.client.query(query, piece.last)
            return self.client.query_range(signal.query(self._matchers(piece)), piece.first, piece.last, piece.step)

        parts: dict[PodScope, defaultdict[SeriesKey, list[Series]]] = {scope: defaultdict(list) for scope in scopes}
        whole = Piece(scopes, min(first, last), last, signal.step)
        for chunk in bounded(whole, series=sum(scope.width for scope in scopes)):
            for piece, reply in answers(chunk, request):
                for scope, samples in by_scope(reply, piece.items):
                    if series := on_grid(samples, signal, piece.first, piece.last):
                        parts[scope][series_key(samples.labels)].append(series)
        return {scope: {key: highest(series) for key, series in keyed.items()} for scope, keyed in parts.items()}

    def _add_unfinished_step(self, signal: Signal, found: dict[PodScope, Found], last: int) -> None:
        """An instant query, because some servers rewrite or drop the points of a range that reaches the present."""
        for scope, samples in self.instant(signal, list(found), at=self.now, window=self.now - last):
            if len(samples.values):
                key, tail = series_key(samples.labels), Series(last + signal.step, signal.step, samples.values[-1:])
                found[scope][key] = highest([found[scope][key], tail]) if key in found[scope] else tail

    def _matchers(self, piece: Piece[PodScope]) -> str:
        self.checkpoint()
        return pod_matchers(piece.items, self.client.settings.labels)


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
