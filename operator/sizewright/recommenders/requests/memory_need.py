"""A container's memory request, allowing for file cache, OOM kills and a fixed heap."""

from dataclasses import replace

from sizewright.api.evidence import UsageEvidence
from sizewright.api.objects import changed
from sizewright.base.units import MEMORY, MIB, format_amount, format_time, format_usage, round_up, to_datetime
from sizewright.domain.advice import Case, ContainerAdvice, Sizing
from sizewright.domain.history import RSS, PodSeries, pooled
from sizewright.domain.kills import kills_of
from sizewright.domain.pods import Container, OomKill
from sizewright.recommenders.requests.formula import size_resource

# A runtime also needs memory outside its heap: code, stacks and buffers.
_HEAP_HEADROOM = 1.25
# A request this far above the peak is cut, with or without cache.
_AMPLE_REQUEST_FACTOR = 1.3
_LEAST_BUMP_BYTES = 100 * MIB
# A pod whose peak was this close to today's limit is taken to have died at it.
_NEAR_LIMIT = 0.8


def size_memory(case: Case, advice: ContainerAdvice, pods: PodSeries) -> ContainerAdvice:
    """`pods` may be empty: a container that is killed as it starts leaves no samples."""
    if pods:
        advice = advice.with_sizing(MEMORY, size_resource(MEMORY, pods, case.config.resource))
    recovered = recover_from_oom(case, advice)
    if recovered is None and pods:
        advice = _discount_file_cache(case, advice, pods)
    advice = recovered or advice
    return _keep_limit_above_heap(advice) if MEMORY in advice.sizings else advice


def may_hold_file_cache(container: Container, pods: PodSeries) -> bool:
    """Whether RSS is worth reading: only an increase can be refused."""
    request = container.request(MEMORY)
    return bool(request and pods and float(pooled(pods.values()).max()) * _AMPLE_REQUEST_FACTOR > request)


def _discount_file_cache(case: Case, advice: ContainerAdvice, pods: PodSeries) -> ContainerAdvice:
    """Never a cut: shared memory is outside RSS too, and cannot be reclaimed."""
    container, sizing = advice.present, advice.sizings[MEMORY]
    rss = case.history.of(RSS, container.name)
    fullest = max(pods, key=lambda pod: float(pooled([pods[pod]]).max()))
    if fullest not in rss or not may_hold_file_cache(container, pods):
        return advice
    resident = size_resource(MEMORY, rss, case.config.resource)
    rss_peak, peak = resident.evidence.peak or 0, sizing.evidence.peak or 0
    sizing = replace(sizing, evidence=changed(sizing.evidence, rss_peak=rss_peak))
    # Some sandboxes report an RSS of zero.
    if not 0 < rss_peak <= peak / 2:
        return advice.with_sizing(MEMORY, sizing)
    plain = case.config.resource.is_plain(MEMORY)
    if not plain:
        sizing = sizing.needing(
            min(sizing.request, max(resident.request, container.request(MEMORY) or 0)), "file cache"
        )
    return advice.with_sizing(MEMORY, sizing).noting(
        "FileCache",
        f"has a working set of up to {format_usage(MEMORY, peak)} but an RSS of {format_usage(MEMORY, rss_peak)}; "
        f"the rest is most likely file cache{'' if plain else ', for which the request is not raised'}",
    )


def _keep_limit_above_heap(advice: ContainerAdvice) -> ContainerAdvice:
    heap, limit = advice.present.heap, advice.present.limits.get(MEMORY)
    if heap is None or not limit:
        return advice
    roomy = round_up(MEMORY, heap.size_bytes * _HEAP_HEADROOM)
    # A limit that is above the heap today has proved enough.
    least = min(limit, roomy) if limit > heap.size_bytes else roomy
    sizing = advice.sizings[MEMORY]
    return advice.with_sizing(MEMORY, replace(sizing, least_limit=max(sizing.least_limit, least))).noting(
        "Heap",
        f"sets {heap.setting}, so its heap may grow to {format_usage(MEMORY, heap.size_bytes)} whatever it has "
        f"used so far; its limit is kept at {format_amount(MEMORY, least)} or more",
    )


def recover_from_oom(case: Case, advice: ContainerAdvice) -> ContainerAdvice | None:
    """None if there was no kill in the window."""
    keys, container = case.config.resource, advice.present
    kills = _kills(case, container) if keys.oom_protection else []
    if not kills:
        return None
    last, level = max(at for at, _ in kills), max(level for _, level in kills)
    needed = _bumped(case, level)
    if any(kill.limit is None for kill in kills_of(case, container)):
        needed = max(needed, container.limits.get(MEMORY, 0))
    evidence = UsageEvidence(percentile=keys.mem_request_percentile, margin=0, rule="oom-bump-ratio")
    sizing = advice.sizings.get(MEMORY) or Sizing(needed, needed, needed, needed, evidence)
    sizing = sizing.needing(max(sizing.request, needed, keys.mem_min), "oom-bump-ratio")
    sizing = replace(
        sizing, lower=max(sizing.lower, needed), least_limit=max(sizing.least_limit, needed), is_urgent=True
    )
    return advice.with_sizing(
        MEMORY, replace(sizing, evidence=changed(sizing.evidence, oom_killed_at=to_datetime(last), oom_level=level))
    ).noting(
        "OOMKilled",
        f"was OOM-killed at {format_usage(MEMORY, level)}, last around {format_time(last)}; its true need is unknown, "
        f"so it gets at least {format_usage(MEMORY, needed)} (oom-bump-ratio)",
    )


def _bumped(case: Case, level: int) -> int:
    return round_up(MEMORY, max(level * case.config.resource.oom_bump_ratio, level + _LEAST_BUMP_BYTES))


def _kills(case: Case, container: Container) -> list[tuple[float, int]]:
    """Times and levels. The stored kill stands for all up to its time, and outlives the pod that reported it."""
    stored = case.memory.kill_of(container.name)
    known = [(stored.at.timestamp(), stored.level)] if stored else []
    # The series may date a newer kill to the start of its hour, and the limit that they record cannot compound.
    news = [
        (kill.at, _level(case, container, kill))
        for kill in kills_of(case, container)
        if not stored or kill.at > stored.at.timestamp() or (kill.limit and kill in case.history.oom_kills)
    ]
    since = case.now - case.config.resource.mem_model_history_length
    return [(at, level) for at, level in (*known, *news) if at > since and level]


def _level(case: Case, container: Container, kill: OomKill) -> int:
    if kill.limit:
        return kill.limit
    series = case.history.of(MEMORY, container.name).get(kill.pod)
    peak = round(float(pooled([series]).max())) if series else 0
    limit = container.limits.get(MEMORY, 0)
    # A limit that is a whole bump above the peak may be earlier advice, applied.
    near = _NEAR_LIMIT * limit <= peak <= limit < _bumped(case, peak)
    if kill.limit is None and limit and (not peak or near):
        return limit
    return peak or container.request(MEMORY) or 0
