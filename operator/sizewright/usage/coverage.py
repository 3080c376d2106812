"""How much history there is, and whether it is enough."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sizewright.api.conditions import ConditionType, Finding
from sizewright.api.evidence import HistoryEvidence
from sizewright.base.errors import Reason
from sizewright.base.units import CPU, HOUR, MEMORY, MINUTE, format_duration, format_time, to_datetime
from sizewright.config.keys import CommonKeys
from sizewright.domain.advice import Case, NoAdviceError
from sizewright.domain.history import METRIC_NAMES, History, Series, between, highest
from sizewright.domain.origins import rivals, telling_labels
from sizewright.domain.pods import LONGEST_SILENCE_SECONDS, Pod
from sizewright.domain.workload import Workload
from sizewright.usage.samples import Usage

_FINE_STEP_SECONDS = 5 * MINUTE
# Shares of the history. A scrape that is down loses all hours alike, while a store that thins loses the oldest.
_MOST_DROPPED, _MOST_LOST, _MOST_SILENT = 0.1, 0.05, 0.25
_MOST_LOST_HOURS = 3


@dataclass(frozen=True, slots=True)
class Coverage:
    start: int
    end: int
    observed_seconds: int
    # What counts against the history keys: for jobs, which idle by design, the time since the first sample.
    length_seconds: int


def measure(union: Series, *, now: int, is_batch: bool, finer: Coverage | None = None) -> Coverage:
    """A coarse step at either end may hold a single sample, so it counts only as far as `finer` confirms it."""
    steps = int(np.count_nonzero(~np.isnan(union.values)))
    if union.step <= _FINE_STEP_SECONDS and union.end <= now:
        observed, start = steps * union.step, union.start - union.step
    else:
        observed, start = max(0, steps - 2) * union.step, min(now, union.start)
        if finer:
            observed = max(observed, min(finer.observed_seconds, steps * union.step))
            start = max(min(start, finer.start), union.start - union.step)
    return Coverage(start, min(now, union.end), observed, now - start if is_batch else observed)


def check_cluster(history: History, running: Iterable[Pod] = ()) -> None:
    if not (several := rivals(history.origins)):
        return
    listed = ", ".join(" ".join(map("=".join, labels)) or "one without a label" for labels in several[:5])
    own = telling_labels(history.origins, {pod.name for pod in running})
    # People paste the example, so it must never be a guess.
    flags = " ".join(f"--prometheus-label {name}={value}" for name, value in own)
    hint = f"its running pods are in the one that {flags} chooses" if own else "name yours with --prometheus-label"
    raise NoAdviceError(Reason.AMBIGUOUS_CLUSTER, f"its series come from several clusters ({listed}); {hint}")


def no_metrics(workload: Workload, resources: Sequence[str], window_seconds: int) -> NoAdviceError:
    metrics = " or ".join(METRIC_NAMES[resource] for resource in resources)
    absence = f"Prometheus has no {metrics} series for its containers in the last {format_duration(window_seconds)}"
    return NoAdviceError(Reason.NO_METRICS, f"{absence}; {_what_to_check(workload, METRIC_NAMES[resources[0]])}")


def _what_to_check(workload: Workload, metric: str) -> str:
    pods = workload.active_pods
    if workload.group and not workload.group.labelled_seconds:
        return f"its past runs may be there under names that do not tell them apart, so {workload.group.allowlist}"
    if not pods:
        return "it has no pod now, so advice will come once one has run"
    if not (pod := next((one for one in pods if one.ready_since is not None), None)):
        return (
            f"none of its pods is ready, so see why with `kubectl describe pod {pods[0].name} -n {pods[0].namespace}`"
        )
    node = f"node {pod.node}" if pod.node else "its node"
    return (
        f'run the query {metric}{{namespace="{pod.namespace}",pod="{pod.name}"}}. If it finds nothing, the kubelet of '
        f"{node} is not scraped, or the scrape drops this namespace. If it does, compare its labels with "
        "--prometheus-label"
    )


def insufficient(coverage: Coverage, keys: CommonKeys, *, now: int) -> NoAdviceError:
    enough_at = now + keys.min_history_length - coverage.length_seconds
    return NoAdviceError(
        Reason.INSUFFICIENT_HISTORY,
        f"found {format_duration(coverage.length_seconds)} of history, and min-history-length is "
        f"{format_duration(keys.min_history_length)}; if samples keep coming, it will do at {format_time(enough_at)}",
    )


def describe_absence(history: History, resource: str, name: str, *, is_batch: bool) -> str:
    if dropped := history.dropped.get((resource, name)):
        cause = "is 0 or beyond any machine" if resource == MEMORY else "cannot be true"
        return f"container {name} has {dropped} samples of {METRIC_NAMES[resource]}, and each {cause}"
    if resource == CPU and is_batch and history.of(MEMORY, name):
        return f"container {name} has runs that end before a second scrape, so its CPU cannot be measured"
    return f"container {name} has no {METRIC_NAMES[resource]} series"


def loss(case: Case, usage: Usage, name: str) -> str | None:
    """How a container's usage is missing for times at which it is known to have run."""
    if case.is_trial or not usage.pods or not case.is_guarded:
        return None
    resource, since, history = usage.resource, case.now - usage.window, case.history
    subject, dropped = f"the {resource} usage of container {name}", history.dropped.get((resource, name), 0)
    if dropped and dropped > _MOST_DROPPED * (dropped + len(usage.ordered)):
        return f"{dropped} samples of {subject} cannot be true, and were dropped"
    union = usage.busiest
    # A job may be scraped once, which gives no rate.
    if case.workload.is_batch or union.step > HOUR:
        return None
    # The last whole step may have ended this long ago.
    settled = case.now - union.step
    running = [pod.name for pod in case.workload.pods if pod.must_show_at(settled) and pod.shape.container(name)]
    seen = between(history.of(resource, name), case.now - LONGEST_SILENCE_SECONDS, math.inf)
    if len(unseen := [pod for pod in running if pod not in seen]) > _MOST_SILENT * len(running):
        return (
            f"{subject} is missing for {len(unseen)} of its {len(running)} running pods, such as {unseen[0]}; "
            "the series may be another cluster's, or some nodes are not scraped"
        )
    other = list(between(history.of(MEMORY if resource == CPU else CPU, name), since + HOUR, case.now - HOUR).values())
    # The usual case: no gap, from the first sample of the other resource to its last.
    if not math.isnan(union.values.sum()) and all(
        union.start - HOUR <= one.start and one.end <= union.end + HOUR for one in other
    ):
        return None
    known = _hours(union)
    if other and other[0].step <= HOUR:
        lost = sorted(set(_hours(highest(other)).tolist()) - set(known.tolist()))
        if len(lost) > max(_MOST_LOST_HOURS, _MOST_LOST * len(known)):
            return (
                f"{subject} is missing for {len(lost)} hours in which it ran, the last at "
                f"{format_time(lost[-1] * HOUR)}; "
                "a store that thins out old samples does that, so keep them, or shorten the history-length keys"
            )
    up_since = max(
        union.start, min((pod.ready_since or case.now for pod in case.workload.active_pods), default=case.now)
    )
    up_hours = int(union.end - up_since) // HOUR
    silent = up_hours - np.count_nonzero(known * HOUR > up_since)
    if silent > max(_MOST_LOST_HOURS, _MOST_SILENT * len(known)):
        return f"{subject} is missing for {silent} of the {up_hours} hours for which its pods have been ready"
    return None


