"""Makes a Recommendation out of a workload's advice, or out of the reason that there is none."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import orjson

from sizewright.api.analytics import AnalyticsType
from sizewright.api.conditions import ConditionType, Finding, amend, stamp
from sizewright.api.evidence import AutoscalerEvidence, ContainerEvidence, Evidence, UsageEvidence, VpaEvidence
from sizewright.api.follow_up import FollowUp
from sizewright.api.hpa_metrics import resource_targets
from sizewright.api.memory import Remembered
from sizewright.api.objects import Quantities, changed
from sizewright.api.owners import TemplateSource
from sizewright.api.proposal import (
    ContainerPolicy,
    ContainerProposal,
    EffectiveHpaSpec,
    Prediction,
    Proposal,
    ResourcePolicy,
    ScaleTarget,
    VpaSpec,
    recommended_parts,
)
from sizewright.api.recommendation import RecommendationStatus, safe_to_apply
from sizewright.api.values import LIMIT, differing
from sizewright.assess.follow_up.regression import regressed_finding
from sizewright.base.documents import to_yaml
from sizewright.base.errors import Reason, SizewrightError
from sizewright.base.units import CPU, MEMORY, SIZED, format_amount, format_amounts, plural, to_datetime
from sizewright.config.layers import Config
from sizewright.domain.advice import Advice, Case, NoAdviceError
from sizewright.domain.change import Change
from sizewright.domain.decision import Plan
from sizewright.domain.pods import Container
from sizewright.domain.schedule import to_cron
from sizewright.domain.workload import HPA, Autoscaler, Workload
from sizewright.engine.remember import remember

_READY = Finding(ConditionType.READY, True, Reason.RECOMMENDATION_READY, "Recommendation is ready")
_CURRENT = Finding(ConditionType.STALE, False, Reason.UP_TO_DATE, "The last run completed")


def render_status(
    type_: AnalyticsType, case: Case, outcome: Advice | SizewrightError, previous: RecommendationStatus
) -> RecommendationStatus:
    if isinstance(outcome, Advice):
        status = _with_verdict(_advised_status(type_, case, outcome, previous), previous, case.now, outcome.assurance)
        memory = remember(type_, case, previous, outcome.plan)
    else:
        status = failed_status(outcome, previous, now=case.now, withdraws=_is_withdrawn(case, outcome, previous))
        memory = remember(type_, case, previous, None)
    follow_up = (memory and memory.follow_up) or case.memory.follow_up
    return (
        with_follow_up(changed(status, memory=memory), follow_up, previous, case.now)
        if follow_up
        else changed(status, memory=memory)
    )


def with_follow_up(
    status: RecommendationStatus, follow_up: FollowUp, previous: RecommendationStatus, now: int
) -> RecommendationStatus:
    regressed = stamp(filter(None, [regressed_finding(follow_up, now)]), previous.conditions, now=now)
    return changed(
        status,
        memory=changed(status.memory or Remembered(), follow_up=follow_up),
        applied=follow_up.ours[-1] if follow_up.ours else None,
        realised=follow_up.realised,
        conditions=[*(one for one in status.conditions or () if one.type != ConditionType.REGRESSED), *regressed],
    )


def _is_withdrawn(case: Case, error: SizewrightError, previous: RecommendationStatus) -> bool:
    """The state of the pods or of the history passes, and says nothing against the advice. A key that screens does."""
    is_edited = previous.evidence is not None and previous.evidence.config_hash != case.config.digest
    is_screened = error.reason is Reason.TOO_FEW_REPLICAS and bool(case.workload.replicas)
    return error.reason in (Reason.EXCLUDED, Reason.PLACEHOLDER) or (is_edited and is_screened)


def _with_verdict(
    status: RecommendationStatus, previous: RecommendationStatus, now: int, assurance: str = ""
) -> RecommendationStatus:
    verdict = safe_to_apply(status, assurance)
    others = [one for one in status.conditions or () if one.type != ConditionType.SAFE_TO_APPLY]
    return changed(status, conditions=[*others, *stamp([verdict], previous.conditions, now=now)])


def _advised_status(
    type_: AnalyticsType, case: Case, advice: Advice, previous: RecommendationStatus
) -> RecommendationStatus:
    workload, findings = case.workload, [*advice.findings.values(), _CURRENT]
    evidence = _evidence(workload, advice, case.config)
    status = RecommendationStatus(action="None", evidence=evidence, last_update_time=to_datetime(case.now))
    if advice.is_empty:
        # Type HPA on a load that is not elastic, or values that are held where there are none today.
        why = "; ".join(note.message for container, note in advice.plan.tagged_notes if container)
        held = Finding(ConditionType.READY, False, Reason.PODS_UNAVAILABLE, why)
        not_ready = replace(advice.findings.get(ConditionType.ELASTIC, held), type=ConditionType.READY)
        return changed(status, conditions=stamp([not_ready, *findings], previous.conditions, now=case.now))
    proposal, change = _proposal(case, advice), Change.of(workload, advice.plan.values)
    own, *others = change.by_object()
    template = next((TemplateSource(name=one.ref.name, **_patches(one)) for one in others), None)
    return changed(
        status,
        evidence=changed(evidence, template=template),
        recommended_value=to_yaml(recommended_parts(type_, proposal)),
        # Crane's kubectl plugin fails on a patch of this type that has no count.
        **(_patches(own) if own.proposed or type_ is not AnalyticsType.REPLICAS else {}),
        action="Patch" if differing(change.present, change.proposed) else "None",
        summary=_summary(proposal),
        present=_present(workload, proposal, evidence),
        monthly_saving=round(evidence.saving.monthly) if evidence.saving else None,
        proposal=proposal,
        steps=list(advice.steps) or None,
        conditions=stamp([_READY, *findings], previous.conditions, now=case.now),
    )


def _patches(change: Change) -> dict[str, Any]:
    texts = (orjson.dumps(change.patch(undo=undo)).decode() for undo in (False, True))
    return dict(zip(("recommended_info", "current_info"), texts, strict=True))


def failed_status(
    error: SizewrightError, previous: RecommendationStatus, *, now: int, withdraws: bool = False
) -> RecommendationStatus:
    not_ready = Finding(ConditionType.READY, False, error.reason, str(error))
    is_verdict = isinstance(error, NoAdviceError)
    if previous.recommended_value and not withdraws:
        findings = [Finding(ConditionType.STALE, True, error.reason, str(error)), *([not_ready] if is_verdict else [])]
        return _with_verdict(changed(previous, conditions=amend(previous.conditions, findings, now=now)), previous, now)
    conditions = stamp([not_ready, *([_CURRENT] if is_verdict else [])], previous.conditions, now=now)
    status = RecommendationStatus(action="None", conditions=conditions, last_update_time=to_datetime(now))
    return _with_verdict(status, previous, now)


def _evidence(workload: Workload, advice: Advice, config: Config) -> Evidence:
    hpa, plan = workload.autoscaler, advice.plan
    by_vpa = {one.name: list(fed) for one in workload.shape.running if (fed := workload.set_by_vpa(one.name))}
    return changed(
        advice.evidence,
        vpa=VpaEvidence(name=workload.vpa.name, resources=by_vpa) if workload.vpa and by_vpa else None,
        config_hash=config.digest,
        keys=list(config.in_force) or None,
        owners=list(workload.owners) or None,
        original=workload.original,
        autoscaler=_autoscaler_evidence(hpa) if hpa else None,
        containers=[_container_evidence(workload, plan, one) for one in plan.containers if plan.requests(one.name)]
        or None,
        notes=plan.notes or None,
    )


def _autoscaler_evidence(hpa: Autoscaler) -> AutoscalerEvidence:
    return AutoscalerEvidence(
        name=hpa.name,
        settings=hpa.describe(),
        kind=None if hpa.kind == HPA else hpa.kind,
        min_replicas=hpa.min_replicas,
        max_replicas=hpa.max_replicas,
        metrics=[target.to_metric() for target in resource_targets(hpa.metrics)],
        other_metrics=len(hpa.metrics) - len(resource_targets(hpa.metrics)) or None,
        triggers=list(hpa.triggers) or None,
    )


def _container_evidence(workload: Workload, plan: Plan, present: Container) -> ContainerEvidence:
    usage = {
        key.resource: UsageEvidence(rule=one.rule, **vars(one.figures))
        for key, one in plan.requests(present.name).items()
    }
    others = {
        kind: own
        for kind, amounts in (("requests", present.requests), ("limits", present.limits))
        if (own := {name: format_amount(MEMORY, amount) for name, amount in amounts.items() if name not in SIZED})
    }
    return ContainerEvidence(
        container_name=present.name,
        origin=workload.origin(present),
        by_annotations=workload.is_proxy(present.name) or None,
        requests=format_amounts(present.effective_requests) or None,
        limits=format_amounts(present.limits) or None,
        other_resources=others or None,
        claims=[dict(one) for one in present.claims] or None,
        cpu=usage.get(CPU),
        memory=usage.get(MEMORY),
    )


def _proposal(case: Case, advice: Advice) -> Proposal:
    workload = case.workload
    target = ScaleTarget(api_version=workload.ref.api_version, kind=workload.ref.kind, name=workload.ref.name)
    plan, hpa = advice.plan, advice.autoscaler
    names = [one.name for one in plan.containers if plan.requests(one.name)]
    # A VPA and an HPA on one resource would fight.
    policies = [_policy(case, plan, name, advice.autoscaled_resources(workload)) for name in names]
    vpa = None
    if not workload.group and any(policy.controlled_resources for policy in policies):
        vpa = VpaSpec(target_ref=target, resource_policy=ResourcePolicy(container_policies=policies))
    return Proposal(
        replicas=advice.replicas,
        effective_hpa=_effective_hpa(target, hpa) if hpa else None,
        containers=[_container(plan, name) for name in names] or None,
        vertical_pod_autoscaler=vpa,
    )


def _summary(proposal: Proposal) -> str:
    hpa, requests = proposal.effective_hpa, {one.container_name: one.target for one in proposal.containers or ()}
    return _in_brief(proposal.replicas, hpa.describe() if hpa else None, requests)


def _present(workload: Workload, proposal: Proposal, evidence: Evidence) -> str:
    hpa = workload.autoscaler if proposal.effective_hpa else None
    has_count = proposal.replicas is not None or (proposal.effective_hpa and not hpa)
    requests = {one.container_name: one.requests or {} for one in evidence.containers or ()}
    return _in_brief(workload.replicas if has_count else None, hpa.describe() if hpa else None, requests)


def _in_brief(replicas: int | None, autoscaler: str | None, requests: Mapping[str, Quantities]) -> str:
    counts = [
        *([] if replicas is None else [plural(replicas, "replica")]),
        *([f"HPA {autoscaler}"] if autoscaler else []),
    ]
    parts = [" or ".join(counts)] if counts else []
    parts += (f"{name} {'/'.join(own.get(resource, '-') for resource in SIZED)}" for name, own in requests.items())
    return ", ".join(parts if len(parts) <= 4 else [*parts[:3], f"{len(parts) - 3} more"])


def _effective_hpa(target: ScaleTarget, advice: Autoscaler) -> EffectiveHpaSpec:
    behavior = {
        direction: kept
        for direction, rules in (advice.behavior or {}).items()
        if (kept := {key: value for key, value in (rules or {}).items() if key != "tolerance"})
    }
    return EffectiveHpaSpec(
        scale_target_ref=target,
        min_replicas=advice.min_replicas,
        max_replicas=advice.max_replicas,
        metrics=list(advice.metrics),
        behavior=behavior or None,
        crons=[to_cron(window, number) for number, window in enumerate(advice.windows, start=1)] or None,
        prediction=Prediction.of(advice.period_seconds) if advice.period_seconds else None,
    )


def _container(plan: Plan, name: str) -> ContainerProposal:
    requests = {key.resource: one for key, one in plan.requests(name).items()}
    limits = {key.resource: value for key, value in plan.values.items() if (key.field, key.container) == (LIMIT, name)}
    return ContainerProposal(
        container_name=name,
        target=format_amounts({resource: one.value for resource, one in requests.items()}),
        lower_bound=format_amounts({resource: one.lower for resource, one in requests.items()}),
        upper_bound=format_amounts({resource: one.upper for resource, one in requests.items()}),
        uncapped_target=format_amounts({resource: int(one.need or 0) for resource, one in requests.items()}),
        limits=format_amounts({resource: limit for resource, limit in limits.items() if limit}) or None,
        removed_limits=[resource for resource, limit in limits.items() if not limit] or None,
    )


def _policy(case: Case, plan: Plan, name: str, excluded: set[str]) -> ContainerPolicy:
    """Its bounds are the user's alone, since bounds from the history would keep a VPA from following growth."""
    requests = [key for key in plan.requests(name) if key.resource not in excluded]
    keys = {key.resource: case.keys(key) for key in requests}
    has_ratio = any(case.keys(key).limit.ratio or plan[key].is_tied for key in requests)
    return ContainerPolicy(
        container_name=name,
        controlled_resources=list(keys),
        controlled_values="RequestsAndLimits" if has_ratio else "RequestsOnly",
        min_allowed=format_amounts({resource: own.least for resource, own in keys.items()}) or None,
        max_allowed=format_amounts({resource: own.most for resource, own in keys.items() if own.most}) or None,
    )
