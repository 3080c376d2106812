"""What must be known before memory is cut. Too little of it kills."""

from collections.abc import Iterator

from sizewright.api.values import Key
from sizewright.base.errors import Reason
from sizewright.base.units import MAX_AMOUNT, MEMORY, format_time, format_usage, plural, round_up
from sizewright.domain.advice import Case
from sizewright.domain.decision import Plan
from sizewright.domain.history import POD_MEMORY
from sizewright.domain.pods import HEAP_HEADROOM
from sizewright.domain.served_vpa import limit_ratio
from sizewright.guards.harm import Bound
from sizewright.guards.pace import MEMORY_STEP, stepped
from sizewright.usage.deaths import deaths_of
from sizewright.usage.profile import Profile
from sizewright.usage.unseen_memory import has_seen_a_start, has_short_runs, held_outside, kernel_peak


def asked_for(case: Case, _: Profile, plan: Plan, key: Key) -> Iterator[Bound]:
    """A lower limit saves nothing, and no reading of a spec can find every budget inside a program."""
    if (present := plan[key].present) and not case.keys(key).limit.ratio:
        by_vpa = limit_ratio(case.workload, plan.container(key), MEMORY)
        remedy = "controlledValues: RequestsOnly in its VPA" if by_vpa else "qos: may-change"
        other = "" if case.workload.ties_memory else f"{remedy}, which cuts only the request, or "
        why = (
            f"keeps its memory, since less would lower its limit too; to get the saving, set {other}mem-limit: request"
        )
        yield Bound(present, Reason.MEMORY_KEPT, why, waits=True, is_asked=True)


def no_deaths(case: Case, _: Profile, plan: Plan, key: Key) -> Iterator[Bound]:
    if deaths := deaths_of(case, plan.container(key)):
        last, pods = deaths[-1], len({one.pod for one in deaths} - {""})
        where = f" in {plural(pods, 'pod')}" if pods > 1 else f" in pod {last.pod}" if last.pod else ""
        why = f"{last.words}{where}, last around {format_time(last.at)}, so its memory is not cut"
        yield Bound(plan[key].present, Reason.DEATHS, why)


def long_runs(case: Case, profile: Profile, plan: Plan, key: Key) -> Iterator[Bound]:
    if has_short_runs(profile, case, key.container):
        why = "has runs that end too soon for the scrapes to show their peak, so its memory is not cut"
        yield Bound(plan[key].present, Reason.SHORT_RUNS, why)


def over_pod_usage(case: Case, profile: Profile, plan: Plan, key: Key) -> Iterator[Bound]:
    """The kubelet evicts by the whole pod's usage, which includes the cache of files that an init container wrote."""
    if outside := held_outside(profile, case, key.container):
        needed = case.keys(key).covering(MEMORY, (plan[key].figures.at_percentile or 0) + outside)
        why = f"is in a pod that holds {format_usage(MEMORY, outside)} beside its containers, which counts for eviction"
        yield Bound(min(plan[key].present or 0, needed), Reason.MEMORY_VOLUME, why)


def over_budgets(case: Case, profile: Profile, plan: Plan, key: Key) -> Iterator[Bound]:
    container, present = plan.container(key), plan[key].present
    stays = "so it gets no lower memory limit" if present else "so it gets no memory limit"
    if container.unread_setting:
        why = f"takes {container.unread_setting}, which may allow it more memory than it has used, {stays}"
        yield Bound(present, Reason.LIMIT_KEPT, why)
    if container.sized_by_limit:
        yield Bound(present, Reason.LIMIT_KEPT, f"sizes its heap from its limit ({container.sized_by_limit}), {stays}")
    volumes, heap = sum(container.memory_volumes), container.heap.size_bytes if container.heap else 0
    if (budget := container.budget) and budget.size_bytes + volumes > heap:
        least = min(present or MAX_AMOUNT, round_up(MEMORY, budget.size_bytes * HEAP_HEADROOM + volumes))
        beside = " beside a volume in memory" * bool(volumes)
        why = f"sets {budget.setting}{beside}, so its memory limit is kept at {key.text(least)} or more"
        yield Bound(least, Reason.LIMIT_KEPT, why)
    if 0 in container.memory_volumes and not profile.history.of(POD_MEMORY, ""):
        why = f"has a volume in memory, and the store lacks the series of whole pods that would show its size, {stays}"
        yield Bound(present, Reason.LIMIT_KEPT, why)


def over_peaks(case: Case, profile: Profile, plan: Plan, key: Key) -> Iterator[Bound]:
    name, present, margin = key.container, plan[key].present, 1 + case.keys(key).margin
    # For type Combined the figures are of another count, and the pods that did run count too.
    sampled = max(plan[key.request].figures.peak or 0, profile.of(MEMORY, name).peak)
    kernel, outside = kernel_peak(profile, name), held_outside(profile, case, name)
    peak, volumes = max(sampled, kernel.size_bytes), sum(plan.container(key).memory_volumes)
    least = min(present or MAX_AMOUNT, round_up(MEMORY, peak * margin + max(outside * margin, volumes)))
    why = f"has peaked at {format_usage(MEMORY, peak)}{', as the kernel saw it' * (peak > sampled)}"
    why += f", and its pod may hold {format_usage(MEMORY, beside)} more" if (beside := max(outside, volumes)) else ""
    yield Bound(least, Reason.LIMIT_KEPT, f"{why}, so its memory limit is {key.text(least)} or more", is_need=True)
    if kernel.lack:
        # A first limit is one step above the last.
        first = max(round_up(MEMORY, least / (1 - MEMORY_STEP)), plan[key.request].present or 0)
        why = f"has its memory limit lowered by at most a third at a time, since {kernel.lack}"
        yield Bound(stepped(key, present, MEMORY_STEP) if present else first, Reason.STEP, why, waits=True)


def start_seen(case: Case, profile: Profile, plan: Plan, key: Key) -> Iterator[Bound]:
    if not has_seen_a_start(profile, case, key.container):
        why = "has not been seen to start, which may take more memory, so its limit stays until a pod is replaced"
        yield Bound(plan[key].present, Reason.LIMIT_KEPT, why, waits=True)
