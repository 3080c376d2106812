"""Builds PromQL. Every name from the cluster passes through the escaping here."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

from sizewright.base.paths import escape_pattern
from sizewright.base.units import CPU, MEMORY, MINUTE
from sizewright.domain.advice import Signal
from sizewright.domain.history import (
    CPU_RESETS,
    EVER_THROTTLED,
    KERNEL_PEAK,
    LIMITS,
    METRIC_NAMES,
    OOM_EVENTS,
    OOM_KILLED,
    POD_MEMORY,
    RATES,
    RESTARTED,
    RESTARTS,
    TERMINATED_AT,
    THROTTLED_PERIODS,
)
from sizewright.domain.podnames import PodScope

# The empty name is the pod's own cgroup, and POD is its sandbox.
REAL_CONTAINERS = 'container!="",container!="POD"'


@dataclass(frozen=True, slots=True)
class Query:
    """A query for per-container series, with $pods and $window still to be filled in.

    None aggregates. Prometheus evaluates a bare range function several times faster, and the labels that it keeps
    show duplicate scrapes and mixed clusters.
    """

    expression: str
    step: int
    window: int
    # A maximum, which is also valid for the unfinished step that ends now.
    is_peak: bool = False
    # A counter, read sample by sample and turned into rates here.
    is_raw_counter: bool = False
    # Having no series is normal, and is remembered like any other result.
    is_optional: bool = False
    # Keeps the series of another source of usage apart in the cache.
    source: str = ""
    containers: str = REAL_CONTAINERS

    def text(self, matchers: str, window: int | None = None) -> str:
        return self.expression.replace("$window", f"{window or self.window}s").replace("$pods", matchers)


# rate() spreads a three-minute job over its whole window, which would count idle time as usage.
BATCH_CPU = Query(f"{METRIC_NAMES[CPU]}{{$pods}}[$window]", MINUTE, 10 * MINUTE, is_raw_counter=True)


def namespace_matchers(namespaces: Iterable[str], labels: Mapping[str, str]) -> str:
    names = sorted(set(namespaces))
    own = f"namespace={quote(names[0])}" if len(names) == 1 else f"namespace=~{quote(_any_of(names))}"
    return ",".join([own, *label_matchers(labels)])


def label_matchers(labels: Mapping[str, str]) -> list[str]:
    return [f"{name}={quote(value)}" for name, value in sorted(labels.items())]


def pod_matchers(scopes: Collection[PodScope], labels: Mapping[str, str], containers: str = REAL_CONTAINERS) -> str:
    namespaces = namespace_matchers((scope.namespace for scope in scopes), labels)
    return f"{namespaces},pod=~{quote(pod_pattern(scopes))},{containers}"


def pod_pattern(scopes: Iterable[PodScope]) -> str:
    stems = defaultdict(set)
    for rule in (rule for scope in scopes for rule in scope.rules):
        stems[rule.tail].add(rule.stem)
    return "|".join(f"(?:{_any_of(stems[tail])}){tail}" for tail in sorted(stems))


def quote(text: str) -> str:
    # PromQL reads the escapes of JSON.
    return json.dumps(text, ensure_ascii=False)


def _any_of(texts: Iterable[str]) -> str:
    return "|".join(map(escape_pattern, sorted(texts)))


def _container_state(function: str, *suffixes: str, matcher: str = "", above_zero: bool = False) -> str:
    """kube-state-metrics reports native sidecars with the init containers."""
    terms = (
        f"{function}(kube_pod_{kind}_{suffix}{{{matcher}$pods}}[$window]){' > 0' if above_zero else ''}"
        for suffix in suffixes
        for kind in ("container", "init_container")
    )
    return " or ".join(terms)


_STATES = {
    # A job's container is not restarted, so its kill is its present state and never its last one.
    OOM_KILLED: _container_state(
        "max_over_time",
        "status_last_terminated_reason",
        "status_terminated_reason",
        matcher='reason="OOMKilled",',
        above_zero=True,
    ),
    TERMINATED_AT: _container_state("max_over_time", "status_last_terminated_timestamp"),
    RESTARTS: _container_state("max_over_time", "status_restarts_total"),
    RESTARTED: _container_state("max_over_time", "status_restarts_total", above_zero=True),
    OOM_EVENTS: f"max_over_time({OOM_EVENTS}{{$pods}}[$window]) > 0",
    # Fewer periods are under a second in a container's whole life.
    EVER_THROTTLED: f"max_over_time({THROTTLED_PERIODS}{{$pods}}[$window]) >= 10",
    # It is 0 on a kernel that keeps no peak.
    KERNEL_PEAK: f"max_over_time({KERNEL_PEAK}{{$pods}}[$window]) > 0",
    POD_MEMORY: f"max_over_time({METRIC_NAMES[MEMORY]}{{$pods}}[$window])",
    # The least, since a pod may be resized within the hour of its kill.
    **{
        name: _container_state("min_over_time", "resource_limits", matcher=f'resource="{resource}",')
        for resource, name in LIMITS.items()
    },
}


# Most containers have none of these, so the reply is empty.
_SPARSE_RATES = {
    THROTTLED_PERIODS: f"rate({THROTTLED_PERIODS}{{$pods}}[$window]) > 0",
    # Thanos hides resets, and an increase far beyond the counter's own range shows them all the same.
    CPU_RESETS: (
        "min_over_time(@) and (resets(@) > 0 or increase(@) > 4 * (max_over_time(@) - min_over_time(@)))"
    ).replace("@", f"{METRIC_NAMES[CPU]}{{$pods}}[$window]"),
}


def query_for(signal: Signal, scrape_interval: int, *, is_batch: bool) -> Query:
    name, step = signal.name, signal.step
    if name == CPU and is_batch:
        return BATCH_CPU
    metric, is_optional = METRIC_NAMES.get(name, name), name not in METRIC_NAMES
    if name in RATES:
        # One interval more than the step counts every increase once; four survive a missed scrape.
        window = max(step + scrape_interval, 4 * scrape_interval)
        return Query(
            _SPARSE_RATES.get(name, f"rate({metric}{{$pods}}[$window])"), step, window, is_optional=is_optional
        )
    expression = _STATES.get(name, f"max_over_time({metric}{{$pods}}[$window])")
    containers = 'container=""' if name == POD_MEMORY else REAL_CONTAINERS
    return Query(expression, step, step, is_peak=True, is_optional=is_optional, containers=containers)
