"""The results of the replay and the backtest, as a Recommendation stores it."""

from sizewright.api.objects import ApiModel, Figure, Quantities, Time


class RequestScore(ApiModel):
    """How a container would have fared. A figure is absent where there is no such request, limit or history."""

    requests: Quantities | None = None
    """The requests that were replayed."""
    limits: Quantities | None = None
    """The limits that were replayed."""
    cpu_time_above_request: Figure | None = None
    """The share of pod time with CPU above the request."""
    cpu_time_above_limit: Figure | None = None
    """The share of pod time with CPU above the limit."""
    cpu_unused: Figure | None = None
    """The share of the CPU request that went unused."""
    memory_time_above_request: Figure | None = None
    """The share of pod time with memory above the request."""
    memory_days_above_request: int | None = None
    """Days on which memory peaked above the request."""
    memory_days_above_limit: int | None = None
    """Days on which memory peaked above the limit, or the container was OOM-killed at that limit or a higher one."""
    memory_unused: Figure | None = None
    """The share of the memory request that went unused, against the peak of each step."""


class ContainerBacktest(ApiModel):
    """One container under both settings."""

    container_name: str
    """The container."""
    present: RequestScore
    """With its present settings."""
    proposed: RequestScore
    """With the proposed settings; in a backtest, with those that the older history gives."""


class ReplicaScore(ApiModel):
    """How the workload would have scaled."""

    settings: str
    """The count or the autoscaler that was replayed."""
    replica_hours: Figure
    """The hours that its pods would have run."""
    time_overloaded: Figure
    """The share of time with more load than its ready pods request."""
    time_at_max_replicas: Figure | None = None
    """The share of time at maxReplicas."""


class ReplicaBacktest(ApiModel):
    """The workload under each way of scaling."""

    present: ReplicaScore
    """With its present count or HPA."""
    replicas: ReplicaScore | None = None
    """With the proposed count; in a backtest, with the one that the older history gives."""
    autoscaler: ReplicaScore | None = None
    """With the proposed autoscaler; in a backtest, with the one that the older history gives."""


class Replay(ApiModel):
    """History, replayed against the present settings and against proposed ones."""

    message: str
    """What was replayed, or why nothing was."""
    start: Time | None = None
    """Where the replay begins."""
    days: int | None = None
    """The days that were replayed."""
    containers: list[ContainerBacktest] | None = None
    """Each container under its present and proposed requests."""
    replicas: ReplicaBacktest | None = None
    """The workload under its present and proposed scaling."""


class Backtest(Replay):
    """Advice that was made from the older history alone, replayed on the newest."""
