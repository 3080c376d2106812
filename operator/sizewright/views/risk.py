"""What could go wrong with a workload, as it is or once its advice is merged."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sizewright.api.evidence import ContainerEvidence
from sizewright.api.recommendation import Recommendation
from sizewright.base.errors import Reason
from sizewright.base.units import CPU, MEMORY, MIB, format_time, format_usage
from sizewright.views.rows import level


class Risk(NamedTuple):
    # It only orders workloads: 50 and more means that pods die or cannot start.
    weight: float
    label: str
    sentence: str = ""
    is_trivial: bool = False


# Shares of time that are worth a mention. A request at a percentile is meant to be exceeded now and then.
_THROTTLED = 0.1
_SHORT = 0.05
# An excess is trivial under this share of the request, or under these cores and bytes.
_TRIVIAL_SHARE, _TRIVIAL = 0.1, {CPU: 0.05, MEMORY: 64 * MIB}
# Notes of trouble that the figures may not show: usage at its limit looks like a good fit.
_TROUBLES = {
    Reason.CRASH_LOOP.value: (90, "Crash loop"),
    Reason.PODS_UNREADY.value: (50, "Pods not ready"),
    Reason.EVICTED.value: (80, "Evicted"),
    Reason.RESIZE_STUCK.value: (45, "Resize is stuck"),
    Reason.THROTTLED.value: (29, "Throttled"),
}


def risks(group: Sequence[Recommendation]) -> list[Risk]:
    """What a person should act on, the gravest first. Troubles count from all advice, merging from the first."""
    containers = (each for one in group if one.status.evidence for each in one.status.evidence.containers or ())
    found = [*(risk for each in containers for risk in _of_today(each)), *_of_merging(group[0])]
    found += (risk for one in group for risk in _of_the_count(one))
    notes = (note for one in group for note in one.notes)
    found += (Risk(*_TROUBLES[note.reason], note.message) for note in notes if note.reason in _TROUBLES)
    return sorted({risk.label: risk for risk in sorted(found) if not risk.is_trivial}.values(), reverse=True)


def shortages(one: Recommendation) -> list[Risk]:
    """What it lacks today, the gravest first."""
    containers = (one.status.evidence.containers if one.status.evidence else None) or ()
    return sorted((*(risk for each in containers for risk in _of_today(each)), *_of_the_count(one)), reverse=True)


def _of_today(container: ContainerEvidence) -> Iterator[Risk]:
    subject = f"container {container.container_name}"
    if container.memory and (at := container.memory.oom_killed_at):
        yield Risk(100, "OOM-killed", f"{subject} was killed for its memory at {format_time(at.timestamp())}")
    if container.cpu and (share := container.cpu.throttled_share or 0) >= _THROTTLED:
        yield Risk(30, "Throttled", f"{subject} is throttled {share:.0%} of the time")
    for resource, name, usage, weight in ((MEMORY, "memory", container.memory, 30), (CPU, "CPU", container.cpu, 20)):
        if usage is None or not usage.at_percentile:
            continue
        request, used = level(container.requests, resource), format_usage(resource, usage.at_percentile)
        is_trivial = _is_trivial(resource, usage.at_percentile, request or 0)
        if not request:
            yield Risk(weight, f"No {name} request", f"{subject} uses {used}, and requests no {name}", is_trivial)
        elif usage.at_percentile > request:
            sentence = f"{subject} uses {used}, requests {format_usage(resource, request)}"
            yield Risk(
                round(weight + 10 * (1 - request / usage.at_percentile), 2), f"Short of {name}", sentence, is_trivial
            )


def _is_trivial(resource: str, used: float, request: float) -> bool:
    return used - request < max(request * _TRIVIAL_SHARE, _TRIVIAL[resource])


def _of_the_count(one: Recommendation) -> Iterator[Risk]:
    """Advice on a count has no figures for containers, and its pods may be short all the same."""
    evidence = one.status.evidence
    if not (evidence and evidence.replicas) or evidence.containers:
        return
    used, request = evidence.replicas.pod_p99_cores, evidence.replicas.pod_request_cores
    replay = evidence.replay or evidence.backtest
    if used > request and (not (replay and replay.replicas) or replay.replicas.present.time_overloaded > _SHORT):
        sentence = f"a pod uses {format_usage(CPU, used)}, requests {format_usage(CPU, request)}"
        yield Risk(round(20 + 10 * (1 - request / used), 2), "Short of CPU", sentence, _is_trivial(CPU, used, request))


def _of_merging(one: Recommendation) -> Iterator[Risk]:
    yield from (Risk(flaw.risk, flaw.label.capitalize()) for flaw, _ in one.status.standing_flaws if flaw.risk)
    # The backtest has numbers of its own, which nobody merges.
    if not (replay := one.status.evidence and one.status.evidence.replay):
        return
    for container in replay.containers or ():
        proposed = container.proposed
        if proposed.memory_days_above_limit:
            yield Risk(50, "With the advice: over the memory limit")
        elif proposed.memory_days_above_request:
            yield Risk(20, "With the advice: over the memory request")
        if (proposed.cpu_time_above_request or 0) > 2 * _SHORT:
            yield Risk(15, "With the advice: over the CPU request")
    if scaling := replay.replicas:
        for score in (scaling.replicas, scaling.autoscaler):
            if score and score.time_overloaded > _SHORT:
                yield Risk(20, "With the advice: overloaded")
