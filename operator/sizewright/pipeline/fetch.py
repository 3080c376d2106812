"""Fetches the history of a batch of workloads."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from sizewright.analysis.load import FORECAST_WINDOW_SECONDS
from sizewright.model.advice import NoAdviceError
from sizewright.model.analytics import AnalyticsType
from sizewright.model.config import Config
from sizewright.model.durations import HOUR, MINUTE
from sizewright.model.history import History, Series, highest
from sizewright.model.podnames import PodScope
from sizewright.model.quantities import CPU, MEMORY
from sizewright.model.reasons import Reason
from sizewright.pipeline.targets import Target
from sizewright.prom.grid import SeriesKey
from sizewright.prom.promql import BATCH_CPU, Signal, cpu_signal, memory_signal
from sizewright.prom.reader import Found, Reader
from sizewright.prom.scrape import USUAL_INTERVAL_SECONDS, scrape_intervals

# About 10,000 containers at the default steps.
MAX_WORKLOAD_POINTS = 50_000_000


@dataclass(frozen=True, slots=True)
class Needs:
    """The history that one type of advice reads, in seconds."""

    cpu_window: int
    cpu_step: int
    # 0 where memory is not read.
    memory_window: int
    memory_step: int

    @classmethod
    def of(cls, type_: AnalyticsType, config: Config) -> "Needs":
        keys = config.resource
        cpu_window = max(
            keys.cpu_model_history_length if type_.sizes_requests else 0,
            FORECAST_WINDOW_SECONDS if type_.sizes_autoscaler else 0,
        )
        cpu_step = keys.cpu_sample_interval if type_.sizes_requests else 5 * MINUTE
        if type_.sizes_autoscaler:
            # The hour-of-day medians need a step in every hour.
            cpu_step = min(cpu_step, HOUR)
        memory_window = keys.mem_model_history_length if type_.sizes_requests else 0
        return cls(cpu_window, cpu_step, memory_window, config.memory_step_seconds)

    def check_size(self, series: int) -> None:
        points = series * (self.cpu_window // self.cpu_step + self.memory_window // self.memory_step)
        if points > MAX_WORKLOAD_POINTS:
            raise NoAdviceError(
                Reason.TOO_MUCH_HISTORY,
                f"its history would have {points:,} points, and the limit is {MAX_WORKLOAD_POINTS:,}; "
                "raise the sample-interval keys, or lower the history-length keys",
            )

    @property
    def longest_window(self) -> int:
        return max(self.cpu_window, self.memory_window)


def fetch_histories(reader: Reader, targets: Sequence[Target], needs: Needs) -> list[History]:
    scopes = [target.scope for target in targets]
    memory = reader.read(memory_signal(needs.memory_step), scopes, needs.memory_window) if needs.memory_window else {}
    last_seen = {scope: max(one.end for one in found.values()) for scope, found in memory.items() if found}
    services = [target.scope for target in targets if not target.workload.is_batch]
    intervals = scrape_intervals(reader, services, last_seen) if services else {}
    cpu_signals = {
        target.scope: BATCH_CPU
        if target.workload.is_batch
        else cpu_signal(needs.cpu_step, intervals.get(target.scope, USUAL_INTERVAL_SECONDS))
        for target in targets
    }
    cpu = read_each(reader, cpu_signals, needs.cpu_window)
    return [_history(target, {CPU: cpu, MEMORY: memory}, intervals.get(target.scope)) for target in targets]


def read_each(reader: Reader, signals: Mapping[PodScope, Signal], window: int) -> dict[PodScope, Found]:
    """Scopes that need the same signal are read together."""
    found: dict[PodScope, Found] = {}
    for signal in dict.fromkeys(signals.values()):
        found |= reader.read(signal, [scope for scope in signals if signals[scope] == signal], window)
    return found


def owned(target: Target, found: Mapping[PodScope, Found]) -> Found:
    series = found.get(target.scope, {})
    pods = {pod for pod in {key.pod for key in series} if target.attribution.owns(target.workload, pod)}
    return {key: series[key] for key in sorted(series) if key.pod in pods}


def by_container(found: Found) -> dict[str, dict[str, Series]]:
    containers: dict[str, dict[str, Series]] = {}
    for key, series in found.items():
        pods = containers.setdefault(key.container, {})
        pods[key.pod] = highest([pods[key.pod], series]) if key.pod in pods else series
    return containers


def _history(target: Target, fetched: Mapping[str, Mapping[PodScope, Found]], interval: int | None) -> History:
    usage = {resource: owned(target, found) for resource, found in fetched.items()}
    keys = [key for found in usage.values() for key in found]
    return History(
        usage={resource: by_container(found) for resource, found in usage.items()},
        scrape_interval_seconds=interval,
        by_owner_series=any(target.attribution.is_recorded(key.pod) for key in keys),
        clusters=_rival_clusters(keys),
    )


def _rival_clusters(keys: Iterable[SeriesKey]) -> tuple[str, ...]:
    values = defaultdict(set)
    for key in keys:
        for label, value in key.cluster:
            values[label].add(value)
    return tuple(
        f"{label}={value}" for label in sorted(values) if len(values[label]) > 1 for value in sorted(values[label])
    )
