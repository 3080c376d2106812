"""The values that advice can change, under the names by which they are followed after a merge."""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple, Self

from sizewright.api.follow_up import AppliedChange, FollowUp, NamedValues, Setback
from sizewright.api.hpa_metrics import ResourceTarget, resource_target, resource_targets
from sizewright.api.objects import Json, Quantities, changed
from sizewright.api.proposal import Proposal, Setting
from sizewright.base.units import MEMORY, SIZED, Amounts, format_amounts, parse_amount
from sizewright.domain.pods import Container, Pod, PodShape
from sizewright.domain.workload import Workload

NONE = "none"
_TARGET = "target"
COUNTS = (Setting.REPLICAS, Setting.MIN_REPLICAS, Setting.MAX_REPLICAS)


class Tunable(NamedTuple):
    """Written as app.requests.cpu, app.limits.memory, replicas, maxReplicas, target.cpu or app.target.cpu."""

    # requests, limits, target, or the name of a count.
    kind: str
    resource: str = ""
    container: str = ""

    @classmethod
    def parse(cls, name: str) -> Self:
        *container, kind, resource = name.split(".") if "." in name else (name, "")
        return cls(kind, resource, ".".join(container))

    def __str__(self) -> str:
        return ".".join(filter(None, (self.container, self.kind, self.resource)))

    @property
    def is_target(self) -> bool:
        return self.kind == _TARGET

    @property
    def is_of_container(self) -> bool:
        return self.kind in ("requests", "limits")

    def amount(self, text: str) -> int | None:
        """None also for what is no number, since a stored object may have been edited."""
        try:
            return int(text.removesuffix("%")) if text.endswith("%") else parse_amount(self.resource, text)
        except ValueError:
            return None

    def room(self, text: str) -> float:
        """The greater it is, the more a pod can bear. It is NaN where a count or a target is not set."""
        if (amount := self.amount(text)) is None:
            return {"requests": 0, "limits": math.inf}.get(self.kind, math.nan)
        return 1 / max(amount, 1) if self.is_target else amount


def is_cut(name: str, before: str, after: str) -> bool:
    tunable = Tunable.parse(name)
    return tunable.room(after) < tunable.room(before)


def container_values(name: str, requests: Quantities | None, limits: Quantities | None) -> NamedValues:
    pairs = (("requests", requests or {}), ("limits", limits or {}))
    return {str(Tunable(kind, one, name)): texts[one] for kind, texts in pairs for one in SIZED if one in texts}


def shape_values(containers: Iterable[Container]) -> NamedValues:
    each = (
        container_values(one.name, format_amounts(one.effective_requests), format_amounts(one.limits))
        for one in containers
    )
    return {name: text for values in each for name, text in values.items()}


def autoscaler_values(min_replicas: int, max_replicas: int, metrics: Iterable[Json]) -> NamedValues:
    targets = {
        str(Tunable(_TARGET, one.resource, one.container or "")): one.describe() for one in resource_targets(metrics)
    }
    return {Setting.MIN_REPLICAS.value: str(min_replicas), Setting.MAX_REPLICAS.value: str(max_replicas), **targets}


def own_containers(workload: Workload) -> list[Container]:
    """As the template and the LimitRanges set them. Pods do not count, since old ones outlast a change."""
    if workload.template is None:
        return list(workload.shape.containers)
    defaults = workload.defaults
    return [
        replace(one, requests={**defaults.requests, **one.effective_requests}, limits={**defaults.limits, **one.limits})
        for one in workload.template.containers
    ]


def present_values(workload: Workload) -> NamedValues:
    values = shape_values(own_containers(workload))
    if hpa := workload.autoscaler:
        return values | autoscaler_values(hpa.min_replicas, hpa.max_replicas, hpa.metrics)
    return values | ({} if workload.replicas is None else {Setting.REPLICAS.value: str(workload.replicas)})


def proposed_values(proposal: Proposal) -> NamedValues:
    values = {} if proposal.replicas is None else {Setting.REPLICAS.value: str(proposal.replicas)}
    if hpa := proposal.effective_hpa:
        values |= autoscaler_values(hpa.min_replicas, hpa.max_replicas, hpa.metrics)
    for one in proposal.containers or ():
        limits = {**(one.limits or {}), **dict.fromkeys(one.removed_limits or (), NONE)}
        values |= container_values(one.container_name, one.target, limits)
    return values


