"""Reduces workloads of any kind."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from sizewright.api.objects import CONFIG_ANNOTATION, GROUP, Json, TargetRef
from sizewright.api.selectors import LabelSelector, parse_selector
from sizewright.api.values import Key, Value
from sizewright.base.units import parse_amount, parse_time
from sizewright.domain.constraints import Constraints
from sizewright.domain.meshes import KEYS
from sizewright.domain.workload import Workload
from sizewright.kube.client import KubeClient
from sizewright.kube.discovery import Kind
from sizewright.kube.parse_constraints import parse_constraints
from sizewright.kube.parse_owners import parse_owners
from sizewright.kube.parse_pods import claims_in
from sizewright.kube.parse_shapes import parse_shape


def with_scale(client: KubeClient, kind: Kind, workload: Workload) -> Workload | None:
    """Take the count and the selector from the scale subresource. None if the workload does not exist."""
    scale = client.get(kind.resource.path(workload.ref.namespace, workload.ref.name, "scale"))
    if scale is None:
        return None
    return replace(
        workload,
        uid=scale["metadata"].get("uid", workload.uid),
        replicas=_dig(scale, ("spec", "replicas")) or 0,
        replicas_path=kind.replicas_path or workload.replicas_path,
        selector=workload.selector or _selector(_dig(scale, ("status", "selector"))),
    )


def with_template(workload: Workload, source: Workload | None) -> Workload:
    if source is None:
        return replace(
            workload, defect=f"its workloadRef names Deployment {workload.template_from}, which is not there"
        )
    return replace(
        workload,
        selector=workload.selector or source.selector,
        template=source.template,
        constraints=source.constraints,
        claims=source.claims,
        annotated=source.annotated,
    )


def bare_workload(kind: Kind, namespace: str, name: str) -> Workload:
    return Workload(TargetRef(api_version=kind.resource.api_version, kind=kind.name, namespace=namespace, name=name))


def parse_workload(kind: Kind, raw: Json) -> Workload:
    metadata = raw["metadata"]
    workload = replace(
        bare_workload(kind, metadata["namespace"], metadata["name"]),
        uid=metadata["uid"],
        created_at=parse_time(metadata["creationTimestamp"]) if "creationTimestamp" in metadata else 0,
        edited_at=_edited_at(metadata),
        labels=metadata.get("labels") or {},
        annotations={
            k: v
            for k, v in (metadata.get("annotations") or {}).items()
            if k.startswith((f"{GROUP}/", CONFIG_ANNOTATION))
        },
    )
    workload = replace(workload, owners=tuple(parse_owners(workload.ref, metadata)))
    reference = _dig(raw, ("spec", "workloadRef"))
    if _dig(reference, ("kind",)) == "Deployment" and isinstance(name := _dig(reference, ("name",)), str):
        workload = replace(workload, template_from=name)
    is_cron = (kind.group, kind.name) == ("batch", "CronJob")
    template_path = ("spec", "jobTemplate", "spec", "template") if is_cron else ("spec", "template")
    pod_spec = _dig(raw, (*template_path, "spec"))
    replicas_path = kind.replicas_path or workload.replicas_path
    # A custom resource can hold anything under these names, and one odd object must not fail the list.
    try:
        rolling, volumes = _rolling_update(raw), _dig(pod_spec, ("volumes",)) or ()
        return replace(
            workload,
            selector=_selector(_dig(raw, ("spec", "selector"))) or _selector(_dig(raw, kind.selector_path or ("",))),
            replicas=int(_dig(raw, replicas_path) or 0) if kind.scalable else None,
            replicas_path=replicas_path,
            template=parse_shape(pod_spec) if _dig(pod_spec, ("containers",)) else None,
            template_path=template_path,
            annotated=dict(_annotated(_dig(raw, (*template_path, "metadata", "annotations")) or {})),
            constraints=_constraints(raw, template_path) if _dig(pod_spec, ("containers",)) else None,
            is_stateful=kind.name == "StatefulSet" or bool(_dig(raw, ("spec", "volumeClaimTemplates"))),
            claims=claims_in(volumes),
            claim_templates=tuple(
                one["metadata"]["name"]
                for one in _dig(raw, ("spec", "volumeClaimTemplates")) or ()
                if _dig(one, ("metadata", "name"))
            ),
            max_surge=_count(rolling.get("maxSurge", 0)),
            max_unavailable=_count(rolling.get("maxUnavailable", 0)),
        )
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        return replace(workload, defect=f"its replica count or pod template cannot be read: {error}")


def _annotated(annotations: Json) -> Iterator[tuple[Key, Value]]:
    for name in sorted(KEYS.keys() & annotations.keys()):
        # For one that the injector cannot read either, the pods show what is in force.
        with suppress(ValueError):
            yield KEYS[name], parse_amount(KEYS[name].resource, str(annotations[name]))


def _edited_at(metadata: Json) -> float | None:
    edits = (one for one in metadata.get("managedFields") or () if "f:spec" in (one.get("fieldsV1") or ()))
    return max((parse_time(one["time"]) for one in edits if one.get("time")), default=None)


def _constraints(raw: Json, template_path: Sequence[str]) -> Constraints:
    constraints = parse_constraints(_dig(raw, template_path))
    if _dig(raw, ("spec", "volumeClaimTemplates")):
        return replace(constraints, unmodelled=tuple(dict.fromkeys((*constraints.unmodelled, "volume topology"))))
    return constraints


def _rolling_update(raw: Json) -> Json:
    """The last two are an Argo Rollout's strategies."""
    if _dig(raw, ("spec", "strategy", "blueGreen")):
        return {"maxSurge": "100%"}
    if canary := _dig(raw, ("spec", "strategy", "canary")):
        return {"maxSurge": "25%", "maxUnavailable": "25%", **canary}
    return (
        _dig(raw, ("spec", "strategy", "rollingUpdate")) or _dig(raw, ("spec", "updateStrategy", "rollingUpdate")) or {}
    )


def _count(value: int | str) -> int | str:
    return f"{int(value[:-1])}%" if isinstance(value, str) and value.endswith("%") else int(value)


def _selector(raw: object) -> LabelSelector | None:
    """None for an empty or unreadable one, which must not be taken to select every pod."""
    try:
        if isinstance(raw, str):
            selector = parse_selector(raw)
        elif isinstance(raw, dict):
            structured = "matchLabels" in raw or "matchExpressions" in raw
            selector = LabelSelector.model_validate(raw if structured else {"matchLabels": raw})
        else:
            return None
    except ValueError:
        return None
    return selector if selector.match_labels or selector.match_expressions else None


def _dig(value: Any, path: Sequence[str]) -> Any:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value