def _hours(series: Series) -> NDArray[np.int64]:
    """Those with a sample, each by its end, in order."""
    hours = (series.times[~np.isnan(series.values)] + HOUR - 1) // HOUR
    return np.compress(np.diff(hours, prepend=0) > 0, hours)


def confidence(
    case: Case, coverages: Mapping[str, Coverage], missing: Sequence[str], losses: Iterable[str | None]
) -> Finding:
    """`coverages` are keyed by what they describe, in words; `missing` describes what got no number."""
    workload, keys, now = case.workload, case.config.common, case.now
    if missing:
        return Finding(ConditionType.LOW_CONFIDENCE, True, Reason.MISSING_METRIC, "; ".join(missing))
    subject, shortest = min(coverages.items(), key=lambda item: item[1].length_seconds)
    length = (
        f"{subject} has {format_duration(shortest.length_seconds)} of history, and confident-history-length is "
        f"{format_duration(keys.confident_history_length)}"
    )
    stopped, earliest = min(coverages.items(), key=lambda item: item[1].end)
    if shortest.length_seconds < keys.confident_history_length:
        reason, message = Reason.SHORT_HISTORY, length
    elif workload.group and workload.group.labelled_seconds < keys.confident_history_length:
        reason = Reason.FOUND_BY_NAME
        message = (
            f"the store has its labels for {format_duration(workload.group.labelled_seconds)}, and earlier runs are "
            f"found by their names alone, which can mislead; {workload.group.allowlist}"
        )
    elif workload.is_batch and (span := shortest.end - shortest.start) < keys.confident_history_length / 3:
        reason = Reason.SHORT_HISTORY
        message = f"all its runs lie within {format_duration(span)}, which cannot show how much they vary"
    elif workload.active_pods and not workload.is_batch and now - earliest.end > LONGEST_SILENCE_SECONDS:
        reason, message = (
            Reason.HISTORY_ENDS_EARLY,
            f"pods are running, but {stopped} ends at {format_time(earliest.end)}",
        )
    elif lost := next(filter(None, losses), None):
        reason, message = Reason.HISTORY_LOST, lost
    else:
        reason, message = Reason.ENOUGH_HISTORY, length
    return Finding(ConditionType.LOW_CONFIDENCE, reason is not Reason.ENOUGH_HISTORY, reason, message)


def history_evidence(workload: Workload, history: History, coverage: Coverage, window_seconds: int) -> HistoryEvidence:
    is_labelled = workload.group and workload.group.labelled_seconds
    return HistoryEvidence(
        start=to_datetime(coverage.start),
        end=to_datetime(coverage.end),
        window_seconds=window_seconds,
        observed_seconds=coverage.observed_seconds,
        coverage=min(1, coverage.observed_seconds / window_seconds),
        pods=len({pod for containers in history.usage.values() for pods in containers.values() for pod in pods}),
        scrape_interval_seconds=history.scrape_interval_seconds,
        attribution="PodLabels" if is_labelled else "OwnerSeries" if history.by_owner_series else "PodNames",
    )
