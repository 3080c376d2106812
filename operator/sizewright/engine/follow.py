"""Follows each workload's changes. It comes before the advice, which must know of a regression, and needs none."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace

from sizewright.api.follow_up import FollowUp
from sizewright.api.objects import TargetRef, changed
from sizewright.assess.follow_up.changes import notice, recall_follow_up
from sizewright.assess.follow_up.realised import realise
from sizewright.assess.follow_up.regression import followed, judge, lacks_baseline
from sizewright.base.units import CPU, DAY, HOUR, MEMORY, MINUTE, SIZED, WEEK
from sizewright.config.signal_queries import SignalQueries, chosen_by
from sizewright.domain.advice import Case, Signal
from sizewright.domain.history import (
    CPU_PERIODS,
    LIMITS,
    OOM_EVENTS,
    OOM_KILLED,
    PRESSURE,
    RESTARTS,
    TERMINATED_AT,
    THROTTLED_PERIODS,
    History,
)
from sizewright.domain.origins import rivals
from sizewright.domain.traffic import Traffic
from sizewright.engine.analyse import Job, batches
from sizewright.engine.fetch import fetch_histories
from sizewright.engine.selection import Target
from sizewright.prom.failures import PromError, TooLargeError
from sizewright.prom.reader import Reader
from sizewright.prom.service import ServiceReader
from sizewright.usage.false_samples import without_false_samples
from sizewright.usage.load import LOAD_WINDOW_SECONDS

logger = logging.getLogger(__name__)

_STEP = 5 * MINUTE
# Daily runs then leave no window out.
_TRAFFIC_SECONDS = 2 * DAY


def signals(window: int) -> tuple[Signal, ...]:
    """The queries are those of the recommenders, so they share a cache."""
    return (
        Signal(CPU, window, _STEP),
        Signal(MEMORY, window, HOUR),
        Signal(THROTTLED_PERIODS, window, _STEP),
        Signal(CPU_PERIODS, window, _STEP, lambda _, history: bool(history.symptoms.get(THROTTLED_PERIODS))),
        *(Signal(name, window, _STEP) for name in PRESSURE.values()),
        *(Signal(name, window, HOUR) for name in (OOM_KILLED, OOM_EVENTS, RESTARTS)),
        *(
            Signal(name, window, HOUR, lambda _, history: bool(history.symptoms.get(OOM_KILLED)))
            for name in (TERMINATED_AT, LIMITS[MEMORY])
        ),
    )


def follow(jobs: Sequence[Job], reader: Reader | None, own_queries: Mapping[str, SignalQueries]) -> dict[str, FollowUp]:
    """By identity. Without a reader, or where it fails, the status of the pods still shows kills and restarts."""
    known, done = {}, {}
    wanted: defaultdict[tuple[Signal, ...], list[Job]] = defaultdict(list)
    for job in jobs:
        workload, now, identity = job.case.workload, job.case.now, job.case.workload.ref.identity
        before = known[identity] = job.case.memory.follow_up or recall_follow_up(workload, job.stored)
        done[identity] = notice(None, workload, since=now, now=now)
        with contained(workload.ref):
            current = done[identity] = notice(before, workload, since=job.known_at or now, now=now)
            if followed(current, now):
                wanted[signals(LOAD_WINDOW_SECONDS)].append(job)
            elif current.baseline or (before and before.baseline):
                wanted[signals(LOAD_WINDOW_SECONDS)[:1]].append(job)
    for each, alike in wanted.items():
        for batch in batches(alike):
            histories = None
            try:
                histories = fetch_histories(reader, [job.target for job in batch], each) if reader else None
            except PromError as error:
                # The analysis meets the same failure, and reports it. One reply that is too large is no outage.
                reader = reader if isinstance(error, TooLargeError) and not error.timed_out else None
            for job, history in zip(batch, histories or [History()] * len(batch), strict=True):
                ref = job.case.workload.ref
                with contained(ref):
                    case = knowing(job.case, done[ref.identity])
                    traffic = read_traffic(reader, job.target, case, own_queries) if reader else None
                    case = replace(case, history=replace(history, traffic=traffic))
                    done[ref.identity] = followed_up(case, known[ref.identity], is_read=histories is not None)
    return done


@contextmanager
def contained(ref: TargetRef) -> Iterator[None]:
    """A record that someone has edited into nonsense must harm no other workload."""
    try:
        yield
    except (ArithmeticError, LookupError, TypeError, ValueError):
        logger.exception("Cannot follow %s; check its WorkloadRecord", ref)


def read_traffic(
    reader: Reader, target: Target, case: Case, own_queries: Mapping[str, SignalQueries]
) -> Traffic | None:
    """None where there is nothing to read, or it cannot be read now."""
    chosen, changes = case.config.common.signals, followed(case.memory.follow_up or FollowUp(), case.now)
    sources, service = chosen_by(chosen, own_queries), ServiceReader(reader.client, target.workload.ref, target.scope)
    new = [one.at.timestamp() for one in changes if lacks_baseline(one, chosen)]
    known = next((one.service.source for one in changes if one.service and not lacks_baseline(one, chosen)), None)
    try:
        if not changes or (source := known or (new and service.find(sources, new[-1]))) not in list(sources):
            return Traffic() if new else None
        start = min(new) - WEEK if new else max(case.now - _TRAFFIC_SECONDS, changes[0].at.timestamp())
        return service.read(str(source), sources[str(source)], max(start, case.now - 4 * WEEK), case.now)
    except PromError as error:
        logger.warning("Cannot read the errors and the latency of %s: %s", target.workload.ref, error)
        return None


def followed_up(case: Case, known: FollowUp | None, *, is_read: bool) -> FollowUp:
    is_read = is_read and not rivals(case.history.origins)
    case = judged(case)
    current = case.memory.follow_up or FollowUp()
    return changed(current, realised=realise(case, known, current, is_read=is_read))


def judged(case: Case) -> Case:
    """With the history that can be trusted, and what that shows of each change. The watch between runs asks too."""
    case = without_false_samples(replace(case, history=History()) if rivals(case.history.origins) else case)
    keys = (case.config.of(one.name).of(resource) for one in case.workload.shape.running for resource in SIZED)
    tolerated = 1 - min((one.percentile for one in keys), default=1)
    follow_up = case.memory.follow_up or FollowUp()
    return knowing(case, judge(follow_up, case.workload, case.history, case.now, tolerated, case.config.common.signals))


def knowing(case: Case, follow_up: FollowUp) -> Case:
    return replace(case, memory=changed(case.memory, follow_up=follow_up))
