"""The configuration keys. Defaults are written as users write them, and the key reference is generated from here."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from sizewright.model import keyvalues as v

_DEFAULT_SIZES = ",".join(
    f"{cores:g}c{cores * ratio:g}g" for cores in (0.25, 0.5, 1, 2, 4, 8, 16, 32, 64) for ratio in (1, 2, 4, 8)
)


def _default(text: str) -> Any:
    return Field(default=text, validate_default=True)


class Keys(BaseModel):
    model_config = ConfigDict(
        frozen=True, alias_generator=lambda name: name.replace("_", "-"), use_attribute_docstrings=True
    )


class CommonKeys(Keys):
    min_history_length: v.Span = _default("15m")
    """With less history there is no advice."""
    confident_history_length: v.Span = _default("3d")
    """With less history the advice carries `LowConfidence`."""
    dead_band: v.Band = _default("15%")
    """A stored number stays while it is at most this much too high, or a third of this too low. 0 turns it off."""
    cpu_price: v.Ratio = _default("0.03")
    """The price of a core for an hour, in any currency."""
    mem_price: v.Ratio = _default("0.004")
    """The price of a GiB for an hour."""


class ReplicaKeys(Keys):
    workload_min_replicas: v.Count = _default("1")
    """A workload with fewer replicas gets no advice."""
    deployment_min_replicas: v.Count | None = None
    """Replaces `workload-min-replicas` for Deployments."""
    statefulset_min_replicas: v.Count | None = None
    """Replaces `workload-min-replicas` for StatefulSets."""
    pod_min_ready_seconds: v.Count = _default("30")
    """A pod counts as available once it has been Ready this long."""
    pod_startup_seconds: v.Count = _default("60")
    """How long a new pod takes to serve, in the backtest."""
    pod_available_ratio: v.Share = _default("0.5")
    """With a smaller share of available pods there is no advice."""
    min_cpu_usage_threshold: v.Cores = _default("10")
    """No autoscaler is proposed if the workload's peak, in cores, is lower."""
    fluctuation_threshold: v.Ratio = _default("1.5")
    """No autoscaler is proposed if the busiest hour over the quietest is lower."""
    default_min_replicas: v.PositiveCount = _default("2")
    """The least `replicas` and `minReplicas`."""
    max_replicas_factor: v.Factor = _default("3")
    """Headroom of `maxReplicas` over the load."""
    min_cpu_target_utilization: v.TargetUtilization = _default("30")
    """The least `averageUtilization`."""
    max_cpu_target_utilization: v.TargetUtilization = _default("75")
    """The greatest `averageUtilization`; it also sizes `minReplicas`."""
    cpu_percentile: v.Percentile = _default("95")
    """The percentile of history and forecast that counts are sized for."""
    cpu_target_utilization: v.Utilization = _default("50")
    """The utilisation that `replicas` aims at."""
    reference_hpa: v.Switch = _default("true")
    """Inherit `behavior` and other metrics from the workload's HPA."""
    predictable: v.Switch = _default("false")
    """Propose an autoscaler only where the forecast finds a cycle."""


class ResourceKeys(Keys):
    cpu_request_percentile: v.Percentile = _default("0.99")
    """The percentile of CPU usage that the request covers."""
    cpu_request_margin_fraction: v.Margin = _default("0.15")
    """Added to the CPU percentile."""
    mem_request_percentile: v.Percentile = _default("1")
    """The percentile of memory usage that the request covers; 1 is the peak."""
    mem_request_margin_fraction: v.Margin = _default("0.15")
    """Added to the memory percentile."""
    cpu_target_utilization: v.Utilization = _default("1")
    """The CPU request is divided by this."""
    mem_target_utilization: v.Utilization = _default("1")
    """The memory request is divided by this."""
    cpu_model_history_length: v.Window = _default("7d")
    """How far back CPU usage is read for requests."""
    mem_model_history_length: v.Window = _default("14d")
    """How far back memory usage is read."""
    cpu_sample_interval: v.Step = _default("5m")
    """CPU usage is averaged over steps of this length."""
    mem_sample_interval: v.Step | None = None
    """Memory is the highest sample in each step. Unset: 1h for the peak, 5m for a lower percentile."""
    cpu_histogram_bucket_size: v.CpuAmount | None = None
    """Lifts CPU percentiles to the upper edge of their bucket. Unset: exact."""
    mem_histogram_bucket_size: v.MemoryAmount | None = None
    """Lifts the memory percentile to the upper edge of its bucket. Unset: exact."""
    oom_protection: v.Switch = _default("true")
    """Raise memory after an OOM kill."""
    oom_bump_ratio: v.Factor = _default("1.2")
    """After an OOM kill, memory is at least this times the limit that the container died at."""
    cpu_min: v.CpuAmount = _default("10m")
    """The least CPU request."""
    mem_min: v.MemoryAmount = _default("32Mi")
    """The least memory request."""
    specification: v.Switch = _default("false")
    """Round each container up to one of the sizes in `specification-config`."""
    specification_config: v.Sizes = _default(_DEFAULT_SIZES)
    """Sizes as cores and GiB, such as `0.5c1g,2c4g`."""

    def is_plain(self, resource: str) -> bool:
        """Whoever sets a percentile or a margin gets that formula, without the adjustments of the defaults."""
        prefix = "cpu" if resource == "cpu" else "mem"
        return bool({f"{prefix}_request_percentile", f"{prefix}_request_margin_fraction"} & self.model_fields_set)
