"""Finds settings under which a store would answer without an error, and give a wrong number."""

from sizewright.base.errors import Reason
from sizewright.base.units import CPU
from sizewright.domain.history import METRIC_NAMES
from sizewright.prom.failures import PromError, TooLargeError
from sizewright.prom.other_sources import RECHECK_SECONDS
from sizewright.prom.promql import label_matchers
from sizewright.prom.session import PromClient
from sizewright.prom.survey import NAMED_CONTAINERS, StoreProbe

# A gauge falls at every other sample, and a counter only when its container restarts.
_MOST_FALLS = 0.1
# Every container has one, killed or not.
_RESTARTS = "kube_pod_container_status_restarts_total"


def check_counter(client: PromClient, now: int) -> None:
    """Raises PromError if a setting names a gauge for CPU, since its rate would pass for very low usage."""
    usual = METRIC_NAMES[CPU]
    if (name := client.names.metric(usual)) == usual or client.learned.is_counter_checked:
        return
    samples = f"{usual}{{{','.join([*NAMED_CONTAINERS, *label_matchers(client.settings.labels)])}}}[1h]"
    try:
        found = client.query(f"sum(resets({samples})) / sum(count_over_time({samples}))", now)
    except TooLargeError:
        client.learned.is_counter_checked = True
        return
    if any((one.values > _MOST_FALLS).any() for one in found):
        raise PromError(
            Reason.INVALID_SETTING,
            f"{name} falls as well as rises, so it is no counter of CPU seconds; "
            "give --prometheus-metric-name the counter, and not its rate",
        )
    client.learned.is_counter_checked = bool(found)


def label_hiding_kills(client: PromClient, now: int) -> str | None:
    """One of --prometheus-label, where kube-state-metrics has series only without it. The answer serves for a while."""
    if not client.settings.labels:
        return None
    with client.learned.lock:
        at, label = client.learned.lacked_label
        if abs(now - at) > RECHECK_SECONDS:
            survey = StoreProbe(client, now, None)
            label = survey.lacked_label(_RESTARTS) if survey.series_count(_RESTARTS) == 0 else None
            client.learned.lacked_label = now, label
    return label
