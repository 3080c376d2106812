"""The figures behind the advice, as a Recommendation stores them."""

from typing import Literal

from sizewright.api.backtest import Backtest, Replay
from sizewright.api.chart import Chart
from sizewright.api.objects import ApiModel, Figure, Json, Quantities, Time
from sizewright.api.owners import Owner, TemplateSource
from sizewright.api.totals import Saving, SchedulingEvidence


class HistoryEvidence(ApiModel):
    """The history that the advice rests on."""

    start: Time
    """The first sample."""
    end: Time
    """The last sample."""
    window_seconds: int
    """How far back Prometheus was asked."""
    observed_seconds: int
    """The time within the window that has samples."""
    coverage: Figure
    """observedSeconds as a share of windowSeconds."""
    pods: int
    """Pods with samples, past ones included."""
    scrape_interval_seconds: int | None = None
    """The observed scrape interval, which the rate window follows."""
    attribution: Literal["OwnerSeries", "PodNames", "PodLabels"]
    """How past pods were tied to the workload."""


class UsageEvidence(ApiModel):
    """The figures behind one request, in cores or bytes."""

    percentile: Figure
    """The percentile that was taken."""
    at_percentile: Figure | None = None
    """Usage at that percentile."""
    margin: Figure
    """The fraction that was added."""
    mean: Figure | None = None
    """Mean usage."""
    peak: Figure | None = None
    """Highest usage."""
    rule: str
    """The rule or key that set the request."""
    last_hour: Figure | None = None
    """What a pod has used steadily in the last hour. No request is cut below it."""
    week_ahead: Figure | None = None
    """Where usage is rising: the percentile that it will reach in a week."""
    dropped_samples: int | None = None
    """Samples that cannot be true, and were left out."""
    start_up_peak: Figure | None = None
    """The highest step of CPU while a pod starts, where that is well above its steady use."""
    start_up_cpu_seconds: Figure | None = None
    """The CPU time that a start takes beyond the steady use."""
    skew: Figure | None = None
    """The CPU of the busiest pod over that of its peers, where it is twice theirs or more."""
    throttled_share: Figure | None = None
    """The share of scheduler periods in which the container was throttled."""
    rss_peak: Figure | None = None
    """The highest resident memory, which leaves out file cache."""
    oom_killed_at: Time | None = None
    """The last OOM kill in the window."""
    oom_level: int | None = None
    """The highest limit that the container died at, or its usage where there was none."""
    evicted_at: Time | None = None
    """The last eviction for memory in the window."""


class ContainerEvidence(ApiModel):
    """The figures behind one container's requests."""

    container_name: str
    """The container."""
    origin: Literal["containers", "initContainers", "injected"]
    """Where the pod template declares it."""
    by_annotations: bool | None = None
    """True for the proxy of a mesh, whose values the annotations of the pod template set."""
    requests: Quantities | None = None
    """Its present requests."""
    limits: Quantities | None = None
    """Its present limits."""
    other_resources: dict[str, Quantities] | None = None
    """Its requests and limits of all but CPU and memory, such as GPUs. The advice leaves them as they are."""
    claims: list[dict[str, str]] | None = None
    """Its resource claims, which the advice leaves as they are."""
    cpu: UsageEvidence | None = None
    """The figures behind the CPU request."""
    memory: UsageEvidence | None = None
    """The figures behind the memory request."""

    @property
    def is_out_of_reach(self) -> bool:
        """No patch of the workload can change it."""
        return self.origin == "injected" and not self.by_annotations


class ReplicaEvidence(ApiModel):
    """The figures behind the replica counts and the autoscaler."""

    current_replicas: int
    """The present count."""
    pod_request_cores: Figure
    """R: a pod's CPU request, as the HPA controller counts it. For type Combined, the proposed one."""
    pod_p99_cores: Figure
    """The 99th percentile of a pod's CPU."""
    low_cores: Figure
    """lo: the workload's median CPU in its quietest hour of the day."""
    high_cores: Figure
    """hi: the workload's median CPU in its busiest hour of the day."""
    peak_cores: Figure
    """The workload's highest CPU."""
    percentile_cores: Figure
    """P: the cpu-percentile of history and forecast."""
    rules: dict[str, str]
    """For each proposed number, the formula or key that set it."""
    before_dead_band: dict[str, int] | None = None
    """The numbers that the formulas gave, where the dead band holds an earlier one."""


class ForecastEvidence(ApiModel):
    """The forecast of the workload's CPU for the next 7 days."""

    period_seconds: int | None = None
    """The cycle that was found."""
    reason: str
    """Why this cycle, or none."""
    estimator: str
    """The estimators that made the forecast."""
    relative_error: Figure | None = None
    """Its error on held-out history, over that of repeating the last day."""
    peak_cores: Figure
    """The highest forecast value."""
    upper_peak_cores: Figure
    """The highest value of the 95% upper bound."""


