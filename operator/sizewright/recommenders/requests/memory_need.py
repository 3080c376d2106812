"""A container's memory request, allowing for OOM kills, file cache and a fixed heap."""

from sizewright.api.values import Key
from sizewright.base.errors import Reason
from sizewright.base.units import MEMORY, format_usage, round_up
from sizewright.domain.advice import Case
from sizewright.domain.decision import Plan
from sizewright.domain.history import RSS
from sizewright.domain.pods import HEAP_HEADROOM, Container
from sizewright.recommenders.requests.formula import proposing, size_request, with_outlook
from sizewright.recommenders.requests.oom import recover_from_eviction, recover_from_oom
from sizewright.usage.profile import Profile
from sizewright.usage.unseen_memory import held_outside

# A request this far above the peak is cut, with or without cache.
_AMPLE_REQUEST_FACTOR = 1.3


def size_memory(case: Case, profile: Profile, plan: Plan, key: Key, *, has_samples: bool) -> Plan:
    """A container that is killed as it starts leaves no samples."""
    if has_samples:
        usage = profile.of(MEMORY, key.container)
        plan = proposing(case, plan, key, with_outlook(size_request(usage, case.keys(key)), usage))
    plan = recover_from_oom(case, plan, key) or (
        _discount_file_cache(case, profile, plan, key) if has_samples else plan
    )
    if key not in plan:
        return plan
    plan = recover_from_eviction(case, _cover_volumes(case, profile.actual, plan, key), key)
    return _keep_limit_above_heap(case, plan, key) if case.is_guarded else plan


def _cover_volumes(case: Case, profile: Profile, plan: Plan, key: Key) -> Plan:
    """What an init container or an earlier run has written there is charged to the pod alone."""
    if not (any(one.memory_volumes for one in case.workload.shape.containers) and case.is_guarded):
        return plan
    if not (outside := held_outside(profile, case, key.container)):
        return plan
    used = (plan[key].figures.at_percentile or 0) + outside
    request = plan[key].needing(max(plan[key].value, case.keys(key).covering(MEMORY, used)), "its pod's own usage")
    message = f"also gets the {format_usage(MEMORY, outside)} that its pod holds in a volume, which cannot be reclaimed"
    return plan.setting({key: request.with_floor(round_up(MEMORY, used))}).saying(key, Reason.MEMORY_VOLUME, message)


def may_hold_file_cache(container: Container, peak: float) -> bool:
    """Whether RSS is worth reading: only an increase can be refused. A volume in memory looks like cache."""
    return not container.memory_volumes and 0 < (container.request(MEMORY) or 0) < peak * _AMPLE_REQUEST_FACTOR


def _discount_file_cache(case: Case, profile: Profile, plan: Plan, key: Key) -> Plan:
    """Never a cut: shared memory is outside RSS too, and cannot be reclaimed."""
    usage = profile.of(MEMORY, key.container)
    rss, pods = usage.of(profile.history.of(RSS, key.container)), usage.pods
    if not (rss.pods and may_hold_file_cache(plan.container(key), usage.peak)):
        return plan
    if max(pods, key=lambda pod: pods[pod].peak) not in rss.pods:
        return plan
    request = plan[key].with_figures(rss_peak=rss.peak)
    # Some sandboxes report an RSS of zero.
    if not 0 < rss.peak <= usage.peak / 2:
        return plan.setting({key: request})
    message = (
        f"has a working set of up to {format_usage(MEMORY, usage.peak)} but an RSS of "
        f"{format_usage(MEMORY, rss.peak)}; the rest is most likely file cache"
    )
    if case.is_guarded:
        most = max(size_request(rss, case.keys(key)).value, request.present or 0)
        # Cache grows until the limit stops it, so it is resident memory whose outlook counts.
        request = with_outlook(request.needing(min(request.value, most), "file cache"), rss)
        message += ", for which the request is not raised"
    return plan.setting({key: request}).saying(key, Reason.FILE_CACHE, message)


def _keep_limit_above_heap(case: Case, plan: Plan, key: Key) -> Plan:
    heap, limit = plan.container(key).heap, plan[key.limit].present or 0
    if heap is None:
        return plan
    roomy = round_up(MEMORY, heap.size_bytes * HEAP_HEADROOM)
    # A limit that is above the heap today has proved enough.
    least = min(limit, roomy) if limit > heap.size_bytes else roomy
    plan = plan.setting({key.limit: plan[key.limit].with_floor(least)})
    message = (
        f"sets {heap.setting}, so its heap may grow to {format_usage(MEMORY, heap.size_bytes)} whatever it has "
        f"used so far; its limit is kept at {key.text(least)} or more"
    )
    return plan.saying(key, Reason.HEAP, message) if limit or case.keys(key).limit.ratio else plan
