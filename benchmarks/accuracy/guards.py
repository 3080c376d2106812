"""What the guards cost on real traces, and how often they hold a value."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from benchmarks.accuracy.requests import DEFAULT, UNGUARDED, Comparison
from benchmarks.accuracy.traces import Traces
from sizewright.api.analytics import AnalyticsType
from sizewright.api.conditions import ConditionType, is_true
from sizewright.api.objects import TargetRef
from sizewright.api.recommendation import RecommendationStatus
from sizewright.base.units import CPU, DAY, MEMORY, SIZED, round_up
from sizewright.config.layers import resolve_config
from sizewright.domain.advice import Case
from sizewright.domain.history import Floats, History, Series
from sizewright.domain.pods import Container, PodShape
from sizewright.domain.workload import Workload
from sizewright.engine.decide import advise
from sizewright.engine.render import render_status

MOST_MORE_RESERVED = 0.03
MOST_HELD = 0.1
# Today's settings of each workload: Burstable, with requests of this many times its peak and a memory limit of as much.
OVER_PEAK = 3
_NOW = 20_000 * DAY


class Sized(NamedTuple):
    # It is not safe to apply, or has a value that a guard keeps at today's against the formula.
    is_held: bool
    # After the safe advice is merged, and by the formula alone.
    requests: dict[str, float]
    needs: dict[str, float]


def sized(traces: Traces) -> list[Sized]:
    assert traces.memory is not None
    rows = zip(traces.split(traces.cpu)[0], traces.split(traces.memory)[0], strict=True)
    return [_sized({CPU: cpu, MEMORY: memory}, traces.step_seconds) for cpu, memory in rows]


def _sized(usage: dict[str, Floats], step: int) -> Sized:
    config = resolve_config(AnalyticsType.RESOURCE, [])
    floors = {resource: config.resource.of(resource).least for resource in SIZED}
    today = {
        name: max(floors[name], round_up(name, OVER_PEAK * float(np.nanmax(values)))) for name, values in usage.items()
    }
    # A virtual machine reports its active memory, which unlike a container's working set may be 0.
    usage = {**usage, MEMORY: np.maximum(usage[MEMORY], 1)}
    series = {
        name: Series(_NOW - (len(values) - 1) * step, step, values).between(0, _NOW) for name, values in usage.items()
    }
    history = History({name: {"app": {"pod": one}} for name, one in series.items() if one})
    ref = TargetRef(api_version="apps/v1", kind="Deployment", namespace="", name="")
    shape = PodShape((Container("app", requests=today, limits={MEMORY: today[MEMORY]}),))
    case = Case(Workload(ref, replicas=1, template=shape), history, config, _NOW)
    advice = advise(AnalyticsType.RESOURCE, case, in_full=False)
    status = render_status(AnalyticsType.RESOURCE, case, advice, RecommendationStatus())
    is_safe, decided = is_true(status.conditions, ConditionType.SAFE_TO_APPLY), advice.plan.requests()
    is_kept = any(one.value == one.present and one.value > (one.need or 0) for one in decided.values())
    return Sized(
        is_kept or not is_safe,
        {**today, **{key.resource: one.value for key, one in decided.items() if is_safe}},
        {**today, **{key.resource: one.need or 0 for key, one in decided.items()}},
    )


def report(sets: Sequence[Traces], results: Sequence[Comparison]) -> Iterator[str]:
    yield "| Guards on | Reserved | Risk without, with | Target |\n|---|---|---|---|"
    for result in results:
        plain, guarded = result.trades[UNGUARDED], result.trades[DEFAULT]
        more = guarded.reserved / plain.reserved - 1
        is_met = more <= MOST_MORE_RESERVED and guarded.risk <= plain.risk
        yield (
            f"| {result.title} | {more:+.1%} | {plain.risk:.2%}, {guarded.risk:.2%} | {'met' if is_met else 'missed'} |"
        )
    yield "\n| Burstable workloads of | Held | CPU, over the formula's | Memory, over the formula's | Target |"
    yield "|---|---|---|---|---|"
    for traces in sets:
        if traces.memory is not None:
            each = sized(traces)
            held = float(np.mean([one.is_held for one in each]))
            over = [
                sum(one.requests[name] for one in each) / sum(one.needs[name] for one in each) - 1 for name in SIZED
            ]
            verdict = "met" if held <= MOST_HELD and max(over) <= MOST_MORE_RESERVED else "missed"
            yield f"| {traces.source.name} | {held:.1%} | {over[0]:+.1%} | {over[1]:+.1%} | {verdict} |"
