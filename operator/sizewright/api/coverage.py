"""Which of the pods' requests the advice covers."""

from collections.abc import Iterator, Sequence
from typing import Self

from pydantic import Field

from sizewright.api.objects import ApiModel, Figure
from sizewright.api.totals import NAME_LIMIT
from sizewright.base.units import plural

_SHOWN = 5


class Requested(ApiModel):
    """Pods that have not finished, and what they request."""

    pods: int = 0
    """How many."""
    cores: Figure = 0
    """Their CPU requests."""
    gib: Figure = Field(default=0, validation_alias="GiB", serialization_alias="GiB")
    """Their memory requests, in GiB."""

    @staticmethod
    def of_all(parts: Sequence["Requested"]) -> "Requested":
        return Requested(
            pods=sum(one.pods for one in parts),
            cores=sum(one.cores for one in parts),
            gib=sum(one.gib for one in parts),
        )

    def describe(self) -> str:
        return f"{plural(self.pods, 'pod')}, {self.cores:,.2f} cores and {self.gib:,.2f} GiB"


class Gap(Requested):
    """Pods that have no advice for one reason."""

    namespace: str
    """Their namespace."""
    name: str
    """Their workload, or their sort."""
    remedy: str
    """What would cover them."""


class Coverage(ApiModel):
    """The two parts add up to all pods in the namespaces that were asked for."""

    covered: Requested
    """The pods whose workload has advice."""
    not_covered: Requested
    """All others."""
    gaps: list[Gap] | None = None
    """The 20 largest groups of those."""

    @classmethod
    def of(cls, covered: Sequence[Requested], rest: Sequence[Requested], gaps: Sequence[Gap]) -> Self:
        # A core costs about as much as 8 GiB.
        largest = sorted(gaps, key=lambda one: (-8 * one.cores - one.gib, -one.pods, one.namespace, one.name))
        return cls(
            covered=Requested.of_all(covered), not_covered=Requested.of_all(rest), gaps=largest[:NAME_LIMIT] or None
        )

    @classmethod
    def of_all(cls, parts: Sequence["Coverage | None"]) -> Self | None:
        """None unless each is known."""
        if not (known := [one for one in parts if one]) or len(known) < len(parts):
            return None
        gaps = [gap for one in known for gap in one.gaps or ()]
        return cls.of([one.covered for one in known], [one.not_covered for one in known], gaps)

    def describe(self) -> Iterator[str]:
        """A sentence for the whole, and then one for each of the largest groups."""
        if not self.not_covered.pods:
            yield f"Not covered: nothing. Running now: {self.covered.describe()}."
            return
        yield f"Not covered: {self.not_covered.describe()}. The advice is for {self.covered.describe()}."
        yield from (
            f"{one.name} in {one.namespace}: {one.describe()}. {one.remedy}" for one in (self.gaps or [])[:_SHOWN]
        )
