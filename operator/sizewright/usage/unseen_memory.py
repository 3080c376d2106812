"""The memory that a container's samples do not show: peaks between them, its start, and what its pod holds."""

from typing import NamedTuple

from sizewright.base.units import CPU, MEMORY, MINUTE, RESOURCES
from sizewright.domain.advice import Case
from sizewright.domain.history import KERNEL_PEAK, POD_MEMORY, WITH_CACHE, peak_of
from sizewright.domain.pods import START_UP_SECONDS
from sizewright.usage.profile import Profile

# Two figures for the same memory differ by this much.
ABOUT_THE_SAME = 1.1
# A job's last moments fall after its last scrape, and in a shorter run they are much of it.
_SHORT_RUN_SECONDS = 10 * MINUTE


class KernelPeak(NamedTuple):
    size_bytes: float = 0
    # Why there is none to go by.
    lack: str = ""


def kernel_peak(profile: Profile, name: str) -> KernelPeak:
    usage = profile.of(MEMORY, name)
    peaks, with_cache = (profile.history.of(signal, name) for signal in (KERNEL_PEAK, WITH_CACHE))
    if not peaks:
        return KernelPeak(lack="the store lacks the kernel's own peak")
    # Where the samples with cache reach the peak and the working set does not, the difference is idle cache.
    is_cache = {
        pod: usage.peak * ABOUT_THE_SAME < one.peak <= with_cache[pod].peak * ABOUT_THE_SAME
        for pod, one in peaks.items()
        if pod in with_cache
    }
    real = max((one.peak for pod, one in peaks.items() if not is_cache.get(pod)), default=0)
    return KernelPeak(real, "the kernel's own peak is only file cache" if any(is_cache.values()) else "")


def has_seen_a_start(profile: Profile, case: Case, name: str) -> bool:
    pods, live = profile.of(MEMORY, name).pods, {pod.name: pod for pod in case.workload.pods}
    first = min((one.start for one in pods.values()), default=0)
    # A series that begins with the history may only have been cut there.
    return any(
        one.start - one.step - START_UP_SECONDS < live[pod].created_at <= one.end
        if pod in live
        else one.start > first + one.step
        for pod, one in pods.items()
    )


def has_short_runs(profile: Profile, case: Case, name: str) -> bool:
    if not case.workload.is_batch:
        return False
    lengths = sorted(one.end - one.start for one in profile.of(CPU, name).pods.values())
    return not lengths or lengths[len(lengths) // 2] < _SHORT_RUN_SECONDS


def held_outside(profile: Profile, case: Case, name: str) -> float:
    """What the pod holds beyond its containers. It counts for one of them: that with a volume in memory, if any."""
    shape, history = case.workload.shape, profile.history
    if not (pods := history.of(POD_MEMORY, "")):
        return 0
    own = [one for one in shape.running if case.workload.can_resize(one.name)]
    bearer = max(own, key=lambda one: (bool(one.memory_volumes), peak_of(history.of(MEMORY, one.name))), default=None)
    if bearer is None or bearer.name != name:
        return 0
    inside = sum(peak_of(history.of(MEMORY, one.name)) for one in shape.running) + shape.overhead.get(MEMORY, 0)
    return outside if (outside := peak_of(pods) - inside) > RESOURCES[MEMORY].noise else 0
