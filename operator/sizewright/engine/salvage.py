"""Where only some values cannot be vouched for, holds those and gives the rest."""

from collections.abc import Callable
from dataclasses import replace

from sizewright.api.conditions import ConditionType
from sizewright.api.values import Key
from sizewright.base.errors import Reason
from sizewright.domain.advice import Advice, Case
from sizewright.recommenders.requests.containers import unsure_requests
from sizewright.usage.profile import Profile

# These come from the workload or its data. Others set a key against the evidence, which is for a person to settle.
_NOBODYS_CHOICE = Reason.UNEVEN_NODES, Reason.MISSING_METRIC


def salvaged(case: Case, profile: Profile, judged: Callable[[Case], Advice]) -> tuple[Case, Advice]:
    """A fix waits for nothing but an objection to itself."""
    advice = judged(case)
    plan, confidence = advice.plan, advice.findings.get(ConditionType.LOW_CONFIDENCE)
    objections, is_unsure = [one for one in plan.notes if one.is_objection], bool(confidence and confidence.status)
    if not (objections or is_unsure) or not plan.containers:
        return case, advice
    changing = {key for key in plan.requests() if _changes(advice, key)}
    fixes = {key for key in changing if plan[key].is_fix}
    doubted = {key.request for key, _ in plan.objections if key.is_of_container}
    held = frozenset((doubted | (unsure_requests(case, profile) if is_unsure else set())) - fixes)
    if not (fixes or (changing - held and all(one.reason in _NOBODYS_CHOICE for one in objections))):
        return case, advice
    rest = judged(narrowed := replace(case, held_keys=held, holds_count=True))
    rest = replace(rest, plan=rest.plan.without_objections(held))
    if rest.plan.has_objection:
        return case, advice
    return narrowed, rest.waiving(ConditionType.LOW_CONFIDENCE) if is_unsure else rest


def _changes(advice: Advice, key: Key) -> bool:
    return any(advice.plan[one].value != (advice.plan[one].present or 0) for one in (key, key.limit))