def has_values(pod: Pod, values: NamedValues) -> bool:
    """Whether the pod runs with the requests and limits among them."""
    own = shape_values(pod.shape.containers)
    return all(own.get(name, NONE) == text for name, text in values.items() if Tunable.parse(name).is_of_container)


def shape_with(shape: PodShape, values: NamedValues) -> PodShape:
    def amounts(container: Container, kind: str, present: Amounts) -> dict[str, int]:
        tunables = (Tunable(kind, resource, container.name) for resource in SIZED)
        new = {one.resource: one.amount(values[str(one)]) for one in tunables if str(one) in values}
        return {resource: amount for resource, amount in {**present, **new}.items() if amount is not None}

    containers = (
        replace(one, requests=amounts(one, "requests", one.requests), limits=amounts(one, "limits", one.limits))
        for one in shape.containers
    )
    return replace(shape, containers=tuple(containers))


def metrics_with(metrics: Iterable[Json], values: NamedValues) -> tuple[Json, ...]:
    def adjusted(metric: Json) -> Json:
        if (target := resource_target(metric)) is None:
            return metric
        tunable = Tunable(_TARGET, target.resource, target.container or "")
        if not (amount := tunable.amount(text := values.get(str(tunable), NONE))):
            return metric
        return ResourceTarget(*target.subject, *((amount,) if text.endswith("%") else (None, amount))).to_metric()

    return tuple(map(adjusted, metrics))


def count_in(values: NamedValues, setting: str) -> int | None:
    return Tunable(setting).amount(values.get(setting, NONE))


def earlier_values(change: AppliedChange) -> NamedValues:
    """Where the change brought an autoscaler, the count that it replaced stands for its minReplicas."""
    earlier = {name: change.from_.get(name, NONE) for name in change.to}
    if earlier.get(Setting.MIN_REPLICAS) == NONE and Setting.REPLICAS in earlier:
        earlier[Setting.MIN_REPLICAS] = earlier[Setting.REPLICAS]
    return earlier


def standing(change: AppliedChange, values: NamedValues) -> NamedValues:
    """The part of a change that is still in force."""
    return {name: text for name, text in change.to.items() if values.get(name, NONE) == text}


def at_issue(change: AppliedChange, values: NamedValues) -> NamedValues:
    """With the values that did harm, and have since been cut further."""
    harmful = change.regression.values if change.regression else ()
    return standing(change, values) | {name: text for name, text in change.to.items() if name in harmful}


def with_earlier(new: Setback, earlier: Setback | None) -> Setback:
    """A second failure at a lower value clears neither the first value that failed, nor the way back from it."""
    if earlier and earlier.failed and (new.failed is None or is_cut(new.value, earlier.failed, new.failed)):
        new = changed(new, failed=earlier.failed)
    if earlier and not (earlier.reverted_at or new.reverted_at) and is_cut(new.value, earlier.worked, new.worked):
        new = changed(new, worked=earlier.worked)
    return new


def describe_change(change: AppliedChange) -> str:
    return ", ".join(f"{name} from {change.from_.get(name, NONE)} to {text}" for name, text in change.to.items())


def way_back(follow_up: FollowUp) -> NamedValues:
    """The earlier values of the changes that regressed. More memory stays, unless that was the harm: it ended kills."""
    values: NamedValues = {}
    # Of two cuts in a row that both did harm, the first has the value that worked.
    for change in reversed(follow_up.regressed):
        earlier, harmful = earlier_values(change), change.regression.values if change.regression else ()
        back = {name: earlier[name] for name in at_issue(change, follow_up.values)}
        of_memory = [name for name in back if Tunable.parse(name).resource == MEMORY]
        is_needed = any(
            name in harmful or (Tunable.parse(name).is_of_container and is_cut(name, back[name], change.to[name]))
            for name in of_memory
        )
        values |= {name: text for name, text in back.items() if is_needed or name not in of_memory}
    return values
