"""A container's memory request, allowing for file cache, OOM kills and a fixed heap."""

from dataclasses import replace

from sizewright.api.objects import changed
from sizewright.base.units import MEMORY, format_amount, format_usage, round_up
from sizewright.domain.advice import Case, ContainerAdvice
from sizewright.domain.history import RSS, PodSeries, peak_of
from sizewright.domain.pods import Container
from sizewright.recommenders.outlook import with_outlook
from sizewright.recommenders.requests.formula import size_resource
from sizewright.recommenders.requests.oom import recover_from_oom

# A runtime also needs memory outside its heap: code, stacks and buffers.
_HEAP_HEADROOM = 1.25
# A request this far above the peak is cut, with or without cache.
_AMPLE_REQUEST_FACTOR = 1.3


def size_memory(case: Case, advice: ContainerAdvice, pods: PodSeries) -> ContainerAdvice:
    """`pods` may be empty: a container that is killed as it starts leaves no samples."""
    if pods:
        sizing = size_resource(MEMORY, pods, case.config.of(advice.present.name))
        advice = advice.with_sizing(MEMORY, with_outlook(sizing, MEMORY, pods, case.now))
    recovered = recover_from_oom(case, advice)
    if recovered is None and pods:
        advice = _discount_file_cache(case, advice, pods)
    advice = recovered or advice
    return _keep_limit_above_heap(case, advice) if MEMORY in advice.sizings and case.is_guarded else advice


def may_hold_file_cache(container: Container, pods: PodSeries) -> bool:
    """Whether RSS is worth reading: only an increase can be refused."""
    request = container.request(MEMORY)
    return bool(request and pods and peak_of(pods) * _AMPLE_REQUEST_FACTOR > request)


def _discount_file_cache(case: Case, advice: ContainerAdvice, pods: PodSeries) -> ContainerAdvice:
    """Never a cut: shared memory is outside RSS too, and cannot be reclaimed."""
    container, sizing = advice.present, advice.sizings[MEMORY]
    rss = case.history.of(RSS, container.name)
    fullest = max(pods, key=lambda pod: pods[pod].peak)
    if fullest not in rss or not may_hold_file_cache(container, pods):
        return advice
    resident = size_resource(MEMORY, rss, case.config.of(container.name))
    rss_peak, peak = resident.evidence.peak or 0, sizing.evidence.peak or 0
    sizing = replace(sizing, evidence=changed(sizing.evidence, rss_peak=rss_peak))
    # Some sandboxes report an RSS of zero.
    if not 0 < rss_peak <= peak / 2:
        return advice.with_sizing(MEMORY, sizing)
    if case.is_guarded:
        sizing = sizing.needing(
            min(sizing.request, max(resident.request, container.request(MEMORY) or 0)), "file cache"
        )
        # Cache grows until the limit stops it, so it is resident memory whose outlook counts.
        sizing = with_outlook(
            replace(sizing, evidence=changed(sizing.evidence, week_ahead=None)), MEMORY, rss, case.now
        )
    return advice.with_sizing(MEMORY, sizing).noting(
        "FileCache",
        f"has a working set of up to {format_usage(MEMORY, peak)} but an RSS of {format_usage(MEMORY, rss_peak)}; "
        f"the rest is most likely file cache{', for which the request is not raised' if case.is_guarded else ''}",
    )


def _keep_limit_above_heap(case: Case, advice: ContainerAdvice) -> ContainerAdvice:
    heap, limit = advice.present.heap, advice.present.limits.get(MEMORY, 0)
    if heap is None:
        return advice
    roomy = round_up(MEMORY, heap.size_bytes * _HEAP_HEADROOM)
    # A limit that is above the heap today has proved enough.
    least = min(limit, roomy) if limit > heap.size_bytes else roomy
    sizing = advice.sizings[MEMORY]
    advice = advice.with_sizing(MEMORY, replace(sizing, least_limit=max(sizing.least_limit, least)))
    if not (limit or case.config.of(advice.present.name).mem_limit.ratio):
        return advice
    return advice.noting(
        "Heap",
        f"sets {heap.setting}, so its heap may grow to {format_usage(MEMORY, heap.size_bytes)} whatever it has "
        f"used so far; its limit is kept at {format_amount(MEMORY, least)} or more",
    )
