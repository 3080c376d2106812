"""Adds what the cluster would make of each piece of advice."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from sizewright.api.evidence import Note
from sizewright.api.objects import changed
from sizewright.api.totals import NodeEstimate
from sizewright.assess.admission import admissibility
from sizewright.assess.resize import resize_verdict
from sizewright.assess.scheduling.planner import Planner
from sizewright.assess.scheduling.pod_table import NewPods
from sizewright.domain.advice import Advice
from sizewright.domain.cluster import Snapshot
from sizewright.domain.policies import Policies
from sizewright.domain.rule import Rule
from sizewright.domain.workload import Workload


def fit_cluster(
    advised: Sequence[tuple[Workload, Advice]], policies: Mapping[str, Policies], snapshot: Snapshot, rule: Rule
) -> tuple[dict[str, Advice], NodeEstimate | None]:
    """By the workload's identity. Only a rule that reaches all namespaces learns of nodes."""
    by_namespace = defaultdict(list)
    for workload, advice in advised:
        by_namespace[workload.ref.namespace].append((workload, advice))
    planner, judged, all_pods = Planner(snapshot), {}, []
    for namespace, members in by_namespace.items():
        for (workload, advice), admissible in zip(members, admissibility(members, policies[namespace]), strict=True):
            all_pods.append(pods := _new_pods(workload, advice))
            schedulable, scheduling = planner.check(pods, visible_namespace=rule.visible_from(workload.ref))
            resize = resize_verdict(workload.shape, advice.shape) if advice.containers else None
            advice = replace(advice, evidence=changed(advice.evidence, scheduling=scheduling, resize=resize))
            if resize and resize.qos_class != resize.proposed_qos_class:
                message = f"its pods go from {resize.qos_class} to {resize.proposed_qos_class}"
                advice = advice.noting(Note(reason="QosChange", message=message))
            judged[workload.ref.identity] = advice.finding(admissible, schedulable)
    return judged, planner.estimate_nodes(all_pods) if rule.reach is None else None


def _new_pods(workload: Workload, advice: Advice) -> NewPods:
    autoscaler = advice.autoscaler or workload.autoscaler
    replicas = workload.replicas if workload.autoscaler or advice.replicas is None else advice.replicas
    return NewPods(workload, advice.shape, replicas, autoscaler.max_replicas if autoscaler else None)
