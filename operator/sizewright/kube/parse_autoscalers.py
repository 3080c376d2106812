"""Reduces HPAs and KEDA's ScaledObjects, each with the workload that it scales."""

from dataclasses import replace

from sizewright.api.evidence import Trigger
from sizewright.api.hpa_metrics import ResourceTarget
from sizewright.api.objects import Json
from sizewright.base.units import SIZED, parse_amount
from sizewright.domain.flagger import CANARY
from sizewright.domain.pods import ObjectKey
from sizewright.domain.workload import HPA, SCALED_OBJECT, Autoscaler
from sizewright.kube.parse_pods import controller_of

# Crane adds these to the HPA of an EffectiveHPA, for its crons and its prediction.
_CRANE_METRICS = ("crane_autoscaling_cron", "crane_autoscaling_prediction")
_PAUSED = "autoscaling.keda.sh/paused"


def parse_autoscaler(raw: Json) -> tuple[ObjectKey, Autoscaler]:
    """An HPA that a controller keeps goes by the name of its owner, since that is the thing to change."""
    spec = raw["spec"]
    keeper = controller_of(raw["metadata"])
    # Flagger's is a copy of a plain one.
    kind, name = keeper if keeper and keeper.kind != CANARY else (HPA, raw["metadata"]["name"])
    metrics = (
        one
        for one in spec.get("metrics") or ()
        if (one.get("external") or {}).get("metric", {}).get("name") not in _CRANE_METRICS
    )
    target = ObjectKey(spec["scaleTargetRef"]["kind"], spec["scaleTargetRef"]["name"])
    return target, Autoscaler(
        name, spec.get("minReplicas", 1), spec["maxReplicas"], tuple(metrics), spec.get("behavior"), kind
    )


def parse_scaled_object(raw: Json) -> tuple[ObjectKey, Autoscaler] | None:
    """None for one that cannot be read, which leaves its HPA to speak for it."""
    try:
        spec, triggers = raw["spec"], raw["spec"]["triggers"]
        target = ObjectKey(spec["scaleTargetRef"].get("kind") or "Deployment", spec["scaleTargetRef"]["name"])
        annotations = raw["metadata"].get("annotations") or {}
        return target, Autoscaler(
            name=raw["metadata"]["name"],
            min_replicas=int(spec.get("minReplicaCount") or 0),
            max_replicas=int(spec.get("maxReplicaCount") or 100),
            metrics=tuple(_target(one).to_metric() for one in triggers if one["type"] in SIZED),
            behavior=((spec.get("advanced") or {}).get("horizontalPodAutoscalerConfig") or {}).get("behavior"),
            kind=SCALED_OBJECT,
            is_paused=f"{_PAUSED}-replicas" in annotations or annotations.get(_PAUSED, "").lower() in ("true", "1"),
            has_formula=bool(((spec.get("advanced") or {}).get("scalingModifiers") or {}).get("formula")),
            idle_replicas=int(spec.get("idleReplicaCount") or 0),
            triggers=tuple(
                Trigger(type=one["type"], name=one.get("name"), container_name=_container(one)) for one in triggers
            ),
        )
    except (AttributeError, KeyError, TypeError, ValueError):
        return None


def with_rival(first: Autoscaler, other: Autoscaler) -> Autoscaler:
    """Unless the other is the HPA that the first one keeps."""
    is_its_own = (other.kind, other.name) == (first.kind, first.name) or other.name == f"keda-hpa-{first.name}"
    return first if is_its_own else replace(first, rivals=(*first.rivals, other.name))


def _container(trigger: Json) -> str | None:
    return trigger["metadata"].get("containerName") or None if trigger["type"] in SIZED else None


def _target(trigger: Json) -> ResourceTarget:
    resource, value = trigger["type"], str(trigger["metadata"]["value"])
    # Before KEDA 2.18 the type could also stand in the metadata.
    if (trigger.get("metricType") or trigger["metadata"].get("type")) == "AverageValue":
        return ResourceTarget(resource, _container(trigger), None, parse_amount(resource, value))
    return ResourceTarget(resource, _container(trigger), int(value))
