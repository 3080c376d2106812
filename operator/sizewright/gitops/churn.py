"""Which changes are worth the restart of a workload's pods."""

import re
from typing import NamedTuple, Self

from sizewright.api.codec import analysed_values, proposed_values
from sizewright.api.evidence import Evidence
from sizewright.api.proposal import Proposal
from sizewright.api.recommendation import Recommendation
from sizewright.api.values import differing
from sizewright.base.units import CPU, MEMORY, MIB, parse_amount
from sizewright.gitops.exports import Export
from sizewright.views.risk import shortages

USUAL_MIN_CHANGE = "10%,50m,64Mi"


class MinChange(NamedTuple):
    """A change is trivial under the share, or under the amount for all pods together."""

    share: float = 0.1
    cpu: int = 50
    memory: int = 64 * MIB

    @classmethod
    def parse(cls, text: str) -> Self:
        given: dict[str, float] = {}
        for word in re.split(r"[,\s]+", text.strip()):
            if found := re.fullmatch(r"(\d{1,2}(?:\.\d+)?)%", word):
                given["share"] = float(found[1]) / 100
            elif found := re.fullmatch(r"(?:cpu=)?(\d+m)|cpu=([\d.]+)", word):
                given[CPU] = parse_amount(CPU, found[1] or found[2])
            elif found := re.fullmatch(r"(?:memory=)?([\d.]+[KMG]i?)", word):
                given[MEMORY] = parse_amount(MEMORY, found[1])
            else:
                raise ValueError(f"expected a share, CPU and memory, or some of them, such as {USUAL_MIN_CHANGE}")
        return cls(**given)  # type: ignore[arg-type]

    def is_trivial(self, export: Export) -> bool:
        change, saving = export.change, export.advice.saving
        pods, moved = max(saving.average_replicas if saving else 1, 1), differing(export.today, change.proposed)
        spec, before = change.autoscaler_spec, change.present_autoscaler_spec
        # A target moves with the request that it is a share of.
        has_new_range = any(spec[name] != before.get(name) for name in spec if name != "metrics" or not moved)
        return not (export.autoscaler or has_new_range) and all(
            key.is_of_container
            and (old := export.today.get(key))
            and new
            and abs(new - old) < max(old * self.share, getattr(self, key.resource) / pods)
            for key, new in moved.items()
        )


def mends_a_death(advice: Recommendation) -> bool:
    evidence, proposed = advice.status.evidence or Evidence(), proposed_values(advice.status.proposal or Proposal())
    killed = {one.container_name for one in evidence.containers or () if one.memory and one.memory.oom_killed_at}
    of_memory = (key for key in proposed if key.is_of_container and key.resource == MEMORY and key.container in killed)
    return advice.is_regressed or any(
        key.is_cut(proposed[key], analysed_values(evidence).get(key)) for key in of_memory
    )


def is_a_fix(advice: Recommendation) -> bool:
    """It costs money by its nature."""
    return mends_a_death(advice) or bool(shortages(advice))
