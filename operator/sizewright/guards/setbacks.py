"""Keeps advice from repeating a cut that did harm, or that someone took back."""

from collections.abc import Iterator
from dataclasses import replace

from sizewright.api.evidence import Note
from sizewright.api.objects import changed
from sizewright.api.proposal import Setting
from sizewright.base.units import ceil, floor, format_time, format_usage, to_usage
from sizewright.domain.advice import Advice, Case, Cause, ContainerAdvice, Origin
from sizewright.domain.tunables import COUNTS, NONE, Tunable, autoscaler_values, is_cut, metrics_with

# A value just above the one that failed would fail too.
_CLEAR_OF_FAILED = 1.2
_CAUSE = Cause("an earlier cut that failed", Origin.GUARD)
SETBACK = "Setback"


def floors(case: Case) -> Iterator[tuple[Tunable, str, str]]:
    """Each value with the least that it may be (the most, for a target), and the reason in words."""
    for one in (case.memory.follow_up.setbacks if case.memory.follow_up else None) or ():
        tunable = Tunable.parse(one.value)
        if one.reverted_at is None:
            yield tunable, one.worked, f"{one.value} regressed at {one.failed}, so the advice is {one.worked} or safer"
        elif case.now < (end := one.reverted_at.timestamp() + case.config.common.cool_down):
            yield (
                tunable,
                one.worked,
                f"{one.value} was put back to {one.worked}, and is not cut before {format_time(end)}",
            )
        elif one.failed and (failed := tunable.amount(one.failed)):
            clear = _clear_of(tunable, failed, one.failed)
            floor = one.worked if is_cut(one.value, clear, one.worked) else clear
            yield tunable, floor, f"{one.value} failed at {one.failed}, so it is not cut beyond {floor}"


def _clear_of(tunable: Tunable, failed: int, text: str) -> str:
    amount = max(1, floor(failed / _CLEAR_OF_FAILED)) if tunable.is_target else ceil(failed * _CLEAR_OF_FAILED)
    if text.endswith("%") or not tunable.resource:
        return f"{amount}{'%' * tunable.is_target}"
    return format_usage(tunable.resource, to_usage(tunable.resource, amount))


def cover_setbacks(case: Case, advice: ContainerAdvice) -> ContainerAdvice:
    for tunable, text, why in _own_floors(case, advice):
        sizing, amount = advice.sizings[tunable.resource], tunable.amount(text) or 0
        present = advice.present.limits if tunable.kind == "limits" else advice.present.effective_requests
        sizing = replace(sizing, undoes_cut=sizing.undoes_cut or amount > present.get(tunable.resource, 0))
        if tunable.kind == "limits":
            sizing = replace(sizing, least_limit=max(sizing.least_limit, amount))
        elif amount > sizing.request:
            sizing = replace(sizing.at_least(amount, _CAUSE), lower=amount)
        else:
            continue
        advice = replace(
            advice.with_sizing(tunable.resource, sizing), notes=(*advice.notes, Note(reason=SETBACK, message=why))
        )
    return advice


def lift_failed_limits(case: Case, advice: ContainerAdvice) -> ContainerAdvice:
    """Where what worked was no limit at all."""
    for tunable, text, _ in _own_floors(case, advice):
        if (tunable.kind, text) == ("limits", NONE):
            sizing = advice.sizings[tunable.resource]
            sizing = replace(sizing, limit=None, removes_limit=True, is_tied=False, undoes_cut=True)
            advice = advice.with_sizing(tunable.resource, sizing)
    return advice


def _own_floors(case: Case, advice: ContainerAdvice) -> list[tuple[Tunable, str, str]]:
    return [
        (tunable, text, why)
        for tunable, text, why in floors(case)
        if tunable.is_of_container and tunable.container == advice.present.name and tunable.resource in advice.sizings
    ]


def counts_clear_of_setbacks(case: Case, advice: Advice) -> Advice:
    """More pods take load off each, so the requests of the advice still hold."""
    for tunable, text, why in floors(case):
        hpa, raised, amount = advice.autoscaler, advice, tunable.amount(text) or 0
        if tunable.kind == Setting.REPLICAS and advice.replicas:
            raised = replace(advice, replicas=max(advice.replicas, amount))
        if hpa and tunable.kind in COUNTS:
            least = hpa.min_replicas if tunable.kind == Setting.MAX_REPLICAS else max(hpa.min_replicas, amount)
            hpa = replace(hpa, min_replicas=least, max_replicas=max(hpa.max_replicas, amount))
        elif hpa and tunable.is_target:
            proposed = autoscaler_values(0, 0, hpa.metrics).get(str(tunable), NONE)
            if text.endswith("%") == proposed.endswith("%") and is_cut(str(tunable), text, proposed):
                hpa = replace(hpa, metrics=metrics_with(hpa.metrics, {str(tunable): text}))
        if (raised.replicas, hpa) != (advice.replicas, advice.autoscaler):
            evidence, name = advice.evidence, Setting.UTILIZATION.value if tunable.is_target else tunable.kind
            if figures := evidence.replicas:
                evidence = changed(evidence, replicas=changed(figures, rules={**figures.rules, name: _CAUSE.rule}))
            advice = replace(raised, autoscaler=hpa, evidence=evidence).noting(Note(reason=SETBACK, message=why))
    return advice
