"""Orders, cuts and groups the advice for people who ask what to change first."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from sizewright.api.recommendation import Recommendation, RecommendationList, by_workload
from sizewright.views.risk import risks

SortKey = Literal["saving", "cpu", "memory", "risk", "name"]


@dataclass(frozen=True)
class Ranking:
    # None leaves machine-readable output in the order of the analysis.
    sort: SortKey | None = None
    top: int | None = None
    # The word namespace or cluster, or the key of a label.
    group_by: str | None = None

    def workloads(self, recommendations: Iterable[Recommendation]) -> list[list[Recommendation]]:
        """The advice for each workload that is within `top`, with the greatest first."""
        groups = by_workload(recommendations)
        return (groups if self.sort == "name" else sorted(groups, key=self._figure, reverse=True))[: self.top]

    def idle(self, recommendations: Iterable[Recommendation]) -> list[Recommendation]:
        """That about idleness, with what is idle and costs most first."""

        def order(one: Recommendation) -> tuple[bool, float]:
            gpus = one.status.evidence.gpus if one.status.evidence else None
            return not one.is_idle, -(gpus.monthly or 0) if gpus else 0

        return sorted((one for one in recommendations if one.is_about_idleness), key=order)

    def applied_to(self, results: RecommendationList) -> RecommendationList:
        if not (self.sort or self.top):
            return results
        groups = [*self.workloads(results.recommendations), *([one] for one in self.idle(results.recommendations))]
        ranked = [one for group in groups[: self.top] for one in group]
        chosen = set(map(id, ranked))
        kept = ranked if self.sort else [one for one in results.recommendations if id(one) in chosen]
        is_cut = len(kept) < len(results.recommendations)
        return replace(
            results,
            recommendations=kept,
            nodes=None if is_cut else results.nodes,
            is_cut=is_cut,
            bills=() if is_cut else results.bills,
        )

    def group_of(self, one: Recommendation) -> str:
        return one.group(self.group_by or "")

    def _figure(self, group: Sequence[Recommendation]) -> float:
        if self.sort == "risk":
            return sum(risk.weight for risk in risks(group))
        if (saving := group[0].saving) is None:
            return -math.inf
        return {"cpu": saving.cpu_cores, "memory": saving.memory_gib}.get(self.sort or "", saving.monthly)
