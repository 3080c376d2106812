"""Whether proposals fit their namespace's quotas, each alone and all together."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sizewright.base.units import format_amount
from sizewright.domain.pods import PodShape, pod_limits, pod_requests
from sizewright.domain.policies import Policies, quotas_on
from sizewright.domain.workload import Workload, scaled_count


@dataclass(frozen=True, slots=True)
class QuotaDemand:
    """A workload at its proposed size."""

    workload: Workload
    shape: PodShape
    # The most pods that it may run, and what that count is called.
    pods: int
    label: str

    @property
    def surge(self) -> int:
        return scaled_count(self.workload.max_surge, self.pods)


@dataclass(frozen=True, slots=True)
class _Use:
    index: int
    present: int
    steady: int
    rolling: int


def overruns(claims: Sequence[QuotaDemand], policies: Policies) -> Iterator[tuple[int, str]]:
    """The index of each claim that does not fit, with the reason."""
    if not policies.quotas:
        return
    proposed = [_charges(claim.workload, [claim.shape], policies) for claim in claims]
    present = [
        _charges(claim.workload, [pod.shape for pod in claim.workload.active_pods], policies) for claim in claims
    ]
    for quota in policies.quotas:
        for key, hard in quota.hard.items():
            uses = [
                _use(index, claim, proposed[index].get((quota.name, key), 0), present[index].get((quota.name, key), 0))
                for index, claim in enumerate(claims)
            ]
            used, alone = quota.used.get(key, 0), set()
            name = f"ResourceQuota {quota.name} allows {key} {_spell(key, hard)}"
            for use in uses:
                others, claim = max(0, used - use.present), claims[use.index]
                if use.rolling and others + use.rolling > hard:
                    alone.add(use.index)
                    surge = f" and a rollout surge of {claim.surge}" if claim.surge else ""
                    need = f"{claim.pods} pods ({claim.label}){surge} need {_spell(key, use.rolling)}"
                    fix = f"raise it to {_spell(key, others + use.rolling)}"
                    yield use.index, f"{name}, others use {_spell(key, others)}, and {need}; {fix}"
            # Rollouts are taken to happen one at a time.
            together = max(0, used - sum(use.present for use in uses)) + sum(use.steady for use in uses)
            together += max((use.rolling - use.steady for use in uses), default=0)
            for use in uses if together > hard else ():
                if use.index not in alone and use.steady > use.present:
                    yield (
                        use.index,
                        f"{name}, and the proposals of this namespace together need {_spell(key, together)}",
                    )


def _use(index: int, claim: QuotaDemand, per_pod: int, present: int) -> _Use:
    rolling = per_pod * (claim.pods + claim.surge)
    if claim.surge and not scaled_count(claim.workload.max_unavailable, claim.workload.replicas or 0, round_up=False):
        # No old pod may go before the first new one is up.
        rolling = max(rolling, present + per_pod) if per_pod else 0
    return _Use(index, present, per_pod * claim.pods, rolling)


def _charges(workload: Workload, shapes: Sequence[PodShape], policies: Policies) -> dict[tuple[str, str], int]:
    charges: dict[tuple[str, str], int] = {}
    for shape in shapes:
        amounts = {f"requests.{resource}": amount for resource, amount in pod_requests(shape).items()}
        amounts |= {f"limits.{resource}": amount for resource, amount in pod_limits(shape).items()}
        # Two counts, since only the second includes finished pods.
        amounts |= {"pods": 1, "count/pods": 1}
        for quota in quotas_on(workload, shape, policies):
            for key, amount in amounts.items():
                charges[quota.name, key] = charges.get((quota.name, key), 0) + amount
    return charges


def _spell(key: str, amount: int) -> str:
    return format_amount(key.partition(".")[2], amount)
