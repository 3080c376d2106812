"""Takes the targets through fetching and advising, a few batches at a time, so that history never piles up."""

import fnmatch
import logging
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import NamedTuple

from sizewright.api.analytics import AnalyticsType
from sizewright.api.conditions import cut
from sizewright.api.evidence import NAMESPACE_UNREAD, Note
from sizewright.api.objects import CONFIG_ANNOTATION, changed
from sizewright.api.recommendation import RecommendationStatus
from sizewright.assess.backtesting import backtest, still_valid
from sizewright.assess.charting import chart
from sizewright.assess.proposal_replay import with_replay
from sizewright.assess.savings import saving
from sizewright.base.errors import Reason, SizewrightError
from sizewright.domain.advice import Advice, Case, NoAdviceError, Signal
from sizewright.domain.history import History
from sizewright.engine.fetch import check_size, fetch_histories
from sizewright.engine.selection import Target
from sizewright.guards.false_samples import without_false_samples
from sizewright.guards.setbacks import counts_clear_of_setbacks
from sizewright.prom.failures import PromError, TooLargeError
from sizewright.prom.reader import Reader
from sizewright.recommenders.coverage import check_cluster
from sizewright.recommenders.registry import RECOMMENDERS
from sizewright.recommenders.requests.init_containers import with_init_containers

logger = logging.getLogger(__name__)

# A week of five-minute steps for this many series is one request of moderate size.
_BATCH_SERIES = 150
_BATCH_WORKLOADS = 100

# Advice, or why there is none.
Outcome = Advice | SizewrightError


class Job(NamedTuple):
    target: Target
    # Still without its history.
    case: Case
    stored: RecommendationStatus
    # A bad annotation or an unreadable template, which fails this workload alone.
    fault: NoAdviceError | None = None


def advise(type_: AnalyticsType, case: Case, stored: RecommendationStatus | None = None) -> Advice:
    check_cluster(case.history)
    case = without_false_samples(case)

    def decide(case: Case) -> Advice:
        return counts_clear_of_setbacks(case, with_init_containers(case, RECOMMENDERS[type_].advise(case)))

    advice = with_replay(case, decide(case)).noting(*_remarks(case))
    kept = still_valid(case, advice, stored) if stored else None
    tested, drawn = (kept.backtest, kept.chart) if kept else (backtest(case, advice, decide), chart(case, advice))
    evidence = changed(advice.evidence, backtest=tested, chart=drawn, saving=saving(case, advice))
    # The forecast was needed only for the chart, and thousands of them would fill the memory.
    return replace(advice, evidence=evidence, forecast=None)


def _remarks(case: Case) -> Iterator[Note]:
    for (resource, name), dropped in case.history.dropped.items():
        message = (
            f"container {name} has {dropped} {resource} sample{'s' * (dropped > 1)} that cannot be true, which the "
            "advice leaves out"
        )
        yield Note(reason="DroppedSamples", message=message)
    names = [one.name for one in case.workload.shape.containers]
    for key, value in case.workload.annotations.items() if case.workload.active_pods else ():
        named = [name for name in case.config.containers if key.startswith(f"{CONFIG_ANNOTATION}container.{name}.")]
        globs = case.config.resource.exclude_containers if key == f"{CONFIG_ANNOTATION}exclude-containers" else None
        if any(not fnmatch.filter(names, glob) for glob in (*named, *(globs or ()))):
            yield Note(
                reason="UnknownContainer",
                message=f"annotation {key} ({cut(value, 60)}) names a container that its pods lack",
            )
    if case.policies.annotations is None:
        yield Note(
            reason=NAMESPACE_UNREAD,
            message="its Namespace may not be read, so keys in its annotations are not in force",
        )


@dataclass
class Analyser:
    """For one recommender, in one run."""

    _type: AnalyticsType
    _reader: Reader
    # Once Prometheus fails as a whole, the remaining batches fail without asking it.
    _outage: PromError | None

    def analyse(self, jobs: Sequence[Job], progress: Callable[[int, int], None]) -> dict[str, Outcome]:
        """By the identity of the workload."""
        recommender, outcomes = RECOMMENDERS[self._type], dict[str, Outcome]()
        eligible: defaultdict[tuple[Signal, ...], list[Job]] = defaultdict(list)
        for job in jobs:
            try:
                if job.fault:
                    raise job.fault
                recommender.screen(job.case)
                check_size(job.target, signals := recommender.signals(job.case.config))
                eligible[signals].append(job)
            except NoAdviceError as verdict:
                outcomes[job.case.workload.ref.identity] = verdict
        progress(len(outcomes), len(jobs))
        work = [(batch, signals) for signals, alike in eligible.items() for batch in batches(alike)]
        # One thread more than there are queries in flight keeps Prometheus busy while a reply is analysed.
        pool = ThreadPoolExecutor(self._reader.client.settings.concurrency + 1, thread_name_prefix="batch")
        try:
            for (batch, _), done in zip(work, pool.map(lambda args: self._batch(*args), work), strict=True):
                outcomes.update(zip((job.case.workload.ref.identity for job in batch), done, strict=True))
                progress(len(outcomes), len(jobs))
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
        return outcomes

    def _batch(self, jobs: Sequence[Job], signals: Sequence[Signal]) -> list[Outcome]:
        if outage := self._outage:
            return [outage] * len(jobs)
        try:
            histories = fetch_histories(self._reader, [job.target for job in jobs], signals)
        except PromError as error:
            if not isinstance(error, TooLargeError) or error.timed_out:
                self._outage = error
            return [error] * len(jobs)
        return list(map(self._one, jobs, histories))

    def _one(self, job: Job, history: History) -> Outcome:
        try:
            return advise(self._type, replace(job.case, history=history), job.stored)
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
