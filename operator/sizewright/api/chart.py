"""Usage in few enough points to store in a Recommendation."""

from sizewright.api.objects import ApiModel, Figure, Time


class Trace(ApiModel):
    """One line of a chart: the highest value in each of up to 84 equal spans of time."""

    start: Time
    """When the first span begins."""
    step_seconds: int
    """The length of a span."""
    peak: Figure
    """The highest value of all, in cores or bytes."""
    percents: str
    """Each span's value as a percentage of peak, rounded up, with commas between. A span without samples is empty."""


class ContainerChart(ApiModel):
    """One container's usage, in whichever pod used most at the time."""

    container_name: str
    """The container."""
    cpu: Trace | None = None
    """Its CPU."""
    memory: Trace | None = None
    """Its working set."""


class LoadChart(ApiModel):
    """The CPU of all pods together."""

    usage: Trace
    """The last 7 days."""
    forecast: Trace
    """The next 7 days."""
    upper: Trace
    """The forecast's 95% upper bound."""
    present_pod_request_cores: Figure | None = None
    """A pod's present CPU request, as the HPA controller counts it. Absent if a container has none."""
    pods_ran: Trace | None = None
    """For advice with an autoscaler: the pods that ran in the last 7 days."""
    pods_replayed: Trace | None = None
    """The pods that the proposed autoscaler would have run."""
    pods_scheduled: Trace | None = None
    """The floors of its schedule."""


class Chart(ApiModel):
    """Usage, for the report's charts."""

    containers: list[ContainerChart] | None = None
    """For advice on requests."""
    load: LoadChart | None = None
    """For advice on replicas or an autoscaler."""
