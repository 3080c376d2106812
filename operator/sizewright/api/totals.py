"""What advice would free or need: requests, money and nodes."""

from collections.abc import Iterable, Sequence
from enum import StrEnum

from pydantic import Field

from sizewright.api.objects import ApiModel, Figure
from sizewright.base.units import plural

NAME_LIMIT = 20
HOURS_A_MONTH = 730


def money(amount: float, currency: str | None) -> str:
    return f"{amount:z,.2f}{f' {currency}' if currency else ''}"


def common_currency(currencies: Iterable[str | None]) -> str | None:
    """A sum over several currencies must not pass for one of them."""
    distinct = set(currencies)
    return "in mixed currencies" if len(distinct) > 1 else next(iter(distinct), None)


class TotalSaving(ApiModel):
    """Requests that would be freed, on average over time. Negative figures are a cost."""

    cpu_cores: Figure
    """Cores."""
    memory_gib: Figure = Field(validation_alias="memoryGiB", serialization_alias="memoryGiB")
    """GiB of memory."""
    monthly: Figure
    """What they are worth in 730 hours. The bill says what the nodes would really cost."""
    currency: str | None = None
    """A label for the money."""

    def describe(self) -> str:
        return (
            f"{self.cpu_cores:z,.2f} cores, {self.memory_gib:z,.2f} GiB, {money(self.monthly, self.currency)} a month"
        )

    def effect(self) -> str:
        verb = "saves" if self.monthly >= 0 else "costs a further"
        return f"{verb} {money(abs(self.monthly), self.currency)} a month"


class Saving(TotalSaving):
    """What one workload's advice would save."""

    replica_hours: Figure
    """The hours that its pods ran in the history."""
    average_replicas: Figure
    """The count that the present cost rests on."""
    proposed_average_replicas: Figure
    """The count that the proposed cost rests on."""
    peak_replicas: int | None = None
    """The highest count in the history, where the count varies."""
    proposed_peak_replicas: int | None = None
    """The same with the advice."""
    cpu_price: Figure
    """The price of a core for an hour."""
    mem_price: Figure
    """The price of a GiB for an hour."""
    as_fixed_count: TotalSaving | None = None
    """Set where the advice offers a new autoscaler and a count. The figures above are then those of the autoscaler."""
    waiting: TotalSaving | None = None
    """What later steps would add, or a key that allows them. It is not in the figures above."""

    def describe(self) -> str:
        if (fixed := self.as_fixed_count) is None:
            return super().describe()
        return f"{super().describe()} with the autoscaler ({money(fixed.monthly, fixed.currency)} with the count)"


class SchedulingEvidence(ApiModel):
    """How the proposal fits the nodes as they are now."""

    eligible_nodes: int
    """Nodes that the pod's selectors, node affinity and tolerations allow."""
    replicas: int
    """Pods asked for; for a DaemonSet, one on each of its nodes."""
    replicas_that_fit: int | None = None
    """How many of them fit without preemption, in place of the workload's present pods. Absent if unknown."""
    max_replicas_fit: bool | None = None
    """Whether maxReplicas pods fit without preemption. Absent if unknown, or without a maxReplicas."""
    preempted_workloads: int | None = None
    """How many workloads of lower priority would lose pods."""
    preempts: list[str] | None = None
    """The first 20 of those. A tenant sees only those of its own namespace."""
    kubernetes_version: str
    """The version of kube-scheduler whose rules were applied."""


class Pin(StrEnum):
    """Why a node has to stay."""

    PROTECTED = "Protected"
    BARE_POD = "BarePod"
    LOCAL_STORAGE = "LocalStorage"
    LOCAL_VOLUME = "LocalVolume"
    DISRUPTION_BUDGET = "DisruptionBudget"
    NOT_MODELLED = "NotModelled"
    NO_ROOM = "NoRoom"
    TAKES_PODS = "TakesPods"

    @property
    def words(self) -> str:
        """To follow "it"."""
        return {
            Pin.PROTECTED: "is marked to stay, or has a pod that is",
            Pin.BARE_POD: "has a pod that no controller would start again",
            Pin.LOCAL_STORAGE: "has a pod with local storage",
            Pin.LOCAL_VOLUME: "has a pod whose volume lies on it",
            Pin.DISRUPTION_BUDGET: "has a pod that its disruption budget protects",
            Pin.NOT_MODELLED: "has a pod with placement rules that Sizewright cannot check",
            Pin.NO_ROOM: "has pods for which there is no room elsewhere",
            Pin.TAKES_PODS: "must take the pods of other nodes",
        }[self]


class NodeEstimate(ApiModel):
    """The nodes that could go, or would be needed. It is an estimate, and nothing acts on it."""

    nodes: int | None = None
    """Nodes in the cluster. Absent if they cannot be listed."""
    drainable_today: int | None = None
    """Nodes that could be drained together, with pods as they are. Absent if unknown."""
    drainable_after: int | None = None
    """Nodes that could be drained together once the proposals are applied. Absent if unknown."""
    extra_nodes_needed: int | None = None
    """Nodes, like the present ones, to add for the proposed pods that find no room. Absent if unknown."""
    unplaceable_pods: int | None = None
    """Proposed pods that another node like the present ones would not help."""
    pinned: dict[str, int] | None = None
    """The nodes that stay after the proposals, counted by what keeps each."""
    drainable_today_names: list[str] | None = None
    """The first 20 nodes that could be drained today."""
    drainable_after_names: list[str] | None = None
    """The first 20 nodes that could be drained after the proposals."""
    message: str
    """The estimate in a sentence, or why there is none."""

    def describe(self) -> list[str]:
        lines = [self.message]
        if names := self.drainable_after_names:
            lines.append(f"Drainable after the proposals: {abridge(names, self.drainable_after or 0)}")
        if self.pinned:
            known = {pin.value: pin.words for pin in Pin}
            lines += (
                f"{plural(count, 'node')} must stay, since {'it' if count == 1 else 'each'} {known.get(pin, pin)}"
                for pin, count in self.pinned.items()
            )
        return lines


def abridge(names: Sequence[str], total: int, limit: int = 5) -> str:
    shown = names[:limit]
    return ", ".join(shown) + (f" and {total - len(shown)} more" if total > len(shown) else "")


class TotalRealised(ApiModel):
    """What applied advice has saved. Negative figures are a cost."""

    total: Figure = 0
    """Money so far."""
    monthly: Figure = 0
    """Money in 730 hours, at the rate of the last week."""
    cpu_core_hours: Figure = 0
    """CPU requests that were not reserved."""
    memory_gib_hours: Figure = Field(default=0, validation_alias="memoryGiBHours", serialization_alias="memoryGiBHours")
    """Memory requests that were not reserved."""
    currency: str | None = None
    """The key currency."""

    def describe(self) -> str:
        return f"{money(self.total, self.currency)} so far, and now {money(self.monthly, self.currency)} a month"
