"""What /metrics serves."""

from collections.abc import Callable, Iterator, Sequence

from prometheus_client import (
    CONTENT_TYPE_LATEST,
    CollectorRegistry,
    Counter,
    Histogram,
    ProcessCollector,
    generate_latest,
)
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from sizewright.api.conditions import ConditionType, is_true
from sizewright.base.groups import grouped_by
from sizewright.base.units import GIB
from sizewright.controller.inventory import Inventory
from sizewright.controller.status import RunResult
from sizewright.domain.rule import Rule
from sizewright.engine.run import Services

_SECONDS = (0.1, 0.3, 1, 3, 10, 30, 100, 300, 1000)
_WORKLOAD_LABELS = ("apiversion", "owner_kind", "namespace", "owner_name")
_RESULTS = ("success", "failure")
# The labels are not `namespace` and `name`, which Crane's gauges and the scrape use for other things.
_OF_ANALYTICS = {
    "sizewright_analytics_ready": "Whether the Analytics is Ready.",
    "sizewright_stale_recommendations": "Recommendations whose advice is from an earlier run.",
    "sizewright_last_run_timestamp_seconds": "When the last run ended.",
    "sizewright_saving_cores": "CPU that the safe advice would free.",
    "sizewright_saving_bytes": "Memory that the safe advice would free.",
    "sizewright_saving_monthly": "Money that the safe advice would save in a month.",
    "sizewright_unsafe_recommendations": "Recommendations with advice that is not safe to apply.",
    "sizewright_unsafe_saving_monthly": "Money that those would save in a month.",
    "sizewright_waiting_saving_monthly": "Money that later steps would add in a month.",
    "sizewright_regressed_recommendations": "Workloads that have been worse since advice was applied.",
    "sizewright_realised_saving": "Money that applied advice has saved so far.",
    "sizewright_realised_saving_monthly": "Money that applied advice saves in a month.",
}


