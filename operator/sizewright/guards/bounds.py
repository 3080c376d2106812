"""The sizes that the user allows: those of a specification, the bounds of a VPA, and a largest request."""

from collections.abc import Iterator
from dataclasses import replace

from sizewright.api.values import REQUEST, Key
from sizewright.base.errors import Reason
from sizewright.base.groups import grouped_by
from sizewright.base.units import SIZED
from sizewright.domain.advice import Case
from sizewright.domain.decision import Plan
from sizewright.domain.vpa import VpaPolicy
from sizewright.usage.profile import Profile


def round_to_specification(case: Case, _: Profile, plan: Plan) -> Plan:
    """To the smallest listed size that covers a container's requests."""
    for name, own in grouped_by(plan.open(REQUEST), lambda key: key.container).items():
        if not (keys := case.config.of(name)).specification:
            continue
        sizes = (dict(zip(SIZED, one, strict=True)) for one in keys.specification_config)
        if size := next((one for one in sizes if all(plan[key].value <= one[key.resource] for key in own)), None):
            plan = plan.setting({key: plan[key].needing(size[key.resource], "specification") for key in own})
        else:
            message = "needs more than any size in specification-config, so it is not rounded"
            plan = plan.saying(own[0], Reason.NO_SPECIFICATION_FITS, message)
    return plan


def cover_vpa_minimum(case: Case, _: Profile, plan: Plan, key: Key) -> Plan:
    for name, policy in _vpa_policies(case, key):
        plan = plan.setting(
            {key: plan[key].at_least(policy.min_allowed.get(key.resource, 0), f"minAllowed of VPA {name}")}
        )
    return plan


def cap_request(case: Case, _: Profile, plan: Plan, key: Key) -> Plan:
    keys, request = case.keys(key), plan[key]
    caps = [(one.max_allowed.get(key.resource), f"maxAllowed of VPA {name}") for name, one in _vpa_policies(case, key)]
    most, rule = min(((cap, rule) for cap, rule in (*caps, (keys.most, f"{keys.prefix}-max")) if cap), default=(0, ""))
    if not most:
        return plan
    capped = request.at_most(most, rule)
    if request.value <= most:
        return plan.setting({key: capped})
    # A limit does not follow a request under its own floor.
    capped = replace(capped, upper=most, is_tied=request.is_tied and plan[key.limit].floor <= most)
    message = (
        f"needs {key.text(request.value)} of {key.resource} (set by {request.rule}), and {rule} is {key.text(most)}"
    )
    return plan.setting({key: capped}).saying(key, Reason.CAP_UNDER_NEED, message, objects=True)


def _vpa_policies(case: Case, key: Key) -> Iterator[tuple[str, VpaPolicy]]:
    """A VPA that only advises still holds the user's bounds, and one that we feed imposes them."""
    for vpa in case.policies.vpas.get(case.workload.key, ()):
        if (vpa == case.workload.vpa or not (vpa.is_active or vpa.is_ours)) and key.resource in (
            policy := vpa.policy(key.container)
        ).resources:
            yield vpa.name, policy
