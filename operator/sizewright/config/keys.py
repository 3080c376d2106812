"""The configuration keys. Defaults are written as users write them, and the key reference is generated from here."""

from collections.abc import Collection
from enum import IntEnum, auto
from fnmatch import fnmatchcase
from functools import cache
from typing import Any, NamedTuple

from pydantic import BaseModel, ConfigDict, Field

from sizewright.api.proposal import Setting
from sizewright.base.units import CPU, RESOURCES, round_up
from sizewright.config import values as v

_DEFAULT_SIZES = ",".join(
    f"{cores:g}c{cores * ratio:g}g" for cores in (0.25, 0.5, 1, 2, 4, 8, 16, 32, 64) for ratio in (1, 2, 4, 8)
)


# The proposed numbers that a key bears on. A change of the key releases those from the dead band.
_CPU, _MEMORY, _COUNT, _TARGET = (
    (Setting.CPU,),
    (Setting.MEMORY,),
    (Setting.REPLICAS,),
    (Setting.UTILIZATION, Setting.MAX_REPLICAS),
)
_MIN, _MAX = (Setting.MIN_REPLICAS,), (Setting.MAX_REPLICAS,)


class Reach(IntEnum):
    """How far down a key may be set. Tenants write annotations, so those reach neither prices nor the store's load."""

    RULE = auto()
    # By the rule, also for a single container.
    RULE_OR_ITS_CONTAINERS = auto()
    ANYWHERE = auto()


def _key(default: str | None, bears_on: tuple[Setting, ...] = (), reach: Reach = Reach.ANYWHERE) -> Any:
    extra: Any = {"bears_on": bears_on, "reach": reach}
    return Field(default=default, validate_default=True, json_schema_extra=extra)


class Keys(BaseModel):
    model_config = ConfigDict(
        frozen=True, alias_generator=lambda name: name.replace("_", "-"), use_attribute_docstrings=True
    )

    def bearing_on(self, settings: Collection[Setting]) -> dict[str, object]:
        """Keys at their default are left out, so that a key which a later release adds releases nothing."""
        usual = _usual(type(self))
        return {
            name: getattr(self, name)
            for name in sorted(self.model_fields_set)
            if getattr(self, name) != getattr(usual, name)
            and any(one in settings for one in self._about(name)["bears_on"])
        }

    @classmethod
    def _about(cls, name: str) -> Any:
        return cls.model_fields[name].json_schema_extra or {"bears_on": (), "reach": Reach.ANYWHERE}

    @classmethod
    def reach_of(cls, key: str) -> Reach:
        return Reach(cls._about(key.replace("-", "_"))["reach"])


@cache
def _usual(table: type[Keys]) -> Keys:
    return table()


class CommonKeys(Keys):
    profile: v.ProfileName = _key("balanced")
    """`lean`, `balanced` or `safe`. A [profile](../policy.md) gives the percentiles and margins that no layer sets."""
    min_history_length: v.Span = _key("15m")
    """With less history there is no advice."""
    confident_history_length: v.Span = _key("3d")
    """With less history the advice carries `LowConfidence`."""
    dead_band: v.Band = _key("15%")
    """A stored number stays while it is at most this much too high, or a third of this too low. 0 turns it off."""
    guards: v.Switch = _key("true", tuple(Setting))
    """`false` gives the plain formula, without the [guards](../safety.md)."""
    max_step: v.MaxStep | None = _key(None, tuple(Setting))
    """The largest cut of any value at a time, such as `30%`, or `off`. Unset: see [steps](../safety.md#steps)."""
    step_wait: v.Span = _key("1d")
    """How long a step must have run without a regression before the next is offered."""
    qos: v.MayChange = _key("keep", _CPU + _MEMORY)
    """`may-change` cuts a Guaranteed pod's requests under its limits, which makes it Burstable."""
    nodes_on_demand: v.Switch | None = _key(None, reach=Reach.RULE)
    """Whether an autoscaler adds nodes. Unset: true where Karpenter or cluster-autoscaler is seen."""
    cpu_price: v.Ratio = _key("0.03", reach=Reach.RULE)
    """The price of a core for an hour. With [node prices](../bill.md#prices), only its ratio to `mem-price` counts."""
    mem_price: v.Ratio = _key("0.004", reach=Reach.RULE)
    """The price of a GiB for an hour."""
    currency: v.Currency | None = _key(None, reach=Reach.RULE)
    """A label for the money, such as `EUR`. Nothing is converted."""
    pool_label: v.LabelKey | None = _key(None, reach=Reach.RULE)
    """The label that names a node's pool in the [bill](../bill.md). Unset: that of Karpenter, EKS, AKS or GKE."""
    pool_minimums: v.Minimums | None = _key(None, reach=Reach.RULE)
    """The least nodes of each pool, such as `general=3,gpu=0`. Unset: 1, or 0 under Karpenter."""
    scale_down_threshold: v.Share = _key("0.5", reach=Reach.RULE)
    """cluster-autoscaler removes only a node whose requests are under this share of it."""
    cool_down: v.Span = _key("7d")
    """After a [revert](../after-the-merge.md#the-way-back), how long the cut is not proposed again."""
    signals: v.SourceName = _key("auto")
    """Where [errors and latency](../after-the-merge.md#errors-and-latency) are read: `auto`, `off` or a source."""
    creation_cooldown: v.Span = _key("0")
    """A workload that was created less than this long ago gets no advice."""
    idle_length: v.Span = _key("7d", reach=Reach.RULE)
    """How long a Node, a volume, a Service or a GPU must be [unused](../workloads.md#idle-things) to count as idle."""


