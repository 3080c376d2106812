"""Bounds on any cut: it goes one step at a time, and waits for the verdict on the step before."""

from collections.abc import Iterator

from sizewright.api.follow_up import AppliedChange
from sizewright.api.steps import Harm
from sizewright.api.values import COUNTS, LIMIT, TARGET, Key, Values
from sizewright.base.errors import Reason
from sizewright.base.units import CPU, HOUR, MEMORY, WEEK, ceil, format_duration, round_up, to_usage
from sizewright.config.values import KEEP
from sizewright.domain.advice import Case
from sizewright.domain.decision import Plan
from sizewright.domain.history import LIMITS
from sizewright.domain.scaling import point_of, tuned_shape
from sizewright.guards.harm import Bound, harm_of, harm_of_a_cut
from sizewright.usage.profile import Profile

MEMORY_STEP = 1 / 3
_CPU_STEP = 1 / 2
_GRAVE = Harm.STALLS, Harm.KILLS


def today(case: Case, plan: Plan, key: Key) -> float | None:
    """The bound that allows no cut."""
    if key.field != TARGET:
        return plan[key].present
    return max(point_of(key, plan[key].present, shape) for shape in (case.workload.shape, tuned_shape(case))) or None


def stepped(key: Key, present: float, step: float) -> float:
    if key.field == TARGET:
        return present / (1 - step)
    rest = present * (1 - step)
    return min(present, ceil(rest) if key in COUNTS else round_up(key.resource, to_usage(key.resource, ceil(rest))))


def one_step(case: Case, _: Profile, plan: Plan, key: Key) -> Iterator[Bound]:
    asked = step = case.config.common.max_step
    if asked is None and key.field == LIMIT:
        # A CPU limit that a key sets is what the user chose.
        step = MEMORY_STEP if key.resource == MEMORY else _CPU_STEP if case.keys(key).limit == KEEP else None
    # Where there is no memory limit yet, the request is what the program may have been built for.
    present = today(case, plan, key) or (plan[key.request].present if key[:2] == (LIMIT, MEMORY) else None)
    if step is not None and step < 1 and present:
        why = f"has its {_words(key)} cut by at most {step:.0%} at a time (max-step)"
        yield Bound(stepped(key, present, step), Reason.STEP, why, waits=True, is_asked=asked is not None)


def last_step(case: Case, profile: Profile, plan: Plan, key: Key) -> Iterator[Bound]:
    """A request has steps only where max-step gives it some."""
    is_grave, follow_up, wait = harm_of_a_cut(key) in _GRAVE, case.memory.follow_up, case.config.common.step_wait
    if not (is_grave or (case.config.common.max_step or 1) < 1):
        return
    causes = [
        cause
        for change in (follow_up.ours if follow_up else ())
        if follow_up and _bears_on(case, change, follow_up.values, key) and (cause := _why_unproven(case, change))
    ]
    if not causes and is_grave and _had_a_step_lately(case, profile):
        causes = [f"has not yet run for {format_duration(wait)}"]
    if causes and ((present := today(case, plan, key)) or key.field == LIMIT):
        yield Bound(present, Reason.WAITING, f"keeps its {_words(key)}, since the last step {causes[-1]}", waits=True)


def _bears_on(case: Case, change: AppliedChange, values: Values, key: Key) -> bool:
    standing = change.at_issue(values)
    if harm_of_a_cut(key) not in _GRAVE:
        return key in standing and change.cuts(key)
    earlier, shape = {**values, **{one: change.earlier[one] for one in standing}}, case.workload.shape
    before, after = (earlier, shape.with_values(earlier)), (values, shape)
    return bool(change.harmful) or any(harm_of(one, before, after) in _GRAVE for one in values)


def _why_unproven(case: Case, change: AppliedChange) -> str | None:
    wait = case.config.common.step_wait
    if change.harmful:
        return "has made things worse"
    if change.reached_at is None:
        return "has not yet reached a pod"
    if (age := case.now - change.reached_at.timestamp()) < wait:
        return f"has not yet run for {format_duration(wait)}"
    return "cannot be judged without history" if change.lacks_history and age < 2 * WEEK else None


def _had_a_step_lately(case: Case, profile: Profile) -> bool:
    """By anyone, as the pods and their series show it. A command that has no stored advice knows no more."""
    values, wait = case.workload.values, case.config.common.step_wait
    hours = profile.hourly_counts[len(profile.hourly_counts) - wait // HOUR :]
    return (bool(profile.earlier_counts) and hours.max(initial=0) > (case.workload.replicas or 0)) or any(
        _was_lowered(case, profile, key, present) for key, present in values.items() if key.field == LIMIT and present
    )


def _was_lowered(case: Case, profile: Profile, key: Key, present: int) -> bool:
    wait = case.config.common.step_wait
    usage, higher = profile.history.of(CPU, key.container), to_usage(key.resource, present) * 1.01
    for pod, limits in profile.history.of(LIMITS[key.resource], key.container).items():
        until = limits.times[limits.values > higher].max(initial=0)
        if pod in usage and min(until, usage[pod].end) > case.now - wait:
            return True
    own = (pod.shape.container(key.container) for pod in case.workload.active_pods)
    return any(one and one.limits.get(key.resource, 0) > present for one in own)


def not_a_setting(case: Case, _: Profile, plan: Plan, key: Key) -> Iterator[Bound]:
    if name := case.workload.shape.settings.get(key):
        yield Bound(plan[key].present, Reason.LEFT_ALONE, f"keeps its {key.setting}, which a program reads as {name}")


def not_rising(case: Case, _: Profile, plan: Plan, key: Key) -> Iterator[Bound]:
    figures, present = plan[key.request].figures, plan[key].present
    # A request covers a trend that is established, and a new limit follows that.
    if figures.week_ahead is not None and (present or not figures.is_trend_established):
        yield Bound(present, Reason.LIMIT_KEPT, f"gets no lower {key.setting} while its usage is rising")


def _words(key: Key) -> str:
    if key.field == TARGET:
        return "scaling point"
    return f"{key.resource} request" if key == key.request else key.setting
