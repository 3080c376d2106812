"""What the bill needs to know of one workload's advice."""

from collections.abc import Iterable, Mapping
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from sizewright.api.chart import Trace
from sizewright.api.codec import parse_value, proposed_values
from sizewright.api.conditions import ConditionType, is_true
from sizewright.api.evidence import Evidence
from sizewright.api.objects import POD_GROUP
from sizewright.api.proposal import Proposal
from sizewright.api.recommendation import Recommendation, by_workload
from sizewright.api.values import REPLICAS, Values
from sizewright.assess.coverage import Place, Selected, place_of
from sizewright.base.units import CPU, GIB, MEMORY, SIZED, WEEK
from sizewright.domain.history import Floats

POINTS = 84
# Each resource is replayed over its usual window.
_SPANS = {CPU: WEEK // POINTS, MEMORY: 2 * WEEK // POINTS}
_UNITS = {CPU: 1000, MEMORY: 1}


class Stage(Enum):
    TIDIED = auto()
    PROPOSED = auto()
    WAITING = auto()


class Sizing(NamedTuple):
    values: Values
    # Over the week, and at its highest. None for the pods that run now.
    pods: tuple[float, float] | None


class Resizing(NamedTuple):
    labels: Mapping[str, str]
    stages: Mapping[Stage, Sizing]
    # Of one of today's pods, by container and resource: the peak of each span of time, in millicores or bytes.
    peaks: Mapping[tuple[str, str], Floats]
    # Its mean cores and GiB.
    used: tuple[float, float]
    selected: Selected = Selected()


def resizings(recommendations: Iterable[Recommendation], now: int) -> dict[Place, Resizing]:
    """Of several pieces of advice, that which counts in the totals."""
    return {place_of(one): _resizing(one, now) for one, *_ in by_workload(recommendations)}


def _resizing(one: Recommendation, now: int) -> Resizing:
    status, saving, evidence = one.status, one.saving, one.status.evidence or Evidence()
    injected = {each.container_name for each in evidence.containers or () if each.is_out_of_reach}
    proposed = proposed_values(status.proposal or Proposal())
    goals = {step.value: parse_value(step.value, step.heading) for step in status.steps or () if step.heading}
    values, last = (
        {key: value for key, value in own.items() if key.is_of_container and key.container not in injected}
        for own in (proposed, proposed | goals)
    )
    before = after = None
    if saving and one.spec.target_ref.group != "batch" and one.spec.target_ref.kind not in ("DaemonSet", POD_GROUP):
        before = saving.average_replicas, saving.peak_replicas or saving.average_replicas
        after = saving.proposed_average_replicas, saving.proposed_peak_replicas or saving.proposed_average_replicas
    today = Sizing({}, before)
    is_current = bool(status.recommended_value) and not is_true(status.conditions, ConditionType.STALE)
    is_fixed = not (status.proposal and status.proposal.effective_hpa)
    goal = Sizing(last, (count, count) if is_fixed and (count := goals.get(REPLICAS)) else after)
    stages = {
        Stage.TIDIED: today,
        Stage.PROPOSED: Sizing(values, after) if is_current and one.is_safe else today,
        Stage.WAITING: goal if is_current else today,
    }
    means = ([getattr(each, name) for each in evidence.containers or ()] for name in SIZED)
    cores, size = (sum(each.mean or 0 for each in own if each) for own in means)
    charts = (evidence.chart.containers if evidence.chart else None) or ()
    peaks = {
        (chart.container_name, name): _on_grid(trace, _SPANS[name], now) * _UNITS[name]
        for chart in charts
        for name in SIZED
        if (trace := getattr(chart, name))
    }
    return Resizing(one.labels, stages, peaks, (cores, size / GIB), Selected.of(one))


def _on_grid(trace: Trace, span: int, now: int) -> Floats:
    """Where it has no sample, it is taken to have been at its median."""
    peaks = (
        np.array([float(text) if text.isdecimal() else np.nan for text in trace.percents.split(",")]) * trace.peak / 100
    )
    if np.isnan(peaks).all():
        return np.zeros(POINTS, np.float32)
    ends = trace.start.timestamp() + trace.step_seconds * np.arange(1, len(peaks) + 1)
    # Older advice covers older days. A whole day later, its peaks fall at the same hours.
    slots = (now // span - (ends - 1) // span).astype(int) % POINTS
    grid = np.full(POINTS, np.nan, np.float32)
    np.fmax.at(grid, slots, peaks)
    return np.where(np.isnan(grid), np.float32(np.nanmedian(peaks)), grid)
