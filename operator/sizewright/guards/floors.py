"""Keeps a value from falling under what is used now, or will be in a week."""

from dataclasses import replace

from sizewright.api.values import Key
from sizewright.base.errors import Reason
from sizewright.base.units import format_usage, round_up
from sizewright.domain.advice import Case
from sizewright.domain.decision import Plan
from sizewright.usage.profile import Profile

# A floor within noise of the formula is not worth a note.
NOTABLE_FLOOR = 1.1


def cover_last_hour(case: Case, _: Profile, plan: Plan, key: Key) -> Plan:
    request, resource = plan[key], key.resource
    if (steady := request.figures.last_hour) is None:
        return plan
    # An hour is reason enough not to cut, and too little to add a margin on.
    used = round_up(resource, steady)
    floor = max(used, min(case.keys(key).covering(resource, steady), request.present or 0))
    plan = plan.setting({key: request.moved(max(floor, request.value), "the last hour").with_floor(used)})
    if used <= request.value and floor <= request.value * NOTABLE_FLOOR:
        return plan
    message = (
        f"has used {key.text(used)} of {resource} steadily in the last hour, so its request is {key.text(floor)} and "
        f"not the {key.text(request.value)} that the whole history gives"
    )
    return plan.saying(key, Reason.RECENT_USAGE, message)


def cover_week_ahead(case: Case, _: Profile, plan: Plan, key: Key) -> Plan:
    request, resource, keys = plan[key], key.resource, case.keys(key)
    if (ahead := request.figures.week_ahead) is None:
        return plan
    # Part of the margin is there for growth, which the projection already holds.
    floor = keys._replace(margin=keys.margin / 2).covering(resource, ahead)
    if request.figures.is_trend_established:
        request, effect = replace(request, need=max(request.need or 0, floor)), "it needs a request for that"
    else:
        floor = min(floor, request.present or 0)
        effect = "it has not risen for long enough to raise the request, which is not cut below that"
    raised = request.moved(max(floor, request.value), "the week ahead").with_floor(
        min(floor, round_up(resource, ahead))
    )
    message = (
        f"uses more and more {resource}, and at this rate needs {format_usage(resource, ahead)} in a week; "
        f"{effect}, and no limit is lowered"
    )
    return plan.setting({key: raised}).saying(key, Reason.RISING, message)
