"""Sizewright as a VPA's custom recommender. It writes the VPA's status, and VPA's own updater changes the pods."""

import math
from collections.abc import Iterator, Mapping
from contextlib import suppress

from sizewright.api.codec import proposed_values
from sizewright.api.conditions import ConditionType, Finding, find
from sizewright.api.objects import Json, Quantities
from sizewright.api.proposal import Proposal
from sizewright.api.recommendation import Recommendation
from sizewright.api.values import LIMIT, REQUEST, Key
from sizewright.base.errors import Reason
from sizewright.base.units import MAX_AMOUNT, MEMORY, format_amount, format_amounts, format_time, parse_amounts
from sizewright.domain.vpa import FED_BY, Vpa
from sizewright.domain.workload import Workload
from sizewright.kube import store
from sizewright.kube.client import KubeClient, KubeError
from sizewright.kube.cluster_view import VPAS, ClusterView

_PROVIDED = "RecommendationProvided"
_Bounds = dict[str, dict[str, tuple[int, int, int]]]


def feed_vpa(
    cluster: ClusterView, workload: Workload, advice: Recommendation, reach: str | None, *, now: int
) -> tuple[Finding | None, KubeError | None]:
    """The condition FeedsVpa, where a VPA asks for this advice, and a failure that another run may not meet."""
    if (vpa := workload.vpa) is None:
        return None, None
    path = VPAS.path(workload.ref.namespace, vpa.name)
    source = f"{advice.metadata.namespace}/{advice.metadata.name}"

    def finding(reason: Reason, message: str) -> Finding:
        is_fed = reason in (Reason.FED, Reason.NEEDS_RESTART)
        return Finding(ConditionType.FEEDS_VPA, is_fed, reason, f"VerticalPodAutoscaler {vpa.name} {message}")

    try:
        listed = cluster.custom_autoscalers(VPAS, [workload.ref.namespace])
        raw = next(one for _, one in listed if one["metadata"]["name"] == vpa.name)
        status = raw.get("status") or {}
        if (other := vpa.fed_by) not in (None, source) and _still_feeds(cluster.client, other, workload):
            named = f"Recommendation {other}" if reach in (None, other.partition("/")[0]) else "another Analytics"
            return finding(Reason.FED_BY_ANOTHER, f"is fed by {named}"), None
        containers, reason, message = _to_feed(workload, vpa, advice, status)
        if reason is Reason.FED and (advice_to_restart := _restart(workload, vpa, advice)):
            reason, message = Reason.NEEDS_RESTART, f"{message}, {advice_to_restart}"
        wanted = _status(containers, reason, source, status, now) | {"observedGeneration": vpa.generation}
        if any(status.get(key) != value for key, value in wanted.items()):
            # The version makes it fail where the VPA has since chosen another recommender.
            patch = {"metadata": {"resourceVersion": raw["metadata"]["resourceVersion"]}, "status": wanted}
            cluster.client.merge(f"{path}/status", patch)
    except KubeError as error:
        if error.status == 0:
            raise
        return finding(
            error.reason, f"cannot be fed: {error}"
        ), error if error.is_transient or error.status == 409 else None
    return finding(reason, message), None


def _still_feeds(client: KubeClient, source: str, workload: Workload) -> bool:
    namespace, _, name = source.partition("/")
    other = store.read_recommendation(client, namespace, name) if name else None
    return bool(
        other and other.spec.target_ref == workload.ref and find(other.status.conditions, ConditionType.FEEDS_VPA)
    )


def _to_feed(workload: Workload, vpa: Vpa, advice: Recommendation, status: Json) -> tuple[list[Json], Reason, str]:
    """Taking a recommendation away would send new pods back to the template, so the last safe one stays."""
    if not any(workload.fed(one.name) for one in workload.shape.running):
        return [], Reason.NOTHING_TO_FEED, "controls no resource, or only those that an HPA scales on"
    if not (advice.is_safe or advice.is_regressed):
        message = f"keeps what it has, since the advice is not safe: {advice.verdict.reason}"
        return (status.get("recommendation") or {}).get("containerRecommendations") or [], Reason.NOT_SAFE, message
    bounds, reason, message = _last_fed(status), Reason.FED, ""
    if advice.is_safe and advice.status.proposal:
        bounds, reason, message = _advised(advice), Reason.FED, "has this advice"
        if low := list(_low_limits(workload, vpa, bounds)):
            reason = Reason.HELD_BY_LIMIT
            message = f"may change no limit, so it has less than this advice; raise {' and '.join(low)}"
    if advice.is_regressed:
        bounds, reason, message = (
            _with_way_back(bounds, advice),
            Reason.FED,
            "has the values from before the regression, as far as its own bounds allow",
        )
    return [one for name in bounds if (one := _container(workload, vpa, name, bounds[name]))], reason, message


def _restart(workload: Workload, vpa: Vpa, advice: Recommendation) -> str | None:
    """Where a fix is urgent, and the updater will not bring it to the pods."""
    containers = (advice.status.evidence.containers if advice.status.evidence else None) or ()
    fix = proposed_values(advice.status.proposal or Proposal())
    is_killed = any(one.memory and one.memory.oom_killed_at for one in containers) and any(
        key[:2] == (REQUEST, MEMORY) and key.is_cut(value, workload.values.get(key)) for key, value in fix.items()
    )
    if not (vpa.is_active and (advice.is_regressed or is_killed)) or len(workload.active_pods) >= vpa.least_updated:
        return None
    ref = workload.ref
    cause = "in mode Initial" if math.isinf(vpa.least_updated) else f"while there are under {vpa.least_updated} pods"
    how = (
        f"kubectl rollout restart {ref.kind.lower()}/{ref.name} -n {ref.namespace}"
        if ref.group == "apps"
        else "delete them"
    )
    return f"but changes no running pod {cause}. The pods must be restarted: {how}"


