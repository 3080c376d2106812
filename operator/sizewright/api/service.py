"""How a service's requests fared before a change."""

from typing import Annotated

from pydantic import Field

from sizewright.api.objects import ApiModel, Figure

ByHour = Annotated[list[Annotated[Figure, Field(ge=0)]], Field(min_length=24, max_length=24)]


class UsualShare(ApiModel):
    """The share of requests that failed, or that were slow."""

    slower_than_seconds: Figure | None = None
    """The bound of the histogram's bucket. Absent for the share that failed."""
    shares: ByHour
    """For each hour of the day in UTC, at that hour's usual load."""
    exponent: Annotated[Figure, Field(ge=-1, le=3)]
    """The share grows with this power of the load."""
    spread: Figure
    """How far an hour's share strays from that, as the deviation of its logarithm."""


class ServiceBaseline(ApiModel):
    """The errors and the latency of up to a week before a change."""

    chosen: str
    """The key signals, when this was measured."""
    source: str | None = None
    """The queries that found the service's series. Absent where none did."""
    loads: ByHour | None = None
    """The usual requests a second, for each hour of the day in UTC. Absent where there were too few."""
    highest_load: Figure | None = None
    """Those of the busiest hour."""
    usual: list[UsualShare] | None = None
    """The shares that the time after the change is compared with."""
