"""A cluster's past, in sums."""

from typing import NamedTuple

from sizewright.domain.history import Floats

COST = "cost"


class Reading(NamedTuple):
    # The cost of an hour, or `requested_`, `capacity_` or `used_` with cores, gib or gpus.
    figure: str
    # Empty for the whole cluster.
    namespace: str
    times: Floats
    values: Floats
