"""Replays the very numbers that are proposed over the history, and objects where they do worse than today's.

That history also gave the numbers, so a percentile passes by construction. What can fail is a number that a key, the
cluster or another count has moved.
"""

import math
from collections.abc import Iterator
from dataclasses import replace

from sizewright.api.backtest import ContainerBacktest, Replay, ReplicaBacktest
from sizewright.api.objects import changed
from sizewright.api.values import REQUEST, Key
from sizewright.assess.scores import score
from sizewright.base.errors import Reason
from sizewright.base.units import CPU, DAY, MEMORY, NOISE, RESOURCES, SIZED, format_length, format_usage, round_up
from sizewright.domain.advice import Advice, Case
from sizewright.domain.decision import Plan
from sizewright.usage.profile import Profile

# Beyond the share of time that the percentile itself leaves above a request.
_TIME_ABOVE_REQUEST = 0.05
# More than today, which is about 50 minutes in a week.
_TIME_OVERLOADED = 0.005
# The replay of counts, beside those of the resources.
_LOAD = "load"


def with_replay(case: Case, profile: Profile, advice: Advice) -> Advice:
    if not (series := profile.history.series) or advice.is_empty:
        return advice
    since = min(one.start - one.step for one in series)
    replay = score(case, advice, profile, since, days=max(1, math.ceil((case.now - since) / DAY - 0.05)))
    plan, lengths = advice.plan, _lengths(profile, advice.plan, replay)
    for own in replay.containers or ():
        for key in plan.requests(own.container_name):
            for reason, message in (*_of_request(case, plan, key, own), *_of_limit(case, profile, plan, key, own)):
                text, is_asked = f"container {key.container} {message}", reason is Reason.LIMIT_UNDER_PEAK
                plan = plan.noting(reason, text) if is_asked else plan.objecting(key, reason, text)
    for message in _of_scaling(case, replay.replicas) if replay.replicas else ():
        plan = plan.noting(Reason.REPLAY_FAILED, message, objects=True)
    spans = ", ".join(f"{length} of {RESOURCES[one].label if one in SIZED else one}" for one, length in lengths.items())
    replay = changed(replay, message=f"The proposed numbers, replayed over the history that gave them: {spans}")
    figures = ", ".join(_figures(replay, lengths))
    assurance = f"No guard objects. In the history that gave these numbers, {figures}" if figures else advice.assurance
    return replace(advice, plan=plan, evidence=changed(advice.evidence, replay=replay), assurance=assurance)


def _lengths(profile: Profile, plan: Plan, replay: Replay) -> dict[str, str]:
    """Each resource has a window of its own, and a workload may be younger than that."""
    seconds = {}
    for resource in SIZED:
        if found := [
            one for each in plan.containers if (one := profile.coverage_of(Key(REQUEST, resource, each.name)))
        ]:
            seconds[resource] = max(one.end - one.start for one in found)
    if replay.replicas and profile.demand:
        seconds[_LOAD] = len(profile.demand.load.values) * profile.demand.step
    return {name: format_length(length) for name, length in seconds.items()}


def _figures(replay: Replay, lengths: dict[str, str]) -> Iterator[str]:
    proposed = [one.proposed for one in replay.containers or ()]
    scaling = filter(None, (replay.replicas.replicas, replay.replicas.autoscaler) if replay.replicas else ())
    for window, text, values in (
        (CPU, "CPU was above the request {:.1%} of the time", [one.cpu_time_above_request for one in proposed]),
        (CPU, "CPU was above the limit {:.1%} of the time", [one.cpu_time_above_limit for one in proposed]),
        (MEMORY, "memory was above the request on {} days", [one.memory_days_above_request for one in proposed]),
        (MEMORY, "memory was above the limit on {} days", [one.memory_days_above_limit for one in proposed]),
        (_LOAD, "the pods were overloaded {:.1%} of the time", [one.time_overloaded for one in scaling]),
    ):
        if known := [one for one in values if one is not None]:
            yield f"{text.format(max(known))} in {lengths[window]}"


def _of_request(case: Case, plan: Plan, key: Key, own: ContainerBacktest) -> Iterator[tuple[Reason, str]]:
    request, resource, text = plan[key], key.resource, key.text(plan[key].value)
    before, after = (
        one.cpu_time_above_request if resource == CPU else one.memory_time_above_request
        for one in (own.present, own.proposed)
    )
    allowed = 1 - case.keys(key).percentile + _TIME_ABOVE_REQUEST
    if before is not None and after is not None and after > max(before + NOISE, allowed):
        message = (
            f"would have been above a {resource} request of {text} {after:.1%} of the time, against {before:.1%} today"
        )
        yield Reason.REPLAY_FAILED, message
    if (steady := round_up(resource, request.figures.last_hour or 0)) > request.value != request.present:
        message = f"has used {key.text(steady)} of {resource} steadily in the last hour, above a request of {text}"
        yield Reason.REPLAY_FAILED, message
    if request.rule == request.bound_by and request.value < request.floor and request.figures.week_ahead:
        message = f"needs {key.text(request.floor)} of {resource} within a week, and {request.bound_by} allows {text}"
        yield Reason.CAP_UNDER_NEED, message


def _of_limit(
    case: Case, profile: Profile, plan: Plan, key: Key, own: ContainerBacktest
) -> Iterator[tuple[Reason, str]]:
    limit, resource, days = plan[key.limit], key.resource, own.proposed.memory_days_above_limit
    if not key.limit.is_cut(limit.present, limit.value or None):
        return
    peak = max(plan[key].figures.peak or 0, profile.of(resource, key.container).peak)
    found = f"has peaked at {format_usage(resource, peak)}, above a {resource} limit of {key.text(limit.value)}"
    if resource == MEMORY and (days or limit.value < limit.floor):
        yield Reason.REPLAY_FAILED, f"{found}, which it would have reached on {days} days"
    elif resource == CPU and round_up(CPU, peak) > limit.value:
        share = own.proposed.cpu_time_above_limit or 0
        message = f"{found}, so it would have been throttled {share:.1%} of the time"
        is_asked = case.keys(key).limit.ratio is not None and share <= _TIME_ABOVE_REQUEST
        yield (
            (Reason.LIMIT_UNDER_PEAK, f"{message}, as cpu-limit asks") if is_asked else (Reason.REPLAY_FAILED, message)
        )


def _of_scaling(case: Case, scaling: ReplicaBacktest) -> Iterator[str]:
    today = scaling.present
    allowed = max(today.time_overloaded + _TIME_OVERLOADED, case.config.replicas.overload_budget)
    # Under an HPA the count is not applied.
    for one in (scaling.autoscaler, None if case.workload.autoscaler else scaling.replicas):
        if one and one.time_overloaded > allowed:
            yield (
                f"with {one.settings} the load would have been above the requests {one.time_overloaded:.1%} of the "
                f"time, against {today.time_overloaded:.1%} with {today.settings}"
            )
