"""Chooses the advice to export, and says why the rest is left out."""

from collections.abc import Sequence
from typing import Any

import orjson

from sizewright.cli.export.change import (
    HPA,
    AutoscalerKind,
    Change,
    HpaChange,
    LeftOut,
    Plan,
    Steps,
    container_of,
    leaves,
    patch_of,
    same_quantity,
)
from sizewright.model.analytics import AnalyticsType
from sizewright.model.api import Json
from sizewright.model.conditions import find, is_true
from sizewright.model.errors import InputError
from sizewright.model.proposal import Proposal
from sizewright.model.reasons import ConditionType, Reason
from sizewright.model.recommendation import Recommendation

# Of advice that can stand together, the first type covers the others.
_PRECEDENCE = (AnalyticsType.COMBINED, AnalyticsType.REPLICAS, AnalyticsType.HPA, AnalyticsType.RESOURCE)


def make_plan(
    recommendations: Sequence[Recommendation],
    autoscaler: AutoscalerKind | None = None,
    min_saving: float | None = None,
    low_confidence: bool = False,
) -> Plan:
    plan = Plan()
    usable: dict[str, list[Recommendation]] = {}
    for one in sorted(recommendations, key=_order):
        if why := _objection(one, low_confidence):
            plan.left_out.append(LeftOut(one, why))
        else:
            usable.setdefault(one.spec.target_ref.identity, []).append(one)
    for group in usable.values():
        advice = _choose(group, plan)
        change = _change(advice, autoscaler, plan)
        monthly = advice.saving.monthly if advice.saving else 0
        if min_saving is not None and monthly < min_saving:
            plan.left_out.append(LeftOut(advice, f"saves {monthly:,.2f} a month, under --min-saving {min_saving:g}"))
        elif change.patch or change.hpa or change.autoscaler:
            plan.changes.append(change)
        else:
            plan.left_out.append(LeftOut(advice, _why_empty(advice)))
    return plan


def _order(one: Recommendation) -> tuple[object, ...]:
    ref = one.spec.target_ref
    return ref.namespace, ref.name, ref.identity, _PRECEDENCE.index(one.spec.type), one.metadata.name


def _objection(one: Recommendation, low_confidence: bool) -> str | None:
    conditions, ref = one.status.conditions, one.spec.target_ref
    for type_, bad, label in (
        (ConditionType.STALE, "True", "stale"),
        (ConditionType.READY, "False", "not ready"),
        (ConditionType.ADMISSIBLE, "False", "not admissible"),
        (ConditionType.LOW_CONFIDENCE, None if low_confidence else "True", "low confidence"),
    ):
        if (condition := find(conditions, type_)) and condition.status == bad:
            hint = " (--include-low-confidence takes it)" if type_ is ConditionType.LOW_CONFIDENCE else ""
            return f"{label}{hint}: {condition.reason}: {condition.message}"
    if not is_true(conditions, ConditionType.READY) or one.status.proposal is None:
        return "not ready: it holds no proposal"
    if (ref.group, ref.kind) == ("batch", "Job"):
        return "the pod template of a Job is immutable; set the requests where the Job is made"
    return None


def _choose(group: list[Recommendation], plan: Plan) -> Recommendation:
    first, ref = group[0], group[0].spec.target_ref
    for other in group[1:]:
        both = f"{first.metadata.name} and {other.metadata.name}"
        if first.spec.type is AnalyticsType.COMBINED and other.spec.type is not first.spec.type:
            plan.notes.append(f"{ref}: took the Combined advice in place of {other.metadata.name}")
        elif other.spec.type is AnalyticsType.RESOURCE and other.spec.type is not first.spec.type:
            raise InputError(
                Reason.INVALID_SETTING,
                f"{ref} has both {first.spec.type} and Resource advice ({both}). Each assumes that the other is not "
                "applied, so together they under-provision. Use type Combined, or choose with --type or --analytics",
            )
        elif _substance(first, other.spec.type) != _substance(other, other.spec.type):
            raise InputError(Reason.INVALID_SETTING, f"{ref} has differing advice ({both}); choose with --analytics")
    return first


