"""What advice rested on beside the workload's values, so that a reader can tell when it is outdated."""

from sizewright.api.objects import ApiModel, Time


class Basis(ApiModel):
    """What the advice rested on. The workload's values of that time are in memory.followUp.values."""

    expires_at: Time
    """After this time the advice is outdated."""
    policies: dict[str, str]
    """A hash of each source of policy that could be read: rule, namespace, workload and limitRanges."""
    deaths: list[str] | None = None
    """The kinds of death that the pods showed in the day before."""
