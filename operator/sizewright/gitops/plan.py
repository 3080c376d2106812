"""Chooses the advice to export, and says why the rest is left out."""

from collections.abc import Sequence
from dataclasses import dataclass

from sizewright.api.analytics import AdviceType, AnalyticsType
from sizewright.api.conditions import ConditionType, find
from sizewright.api.proposal import AutoscalerKind, Proposal
from sizewright.api.recommendation import Recommendation, by_workload
from sizewright.api.values import REPLICAS
from sizewright.base.errors import InputError, Reason
from sizewright.domain.change import Change
from sizewright.domain.workload import HPA, SCALED_OBJECT
from sizewright.gitops.autoscalers import KINDS, PLAIN_HPA_REFUSAL, autoscaler_manifest, why_unchangeable
from sizewright.gitops.churn import MinChange, is_a_fix, mends_a_death
from sizewright.gitops.exports import Export, ExportPlan, LeftOut


@dataclass(frozen=True, kw_only=True)
class Choice:
    """Which advice the user asks for."""

    autoscaler: AutoscalerKind | None = None
    min_saving: float | None = None
    min_change: MinChange | None = None
    low_confidence: bool = False
    unsafe: bool = False


def make_plan(recommendations: Sequence[Recommendation], choice: Choice) -> ExportPlan:
    plan, groups, min_saving = ExportPlan(), by_workload(recommendations), choice.min_saving
    for group in groups:
        objections = [(one, _objection(one, choice)) for one in group]
        plan.left_out += [LeftOut(one, why, is_unplaced=False) for one, why in objections if why]
        group[:] = [one for one, why in objections if not why]
    for group in filter(None, groups):
        advice = _choose(group, plan)
        export = _export(advice, choice.autoscaler, plan)
        monthly = export.saving.monthly if export.saving else 0
        is_plain = export.autoscaler and export.autoscaler["kind"] == HPA and "crons" in export.autoscaler["spec"]
        if why := PLAIN_HPA_REFUSAL if is_plain else why_unchangeable(advice, export.change):
            plan.left_out.append(LeftOut(advice, why))
        elif min_saving is not None and monthly < min_saving and not is_a_fix(advice):
            plan.left_out.append(
                LeftOut(advice, f"saves {monthly:,.2f} a month, under --min-saving {min_saving:g}", is_unplaced=False)
            )
        elif (
            choice.min_change
            and not (export.change.is_empty or mends_a_death(advice))
            and choice.min_change.is_trivial(export)
        ):
            plan.left_out.append(LeftOut(advice, "its changes are under --min-change", False, is_trivial=True))
        elif export.autoscaler or not export.change.is_empty:
            plan.exports.append(export)
            plan.notes += [
                f"{export.ref}: {one.message}" for one in advice.notes if one.reason == Reason.NAMESPACE_UNREAD
            ]
            if not find(advice.status.conditions, ConditionType.SAFE_TO_APPLY):
                plan.notes.append(f"{export.ref}: its advice is from a release without guards; analyse it again")
        else:
            plan.left_out.append(
                LeftOut(
                    advice,
                    _why_empty(advice),
                    is_unplaced=bool(advice.status.proposal and advice.status.proposal.effective_hpa),
                )
            )
    # A workload is not left out where other advice is written to it, as that of its copy is under Flagger.
    written = {one.ref for one in plan.exports}
    plan.notes += [
        f"{one.ref}: its {one.advice.spec.type} advice is not taken: {one.why}"
        for one in plan.left_out
        if one.ref in written and one.advice.status.proposal
    ]
    plan.left_out = [one for one in plan.left_out if one.ref not in written]
    return plan


def _objection(one: Recommendation, choice: Choice) -> str | None:
    verdict, ref = one.verdict, one.spec.target_ref
    is_only_doubtful = verdict.reason == Reason.LOW_CONFIDENCE
    if one.status.proposal is None:
        return verdict.message
    if not (one.is_safe or choice.unsafe or (is_only_doubtful and choice.low_confidence)):
        flag = "--include-low-confidence" if is_only_doubtful else "--include-unsafe"
        is_outdated = (stale := find(one.status.conditions, ConditionType.STALE)) and stale.reason == Reason.OUTDATED
        remedy = "wait for the operator's next run, or analyse afresh" if is_outdated else f"{flag} takes it"
        return f"{verdict.message} ({remedy})"
    if (ref.group, ref.kind) == ("batch", "Job"):
        return "the pod template of a Job is immutable; set the requests where the Job is made"
    return None


