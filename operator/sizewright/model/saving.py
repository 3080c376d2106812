"""What advice would save."""

from pydantic import Field

from sizewright.model.api import ApiModel, Figure


class TotalSaving(ApiModel):
    """Requests that would be freed, on average over time. Negative figures are a cost."""

    cpu_cores: Figure
    """Cores."""
    memory_gib: Figure = Field(alias="memoryGiB")
    """GiB of memory."""
    monthly: Figure
    """Money in 730 hours, at the keys cpu-price and mem-price."""

    def describe(self) -> str:
        return f"{self.cpu_cores:,.2f} cores, {self.memory_gib:,.2f} GiB, {self.monthly:,.2f} a month"


class Saving(TotalSaving):
    """What one workload's advice would save."""

    replica_hours: Figure
    """The hours that its pods ran in the history."""
    average_replicas: Figure
    """The count that the present cost rests on."""
    proposed_average_replicas: Figure
    """The count that the proposed cost rests on."""
    cpu_price: Figure
    """The price of a core for an hour."""
    mem_price: Figure
    """The price of a GiB for an hour."""
