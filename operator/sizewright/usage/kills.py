"""The OOM kills of a container, from pod status and from kube-state-metrics."""

import numpy as np

from sizewright.base.units import MEMORY
from sizewright.domain.advice import Case
from sizewright.domain.history import LIMITS, OOM_KILLED, RESTARTS, TERMINATED_AT, History, pooled
from sizewright.domain.pods import Container, OomKill


def kills_of(case: Case, container: Container) -> list[OomKill]:
    """A pod's status has the exact time. The series have the limit of that time, which a resize may have changed."""
    recorded = {kill.pod: kill for kill in case.history.oom_kills if kill.container == container.name}
    kills = dict(recorded)
    for kill in kills_in_status(case):
        if kill.container == container.name:
            twin = recorded.get(kill.pod)
            kills[kill.pod] = kill._replace(limit=twin.limit) if twin and twin.limit and twin.at <= kill.at else kill
    since = case.now - case.config.of(container.name).mem_model_history_length
    return [kill for kill in kills.values() if kill.at > since]


def kills_in_status(case: Case) -> list[OomKill]:
    """With those that earlier runs saw, and could not act on. These have the limit from nearer the time."""
    seen = (OomKill(one.pod, one.container_name, one.at.timestamp(), one.limit) for one in case.memory.seen_kills or ())
    every = (*(kill for pod in case.workload.pods for kill in pod.oom_kills), *seen)
    return sorted({(kill.pod, kill.container, int(kill.at)): kill for kill in every}.values(), key=lambda kill: kill.at)


def recorded_kills(history: History, since: int) -> tuple[OomKill, ...]:
    return tuple(
        kill
        for container, marks in history.symptoms.get(OOM_KILLED, {}).items()
        for pod in marks
        if (kill := _recorded_kill(history, pod, container, since))
    )


def _recorded_kill(history: History, pod: str, container: str, since: int) -> OomKill | None:
    """The reason stays on a container until it ends again, so the kill may be much older than the mark."""
    mark = history.of(OOM_KILLED, container)[pod]
    terminated_at, restarts, limits = (
        history.of(name, container) for name in (TERMINATED_AT, RESTARTS, LIMITS[MEMORY])
    )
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
    limit = limits[pod].between(at, at + 2 * mark.step) or limits[pod] if pod in limits else None
    return OomKill(pod, container, at, int(limit.values[0]) if limit else None)