def _choose(group: list[Recommendation], plan: ExportPlan) -> Recommendation:
    first, *others = group
    ref = first.spec.target_ref
    for other in others:
        both = f"{first.metadata.name} and {other.metadata.name}"
        if first.spec.type is AnalyticsType.COMBINED and other.spec.type is not first.spec.type:
            plan.notes.append(f"{ref}: took the Combined advice in place of {other.metadata.name}")
        elif first.spec.type.sizes_requests != other.spec.type.sizes_requests:
            raise InputError(
                Reason.INVALID_SETTING,
                f"{ref} has both {other.spec.type} and {first.spec.type} advice ({both}). Each assumes "
                "that the other is not applied, so together they under-provision. "
                f"Take the first with --type {first.spec.type}, or have a rule with the recommender Combined size both",
            )
        elif _substance(first, other.spec.type) != _substance(other, other.spec.type):
            raise InputError(Reason.INVALID_SETTING, f"{ref} has differing advice ({both}); choose with --analytics")
    return first


def _substance(one: Recommendation, type_: AdviceType) -> object:
    proposal = one.status.proposal or Proposal()
    return proposal.effective_hpa, None if type_ is AnalyticsType.HPA else Change.stored(one).patch()


def _export(advice: Recommendation, kind: AutoscalerKind | None, plan: ExportPlan) -> Export:
    ref, change, new = advice.spec.target_ref, Change.stored(advice), None
    present = advice.status.evidence.autoscaler if advice.status.evidence else None
    if present and kind in (AutoscalerKind.EHPA, AutoscalerKind.KEDA) and present.kind != KINDS[kind]:
        plan.notes.append(
            f"{ref}: no {'EffectiveHPA' if kind is AutoscalerKind.EHPA else SCALED_OBJECT} is written beside its "
            f"{present.kind or 'HPA'} {present.name}"
        )
    elif kind and not present and change.ref != ref:
        plan.notes.append(f"{ref}: no autoscaler is written, since its Canary would also need an autoscalerRef")
    elif kind and (kind is AutoscalerKind.VPA or not present):
        new = autoscaler_manifest(advice, kind)
        if new is None:
            plan.notes.append(f"{ref}: its {advice.spec.type} advice proposes no {kind.upper()}")
    # An EffectiveHPA in Preview scales nothing, and new requests hold only at the count that they were sized for.
    needs_count = kind is AutoscalerKind.EHPA and change.sets_resources
    if present or (new and kind is not AutoscalerKind.VPA and not needs_count):
        change = change.only(lambda key: key != REPLICAS)
    if REPLICAS in change.proposed and (saving := advice.saving) and (fixed := saving.as_fixed_count):
        plan.notes.append(
            f"{ref}: the count is written, which {fixed.effect()}. The proposed HPA {saving.effect()} instead, and "
            "needs --to DIR --autoscaler hpa"
        )
    if new and kind is AutoscalerKind.EHPA:
        plan.notes.append(f"{ref}: the EffectiveHPA is in Preview, and scales only once scaleStrategy is Auto")
    return Export(advice, change, new)


def _why_empty(advice: Recommendation) -> str:
    proposal = advice.status.proposal or Proposal()
    if advice.status.evidence and advice.status.evidence.vpa:
        return f"VPA {advice.status.evidence.vpa.name} applies it to the pods"
    if proposal.effective_hpa:
        return "the advice is a new autoscaler, which needs --to with --autoscaler hpa, ehpa or keda"
    if advice.spec.target_ref.is_pod_group:
        return Export(advice, Change(advice.spec.target_ref)).setting
    if proposal.containers:
        return "only injected containers have advice, and no patch would change them"
    return "an autoscaler owns its replica count" if proposal.replicas is not None else "nothing is proposed"
