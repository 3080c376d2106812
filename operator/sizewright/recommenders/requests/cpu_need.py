"""A container's CPU request, allowing for start-up bursts, uneven pods and throttling."""

import math
from dataclasses import replace

from sizewright.api.values import Key
from sizewright.base.errors import Reason
from sizewright.base.units import CPU, format_usage
from sizewright.domain.advice import Case
from sizewright.domain.decision import Plan
from sizewright.recommenders.requests.formula import proposing, size_request, with_outlook
from sizewright.usage.patterns import find_skew, find_start_up
from sizewright.usage.profile import Profile
from sizewright.usage.samples import Usage
from sizewright.usage.throttling import find_throttling


def size_cpu(case: Case, profile: Profile, plan: Plan, key: Key) -> Plan:
    usage, keys, is_guarded = profile.of(CPU, key.container), case.keys(key), case.is_guarded
    request = size_request(usage, keys)
    # A job's start is its work, and its pods are not peers.
    if not case.workload.is_batch and (start := find_start_up(usage)):
        usage, request = start.steady, size_request(start.steady, keys) if is_guarded else request
        request = request.with_figures(start_up_peak=start.peak_cores, start_up_cpu_seconds=start.cpu_seconds)
        message = (
            f"needs about {start.cpu_seconds:.0f} extra CPU-seconds to start, and averages up to "
            f"{format_usage(CPU, start.peak_cores)} in its first minutes{'; the request leaves that out' * is_guarded}"
        )
        plan = plan.saying(key, Reason.START_UP, message)
    if not case.workload.is_batch and (skew := find_skew(usage)):
        if (alone := size_request(skew.busiest, keys)).value > request.value and is_guarded:
            request = request.needing(alone.value, "busiest pod").with_figures(
                at_percentile=alone.figures.at_percentile
            )
        request = request.with_figures(skew=skew.own / max(skew.others, 0.001))
        message = (
            f"is loaded unevenly: one pod usually takes {format_usage(CPU, skew.own)} and its peers "
            f"{format_usage(CPU, skew.others)}, and all get the same request"
        )
        plan = plan.saying(key, Reason.SKEW, message)
    if case.workload.group and (cores := _largest_run(usage)) and keys.covering(CPU, cores) > request.value:
        request = request.needing(keys.covering(CPU, cores), "largest run")
    return _respect_throttling(case, profile.actual, proposing(case, plan, key, with_outlook(request, usage)), key)


def _largest_run(usage: Usage) -> float:
    """Its mean. Among thousands of small runs, a rare large one is in no percentile."""
    rivals = (one.known for one in usage.pods.values() if len(one.values) > 1)
    return max((float(one.sum()) / len(one) for one in rivals), default=0)


def _respect_throttling(case: Case, profile: Profile, plan: Plan, key: Key) -> Plan:
    """A CPU limit hides the demand above it, so a throttled container gets a higher one."""
    if not (limit := plan[key.limit].present):
        return plan
    found = find_throttling(case, profile.of(CPU, key.container), plan.container(key))
    request, floor = plan[key].with_figures(throttled_share=found.share), 0
    uncut = request.needing(max(request.value, request.present or 0), "throttled")
    message = f"is throttled at its CPU limit of {key.text(limit)}, which hides its demand"
    if found.is_now and case.is_guarded:
        request, floor = replace(uncut, is_urgent=True), math.ceil(limit * (2 if found.is_severe else 1.5))
        message += f", so its request is not cut, and it needs a limit of {key.text(floor)} or none"
    elif found.has_ended and case.is_guarded:
        # The limit that ended it stays until the window has shown what is needed without throttling.
        floor, free = limit, found.since and size_request(found.since, case.keys(key))
        request = request.needing(max(request.value, free.value), "usage since it was throttled") if free else uncut
    plan = plan.setting({key: request, key.limit: plan[key.limit].with_floor(floor)})
    return plan.saying(key, Reason.THROTTLED, message) if found.is_now else plan
