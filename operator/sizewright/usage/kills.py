"""The OOM kills of a container, from pod status, kube-state-metrics and cAdvisor."""

from collections.abc import Sequence

import numpy as np

from sizewright.base.units import MEMORY
from sizewright.domain.advice import Case
from sizewright.domain.history import LIMITS, OOM_EVENTS, OOM_KILLED, RESTARTS, TERMINATED_AT, History, Series, pooled
from sizewright.domain.pods import Container, OomKill, Pod


def kills_of(case: Case, container: Container) -> list[OomKill]:
    """A pod's status has the exact time. The series have the limit of that time, which a resize may have changed."""
    recorded = {kill.pod: kill for kill in case.history.oom_kills if kill.container == container.name}
    kills = dict(recorded)
    for kill in kills_in_status(case):
        if kill.container == container.name:
            twin = recorded.get(kill.pod)
            limit = twin.limit if twin and twin.limit and twin.at <= kill.at else kill.limit
            kills[kill.pod] = kill._replace(limit=_before_resize(case, container, kill) if limit is None else limit)
    since = case.now - case.config.of(container.name).mem_model_history_length
    return [kill for kill in kills.values() if kill.at > since]


def _before_resize(case: Case, container: Container, kill: OomKill) -> int | None:
    """A resize in place leaves the template as it was."""
    live = next((pod.shape.container(container.name) for pod in case.workload.pods if pod.name == kill.pod), None)
    declared = container.limits.get(MEMORY)
    return declared if live and declared and declared < live.limits.get(MEMORY, 0) else None


def kills_in_status(case: Case) -> list[OomKill]:
    """With those that earlier runs saw, and could not act on. These have the limit from nearer the time."""
    seen = (OomKill(one.pod, one.container_name, one.at.timestamp(), one.limit) for one in case.memory.seen_kills or ())
    every = (*(kill for pod in case.workload.pods for kill in pod.oom_kills), *seen)
    return sorted({(kill.pod, kill.container, int(kill.at)): kill for kill in every}.values(), key=lambda kill: kill.at)


def recorded_kills(history: History, pods: Sequence[Pod], since: int) -> tuple[OomKill, ...]:
    """Only the kernel's count shows a process that was killed in a container that lives on."""
    kills = {}
    for container, counts in history.symptoms.get(OOM_EVENTS, {}).items():
        for pod, series in counts.items():
            live = next((one for one in pods if one.name == pod), None)
            if (at := last_rise(series, live, since)) > since:
                own = live.shape.container(container) if live and live.created_at <= at else None
                limit = _recorded_limit(history, pod, container, at) or (own.limits.get(MEMORY) if own else None)
                kills[pod, container] = OomKill(pod, container, at, limit)
    for container, marks in history.symptoms.get(OOM_KILLED, {}).items():
        for pod in marks:
            kill, other = _recorded_kill(history, pod, container, since), kills.get((pod, container))
            if kill and not (other and other.at > kill.at):
                kills[pod, container] = kill
    return tuple(kills.values())


def last_rise(counts: Series, live: Pod | None, since: float) -> float:
    """Of a counter that is read only once it is above zero. It is 0 for a rise from before the window."""
    present = ~np.isnan(counts.values)
    risen = counts.times[present][np.diff(counts.values[present], prepend=0) > 0]
    at = float(risen[-1]) - counts.step + 1
    if risen[-1] > counts.start:
        return at
    if live and since < live.created_at <= counts.start:
        return max(at, live.created_at)
    return at if at > since + counts.step else 0


def _recorded_kill(history: History, pod: str, container: str, since: int) -> OomKill | None:
    """The reason stays on a container until it ends again, so the kill may be much older than the mark."""
    mark = history.of(OOM_KILLED, container)[pod]
    terminated_at, restarts = (history.of(name, container) for name in (TERMINATED_AT, RESTARTS))
    # A kill within a step is dated to the step's start; 0 is one from before the window.
    at: float = mark.start - mark.step + 1 if mark.start - mark.step > since else 0
    if pod in restarts and (counts := restarts[pod].between(mark.start - mark.step, mark.end)):
        present = ~np.isnan(counts.values)
        risen = counts.times[present][1:][np.diff(counts.values[present]) > 0]
        at = max([at, *(risen - mark.step + 1).tolist()])
    if pod in terminated_at and (stamps := terminated_at[pod].between(mark.start, mark.end)):
        at = float(pooled([stamps]).max())
    if at <= since:
        return None
    return OomKill(pod, container, at, _recorded_limit(history, pod, container, at))


def _recorded_limit(history: History, pod: str, container: str, at: float) -> int | None:
    limits = history.of(LIMITS[MEMORY], container).get(pod)
    return int((limits.between(at, at + 2 * limits.step) or limits).values[0]) if limits else None
