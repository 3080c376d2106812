"""Signals that show where usage hides demand. Most workloads, and many stores, have none of them."""

from dataclasses import replace

from sizewright.model.durations import HOUR
from sizewright.model.history import RSS
from sizewright.prom.promql import Signal, peak_signal, rate_signal


def rss_signal(step: int) -> Signal:
    return replace(peak_signal(RSS, step), is_optional=True)


def periods_signal(metric: str, step: int, scrape_interval: int) -> Signal:
    return replace(rate_signal(metric, step, scrape_interval), is_optional=True)


def _container_state(function: str, *suffixes: str, matcher: str = "", above_zero: bool = False) -> Signal:
    """kube-state-metrics reports native sidecars with the init containers."""
    terms = (
        f"{function}(kube_pod_{kind}_{suffix}{{{matcher}$pods}}[$window]){' > 0' if above_zero else ''}"
        for suffix in suffixes
        for kind in ("container", "init_container")
    )
    return Signal(" or ".join(terms), HOUR, HOUR, is_peak=True, is_optional=True)


# A job's container is not restarted, so its kill is its present state and never its last one.
OOM_KILLED = _container_state(
    "max_over_time",
    "status_last_terminated_reason",
    "status_terminated_reason",
    matcher='reason="OOMKilled",',
    above_zero=True,
)
TERMINATED_AT = _container_state("max_over_time", "status_last_terminated_timestamp")
RESTARTS = _container_state("max_over_time", "status_restarts_total")
# The least, since a pod may be resized within the hour of its kill.
MEMORY_LIMIT = _container_state("min_over_time", "resource_limits", matcher='resource="memory",')