class ReplicaKeys(Keys):
    workload_min_replicas: v.Count = _key("1")
    """A workload with fewer replicas gets no advice."""
    deployment_min_replicas: v.Count | None = None
    """Replaces `workload-min-replicas` for Deployments."""
    statefulset_min_replicas: v.Count | None = None
    """Replaces `workload-min-replicas` for StatefulSets."""
    pod_min_ready_seconds: v.Count = _key("30")
    """A pod counts as available once it has been Ready this long."""
    pod_startup_seconds: v.Count | None = _key(None)
    """How long a new pod takes to serve, in replays. Unset: as the status of its pods shows, or else 60."""
    overload_budget: v.TimeShare = _key("0.1%", _TARGET + _MIN)
    """The share of the time in which load may pass the ready pods' requests (`Combined`), or a packed node (`bill`)."""
    schedule: v.Switch = _key("false", _TARGET + _MIN)
    """Propose [floors that rise ahead of recurring peaks](../autoscaling.md#schedules), if the replay shows a gain."""
    time_zone: v.TimeZone = _key("UTC")
    """The IANA time zone of those floors."""
    pod_available_ratio: v.Share = _key("0.5")
    """With a smaller share of available pods there is no advice."""
    min_cpu_usage_threshold: v.Cores = _key("10")
    """No autoscaler is proposed if the workload's peak, in cores, is lower."""
    fluctuation_threshold: v.Ratio = _key("1.5")
    """No autoscaler is proposed if the busiest hour over the quietest is lower."""
    default_min_replicas: v.PositiveCount = _key("2", _COUNT + _MIN + _MAX)
    """The least `replicas` and `minReplicas`."""
    max_replicas_factor: v.Factor = _key("3", _MAX)
    """Headroom of `maxReplicas` over the load."""
    min_cpu_target_utilization: v.TargetUtilization = _key("30", _TARGET)
    """The least `averageUtilization`."""
    max_cpu_target_utilization: v.TargetUtilization = _key("75", _TARGET + _MIN)
    """The greatest `averageUtilization`; it also sizes `minReplicas`."""
    cpu_percentile: v.Percentile = _key("95", _COUNT + _MAX)
    """The percentile of history and forecast that counts are sized for."""
    cpu_target_utilization: v.Utilization = _key("50", _COUNT)
    """The utilisation that `replicas` aims at."""
    reference_hpa: v.Switch = _key("true")
    """Inherit `behavior` and other metrics from the workload's HPA."""
    change_stateful_replicas: v.Switch = _key("false", _COUNT)
    """Also change a count that CPU does not tell: that of a StatefulSet, a single pod, or pods with devices."""
    predictable: v.Switch = _key("false")
    """Propose an autoscaler only where the forecast finds a cycle."""


class SizingKeys(NamedTuple):
    """The keys that CPU and memory each have."""

    prefix: str
    percentile: float
    margin: float
    utilization: float
    window: int
    bucket: int | None
    least: int
    most: int | None
    limit: v.LimitPolicy

    def covering(self, resource: str, usage: float) -> int:
        return round_up(resource, usage * (1 + self.margin) / self.utilization)


