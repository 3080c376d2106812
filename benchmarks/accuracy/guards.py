"""What the guards cost on real traces, and how often they hold a value."""

from collections.abc import Iterator, Sequence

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
from sizewright.guards.cpu_evidence import LEAST_CPU_LIMIT

MOST_MORE_RESERVED = 0.03
MOST_HELD = 0.1
# Today's settings of each workload: Guaranteed, at this many times its peak.
OVER_PEAK = 3
_NOW = 20_000 * DAY


def held_share(traces: Traces, least_cpu: int = 0) -> float:
    """Of workloads that are not safe to apply, or have a value that a guard keeps at today's against the formula."""
    assert traces.memory is not None
    rows = zip(traces.split(traces.cpu)[0], traces.split(traces.memory)[0], strict=True)
    usages = [{CPU: cpu, MEMORY: memory} for cpu, memory in rows if 1000 * OVER_PEAK * np.nanmax(cpu) >= least_cpu]
    return float(np.mean([_is_held(usage, traces.step_seconds) for usage in usages]))


def _is_held(usage: dict[str, Floats], step: int) -> bool:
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
    case = Case(
        Workload(ref, replicas=1, template=PodShape((Container("app", requests=today, limits=today),))),
        history,
        config,
        _NOW,
    )
    advice = advise(AnalyticsType.RESOURCE, case)
    status = render_status(AnalyticsType.RESOURCE, case, advice, RecommendationStatus())
    is_kept = any(one.value == one.present and one.value > (one.need or 0) for one in advice.plan.requests().values())
    return is_kept or not is_true(status.conditions, ConditionType.SAFE_TO_APPLY)


def report(sets: Sequence[Traces], results: Sequence[Comparison]) -> Iterator[str]:
    yield "| Guards on | Reserved | Risk without, with | Target |\n|---|---|---|---|"
    for result in results:
        plain, guarded = result.trades[UNGUARDED], result.trades[DEFAULT]
        more = guarded.reserved / plain.reserved - 1
        is_met = more <= MOST_MORE_RESERVED and guarded.risk <= plain.risk
        yield (
            f"| {result.title} | {more:+.1%} | {plain.risk:.2%}, {guarded.risk:.2%} | {'met' if is_met else 'missed'} |"
        )
    yield (
        f"\n| Workloads of | Held | Target | Held, of those with a CPU limit over {LEAST_CPU_LIMIT}m "
        "|\n|---|---|---|---|"
    )
    for traces in sets:
        if traces.memory is not None:
            share = held_share(traces)
            verdict = "met" if share <= MOST_HELD else "missed"
            yield f"| {traces.source.name} | {share:.1%} | {verdict} | {held_share(traces, LEAST_CPU_LIMIT):.1%} |"
