"""Replays the very numbers that are proposed over the whole history, and objects where they do worse than today's."""

import math
from collections.abc import Iterator
from dataclasses import replace

from sizewright.api.backtest import ContainerBacktest, Replay, ReplicaBacktest
from sizewright.api.evidence import Note
from sizewright.api.objects import changed
from sizewright.assess.scores import score
from sizewright.base.errors import Reason
from sizewright.base.units import (
    CPU,
    DAY,
    HOUR,
    MAX_AMOUNT,
    MEMORY,
    NOISE,
    format_amount,
    format_duration,
    format_usage,
    round_up,
)
from sizewright.domain.advice import Advice, Case, ContainerAdvice, Origin
from sizewright.domain.history import between, peak_of

# Beyond the share of time that the percentile itself leaves above a request.
_TIME_ABOVE_REQUEST = 0.05
# More than today, which is about 50 minutes in a week.
_TIME_OVERLOADED = 0.005


def with_replay(case: Case, advice: Advice) -> Advice:
    history = case.history
    if not (series := history.series) or advice.is_empty:
        return advice
    since = min(one.start - one.step for one in series)
    days = max(1, math.ceil((case.now - since) / DAY - 0.05))
    length = format_duration(max(1, round((case.now - since) / HOUR)) * HOUR)
    message = f"The proposed numbers, replayed over all {length} of history"
    replay = changed(score(case, advice, history, since, days), message=message)
    scores, scaling = replay.containers or (), replay.replicas
    notes = [note for one, own in zip(advice.containers, scores, strict=True) for note in _of_container(case, one, own)]
    notes += _of_scaling(case, scaling) if scaling else ()
    return replace(advice, evidence=changed(advice.evidence, replay=replay)).noting(*notes)


def assurance(replay: Replay | None) -> str:
    """Why nothing objects, with the figures."""
    proposed = [one.proposed for one in replay.containers or ()] if replay else []
    scaling = (
        [one for one in (replay.replicas.replicas, replay.replicas.autoscaler) if one]
        if replay and replay.replicas
        else []
    )
    figures = (
        ("CPU was above the request {:.1%} of the time", [one.cpu_time_above_request for one in proposed]),
        ("CPU was above the limit {:.1%} of the time", [one.cpu_time_above_limit for one in proposed]),
        ("memory was above the request on {} days", [one.memory_days_above_request for one in proposed]),
        ("memory was above the limit on {} days", [one.memory_days_above_limit for one in proposed]),
        ("the pods were overloaded {:.1%} of the time", [one.time_overloaded for one in scaling]),
    )
    found = [
        text.format(max(known)) for text, values in figures if (known := [one for one in values if one is not None])
    ]
    return (
        f"Replayed over {replay.days}d, {', '.join(found)}"
        if replay and found
        else "No guard objects, and there is no history to replay"
    )


def _of_container(case: Case, advice: ContainerAdvice, own: ContainerBacktest) -> Iterator[Note]:
    name, today, proposed = advice.present.name, own.present, own.proposed
    for resource, sizing in advice.sizings.items():
        keys = case.config.of(name).of(resource)
        allowed = 1 - keys.percentile + _TIME_ABOVE_REQUEST
        before, after = (
            one.cpu_time_above_request if resource == CPU else one.memory_time_above_request
            for one in (today, proposed)
        )
        if before is not None and after is not None and after > max(before + NOISE, allowed):
            request = format_amount(resource, sizing.request)
            yield _objection(
                f"container {name} would have been above a {resource} request of {request} {after:.1%} of the "
                f"time, against {before:.1%} today"
            )
        steady = round_up(resource, sizing.evidence.last_hour or 0)
        if steady > sizing.request != advice.present.request(resource):
            yield _objection(
                f"container {name} has used {format_amount(resource, steady)} of {resource} steadily in the last "
                f"hour, above a request of {format_amount(resource, sizing.request)}"
            )
        if sizing.origin is Origin.CLUSTER and sizing.request < sizing.least_request and sizing.evidence.week_ahead:
            message = (
                f"container {name} needs {format_amount(resource, sizing.least_request)} of {resource} within a week, "
                f"and {sizing.bound_by} allows {format_amount(resource, sizing.request)}"
            )
            yield Note(reason=Reason.CAP_UNDER_NEED, message=message, is_objection=True)
        if not sizing.limit:
            continue
        limit, is_lower = (
            format_amount(resource, sizing.limit),
            sizing.limit < advice.present.limits.get(resource, MAX_AMOUNT),
        )
        peak = max(
            sizing.evidence.peak or 0,
            peak_of(between(case.history.of(resource, name), case.now - keys.window + 1, math.inf)),
        )
        found = f"container {name} has peaked at {format_usage(resource, peak)}, above a {resource} limit of {limit}"
        if resource == MEMORY and is_lower and (proposed.memory_days_above_limit or sizing.limit < sizing.least_limit):
            yield _objection(f"{found}, which it would have reached on {proposed.memory_days_above_limit} days")
        elif resource == CPU and is_lower and round_up(CPU, peak) > sizing.limit:
            share = proposed.cpu_time_above_limit or 0
            is_asked = keys.limit.ratio is not None and share <= _TIME_ABOVE_REQUEST
            message = f"{found}, so it would have been throttled {share:.1%} of the time"
            yield (
                Note(reason="LimitUnderPeak", message=f"{message}, as cpu-limit asks")
                if is_asked
                else _objection(message)
            )


def _of_scaling(case: Case, scaling: ReplicaBacktest) -> Iterator[Note]:
    today = scaling.present
    # Under an HPA the count is not applied.
    for one in (scaling.autoscaler, None if case.workload.autoscaler else scaling.replicas):
        if one and one.time_overloaded > max(
            today.time_overloaded + _TIME_OVERLOADED, case.config.replicas.overload_budget
        ):
            yield _objection(
                f"with {one.settings} the load would have been above the requests {one.time_overloaded:.1%} of the "
                f"time, against {today.time_overloaded:.1%} with {today.settings}"
            )


def _objection(message: str) -> Note:
    return Note(reason=Reason.REPLAY_FAILED, message=message, is_objection=True)
