"""What must be known before CPU is cut. Too little stalls bursts, and fails a start."""

from collections.abc import Iterator

from sizewright.api.values import Key
from sizewright.base.errors import Reason
from sizewright.base.units import CPU, MAX_AMOUNT, format_usage, round_up, to_usage
from sizewright.config.values import KEEP
from sizewright.domain.advice import Case
from sizewright.domain.decision import Plan
from sizewright.domain.history import EVER_THROTTLED, peak_of
from sizewright.guards.harm import Bound
from sizewright.usage.profile import Profile

# A five-minute average hides the bursts within it.
_OVER_PEAK = 2
# A start of a few CPU-seconds leaves no mark in the history, and would take minutes under less.
LEAST_CPU_LIMIT = 100
# No probe ends a slower start, but every rollout and every new replica waits for it.
_LONGEST_START_SECONDS = 120
_SHARE_OF_DEADLINE = 0.75
# What a start without a limit is taken to have used.
_UNLIMITED_CORES = 2


def over_bursts(case: Case, profile: Profile, plan: Plan, key: Key) -> Iterator[Bound]:
    figures, most = plan[key.request].figures, plan[key].present or MAX_AMOUNT
    if case.keys(key).limit != KEEP:
        least, why = round_up(CPU, figures.start_up_peak or 0), "needs that much to start"
    else:
        peak = max(figures.peak or 0, profile.of(CPU, key.container).peak)
        least, why = (
            round_up(CPU, _OVER_PEAK * peak),
            f"has peaked at {format_usage(CPU, peak)}, with bursts above that",
        )
        if least < LEAST_CPU_LIMIT:
            least, why = LEAST_CPU_LIMIT, "may need more to start than the history shows"
    why = f"{why}, so its cpu limit is kept at {key.text(min(least, most))} or more"
    yield Bound(min(least, most), Reason.LIMIT_KEPT, why, is_need=least < most)


def start_within_probes(case: Case, _: Profile, plan: Plan, key: Key) -> Iterator[Bound]:
    """A start that took so many seconds under a limit cannot have used more CPU than that allowed."""
    container, figures, present = plan.container(key), plan[key.request].figures, plan[key].present
    unlimited = max(_UNLIMITED_CORES, figures.start_up_peak or 0)
    at_most = [
        # The times are whole seconds.
        (pod.start_seconds[key.container] + 1) * (to_usage(CPU, own.limits.get(CPU, 0)) or unlimited)
        for pod in case.workload.active_pods
        if container.shows_its_start and key.container in pod.start_seconds
        if (own := pod.shape.container(key.container))
    ]
    seconds, deadline = min(at_most, default=0), container.start_deadline
    # A burst that the history shows may go on long after the pod is Ready, so it counts only against a probe.
    seconds = seconds if deadline is None else max(seconds, figures.start_up_cpu_seconds or 0)
    if seconds:
        allowed = deadline or _LONGEST_START_SECONDS
        least = min(present or MAX_AMOUNT, round_up(CPU, seconds / (allowed * _SHARE_OF_DEADLINE)))
        within = f"{allowed} seconds" if deadline is None else f"the {deadline} seconds that the probes allow"
        why = f"may need {seconds:.0f} CPU-seconds to start, so it needs a limit of {key.text(least)} for {within}"
        yield Bound(least, Reason.LIMIT_KEPT, why)
    elif deadline is not None:
        why = (
            f"must start within {deadline} seconds, and nothing shows how long it takes, so it gets no lower cpu limit"
        )
        yield Bound(present, Reason.LIMIT_KEPT, f"{why}; a readiness probe would show it")


def core_for_bursts(case: Case, profile: Profile, plan: Plan, key: Key) -> Iterator[Bound]:
    """No history shows the timeouts within a program, but on a core of its own a thread takes no longer than today."""
    was_throttled = peak_of(profile.history.of(EVER_THROTTLED, key.container)) > 0
    if work := "work that runs into its cpu limit" if was_throttled else plan.container(key).timed_work:
        least = min(plan[key].present or MAX_AMOUNT, round_up(CPU, 1 + profile.of(CPU, key.container).peak))
        follows = case.keys(key).limit == KEEP
        why = f"has {work}, which a lower limit could make late, so that is kept at {key.text(least)} or more"
        yield Bound(least, Reason.LIMIT_KEPT, why + "; qos: may-change cuts only the request" * follows, waits=follows)


def share_to_start(_: Case, __: Profile, plan: Plan, key: Key) -> Iterator[Bound]:
    """Beside a busy neighbour, a start gets little more than its request."""
    seconds, deadline = plan[key].figures.start_up_cpu_seconds, plan.container(key).start_deadline
    if seconds and deadline:
        least = min(plan[key].present or 0, round_up(CPU, seconds / (deadline * _SHARE_OF_DEADLINE)))
        why = (
            f"needs about {seconds:.0f} CPU-seconds to start, and the probes allow {deadline} seconds, so on a busy "
            f"node it needs a request of {key.text(least)}; a startup probe with more time would free that"
        )
        yield Bound(least, Reason.SLOW_START, why)
