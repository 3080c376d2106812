"""`--revert`: chooses the earlier values to write for the workloads that have regressed."""

from collections.abc import Sequence

from sizewright.api.evidence import Evidence
from sizewright.api.hpa_metrics import resource_target
from sizewright.api.recommendation import Recommendation, by_workload
from sizewright.api.values import MIN_REPLICAS, describe
from sizewright.domain.change import Change
from sizewright.domain.workload import SCALED_OBJECT
from sizewright.gitops.autoscalers import why_unchangeable
from sizewright.gitops.exports import Export, ExportPlan, LeftOut


def revert_plan(recommendations: Sequence[Recommendation]) -> ExportPlan:
    """The earlier values need no verdict: the workload has run with them."""
    plan = ExportPlan(is_revert=True)
    for group in by_workload(recommendations):
        if (advice := next((one for one in group if one.is_regressed), None)) is None:
            plan.untouched += group[:1]
            continue
        change, back = Change.reverting(advice), advice.follow_up.way_back()
        evidence = advice.status.evidence or Evidence()
        if why := why_unchangeable(advice, change) or _why_incomplete(advice, change) or _why_invalid(advice):
            plan.left_out.append(LeftOut(advice, f"{why}; the earlier values are {', '.join(describe(back))}"))
        elif change.proposed or change.autoscaler_spec != change.present_autoscaler_spec:
            plan.exports.append(Export(advice, change, is_revert=True))
            if hpa := change.autoscaler:
                plan.notes += [
                    f"{change.ref}: {key} was not set before, and stays in {hpa.kind} {hpa.name}"
                    for key, value in back.items()
                    if value is None and not key.is_of_container
                ]
        elif evidence.vpa:
            plan.left_out.append(
                LeftOut(advice, f"VPA {evidence.vpa.name} is given the earlier values", is_unplaced=False)
            )
        else:
            plan.left_out.append(LeftOut(advice, "its Recommendation holds no earlier value that a patch can set"))
    return plan


def _why_incomplete(advice: Recommendation, change: Change) -> str | None:
    """While the pods fail, the evidence is that of the last good run, which may be from before the change."""
    evidence = advice.status.evidence or Evidence()
    described = {one.container_name for one in evidence.containers or ()}
    # Only the stored patch shows where another kind has its pod template.
    knows_template = change.ref.group == "apps" or Change.stored(advice).sets_resources
    for key in change.proposed:
        if key.container and not (knows_template and key.container in described):
            return f"its Recommendation does not describe container {key.container}"
    if (hpa := evidence.autoscaler) is None:
        is_scaled = MIN_REPLICAS in advice.follow_up.values
        needs_it = is_scaled and not all(key.is_of_container for key in advice.follow_up.way_back())
        return "its Recommendation does not name its autoscaler" if needs_it else None
    others = [one for one in change.autoscaler_spec.get("metrics", ()) if not resource_target(one)]
    # The triggers of a ScaledObject are changed one by one, so the others need not be known.
    if change.autoscaler and hpa.kind != SCALED_OBJECT and len(others) < (hpa.other_metrics or 0):
        return "its HPA has metrics that the advice does not hold"
    return None


def _why_invalid(advice: Recommendation) -> str | None:
    """Someone may have changed the other of a request and its limit since."""
    back = advice.follow_up.way_back()
    values = {**advice.follow_up.values, **back}
    for key in back:
        if (
            key.is_of_container
            and (limit := values.get(key.limit)) is not None
            and (values.get(key.request) or 0) > limit
        ):
            return f"container {key.container} would have a {key.resource} request above its limit of {key.text(limit)}"
    return None