def _substance(one: Recommendation, type_: AnalyticsType) -> object:
    proposal = one.status.proposal or Proposal()
    return proposal.effective_hpa, None if type_ is AnalyticsType.HPA else _values(one)


def _values(advice: Recommendation) -> dict[Steps, Any]:
    try:
        values = dict(leaves({**orjson.loads(advice.status.recommended_info or "{}")}))
    except (ValueError, TypeError, KeyError):
        values = None
    if values is None or not all(_is_sizing(path, value) for path, value in values.items()):
        message = f"{advice.metadata.name}: status.recommendedInfo is not a patch of replicas, requests and limits"
        raise InputError(Reason.INVALID_FILE, message)
    return values


def _is_sizing(path: Steps, value: object) -> bool:
    if container_of(path) is None:
        return path[0] == "spec" and type(value) is int
    return path[-3:-1] in (("resources", "requests"), ("resources", "limits")) and same_quantity(value, value)


def _change(advice: Recommendation, kind: AutoscalerKind | None, plan: Plan) -> Change:
    ref, proposal = advice.spec.target_ref, advice.status.proposal or Proposal()
    present = advice.status.evidence.autoscaler if advice.status.evidence else None
    hpa = new = None
    if present and proposal.effective_hpa:
        fields = ("minReplicas", "maxReplicas", "metrics") if advice.spec.type.sizes_autoscaler else ("metrics",)
        spec = proposal.effective_hpa.to_json()
        hpa = HpaChange(present.name, {key: spec[key] for key in fields})
    if present and kind is AutoscalerKind.EHPA:
        plan.notes.append(f"{ref}: no EffectiveHPA is written beside its HPA {present.name}")
    elif kind and (kind is AutoscalerKind.VPA or not present):
        new = autoscaler_manifest(advice, kind)
        if new is None:
            plan.notes.append(f"{ref}: its {advice.spec.type} advice proposes no {kind.upper()}")
    values = _values(advice)
    # An EffectiveHPA in Preview scales nothing, and new requests hold only at the count that they were sized for.
    needs_count = kind is AutoscalerKind.EHPA and any(map(container_of, values))
    if present or (new and kind is not AutoscalerKind.VPA and not needs_count):
        values = {path: value for path, value in values.items() if container_of(path)}
    if new and kind is AutoscalerKind.EHPA:
        plan.notes.append(f"{ref}: the EffectiveHPA is in Preview, and scales only once scaleStrategy is Auto")
    return Change(advice, patch_of(values), hpa, new)


def autoscaler_manifest(advice: Recommendation, kind: AutoscalerKind) -> Json | None:
    ref, proposal = advice.spec.target_ref, advice.status.proposal or Proposal()
    source = proposal.vertical_pod_autoscaler if kind is AutoscalerKind.VPA else proposal.effective_hpa
    if source is None:
        return None
    api_version, name = {
        AutoscalerKind.HPA: ("autoscaling/v2", HPA),
        AutoscalerKind.EHPA: ("autoscaling.crane.io/v1alpha1", "EffectiveHorizontalPodAutoscaler"),
        AutoscalerKind.VPA: ("autoscaling.k8s.io/v1", "VerticalPodAutoscaler"),
    }[kind]
    spec = source.to_json()
    if kind is AutoscalerKind.HPA:
        spec = {key: value for key, value in spec.items() if key not in ("scaleStrategy", "prediction")}
    # Workloads of two kinds may share a name.
    own_name = ref.name if ref.kind == "Deployment" else f"{ref.name}-{ref.kind.lower()}"
    metadata = {"name": own_name, "namespace": ref.namespace}
    return {"apiVersion": api_version, "kind": name, "metadata": metadata, "spec": spec}


def _why_empty(advice: Recommendation) -> str:
    proposal = advice.status.proposal or Proposal()
    if proposal.effective_hpa:
        return "the advice is a new autoscaler, which needs --to with --autoscaler hpa or ehpa"
    if proposal.containers:
        return "only injected containers have advice, and a patch cannot reach them"
    return "an autoscaler owns its replica count" if proposal.replicas is not None else "nothing is proposed"