class ResourceKeys(Keys):
    cpu_request_percentile: v.Percentile = _key("0.99", _CPU)
    """The percentile of CPU usage that the request covers."""
    cpu_request_margin_fraction: v.Margin = _key("0.15", _CPU)
    """Added to the CPU percentile."""
    mem_request_percentile: v.Percentile = _key("1", _MEMORY)
    """The percentile of memory usage that the request covers; 1 is the peak."""
    mem_request_margin_fraction: v.Margin = _key("0.15", _MEMORY)
    """Added to the memory percentile."""
    cpu_target_utilization: v.Utilization = _key("1", _CPU)
    """The CPU request is divided by this."""
    mem_target_utilization: v.Utilization = _key("1", _MEMORY)
    """The memory request is divided by this."""
    cpu_model_history_length: v.Window = _key("7d", _CPU, Reach.RULE_OR_ITS_CONTAINERS)
    """How far back CPU usage is read for requests."""
    mem_model_history_length: v.Window = _key("14d", _MEMORY, Reach.RULE_OR_ITS_CONTAINERS)
    """How far back memory usage is read."""
    cpu_sample_interval: v.Step = _key("5m", _CPU, Reach.RULE)
    """CPU usage is averaged over steps of this length."""
    mem_sample_interval: v.Step | None = _key(None, _MEMORY, Reach.RULE)
    """Memory is the highest sample in each step. Unset: 1h for the peak, 5m for a lower percentile."""
    cpu_histogram_bucket_size: v.CpuAmount | None = _key(None, _CPU + _TARGET)
    """Lifts CPU percentiles to the upper edge of their bucket. Unset: exact."""
    mem_histogram_bucket_size: v.MemoryAmount | None = _key(None, _MEMORY)
    """Lifts the memory percentile to the upper edge of its bucket. Unset: exact."""
    oom_protection: v.Switch = _key("true", _MEMORY)
    """Raise memory after an OOM kill."""
    oom_bump_ratio: v.Factor = _key("1.2", _MEMORY)
    """After an OOM kill, memory is at least this times the limit that the container died at."""
    cpu_min: v.CpuAmount = _key("10m", _CPU)
    """The least CPU request."""
    mem_min: v.MemoryAmount = _key("32Mi", _MEMORY)
    """The least memory request."""
    cpu_max: v.CpuAmount | None = _key(None, _CPU)
    """The largest CPU request. A cap under the need is not called safe."""
    mem_max: v.MemoryAmount | None = _key(None, _MEMORY)
    """The largest memory request. A cap under the need is not called safe."""
    cpu_limit: v.Limit = _key("keep", _CPU)
    """`keep`, `none`, `request`, or a ratio to the request such as `2x`."""
    mem_limit: v.Limit = _key("keep", _MEMORY)
    """As `cpu-limit`. `keep` never lowers a limit, and the others do so [with evidence](../safety.md#memory)."""
    controlled_resources: v.Resources = _key("both")
    """`cpu`, `memory` or `both`. Any other resource stays as it is."""
    exclude_containers: v.Globs | None = None
    """Names or globs of containers that get no advice, such as `istio-proxy,log-*`."""
    specification: v.Switch = _key("false", _CPU + _MEMORY)
    """Round each container up to one of the sizes in `specification-config`."""
    specification_config: v.Sizes = _key(_DEFAULT_SIZES)
    """Sizes as cores and GiB, such as `0.5c1g,2c4g`."""

    def of(self, resource: str) -> SizingKeys:
        if resource == CPU:
            formula = (self.cpu_request_percentile, self.cpu_request_margin_fraction, self.cpu_target_utilization)
            history = (self.cpu_model_history_length, self.cpu_histogram_bucket_size)
            return SizingKeys(RESOURCES[CPU].prefix, *formula, *history, self.cpu_min, self.cpu_max, self.cpu_limit)
        formula = (self.mem_request_percentile, self.mem_request_margin_fraction, self.mem_target_utilization)
        history = (self.mem_model_history_length, self.mem_histogram_bucket_size)
        return SizingKeys(RESOURCES[resource].prefix, *formula, *history, self.mem_min, self.mem_max, self.mem_limit)

    def sized(self, container_name: str) -> tuple[str, ...]:
        """The resources of this container that get advice."""
        is_excluded = any(fnmatchcase(container_name, glob) for glob in self.exclude_containers or ())
        return () if is_excluded else self.controlled_resources


class IdleNodeKeys(Keys):
    cpu_usage_utilization: v.Share = _key("0")
    """A node with pods is idle only if they use at most this share of its CPU. 0 is off."""
    memory_usage_utilization: v.Share = _key("0")
    """The same for the memory that they use."""
    cpu_request_utilization: v.Share = _key("0")
    """The same for the CPU that they request."""
    memory_request_utilization: v.Share = _key("0")
    """The same for the memory that they request."""
    cpu_percentile: v.Percentile = _key("0.99")
    """The percentile of the node's history that the two CPU shares are compared with."""
    memory_percentile: v.Percentile = _key("0.99")
    """The same for the two memory shares."""


class ServiceKeys(Keys):
    net_receive_bytes: v.ByteRate = _key("0")
    """A Service that selects pods is idle only if they receive at most this much a second. 0 is off."""
    net_transfer_bytes: v.ByteRate = _key("0")
    """The same for what they send."""
    net_receive_percentile: v.Percentile = _key("0.95")
    """The percentile of the history that `net-receive-bytes` is compared with."""
    net_transfer_percentile: v.Percentile = _key("0.95")
    """The same for `net-transfer-bytes`."""