class Trigger(ApiModel):
    """One trigger of a KEDA ScaledObject. Its metadata is left out, since that may hold an address or a secret."""

    type: str
    """Its type."""
    name: str | None = None
    """Its name."""
    container_name: str | None = None
    """For cpu and memory: the container, if it is not the whole pod."""


class AutoscalerEvidence(ApiModel):
    """The autoscaler that owns the workload's replica count."""

    name: str
    """Its name."""
    settings: str
    """Its range and utilisation targets, in brief."""
    kind: str | None = None
    """The kind of object to change, such as ScaledObject. Absent for a plain HPA."""
    min_replicas: int | None = None
    """Its least count; 0 where it scales to zero."""
    max_replicas: int | None = None
    """Its greatest count."""
    metrics: list[Json] | None = None
    """Its targets on CPU and memory."""
    other_metrics: int | None = None
    """How many other metrics it has."""
    triggers: list[Trigger] | None = None
    """The triggers of a ScaledObject, in their order."""


class VpaEvidence(ApiModel):
    """A VerticalPodAutoscaler that takes its recommendation from Sizewright, and acts on it."""

    name: str
    """Its name."""
    resources: dict[str, list[str]]
    """By container, the resources that it sets. Their present values are those of the pods, and no patch has them."""


class ResizeEvidence(ApiModel):
    """Whether running pods can take the new requests."""

    in_place: bool
    """True if no pod or container has to restart."""
    message: str
    """Why."""
    patch: str | None = None
    """For `kubectl patch pod --subresource=resize`. Absent where running pods cannot take the change."""
    qos_class: Literal["Guaranteed", "Burstable", "BestEffort"]
    """The present QoS class."""
    proposed_qos_class: Literal["Guaranteed", "Burstable", "BestEffort"]
    """The QoS class after the change."""


class GpuEvidence(ApiModel):
    """What a workload's GPUs have done within idle-length."""

    held: int
    """The GPUs of its running pods."""
    unused: int
    """Those of them that had no activity."""
    model: str | None = None
    """The model of the busiest."""
    peak: Figure
    """The highest activity of any, from 0 to 1."""
    memory_peak: int | None = None
    """The most GPU memory that any has held, in bytes."""
    mig_candidate: str | None = None
    """The least MIG profile that covers both peaks. Nothing shows how fast the work would run on it."""
    monthly: float | None = None
    """What the unused ones cost in 730 hours. Absent without the prices of nodes."""
    currency: str | None = None
    """A label for the money."""


class Note(ApiModel):
    """Something to know before you merge the advice."""

    reason: str
    """One word that scripts can match."""
    message: str
    """The finding, for people."""
    is_objection: bool | None = None
    """True where it makes SafeToApply false."""


class KeyInForce(ApiModel):
    """A configuration key that is not at its built-in default."""

    key: str
    """The key, as it was written."""
    value: str
    """Its value."""
    source: str
    """Where it was set."""


class Evidence(ApiModel):
    """How the advice came about."""

    config_hash: str | None = None
    """Changes with the configuration keys that were in force."""
    keys: list[KeyInForce] | None = None
    """The keys that were set, and where."""
    autoscaler: AutoscalerEvidence | None = None
    """The autoscaler that owns the workload's replica count."""
    owners: list[Owner] | None = None
    """What the workload is made from, the nearest first."""
    template: TemplateSource | None = None
    """Set where another object holds the pod template."""
    original: str | None = None
    """For Flagger's -primary copy: the name of the workload that Git has, and that the advice is exported to."""
    gpus: GpuEvidence | None = None
    """For IdleGPU: what its GPUs have done."""
    vpa: VpaEvidence | None = None
    """Set where a VerticalPodAutoscaler applies the advice to the pods."""
    history: HistoryEvidence | None = None
    """The history that the advice rests on."""
    containers: list[ContainerEvidence] | None = None
    """The figures behind each container's requests."""
    replicas: ReplicaEvidence | None = None
    """The figures behind the replica counts and the autoscaler."""
    forecast: ForecastEvidence | None = None
    """The forecast of the workload's CPU."""
    replay: Replay | None = None
    """What the very numbers that are proposed would have done over the whole history."""
    backtest: Backtest | None = None
    """What the same advice, made from older history alone, would have done to the newest."""
    saving: Saving | None = None
    """What the advice would save. Negative figures are a cost."""
    resize: ResizeEvidence | None = None
    """Whether running pods can take the new requests."""
    scheduling: SchedulingEvidence | None = None
    """Whether the proposed pods fit the nodes."""
    chart: Chart | None = None
    """Usage in brief, for `sizewright report`."""
    waived: list[str] | None = None
    """The conditions that speak against the workload, and not against this change. A note says why."""
    notes: list[Note] | None = None
    """Things to know before you merge the advice."""
