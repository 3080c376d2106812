"""`--revert`: chooses the earlier values to write for the workloads that have regressed."""

from collections.abc import Sequence

from sizewright.api.evidence import Evidence
from sizewright.api.hpa_metrics import resource_target
from sizewright.api.proposal import Setting
from sizewright.api.recommendation import Recommendation, by_workload
from sizewright.base.units import SIZED
from sizewright.domain.change import Change
from sizewright.domain.tunables import NONE, Tunable, way_back
from sizewright.domain.workload import SCALED_OBJECT
from sizewright.gitops.autoscalers import why_unchangeable
from sizewright.gitops.exports import Export, LeftOut, Plan


def revert_plan(recommendations: Sequence[Recommendation]) -> Plan:
    """The earlier values need no verdict: the workload has run with them."""
    plan = Plan(is_revert=True)
    for group in by_workload(recommendations):
        if (advice := next((one for one in group if one.is_regressed), None)) is None:
            plan.untouched += group[:1]
            continue
        # An autoscaler is written with its targets, but a count that stays may be a default that Git does not have.
        change = Change.reverting(advice).only(lambda one: one.present != one.proposed or one.field is Setting.METRICS)
        evidence = advice.status.evidence or Evidence()
        if why := why_unchangeable(advice, change) or _why_incomplete(advice, change) or _why_invalid(advice):
            back = ", ".join(f"{name} {text}" for name, text in way_back(advice.follow_up).items())
            plan.left_out.append(LeftOut(advice, f"{why}; the earlier values are {back}"))
        elif any(one.present != one.proposed for one in change.entries):
            plan.exports.append(Export(advice, change, is_revert=True))
            if key := change.autoscaler:
                plan.notes += [
                    f"{change.ref}: {name} was not set before, and stays in {key.kind} {key.name}"
                    for name, text in way_back(advice.follow_up).items()
                    if text == NONE and not Tunable.parse(name).is_of_container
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
    for one in change.entries:
        if one.container and not (knows_template and one.container.name in described):
            return f"its Recommendation does not describe container {one.container.name}"
    if (hpa := evidence.autoscaler) is None:
        is_scaled = Setting.MIN_REPLICAS in advice.follow_up.values
        needs_it = is_scaled and not all(Tunable.parse(name).is_of_container for name in way_back(advice.follow_up))
        return "its Recommendation does not name its autoscaler" if needs_it else None
    others = [one for one in change.autoscaler_spec.get("metrics", ()) if not resource_target(one)]
    # The triggers of a ScaledObject are changed one by one, so the others need not be known.
    if change.autoscaler and hpa.kind != SCALED_OBJECT and len(others) < (hpa.other_metrics or 0):
        return "its HPA has metrics that the advice does not hold"
    return None


def _why_invalid(advice: Recommendation) -> str | None:
    """Someone may have changed the other of a request and its limit since."""
    back = way_back(advice.follow_up)
    values = advice.follow_up.values | back
    for one in map(Tunable.parse, back):
        if one.is_of_container and one.resource in SIZED:
            request, limit = (values.get(str(one._replace(kind=kind)), NONE) for kind in ("requests", "limits"))
            if limit != NONE and (one.amount(request) or 0) > (one.amount(limit) or 0):
                return f"container {one.container} would have a {one.resource} request above its limit of {limit}"
    return None
