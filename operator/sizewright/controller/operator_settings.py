"""Settings of the operator process."""

from dataclasses import dataclass

from sizewright.api.objects import SYSTEM_NAMESPACE
from sizewright.api.recommendation import AdoptionType


@dataclass(frozen=True, kw_only=True)
class OperatorSettings:
    system_namespace: str = SYSTEM_NAMESPACE
    watch_namespace: str | None = None
    shard_selector: str = ""
    adoption_type: AdoptionType = AdoptionType.STATUS_AND_ANNOTATION
    workers: int = 4
    follow_seconds: int = 60
    leader_elect: bool = False
    leader_elect_namespace: str | None = None
    health_address: str = "127.0.0.1:8081"
    metrics_address: str = "127.0.0.1:8080"

    def reach_of(self, namespace: str) -> str | None:
        """The one namespace that an Analytics there may see, or None for all. A RecommendationRule has none."""
        return None if namespace in ("", self.system_namespace) and not self.watch_namespace else namespace
