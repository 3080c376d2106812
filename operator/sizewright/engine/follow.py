"""Follows each workload's changes. It comes before the advice, which must know of a regression, and needs none."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from sizewright.api.follow_up import FollowUp
from sizewright.api.objects import changed
from sizewright.assess.follow_up.changes import notice, recall_follow_up
from sizewright.assess.follow_up.realised import realise
from sizewright.assess.follow_up.regression import followed, judge
from sizewright.base.units import CPU, HOUR, MEMORY, MINUTE, SIZED
from sizewright.domain.advice import Case, Signal
from sizewright.domain.history import (
    CPU_PERIODS,
    LIMITS,
    OOM_EVENTS,
    OOM_KILLED,
    RESTARTS,
    TERMINATED_AT,
    THROTTLED_PERIODS,
    History,
)
from sizewright.domain.origins import rivals
from sizewright.engine.analyse import Job, batches
from sizewright.engine.fetch import fetch_histories
from sizewright.prom.failures import PromError, TooLargeError
from sizewright.prom.reader import Reader
from sizewright.usage.false_samples import without_false_samples
from sizewright.usage.load import LOAD_WINDOW_SECONDS

_STEP = 5 * MINUTE


def signals(window: int) -> tuple[Signal, ...]:
    """The queries are those of the recommenders, so they share a cache."""
    return (
        Signal(CPU, window, _STEP),
        Signal(MEMORY, window, HOUR),
        Signal(THROTTLED_PERIODS, window, _STEP),
        Signal(CPU_PERIODS, window, _STEP, lambda _, history: bool(history.symptoms.get(THROTTLED_PERIODS))),
        *(Signal(name, window, HOUR) for name in (OOM_KILLED, OOM_EVENTS, RESTARTS)),
        *(
            Signal(name, window, HOUR, lambda _, history: bool(history.symptoms.get(OOM_KILLED)))
            for name in (TERMINATED_AT, LIMITS[MEMORY])
        ),
    )


def follow(jobs: Sequence[Job], reader: Reader | None) -> list[Job]:
    """Without a reader, or where it fails, the status of the pods still shows kills and restarts."""
    known, done = {}, {}
    wanted: defaultdict[tuple[Signal, ...], list[Job]] = defaultdict(list)
    for job in jobs:
        workload, now, written = job.case.workload, job.case.now, job.stored.last_update_time
        before = known[workload.ref.identity] = job.case.memory.follow_up or recall_follow_up(workload, job.stored)
        current = notice(before, workload, since=written.timestamp() if written else now, now=now)
        done[workload.ref.identity] = job = _with(job, current)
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
                identity, case = job.case.workload.ref.identity, replace(job.case, history=history)
                done[identity] = _with(job, followed_up(case, known[identity], is_read=histories is not None))
    return list(done.values())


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
    current = judge(case.memory.follow_up or FollowUp(), case.workload, case.history, case.now, tolerated)
    return replace(case, memory=changed(case.memory, follow_up=current))


def _with(job: Job, follow_up: FollowUp) -> Job:
    return job._replace(case=replace(job.case, memory=changed(job.case.memory, follow_up=follow_up)))
