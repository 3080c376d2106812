"""What a command prints, or reads back."""

from collections.abc import Sequence
from dataclasses import dataclass

from sizewright.model.api import Json
from sizewright.model.capacity import NodeEstimate
from sizewright.model.errors import SizewrightError, describe_errors
from sizewright.model.recommendation import Recommendation


@dataclass(frozen=True)
class Results:
    recommendations: Sequence[Recommendation]
    # From an analysis of all namespaces.
    nodes: NodeEstimate | None = None
    # What failed in a fresh analysis.
    errors: Sequence[SizewrightError] = ()

    def raise_errors(self) -> None:
        if self.errors:
            raise SizewrightError(self.errors[0].reason, describe_errors(self.errors))

    def to_json(self) -> Json:
        listing = {"apiVersion": "v1", "kind": "List", "items": [one.to_json() for one in self.recommendations]}
        return {**listing, "nodes": self.nodes.to_json()} if self.nodes else listing
