"""IdleGPU: the GPUs that a workload holds without any activity. Only peaks count, and never a mean."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sizewright.api.evidence import GpuEvidence
from sizewright.api.objects import changed
from sizewright.api.totals import HOURS_A_MONTH, money
from sizewright.base.errors import Reason, SizewrightError
from sizewright.base.groups import grouped_by
from sizewright.base.units import DAY, HOUR, MEMORY, format_duration, format_time, format_usage, plural
from sizewright.domain.advice import NoAdviceError
from sizewright.domain.gpus import Device, GpuHolder, gpus_of
from sizewright.domain.history import count, highest
from sizewright.domain.idle import InUse, Unused
from sizewright.recommenders.idle_gpu.mig import covering_profile

# Beyond idle-length, so that a weekly job which starts late is still seen.
GRACE_SECONDS = 6 * HOUR
# The profiling counters of a card at rest are not always exactly zero.
_NO_ACTIVITY = 1e-4
_LOW_PEAK = 0.5


class Verdict(NamedTuple):
    found: InUse | Unused | SizewrightError
    evidence: GpuEvidence | None = None


def judge(holder: GpuHolder, devices: Sequence[Device], length: int, now: int) -> Verdict:
    """`devices` are those of all its pods, past ones included."""
    by_pod, held = grouped_by(devices, lambda one: one.pod), {pod.name: gpus_of(pod.shape) for pod in holder.pods}
    current = {pod: [one for one in by_pod.get(pod, ()) if one.activity.end >= now] for pod in held}
    # Under time-slicing, several of a pod's GPUs may be one card.
    unseen = [pod for pod, own in current.items() if len(own) < held[pod] and not any(one.is_shared for one in own)]
    if unseen:
        message = (
            f"Prometheus has no series of dcgm-exporter for each GPU of pod {unseen[0]}; "
            "only NVIDIA's can be judged, where dcgm-exporter runs with --kubernetes on the node and is scraped"
        )
        return Verdict(NoAdviceError(Reason.NO_METRICS, message))
    # A pod of a StatefulSet keeps its name when it moves to other cards.
    active = {pod: max(sum(map(_is_active, stay)) for stay in _stays(own)) for pod, own in by_pod.items()}
    unused = {pod: _unused(current[pod], active[pod], max(active.values()), held[pod], now - length) for pod in held}
    busiest, sizes = max(devices, key=lambda one: one.activity.peak), [one.memory_bytes for one in devices]
    evidence = GpuEvidence(
        held=sum(held.values()),
        unused=sum(unused.values()),
        model=busiest.model or None,
        peak=busiest.activity.peak,
        memory_peak=None if None in sizes else round(max(one or 0 for one in sizes)),
    )
    if evidence.unused:
        return _idle(holder, evidence, unused, devices)
    last = max(one.activity.times[one.activity.values > _NO_ACTIVITY][-1] for one in devices if _is_active(one))
    memory = f", with {format_usage(MEMORY, evidence.memory_peak)} of memory" if evidence.memory_peak else ""
    seen = min(length, now - min(one.activity.start for one in devices) + HOUR)
    why = (
        f"its {plural(evidence.held, 'GPU')} peaked at {evidence.peak:.0%} of activity in the last "
        f"{format_duration(seen)}{memory}, and last worked around {format_time(min(now, last))}"
    )
    if evidence.peak > _LOW_PEAK:
        return Verdict(InUse(why), evidence)
    is_whole = not any(one.is_shared or one.is_slice for one in devices) and len({one.model for one in devices}) == 1
    if is_whole and seen >= min(length, DAY) and evidence.memory_peak is not None:
        evidence = changed(evidence, mig_candidate=covering_profile(busiest.model, evidence.peak, evidence.memory_peak))
    if evidence.mig_candidate:
        why += f". The MIG profile {evidence.mig_candidate} would cover both; try its latency before you switch"
    return Verdict(InUse(why, Reason.LOW_USE), evidence)


def _is_active(device: Device) -> bool:
    return device.activity.peak > _NO_ACTIVITY


def _stays(devices: Sequence[Device]) -> Iterator[list[Device]]:
    """Those that one pod held at once."""
    for at in {one.activity.start for one in devices}:
        yield [one for one in devices if one.activity.start <= at < one.activity.end or one.activity.start == at]


def _unused(own: Sequence[Device], active: int, most_active: int, held: int, since: int) -> int:
    """A pod that is too young to speak for itself may come to use as many as any of its peers has."""
    used = active if all(one.activity.start <= since + HOUR for one in own) else most_active
    return max(0, len(own) - used) if used else held


def _idle(holder: GpuHolder, evidence: GpuEvidence, unused: dict[str, int], devices: Sequence[Device]) -> Verdict:
    prices = [(holder.hourly.get(pod), many) for pod, many in unused.items() if many]
    if all(price is not None for price, _ in prices):
        monthly = round(sum((price or 0) * many for price, many in prices) * HOURS_A_MONTH, 2)
        evidence = changed(evidence, monthly=monthly, currency=holder.currency)
    cost = (
        "--prices would give the cost"
        if evidence.monthly is None
        else f"{money(evidence.monthly, holder.currency)} a month"
    )
    pods = [pod for pod, many in unused.items() if many]
    where = f", in pod {pods[0]}{f' and {len(pods) - 1} more' * (len(pods) > 1)}" * (evidence.unused < evidence.held)
    which = "which" if evidence.unused == evidence.held else f"and {evidence.unused} of them"
    why = f"it holds {plural(evidence.held, 'GPU')}, {which} did no work{where} ({cost})"
    # An hour counts only if it shows as many GPUs that never worked.
    watched, quiet = (
        highest([one.activity for one in devices]),
        [one.activity for one in devices if not _is_active(one)],
    )
    is_shown = count(quiet).at(watched.times) >= min(evidence.unused, sum(one.end >= watched.end for one in quiet))
    watched = replace(watched, values=np.where(is_shown, watched.values, np.nan))
    advice = f"release {plural(evidence.unused, 'GPU')}"
    return Verdict(Unused(why, watched=watched, state="no activity", advice=advice), evidence)
