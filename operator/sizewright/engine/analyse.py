"""Takes the targets through fetching and advising, a few batches at a time, so that history never piles up."""

import logging
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import chain
from typing import NamedTuple

from sizewright.api.analytics import AnalyticsType
from sizewright.api.recommendation import RecommendationStatus
from sizewright.base.errors import Reason, SizewrightError
from sizewright.domain.advice import Advice, Case, NoAdviceError, Signal
from sizewright.domain.history import History
from sizewright.engine.decide import advise
from sizewright.engine.fetch import Fetcher, check_size
from sizewright.engine.selection import Target
from sizewright.engine.workers import forked
from sizewright.prom.failures import PromError, TooLargeError
from sizewright.prom.reader import Reader
from sizewright.recommenders.registry import RECOMMENDERS

logger = logging.getLogger(__name__)

# A week of five-minute steps for this many series is one request of moderate size.
_BATCH_SERIES = 150
_BATCH_WORKLOADS = 100
# Fewer are done before a process would have started.
_LEAST_JOBS_FOR_PROCESSES = 100
# Finding a workload that is too large for the store takes many queries, and the store may refuse them all.
_MOST_SPLIT_BATCHES = 30

# Advice, or why there is none.
Outcome = Advice | SizewrightError
_Signals = tuple[Signal, ...]
_Histories = Sequence[tuple[tuple[AnalyticsType, str], History]]
_Decide = Callable[[_Histories], list[Outcome]]


class Job(NamedTuple):
    type: AnalyticsType
    target: Target
    # Still without its history.
    case: Case
    stored: RecommendationStatus
    # A bad annotation or an unreadable template, which fails this workload alone.
    fault: NoAdviceError | None = None
    # When the workload last had the values that are remembered, or 0.
    known_at: float = 0

    @property
    def key(self) -> tuple[AnalyticsType, str]:
        return self.type, self.case.workload.ref.identity


@dataclass
class Analyser:
    """For one run."""

    _reader: Reader
    # Once Prometheus fails as a whole, the remaining batches fail without asking it.
    _outage: PromError | None
    _processes: int = 1
    _in_full: bool = True
    _split_batches: int = 0

    def analyse(self, jobs: Sequence[Job], progress: Callable[[int], None]) -> dict[Hashable, Outcome]:
        """By the key of each job. The jobs of one workload are in one batch, so that they share its history."""
        outcomes = dict[Hashable, Outcome]()
        by_workload: defaultdict[str, list[tuple[Job, _Signals]]] = defaultdict(list)
        for job in jobs:
            try:
                if job.fault:
                    raise job.fault
                RECOMMENDERS[job.type].screen(job.case)
                check_size(job.target, signals := RECOMMENDERS[job.type].signals(job.case.config))
                by_workload[job.case.workload.ref.identity].append((job, signals))
            except NoAdviceError as verdict:
                outcomes[job.key] = verdict
        progress(len(outcomes))
        alike: defaultdict[tuple[_Signals, ...], list[Job]] = defaultdict(list)
        for own in by_workload.values():
            alike[tuple(signals for _, signals in own)].append(own[0][0])
        work = [
            ([[job for job, _ in by_workload[first.case.workload.ref.identity]] for first in batch], signals)
            for signals, firsts in alike.items()
            for batch in batches(firsts)
        ]
        by_key, processes = (
            {job.key: job for job in jobs},
            self._processes if len(jobs) >= _LEAST_JOBS_FOR_PROCESSES else 1,
        )
        # More threads than there are queries in flight keep Prometheus busy while replies are analysed.
        pool = ThreadPoolExecutor(self._reader.client.settings.concurrency + processes, thread_name_prefix="batch")

        def work_on(pairs: _Histories) -> list[Outcome]:
            return [_outcome(by_key[key], history, self._in_full) for key, history in pairs]

        with forked(work_on, processes) as decide:
            try:
                for done in pool.map(lambda args: self._batch(decide, *args), work):
                    outcomes |= done
                    progress(len(outcomes))
            finally:
                pool.shutdown(wait=False, cancel_futures=True)
        return outcomes

    def _batch(
        self, decide: _Decide, by_workload: Sequence[Sequence[Job]], signals: Sequence[_Signals]
    ) -> dict[Hashable, Outcome]:
        fetcher, outcomes = Fetcher(self._reader, chain(*signals)), dict[Hashable, Outcome]()
        for jobs, own in zip(zip(*by_workload, strict=True), signals, strict=True):
            outcomes.update(zip((job.key for job in jobs), self._alike(decide, fetcher, jobs, own), strict=True))
        return outcomes

    def _alike(self, decide: _Decide, fetcher: Fetcher, jobs: Sequence[Job], signals: _Signals) -> list[Outcome]:
        if outage := self._outage:
            return [outage] * len(jobs)
        try:
            histories = fetcher.histories([job.target for job in jobs], signals)
        except PromError as error:
            if not isinstance(error, TooLargeError) or error.timed_out:
                self._outage = error
            elif len(jobs) > 1 and self._split_batches < _MOST_SPLIT_BATCHES:
                self._split_batches += 1
                halves = jobs[: len(jobs) // 2], jobs[len(jobs) // 2 :]
                return [outcome for half in halves for outcome in self._alike(decide, fetcher, half, signals)]
            return [error] * len(jobs)
        return decide([(job.key, history) for job, history in zip(jobs, histories, strict=True)])


def _outcome(job: Job, history: History, in_full: bool) -> Outcome:
    try:
        return advise(job.type, replace(job.case, history=history), job.stored, in_full=in_full)
    except NoAdviceError as verdict:
        # Its traceback would keep the batch's history alive.
        return verdict.with_traceback(None)
    except Exception as error:
        logger.exception("The analysis of %s failed", job.case.workload.ref)
        return SizewrightError(Reason.INTERNAL_ERROR, f"the analysis failed: {error!r}")


def batches(jobs: Sequence[Job]) -> Iterator[list[Job]]:
    batch: list[Job] = []
    series = 0
    for job in jobs:
        if batch and (series + job.target.scope.width > _BATCH_SERIES or len(batch) == _BATCH_WORKLOADS):
            yield batch
            batch, series = [], 0
        batch.append(job)
        series += job.target.scope.width
    if batch:
        yield batch
