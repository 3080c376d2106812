"""Everything that one workload's advice is made from."""

from dataclasses import dataclass, field, replace

from sizewright.model.config import Config
from sizewright.model.history import History
from sizewright.model.policies import Policies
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
    policies: Policies = field(default_factory=Policies)
    # The least count that the cluster allows, with its rule.
    least_replicas: tuple[int, str] = (0, "")

    def as_of(self, moment: int) -> "Case":
        """What was known then. The stored advice is left out, since it has seen what came later."""
        pods = tuple(
            replace(pod, oom_kills=tuple(kill for kill in pod.oom_kills if kill.at <= moment))
            for pod in self.workload.pods
        )
        workload, history = replace(self.workload, pods=pods), self.history.between(0, moment)
        return replace(self, workload=workload, history=history, now=moment, previous=RecommendationStatus())
