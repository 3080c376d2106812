"""What Sizewright is compared with."""

from concurrent.futures import ThreadPoolExecutor

from benchmarks.speed.fleet import Fleet
from localcluster import Prometheus

_CPU = "container_cpu_usage_seconds_total"
_MEMORY = "container_memory_working_set_bytes"


def floor(prometheus: Prometheus, fleet: Fleet) -> str:
    """Prometheus reads each usage sample once."""
    queries = [
        f'sum(count_over_time({metric}{{namespace="{namespace}"}}[7d]))'
        for namespace in fleet.namespace_names
        for metric in (_CPU, _MEMORY)
    ]
    return f"{sum(_ask(prometheus, queries)) / 1e6:.1f} M samples"


def container_by_container(prometheus: Prometheus, fleet: Fleet) -> str:
    """A percentile, a peak and the two sample counts for each container, at a 75 s step."""
    queries = []
    for namespace, name in fleet.members:
        selector = f'{{namespace="{namespace}",pod=~"{name}-[^-]+-[^-]+",container="app"}}'
        cpu, memory = (
            f"max by (pod) (rate({_CPU}{selector}[150s]))[7d:75s]",
            f"max by (pod) ({_MEMORY}{selector})[7d:75s]",
        )
        queries += [f"quantile_over_time(0.95, {cpu})", f"max_over_time({memory})"]
        queries += [f"count_over_time({cpu})", f"count_over_time({memory})"]
    _ask(prometheus, queries)
    return "queries alone"


def _ask(prometheus: Prometheus, queries: list[str]) -> list[float]:
    with ThreadPoolExecutor(2) as pool:
        return [float(result[0]["value"][1]) for result in pool.map(prometheus.query, queries)]
