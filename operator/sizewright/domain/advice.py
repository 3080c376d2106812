"""What advice is made from, and the advice before it is written out."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from sizewright.api.codec import setting_of
from sizewright.api.conditions import ConditionType, Finding
from sizewright.api.evidence import Evidence
from sizewright.api.hpa_metrics import resource_targets
from sizewright.api.memory import Held, Remembered
from sizewright.api.objects import changed
from sizewright.api.steps import Step
from sizewright.api.values import REPLICAS, Key, Value
from sizewright.base.errors import Reason, SizewrightError
from sizewright.base.units import Amounts
from sizewright.config.keys import SizingKeys
from sizewright.config.layers import Config
from sizewright.domain.cluster import Node
from sizewright.domain.decision import Plan
from sizewright.domain.history import History, Series
from sizewright.domain.pods import PodShape
from sizewright.domain.policies import Policies
from sizewright.domain.prices import UnitPrices
from sizewright.domain.workload import Autoscaler, Workload


@dataclass(frozen=True, slots=True)
class Case:
    workload: Workload
    history: History
    config: Config
    now: int
    # Without the numbers that a change of keys has released.
    memory: Remembered = field(default_factory=Remembered)
    policies: Policies = field(default_factory=Policies)
    # By name. Empty where they cannot be listed.
    nodes: Mapping[str, Node] = field(default_factory=dict)

    # The most of each resource that any of them has.
    largest_node: Amounts = field(default_factory=dict)
    node_prices: UnitPrices | None = None
    # Only the numbers of its advice are wanted, and no confidence.
    is_trial: bool = False
    # The pods are today's and `now` is earlier, so their state says nothing about the end of the history.
    is_past: bool = False
    # Its type shows the formula's counts, and the evidence for them decides only the verdict.
    shows_formula: bool = False
    # What is wanted is where the steps are heading.
    is_goal: bool = False
    # These requests and the count stay as they are, so that the rest can be merged.
    held_keys: frozenset[Key] = frozenset()
    holds_count: bool = False

    @property
    def is_guarded(self) -> bool:
        return self.config.common.guards

    @property
    def prices(self) -> UnitPrices:
        return self.node_prices or UnitPrices.of(self.config.common)

    def keys(self, key: Key) -> SizingKeys:
        return self.config.of(key.container).of(key.resource)

    def held(self, key: Key) -> Held | None:
        """What the last run proposed."""
        name = setting_of(key), key.container if key.is_of_container else None
        return next((one for one in self.memory.held or () if (one.setting, one.container_name) == name), None)

    def stored(self, key: Key) -> Value:
        return held.value if (held := self.held(key)) else None

    def as_of(self, moment: int) -> "Case":
        """What was known then. The memory is left out, since it has seen what came later."""
        pods = tuple(
            replace(
                pod,
                oom_kills=tuple(one for one in pod.oom_kills if one.at <= moment),
                deaths=tuple(one for one in pod.deaths if one.at <= moment),
            )
            if pod.oom_kills or pod.deaths
            else pod
            for pod in self.workload.pods
        )
        workload, history = replace(self.workload, pods=pods), self.history.between(0, moment)
        return replace(self, workload=workload, history=history, now=moment, memory=Remembered(), is_trial=True)


class Signal(NamedTuple):
    """A kind of series that a recommender reads, with its window and step in seconds."""

    name: str
    window: int
    step: int
    # Told what was read before it, so that a signal is read only where it could change the advice.
    is_wanted: Callable[[Workload, History], bool] | None = None


class NoAdviceError(SizewrightError):
    """The workload was analysed, and there is nothing that can be stood behind."""


@dataclass(frozen=True, slots=True)
class Advice:
    plan: Plan
    evidence: Evidence = field(default_factory=Evidence)
    findings: Mapping[ConditionType, Finding] = field(default_factory=dict)
    # The pod after the patch. The engine sets it, once the plan is settled.
    shape: PodShape = field(default_factory=PodShape)
    # It has a count or an autoscaler of its own, and does not only carry today's along.
    sizes_count: bool = False
    # The count that the requests were sized for, where that is a proposed one.
    spread_over: int | None = None
    # The requests are for the counts that the proposed autoscaler would have run.
    is_joint: bool = False
    # The forecast of the summed CPU, and its upper bound.
    forecast: tuple[Series, Series] | None = None
    # What the replay has to say, should nothing object.
    assurance: str = "No guard objects, and there is no history to replay"
    steps: tuple[Step, ...] = ()
    # As the key says, for the check against the nodes.
    nodes_on_demand: bool | None = None

    @property
    def replicas(self) -> int | None:
        return self.plan.values.get(REPLICAS)

    @property
    def autoscaler(self) -> Autoscaler | None:
        return self.plan.autoscaler

    @property
    def is_empty(self) -> bool:
        return not self.plan.decisions

    def finding(self, *findings: Finding) -> "Advice":
        """Each replaces an earlier one of its type."""
        return replace(self, findings={**self.findings, **{one.type: one for one in findings}})

    def noting(self, reason: Reason, message: str, *, objects: bool = False) -> "Advice":
        return replace(self, plan=self.plan.noting(reason, message, objects=objects))

    def waiving(self, condition: ConditionType) -> "Advice":
        return replace(self, evidence=changed(self.evidence, waived=[*(self.evidence.waived or ()), condition.value]))

    def autoscaled_resources(self, workload: Workload) -> set[str]:
        """Those that the present or the proposed HPA scales on."""
        metrics = (metric for hpa in (workload.autoscaler, self.autoscaler) if hpa for metric in hpa.metrics)
        return {target.resource for target in resource_targets(metrics)}
