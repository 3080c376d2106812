"""The autoscaler of a piece of advice, as a new manifest or as the values that change in one of each kind."""

from collections.abc import Iterator, Sequence

from sizewright.api.evidence import Trigger
from sizewright.api.hpa_metrics import ResourceTarget, resource_target, resource_targets
from sizewright.api.objects import Json, shorten
from sizewright.api.proposal import AutoscalerKind, Proposal
from sizewright.api.recommendation import Recommendation
from sizewright.api.values import REQUEST, differing
from sizewright.base.units import CPU
from sizewright.domain.change import Change
from sizewright.domain.workload import EFFECTIVE_HPA, HPA, SCALED_OBJECT

API_VERSIONS = {
    HPA: "autoscaling/v2",
    EFFECTIVE_HPA: "autoscaling.crane.io/v1alpha1",
    SCALED_OBJECT: "keda.sh/v1alpha1",
}
KINDS = {
    AutoscalerKind.HPA: HPA,
    AutoscalerKind.EHPA: EFFECTIVE_HPA,
    AutoscalerKind.KEDA: SCALED_OBJECT,
    AutoscalerKind.VPA: "VerticalPodAutoscaler",
}
KEDA_COUNTS = {"minReplicas": "minReplicaCount", "maxReplicas": "maxReplicaCount"}
ADDED_TRIGGER = "sizewright-cpu"
PLAIN_HPA_REFUSAL = (
    "its advice has a schedule, and a plain HPA cannot hold the floors; use KEDA or an EffectiveHPA, or turn "
    "schedule off"
)
# KEDA puts keda-hpa- before the name, and refuses more than 63 characters.
_KEDA_NAME_LIMIT = 54


def autoscaler_manifest(advice: Recommendation, kind: AutoscalerKind) -> Json | None:
    ref, proposal = advice.spec.target_ref, advice.status.proposal or Proposal()
    source = proposal.vertical_pod_autoscaler if kind is AutoscalerKind.VPA else proposal.effective_hpa
    if source is None or (advice.status.evidence and advice.status.evidence.original):
        return None
    # Workloads of two kinds may share a name.
    spec, name = source.to_json(), ref.name if ref.kind == "Deployment" else f"{ref.name}-{ref.kind.lower()}"
    if kind is AutoscalerKind.HPA:
        spec = {key: value for key, value in spec.items() if key not in ("scaleStrategy", "prediction")}
    elif kind is AutoscalerKind.KEDA:
        spec, name = (
            {"scaleTargetRef": spec["scaleTargetRef"], **scaled_object_spec(spec)},
            shorten(name, _KEDA_NAME_LIMIT),
        )
    api_version, metadata = (
        API_VERSIONS.get(KINDS[kind], "autoscaling.k8s.io/v1"),
        {"name": name, "namespace": ref.namespace},
    )
    return {"apiVersion": api_version, "kind": KINDS[kind], "metadata": metadata, "spec": spec}


def scaled_object_spec(spec: Json) -> Json:
    triggers = [*map(resource_trigger, resource_targets(spec["metrics"])), *map(cron_trigger, spec.get("crons", ()))]
    return {**{theirs: spec[ours] for ours, theirs in KEDA_COUNTS.items() if ours in spec}, "triggers": triggers}


def resource_trigger(target: ResourceTarget) -> Json:
    metadata = {"value": str(target.value), **({"containerName": target.container} if target.container else {})}
    return {
        "type": target.resource,
        "metricType": "Utilization" if target.percent else "AverageValue",
        "metadata": metadata,
    }


def cron_trigger(cron: Json) -> Json:
    metadata = {key: cron[key] for key in ("timezone", "start", "end")} | {
        "desiredReplicas": str(cron["targetReplicas"])
    }
    return {"type": "cron", "name": cron["name"], "metadata": metadata}


def scaled_object_operations(spec: Json, triggers: Sequence[Trigger]) -> list[Json]:
    """A JSON patch, since a merge would replace the other triggers. It fails the build where their order differs."""
    operations: list[Json] = [
        {"op": "add", "path": f"/spec/{theirs}", "value": spec[ours]}
        for ours, theirs in KEDA_COUNTS.items()
        if ours in spec
    ]
    places = {(one.type, one.container_name): index for index, one in enumerate(triggers)}
    for target in resource_targets(spec["metrics"]):
        if (index := places.get(target.subject)) is None or triggers[index].name == ADDED_TRIGGER:
            operations.append(
                {"op": "add", "path": "/spec/triggers/-", "value": resource_trigger(target) | {"name": ADDED_TRIGGER}}
            )
        else:
            operations.append({"op": "test", "path": f"/spec/triggers/{index}/type", "value": target.resource})
            operations.append(
                {"op": "replace", "path": f"/spec/triggers/{index}/metadata/value", "value": str(target.value)}
            )
    return operations + [
        {"op": "add", "path": "/spec/triggers/-", "value": cron_trigger(one)} for one in spec.get("crons", ())
    ]


def why_unchangeable(advice: Recommendation, change: Change) -> str | None:
    """Of the autoscaler that the workload has."""
    if (key := change.autoscaler) is None:
        return None
    present = advice.status.evidence.autoscaler if advice.status.evidence else None
    if key.kind not in API_VERSIONS:
        return f"its HPA is kept by {key.kind} {key.name}, so set the target there"
    if key.kind == SCALED_OBJECT and not (present and present.triggers):
        return f"ScaledObject {key.name} could not be read; allow listing scaledobjects, and analyse again"
    if key.kind == SCALED_OBJECT and present:
        conflict = next(_trigger_conflicts(resource_targets(present.metrics or ()), change), None)
        return conflict and f"ScaledObject {key.name} {conflict}"
    return PLAIN_HPA_REFUSAL if key.kind == HPA and change.autoscaler_spec.get("crons") else None


def _trigger_conflicts(present: Sequence[ResourceTarget], change: Change) -> Iterator[str]:
    """Only the value of a trigger is written. It is found by its subject, and never removed."""
    proposed = resource_targets(change.autoscaler_spec.get("metrics", ()))
    for old in present:
        subject = f"{old.resource} of container {old.container}" if old.container else old.resource
        news = [one for one in proposed if one.subject == old.subject]
        if news and sum(one.subject == old.subject for one in present) > 1:
            yield f"has several triggers on {subject}; keep one of them, and analyse again"
        elif any(bool(one.percent) != bool(old.percent) for one in news):
            yield (
                f"has a trigger on {subject} of type {resource_trigger(old)['metricType']}, and the advice has a "
                "target of the other type; use type Combined, which keeps the type"
            )
        elif not news and _changes_request(change, old):
            yield (
                f"keeps its trigger on {subject}, which the advice leaves out while it changes that request; "
                "remove the trigger, or turn reference-hpa on"
            )


def _changes_request(change: Change, target: ResourceTarget) -> bool:
    requests = (key for key in differing(change.present, change.proposed) if key.field == REQUEST)
    return any(key.resource == target.resource and target.container in (None, key.container) for key in requests)


def v1_spec(spec: Json) -> Json | None:
    """The same for an autoscaling/v1 manifest, which can hold only a CPU target."""
    targets = [resource_target(metric) for metric in spec["metrics"]]
    if len(targets) != 1 or not (only := targets[0]) or only.subject != (CPU, None) or not only.percent:
        return None
    return {**{key: spec[key] for key in spec if key != "metrics"}, "targetCPUUtilizationPercentage": only.percent}
