"""A Recommendation's charts, as the page's script draws them."""

from collections.abc import Iterator

from sizewright.api.analytics import AnalyticsType
from sizewright.api.chart import ContainerChart, LoadChart, Trace
from sizewright.api.evidence import Evidence, ReplicaEvidence
from sizewright.api.objects import Json
from sizewright.api.proposal import Proposal
from sizewright.api.recommendation import Recommendation
from sizewright.base.units import CPU, MEMORY
from sizewright.views.rows import level


def plots(one: Recommendation) -> list[Json]:
    evidence, proposal = one.status.evidence, one.status.proposal
    if not (evidence and evidence.chart and proposal):
        return []
    chart = evidence.chart
    found = [_load(chart.load, evidence.replicas, proposal)] if chart.load and evidence.replicas else []
    found += [_pods(chart.load, proposal)] if chart.load and chart.load.pods_replayed else []
    # Combined advice moves load between pods, so a pod's past usage may well lie above its new request.
    respread = one.spec.type is AnalyticsType.COMBINED
    for container in chart.containers or ():
        found += _container(container, evidence, proposal, respread=respread)
    applied = one.status.applied
    return [{**plot, "applied": int(applied.at.timestamp()) if applied else None} for plot in found]


def _container(chart: ContainerChart, evidence: Evidence, proposal: Proposal, *, respread: bool) -> Iterator[Json]:
    name = chart.container_name
    present = next((one.requests for one in evidence.containers or () if one.container_name == name), None)
    proposed = next((one.target for one in proposal.containers or () if one.container_name == name), None)
    for resource, title, trace in ((CPU, "CPU", chart.cpu), (MEMORY, "Memory", chart.memory)):
        if trace:
            yield {
                "title": f"{title} of {name}, busiest pod"
                + (", at past replica counts" if respread and resource == CPU else ""),
                "resource": resource,
                "traces": {"usage": _trace(trace)},
                "levels": [
                    [role, f"{role} request {quantities[resource]}", value]
                    for role, quantities in (("present", present), ("proposed", proposed))
                    if quantities and (value := level(quantities, resource)) is not None
                ],
            }


def _load(chart: LoadChart, figures: ReplicaEvidence, proposal: Proposal) -> Json:
    levels = []
    if request := chart.present_pod_request_cores:
        levels.append(
            ["present", f"present requests ({figures.current_replicas} pods)", figures.current_replicas * request]
        )
    counts = []
    if proposal.replicas is not None:
        label = "requests without the HPA" if proposal.effective_hpa else "proposed requests"
        counts = [("proposed", label, proposal.replicas)]
    elif hpa := proposal.effective_hpa:
        counts = [("least", "minReplicas", hpa.min_replicas), ("most", "maxReplicas", hpa.max_replicas)]
    levels += [[role, f"{label} ({count} pods)", count * figures.pod_request_cores] for role, label, count in counts]
    traces = {"upper": _trace(chart.upper), "forecast": _trace(chart.forecast), "usage": _trace(chart.usage)}
    return {"title": "CPU of all pods", "resource": CPU, "traces": traces, "levels": levels}


def _pods(chart: LoadChart, proposal: Proposal) -> Json:
    lines = {"ran": chart.pods_ran, "scheduled": chart.pods_scheduled, "replayed": chart.pods_replayed}
    hpa = proposal.effective_hpa
    counts = [("least", "minReplicas", hpa.min_replicas), ("most", "maxReplicas", hpa.max_replicas)] if hpa else []
    return {
        "title": "Pods under the proposed autoscaler",
        "resource": "pods",
        "traces": {role: _trace(one) for role, one in lines.items() if one},
        "levels": [[role, f"{label} {count}", count] for role, label, count in counts],
    }


def _trace(trace: Trace) -> list[float | str]:
    return [int(trace.start.timestamp()), trace.step_seconds, trace.peak, trace.percents]
