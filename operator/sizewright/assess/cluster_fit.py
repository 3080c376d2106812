"""Adds what the cluster would make of each piece of advice."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from sizewright.api.conditions import ConditionType
from sizewright.api.objects import changed
from sizewright.assess.admission import admissibility
from sizewright.assess.resize import resize_verdict
from sizewright.assess.room import sharing_room, why_room_is_no_matter
from sizewright.assess.scheduling.planner import Planner
from sizewright.assess.scheduling.pod_table import NewPods
from sizewright.assess.scheduling.spare_room import SpareRoom
from sizewright.base.errors import Reason
from sizewright.base.groups import grouped_by
from sizewright.domain.advice import Advice
from sizewright.domain.policies import Policies
from sizewright.domain.rule import Rule
from sizewright.domain.workload import Workload


def fit_cluster(
    advised: Sequence[tuple[Workload, Advice]],
    policies: Mapping[str, Policies],
    planner: Planner,
    spare: SpareRoom,
    rule: Rule,
) -> tuple[dict[str, Advice], list[NewPods]]:
    """By the workload's identity, and the pods that it would all come to."""
    admitted = [
        (_new_pods(workload, advice), advice, admissible)
        for namespace, members in grouped_by(advised, lambda one: one[0].ref.namespace).items()
        for (workload, advice), admissible in zip(members, admissibility(members, policies[namespace]), strict=True)
    ]
    judged = {}
    # Fixes are the first to get spare room.
    for pods, advice, admissible in sorted(admitted, key=lambda one: not _is_fix(one[1])):
        workload = pods.workload
        schedulable, scheduling = planner.check(pods, visible_namespace=rule.visible_from(workload.ref))
        resize = (
            resize_verdict(replace(workload.shape, is_windows=workload.is_windows), advice.shape)
            if advice.plan.containers
            else None
        )
        advice = replace(advice, evidence=changed(advice.evidence, scheduling=scheduling, resize=resize))
        if resize and resize.qos_class != resize.proposed_qos_class:
            message = f"its pods go from {resize.qos_class} to {resize.proposed_qos_class}"
            advice = advice.noting(Reason.QOS_CHANGE, message)
        is_on_demand = planner.has_node_autoscaler if advice.nodes_on_demand is None else advice.nodes_on_demand
        if admissible.status is not False and not _is_held(advice):
            schedulable = sharing_room(schedulable, pods, spare, is_on_demand=is_on_demand)
        if why := why_room_is_no_matter(schedulable, pods, is_on_demand=is_on_demand):
            message = f"today's nodes lack room for it, which does not hold the advice, since {why}"
            advice = advice.noting(Reason.ROOM_NOT_NEEDED, message).waiving(schedulable.type)
        judged[workload.ref.identity] = advice.finding(admissible, schedulable)
    return judged, [pods for pods, _, _ in admitted]


def _is_held(advice: Advice) -> bool:
    doubt = advice.findings.get(ConditionType.LOW_CONFIDENCE)
    is_unsure = doubt and doubt.status and doubt.type not in (advice.evidence.waived or ())
    return bool(is_unsure) or advice.plan.has_objection


def _is_fix(advice: Advice) -> bool:
    return any(one.is_fix for one in advice.plan.decisions.values())


def _new_pods(workload: Workload, advice: Advice) -> NewPods:
    autoscaler = advice.autoscaler or workload.autoscaler
    replicas = workload.replicas if workload.autoscaler or advice.replicas is None else advice.replicas
    return NewPods(workload, advice.shape, replicas, autoscaler.max_replicas if autoscaler else None)
