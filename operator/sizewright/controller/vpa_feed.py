"""Sizewright as a VPA's custom recommender. It writes the VPA's status, and VPA's own updater changes the pods."""

from collections.abc import Iterator, Mapping
from contextlib import suppress

from sizewright.api.conditions import ConditionType, Finding, find
from sizewright.api.objects import Json, Quantities
from sizewright.api.proposal import Proposal
from sizewright.api.recommendation import Recommendation
from sizewright.api.values import LIMIT, REQUEST, Key
from sizewright.base.errors import Reason
from sizewright.base.units import MAX_AMOUNT, MEMORY, format_amount, format_amounts, format_time, parse_amounts
from sizewright.domain.vpa import Vpa
from sizewright.domain.workload import Workload
from sizewright.kube import store
from sizewright.kube.client import KubeClient, KubeError
from sizewright.kube.cluster_view import VPAS, ClusterView

_PROVIDED = "RecommendationProvided"
# Its message is the namespace and the name of the Recommendation, so that two Analytics do not take turns.
_SOURCE = "FedBySizewright"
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
        return Finding(
            ConditionType.FEEDS_VPA, reason is Reason.FED, reason, f"VerticalPodAutoscaler {vpa.name} {message}"
        )

    try:
        listed = cluster.custom_autoscalers(VPAS, [workload.ref.namespace])
        raw = next(one for _, one in listed if one["metadata"]["name"] == vpa.name)
        status = raw.get("status") or {}
        if (other := _source_of(status)) not in (None, source) and _still_feeds(cluster.client, other, workload):
            named = f"Recommendation {other}" if reach in (None, other.partition("/")[0]) else "another Analytics"
            return finding(Reason.FED_BY_ANOTHER, f"is fed by {named}"), None
        containers, reason, message = _to_feed(workload, vpa, advice, status)
        wanted = _status(containers, reason, source, status, now)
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


def _source_of(status: Json) -> str | None:
    return next((one.get("message") for one in status.get("conditions") or () if one["type"] == _SOURCE), None)


def _still_feeds(client: KubeClient, source: str, workload: Workload) -> bool:
    namespace, _, name = source.partition("/")
    other = store.read_recommendation(client, namespace, name) if name else None
    return bool(
        other and other.spec.target_ref == workload.ref and find(other.status.conditions, ConditionType.FEEDS_VPA)
    )


def _to_feed(workload: Workload, vpa: Vpa, advice: Recommendation, status: Json) -> tuple[list[Json], Reason, str]:
    """Taking a recommendation away would send new pods back to the template, so the last safe one stays."""
    if not any(workload.fed(one.name) for one in workload.shape.running):
        return [], Reason.NOTHING_TO_FEED, "controls no resource that an HPA does not scale on"
    bounds = _last_fed(status) if _source_of(status) else {}
    reason, message = Reason.NOT_SAFE, f"keeps what it has, since the advice is not safe: {advice.verdict.reason}"
    if advice.is_safe and advice.status.proposal:
        bounds, reason, message = _advised(advice), Reason.FED, "has this advice"
        if low := list(_low_limits(workload, vpa, bounds)):
            reason = Reason.HELD_BY_LIMIT
            message = f"may change no limit, so it has less than this advice; raise {' and '.join(low)}"
    if advice.is_regressed:
        bounds, reason, message = (
            _with_way_back(bounds, advice),
            Reason.FED,
            "has the values from before the regression",
        )
    return [one for name in bounds if (one := _container(workload, vpa, name, bounds[name]))], reason, message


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
        {"type": _SOURCE, "status": "True", "message": source},
    ]
    for one in conditions:
        one["lastTransitionTime"] = earlier.get((one["type"], one["status"])) or format_time(now)
    return {
        "recommendation": {"containerRecommendations": containers} if containers else None,
        "conditions": conditions,
    }