def abandon_vpa(client: KubeClient, namespace: str, vpa: Vpa, now: int) -> None:
    """Its numbers stay, since new pods would otherwise fall back to the template."""
    home, _, name = (vpa.fed_by or "").partition("/")
    path = VPAS.path(namespace, vpa.name, "status")
    try:
        if name and store.read_recommendation(client, home, name):
            return
        message = "No rule covers its workload any more, so these numbers are neither kept up nor watched"
        ended = {"type": FED_BY, "status": "False", "reason": Reason.NOT_KEPT_UP.value, "message": message}
        provided = {"type": _PROVIDED, "status": str(bool(vpa.recommended)), "reason": Reason.NOT_KEPT_UP.value}
        conditions = [{**one, "lastTransitionTime": format_time(now)} for one in (provided, ended)]
        client.merge(path, {"status": {"conditions": conditions}})
    except KubeError as error:
        if error.is_transient:
            raise


def _low_limits(workload: Workload, vpa: Vpa, bounds: _Bounds) -> Iterator[str]:
    """With RequestsOnly, the answer to a kill at the limit would otherwise reach neither the pods nor anyone's eyes."""
    for one in workload.shape.running:
        policy = vpa.policy(one.name)
        for resource in () if policy.scales_limits else workload.fed(one.name):
            _, target, _ = bounds.get(one.name, {}).get(resource, (0, 0, 0))
            if (wanted := policy.bounded(resource, target)) > one.limits.get(resource, MAX_AMOUNT):
                yield f"{Key(LIMIT, resource, one.name)} to {format_amount(resource, wanted)}"


def _last_fed(status: Json) -> _Bounds:
    listed = (status.get("recommendation") or {}).get("containerRecommendations") or ()
    with suppress(KeyError, ValueError):
        return {one["containerName"]: _triples(one["lowerBound"], one["target"], one["upperBound"]) for one in listed}
    return {}


def _advised(advice: Recommendation) -> _Bounds:
    """The updater acts at once on a pod outside the bounds, and after 12 hours on one that is 10% off the target."""
    proposal = advice.status.proposal or Proposal()
    bounds = {
        one.container_name: _triples(one.lower_bound, one.target, one.upper_bound) for one in proposal.containers or ()
    }
    for one in (advice.status.evidence.containers if advice.status.evidence else None) or ():
        if one.memory and one.memory.oom_killed_at:
            _, target, upper = bounds[one.container_name][MEMORY]
            bounds[one.container_name][MEMORY] = target, target, upper
    return bounds


def _triples(*texts: Quantities) -> dict[str, tuple[int, int, int]]:
    lower, target, upper = map(parse_amounts, texts)
    return {one: (lower.get(one, amount), amount, upper.get(one, amount)) for one, amount in target.items()}


def _with_way_back(bounds: _Bounds, advice: Recommendation) -> _Bounds:
    bounds, follow_up = {name: dict(own) for name, own in bounds.items()}, advice.follow_up
    for key, earlier in follow_up.way_back().items():
        if key.field == REQUEST:
            _, target, _ = bounds.setdefault(key.container, {}).pop(key.resource, (0, 0, 0))
            if earlier:
                # Advice that is higher still is for a kill, and stays.
                amount = max(earlier, target) if key.is_cut(earlier, follow_up.values.get(key)) else earlier
                bounds[key.container][key.resource] = amount, amount, amount
    return bounds


def _container(workload: Workload, vpa: Vpa, name: str, bounds: Mapping[str, tuple[int, int, int]]) -> Json | None:
    policy, container = vpa.policy(name), workload.shape.container(name)
    resources = [one for one in workload.fed(name) if one in bounds]
    if container is None or not resources:
        return None

    def allowed(resource: str, amount: int) -> int:
        amount = policy.bounded(resource, amount)
        return amount if policy.scales_limits else min(amount, container.limits.get(resource, MAX_AMOUNT))

    # A target outside its own bounds would have the updater evict for ever.
    ordered = {one: (min(bounds[one][:2]), bounds[one][1], max(bounds[one][1:])) for one in resources}
    return {
        "containerName": name,
        **{
            field: format_amounts({one: allowed(one, ordered[one][place]) for one in resources})
            for place, field in enumerate(("lowerBound", "target", "upperBound"))
        },
        "uncappedTarget": format_amounts({one: bounds[one][1] for one in resources}),
    }


def _status(containers: list[Json], reason: Reason, source: str, before: Json, now: int) -> Json:
    earlier = {(one["type"], one["status"]): one.get("lastTransitionTime") for one in before.get("conditions") or ()}
    conditions = [
        {"type": _PROVIDED, "status": str(bool(containers)), "reason": reason.value},
        {"type": FED_BY, "status": "True", "message": source},
    ]
    for one in conditions:
        one["lastTransitionTime"] = earlier.get((one["type"], one["status"])) or format_time(now)
    return {
        "recommendation": {"containerRecommendations": containers} if containers else None,
        "conditions": conditions,
    }
