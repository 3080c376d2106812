"""The samples of one resource within its window, and the figures that follow from them alone."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sizewright.base.units import DAY, HOUR, NOISE, floor
from sizewright.domain.history import Floats, PodSeries, Series, between, highest, in_order, percentile, pooled
from sizewright.usage.outlook import Rise, find_rise, last_hour


@dataclass(frozen=True, eq=False)
class Usage:
    """In cores or bytes. Only `pods` and `peak` may be asked for where there are no pods."""

    resource: str
    pods: PodSeries
    now: int
    window: int

    @classmethod
    def within(cls, resource: str, pods: PodSeries, now: int, window: int) -> "Usage":
        return cls(resource, between(pods, now - window + 1, math.inf), now, window)

    def of(self, pods: PodSeries) -> "Usage":
        return replace(self, pods=pods)

    @cached_property
    def ordered(self) -> Floats:
        return np.sort(pooled(self.pods.values()))

    @property
    def peak(self) -> float:
        return float(self.ordered[-1]) if self.pods else 0

    def percentile(self, share: float, bucket: float | None = None) -> float:
        """Exact, or lifted to the upper edge of its bucket."""
        exact = in_order(self.ordered, share)
        return (floor(exact / bucket) + 1) * bucket if bucket else exact

    def mean_up_to(self, level: float) -> float:
        """With each sample above the level counted as the level."""
        under, count = int(self.ordered.searchsorted(level)), len(self.ordered)
        return (float(self.ordered[:under].sum()) + (count - under) * level) / count

    def share_above(self, level: float) -> float:
        count = len(self.ordered)
        return (count - int(self.ordered.searchsorted(level * (1 + NOISE), "right"))) / count

    @cached_property
    def busiest(self) -> Series:
        """The highest of any pod, at each step."""
        return highest(list(self.pods.values()))

    @cached_property
    def lasting(self) -> PodSeries:
        return {pod: one for pod, one in self.pods.items() if one.end - one.start >= HOUR}

    @cached_property
    def medians(self) -> dict[str, float]:
        return {pod: percentile(one.known, 0.5) for pod, one in self.lasting.items()}

    @cached_property
    def last_hour(self) -> float | None:
        return last_hour(self.pods.values(), self.now)

    @cached_property
    def rise(self) -> Rise | None:
        return find_rise(self.resource, self.pods.values(), self.busiest, self.now)

    def week_ahead(self, share: float) -> float | None:
        """Where usage is rising: what this percentile will be in a week."""
        if self.rise is None:
            return None
        end = self.busiest.end
        return self.of(between(self.pods, end - DAY + 1, end)).percentile(share) + self.rise.weekly
