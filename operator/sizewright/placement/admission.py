"""The Admissible condition, for the proposals of one namespace."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from sizewright.model.advice import Advice, autoscaled_resources, patched_shape
from sizewright.model.conditions import Finding
from sizewright.model.policies import Policies
from sizewright.model.quantities import CPU, format_amount
from sizewright.model.reasons import ConditionType, Reason
from sizewright.model.workload import Workload
from sizewright.placement.budgets import blocking
from sizewright.placement.quota import Claim, overruns
from sizewright.placement.violations import Violation, violations


def admissibility(proposals: Sequence[tuple[Workload, Advice]], policies: Policies) -> list[Finding]:
    claims = [_claim(workload, advice) for workload, advice in proposals]
    over_quota = defaultdict(list)
    for index, message in overruns(claims, policies):
        over_quota[index].append(Violation(Reason.QUOTA_EXCEEDED, message))
    return [
        _finding(
            [*violations(workload, claim.shape, policies), *over_quota[index], *_conflicts(workload, advice, policies)],
            advice,
            policies,
        )
        for index, ((workload, advice), claim) in enumerate(zip(proposals, claims, strict=True))
    ]


def _claim(workload: Workload, advice: Advice) -> Claim:
    counts = [(advice.replicas, "replicas")] if advice.replicas and not workload.autoscaler else []
    if autoscaler := advice.autoscaler or workload.autoscaler:
        counts.append((autoscaler.max_replicas, "maxReplicas"))
    present = max(1, len(workload.active_pods)) if workload.replicas is None else workload.replicas
    return Claim(workload, patched_shape(workload, advice.containers), *max(counts, default=(present, "as now")))


def _conflicts(workload: Workload, advice: Advice, policies: Policies) -> Iterator[Violation]:
    if advice.evidence.replicas:
        for budget in blocking(workload, policies):
            message = f"PodDisruptionBudget {budget.name} allows no disruption at any count, so drains hang; loosen it"
            yield Violation(Reason.DISRUPTION_BUDGET, message)
    for vpa in policies.vpas:
        if vpa.is_active and vpa.target == workload.key:
            controlled = {resource for one in workload.shape.running for resource in vpa.policy(one.name).resources}
            if both := controlled & autoscaled_resources(workload, advice):
                cause = (
                    f"an HPA would fight it over {' and '.join(sorted(both))}; take that out of its controlledResources"
                )
            elif any(set(vpa.policy(one.present.name).resources) & set(one.sizings) for one in advice.containers):
                cause = "it would overwrite these requests; set its updateMode to Off"
            elif CPU in controlled:
                cause = "it changes the request that the count rests on; set its updateMode to Off"
            else:
                continue
            yield Violation(Reason.VPA_CONFLICT, f"VerticalPodAutoscaler {vpa.name} is active, and {cause}")


def _finding(faults: Sequence[Violation], advice: Advice, policies: Policies) -> Finding:
    if faults:
        messages = "; ".join(dict.fromkeys(fault.message for fault in faults))
        return Finding(ConditionType.ADMISSIBLE, False, faults[0].reason, messages)
    adjustments = list(_adjustments(advice))
    if policies.unreadable:
        cause = f"cannot read {', '.join(policies.unreadable)}: {next(iter(policies.unreadable.values()))}"
        return Finding(ConditionType.ADMISSIBLE, None, Reason.FORBIDDEN, "; ".join([cause, *adjustments]))
    if adjustments:
        return Finding(ConditionType.ADMISSIBLE, True, Reason.ADJUSTED, "; ".join(adjustments))
    return Finding(ConditionType.ADMISSIBLE, True, Reason.ADMISSIBLE, "The namespace admits the proposal as it is")


def _adjustments(advice: Advice) -> Iterator[str]:
    for container in advice.containers:
        for resource, sizing in container.sizings.items():
            if sizing.bound_by:
                limit = f" and limit {format_amount(resource, sizing.limit)}" if sizing.limit else ""
                yield (
                    f"{sizing.bound_by} gives container {container.present.name} the {resource} request "
                    f"{format_amount(resource, sizing.request)}{limit}, where usage asks for "
                    f"{format_amount(resource, sizing.uncapped)}"
                )
    for name, rule in advice.evidence.replicas.rules.items() if advice.evidence.replicas else ():
        if rule.startswith("PodDisruptionBudget"):
            yield f"{rule} raises {name}, so that a pod can be evicted"
