"""The well-known sources of usage besides cAdvisor, for workloads that the usual names do not serve."""

from collections.abc import Mapping
from typing import NamedTuple

from sizewright.base.units import CPU, MEMORY, MINUTE
from sizewright.domain.history import METRIC_NAMES, RSS
from sizewright.prom.failures import PromError, TooLargeError
from sizewright.prom.names import KUBELET, Names
from sizewright.prom.promql import quote
from sizewright.prom.session import PromClient

RECHECK_SECONDS = 15 * MINUTE


class MetricSource(NamedTuple):
    title: str
    # A selector that every store can parse, and that has series only where this source is in use.
    sign: str
    metrics: Mapping[str, str]
    labels: Mapping[str, str]

    def client(self, usual: PromClient) -> PromClient:
        names = usual.names
        labels = {**names.labels, KUBELET: {**names.labels.get(KUBELET, {}), **self.labels}}
        return usual.with_names(Names({**names.metrics, **self.metrics}, labels))


def _usage(cpu: str, memory: str) -> dict[str, str]:
    return {METRIC_NAMES[CPU]: cpu, METRIC_NAMES[MEMORY]: memory}


def _attributes(separator: str) -> dict[str, str]:
    return {name: separator.join(("k8s", name, "name")) for name in ("namespace", "pod", "container")}


# Windows holds committed memory against the limit, and the working set can be far less.
SOURCES = (
    MetricSource(
        "the Windows rules of kubernetes-mixin",
        "windows_container_total_runtime",
        _usage("windows_container_total_runtime", "windows_container_memory_usage"),
        {},
    ),
    MetricSource(
        "windows_exporter",
        # Versions without this label name no pods, so a scrape gives all their series to the exporter's own pod.
        'windows_container_available{hostprocess!=""}',
        _usage("windows_container_cpu_usage_seconds_total", "windows_container_memory_usage_commit_bytes"),
        {},
    ),
    MetricSource(
        "OpenTelemetry",
        "container_cpu_time_seconds_total",
        {**_usage("container_cpu_time_seconds_total", METRIC_NAMES[MEMORY]), RSS: "container_memory_rss_bytes"},
        _attributes("_"),
    ),
    MetricSource(
        "OpenTelemetry, with dots",
        '{__name__="container.cpu.time"}',
        {**_usage("container.cpu.time", "container.memory.working_set"), RSS: "container.memory.rss"},
        _attributes("."),
    ),
)


def gives_committed_memory(client: PromClient) -> bool:
    name = client.names.metric(METRIC_NAMES[MEMORY])
    return "commit" in name or name == "windows_container_memory_usage"


def sources_in(client: PromClient, now: int) -> list[MetricSource]:
    """Those that the store has. One query asks for all of them, and its answer serves for a while."""
    with client.learned.lock:
        at, titles = client.learned.sources
        if abs(now - at) > RECHECK_SECONDS:
            titles = _ask(client, now)
            client.learned.sources = now, titles
    return [source for source in SOURCES if source.title in titles]


def _ask(client: PromClient, now: int) -> set[str]:
    def present(*sources: MetricSource) -> set[str]:
        terms = (
            f'label_replace(count(last_over_time({one.sign}[15m])), "source", {quote(one.title)}, "", "")'
            for one in sources
        )
        try:
            return {found.labels.get("source", "") for found in client.query(" or ".join(terms), now)}
        except PromError as error:
            is_too_large = isinstance(error, TooLargeError) and not error.timed_out
            if not (is_too_large or error.is_bad_query):
                raise
        if len(sources) > 1:
            return set().union(*map(present, sources))
        # Too many series to count are series all the same.
        return {sources[0].title} if is_too_large else set()

    return present(*SOURCES)
