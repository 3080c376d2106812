"""Adds what the cluster would make of each proposal."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from sizewright.model.advice import Advice, patched_shape
from sizewright.model.capacity import NodeEstimate
from sizewright.model.evidence import Note
from sizewright.model.policies import Policies
from sizewright.model.workload import Workload
from sizewright.pipeline.analyse import Outcome
from sizewright.placement.admission import admissibility
from sizewright.placement.resize import resize_verdict
from sizewright.placement.scheduling import Planner, Proposed


def check(
    outcomes: Sequence[Outcome], policies: Mapping[str, Policies], planner: Planner, reach: str | None
) -> tuple[list[Outcome], NodeEstimate | None]:
    """Only an Analytics that reaches all namespaces learns of nodes, and of other namespaces' objects."""
    by_namespace: defaultdict[str, list[tuple[Workload, Advice]]] = defaultdict(list)
    for outcome in outcomes:
        if advice := outcome.advice:
            by_namespace[outcome.workload.ref.namespace].append((outcome.workload, advice))
    checked, proposals = {}, []
    for namespace, members in by_namespace.items():
        for (workload, advice), admissible in zip(members, admissibility(members, policies[namespace]), strict=True):
            proposed = _proposed(workload, advice)
            proposals.append(proposed)
            schedulable, scheduling = planner.check(proposed, visible_namespace=reach)
            shown = (
                _with_resize(proposed, advice.showing(scheduling=scheduling))
                if advice.containers
                else advice.showing(scheduling=scheduling)
            )
            checked[workload.ref.identity] = replace(shown, findings=(*advice.findings, admissible, schedulable))
    results = [Outcome(one.workload, checked.get(one.workload.ref.identity, one.result)) for one in outcomes]
    return results, planner.estimate_nodes(proposals) if reach is None and proposals else None


def _proposed(workload: Workload, advice: Advice) -> Proposed:
    autoscaler = advice.autoscaler or workload.autoscaler
    replicas = workload.replicas if workload.autoscaler or advice.replicas is None else advice.replicas
    return Proposed(
        workload, patched_shape(workload, advice.containers), replicas, autoscaler.max_replicas if autoscaler else None
    )


def _with_resize(proposed: Proposed, advice: Advice) -> Advice:
    resize = resize_verdict(proposed.workload.shape, proposed.shape)
    notes = list(advice.evidence.notes or ())
    if resize.qos_class != resize.proposed_qos_class:
        notes.append(
            Note(reason="QosChange", message=f"its pods go from {resize.qos_class} to {resize.proposed_qos_class}")
        )
    return advice.showing(resize=resize, notes=notes)