class Metrics(Collector):
    def __init__(self, services: Services, inventory: Inventory, is_leader: Callable[[], bool]) -> None:
        self._services = services
        self._inventory = inventory
        self._is_leader = is_leader
        # The Analytics of this shard.
        self.rules: Callable[[], Sequence[Rule]] = list
        self._registry = registry = CollectorRegistry()
        self._runs = Counter("sizewright_runs", "Runs, by result.", ["result"], registry=registry)
        self._failures = Counter("sizewright_run_failures", "Failed runs, by reason.", ["reason"], registry=registry)
        self._duration = Histogram(
            "sizewright_run_duration_seconds", "Time for a run.", buckets=_SECONDS, registry=registry
        )
        self._stages = Histogram(
            "sizewright_stage_duration_seconds",
            "Time for a stage of a run.",
            ["stage"],
            buckets=_SECONDS,
            registry=registry,
        )
        for result in _RESULTS:
            self._runs.labels(result)
        ProcessCollector(registry=registry)
        registry.register(self)

    def record(self, ending: RunResult, seconds: float) -> None:
        self._runs.labels(_RESULTS[bool(ending.errors)]).inc()
        for error in ending.errors[:1]:
            self._failures.labels(error.reason).inc()
        self._duration.observe(seconds)
        for stage, stage_seconds in ending.stage_seconds.items():
            self._stages.labels(stage).observe(stage_seconds)

    def respond(self) -> tuple[int, str, bytes]:
        return 200, CONTENT_TYPE_LATEST, generate_latest(self._registry)

    def collect(self) -> Iterator[Metric]:
        services = self._services
        queries = CounterMetricFamily("sizewright_prometheus_queries", "Requests to Prometheus.", labels=["result"])
        for result in _RESULTS:
            queries.add_metric([result], services.prom.requests[result])
        yield queries
        yield GaugeMetricFamily("sizewright_cache_bytes", "Size of the history cache.", services.cache.size_bytes)
        yield GaugeMetricFamily(
            "sizewright_defaults_file_valid", "0 while an edit is refused.", not services.defaults.error
        )
        yield GaugeMetricFamily("sizewright_leader", "Whether this replica runs Analytics.", self._is_leader())
        # A standby would double every sum.
        if self._is_leader():
            rules = self.rules()
            yield from self._of_analytics(rules)
            yield from self._of_workloads(rules)
            yield from _of_bill(rules)

    def _of_analytics(self, rules: Sequence[Rule]) -> Iterator[Metric]:
        gauges = [
            GaugeMetricFamily(*about, labels=["analytics_namespace", "analytics"]) for about in _OF_ANALYTICS.items()
        ]
        for one in rules:
            status, saving = one.status, one.status.saving
            values = (
                None if one.is_suspended else is_true(status.conditions, ConditionType.READY),
                sum(summary.is_stale for summary in self._inventory.of(one.owner_key).values()),
                status.last_update_time.timestamp() if status.last_update_time else None,
                *((saving.cpu_cores, saving.memory_gib * GIB, saving.monthly) if saving else [None] * 3),
                (status.counts.unsafe or 0) if status.counts else None,
                status.unsafe_saving.monthly if status.unsafe_saving else None,
                status.waiting_saving.monthly if status.waiting_saving else None,
                (status.counts.regressed or 0) if status.counts else None,
                *(
                    (status.realised.total, status.realised.monthly)
                    if status.realised
                    else [0 if status.counts else None] * 2
                ),
            )
            for gauge, value in zip(gauges, values, strict=True):
                if value is not None:
                    gauge.add_metric([one.metadata.namespace, one.metadata.name], value)
        yield from gauges

    def _of_workloads(self, rules: Sequence[Rule]) -> Iterator[Metric]:
        """Where two Analytics cover a workload, the last by name counts."""
        replicas: dict[tuple[str, ...], float] = {}
        requests: dict[tuple[str, ...], float] = {}
        regressed: dict[tuple[str, ...], float] = {}
        for one in sorted(rules, key=lambda one: one.key):
            for summary in self._inventory.of(one.owner_key).values():
                ref = summary.target
                labels = (ref.api_version, ref.kind, ref.namespace, ref.name)
                if summary.follow_up and summary.follow_up.ours:
                    regressed[labels] = max(regressed.get(labels, 0), bool(summary.follow_up.regressed))
                replicas |= {labels: summary.replicas} if summary.replicas is not None else {}
                requests |= {(*labels, container, resource): value for container, resource, value in summary.requests}
        for name, about, extra, values in (
            ("sizewright_workload_regressed", "Whether it has been worse since advice was applied.", (), regressed),
            ("crane_analysis_replicas_recommendation", "The proposed replica count.", (), replicas),
            (
                "crane_analysis_resource_recommendation",
                "The proposed request, in cores or bytes.",
                ("container", "resource"),
                requests,
            ),
        ):
            gauge = GaugeMetricFamily(name, about, labels=(*_WORKLOAD_LABELS, *extra))
            for key, value in values.items():
                gauge.add_metric(key, value)
            yield gauge


def _of_bill(rules: Sequence[Rule]) -> Iterator[Metric]:
    """A cluster has one bill, so the rule that advises the most workloads speaks for it."""
    statuses = [one.status for one in rules if one.status.bill]
    bill = max(statuses, key=lambda one: one.counts.ready if one.counts else 0).bill if statuses else None
    pools, groups = (bill.pools, bill.groups) if bill else ([], [])
    for unit, about in (("monthly", "What a pool's nodes cost in a month"), ("nodes", "A pool's nodes")):
        gauge = GaugeMetricFamily(f"sizewright_bill_{unit}", f"{about}, by pool and stage.", labels=["pool", "stage"])
        for stage in ("present", "tidied", "proposed"):
            for name, own in grouped_by(pools, lambda pool: pool.name).items():
                gauge.add_metric([name, stage], sum(getattr(getattr(one, stage), unit) for one in own))
        yield gauge
    for field, name, about in (
        ("monthly", "sizewright_bill_namespace_monthly", "A namespace's part of the bill."),
        ("saving", "sizewright_bill_namespace_saving_monthly", "What its advice would take off the bill."),
    ):
        gauge = GaugeMetricFamily(name, about, labels=["namespace"])
        for group in groups:
            gauge.add_metric([group.name], getattr(group, field))
        yield gauge
