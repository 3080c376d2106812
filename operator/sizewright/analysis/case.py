"""Everything that one workload's advice is made from."""

from dataclasses import dataclass, field, replace

from sizewright.model.config import Config
from sizewright.model.history import History
from sizewright.model.recommendation import RecommendationStatus
from sizewright.model.workload import Workload


@dataclass(frozen=True, slots=True)
class Case:
    workload: Workload
    history: History
    config: Config
    now: int
    # What the last run stored.
    previous: RecommendationStatus = field(default_factory=RecommendationStatus)

    def as_of(self, moment: int) -> "Case":
        """What was known then. The stored advice is left out, since it has seen what came later."""
        pods = tuple(
            replace(pod, oom_kills=tuple(kill for kill in pod.oom_kills if kill.at <= moment))
            for pod in self.workload.pods
        )
        return Case(replace(self.workload, pods=pods), self.history.between(0, moment), self.config, moment)
