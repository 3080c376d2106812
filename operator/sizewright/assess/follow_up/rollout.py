"""Which pods a change has reached, and since when. The history does not record what a pod ran with."""

from sizewright.api.follow_up import AppliedChange
from sizewright.api.values import Values
from sizewright.base.units import CPU
from sizewright.domain.history import History
from sizewright.domain.pods import Pod
from sizewright.domain.workload import Workload


def reached_at(change: AppliedChange, values: Values, workload: Workload, history: History) -> float | None:
    """When the first pod ran with the values of the change. None while the rollout has brought none to life."""
    at, in_force = change.at.timestamp(), change.standing(values)
    if not _resizes(in_force):
        return at
    births = [pod.created_at for pod in workload.pods if pod.has_values(in_force) and _has_run(pod)]
    if not workload.is_stateful and all(pod.has_values(in_force) for pod in workload.active_pods):
        live, sampled = {pod.name for pod in workload.pods}, _births(history)
        # A service's pod that is there from the start of the history may be of any age.
        since = at if workload.is_batch else max(at, min(sampled.values(), default=at) + 1)
        births += (born for name, born in sampled.items() if born >= since and name not in live)
    return max(at, min(births)) if births else None


def unreached(change: AppliedChange, values: Values, workload: Workload, history: History) -> set[str]:
    """The pods, live or gone, that have not run with the values of the change."""
    in_force, live = change.standing(values), {pod.name for pod in workload.pods}
    names = {pod.name for pod in workload.pods if not pod.has_values(in_force)}
    if not _resizes(in_force):
        return names
    gone = {name: born for name, born in _births(history).items() if name not in live}
    if change.reached_at is None:
        return names | gone.keys()
    # A name may be that of several pods in turn, and a VPA may resize a pod that runs.
    if workload.is_stateful or workload.vpa:
        return names
    return names | {name for name, born in gone.items() if born < change.reached_at.timestamp() - 1}


def _resizes(values: Values) -> bool:
    return any(key.is_of_container for key in values)


def _has_run(pod: Pod) -> bool:
    return pod.ready_since is not None or bool(pod.restarts or pod.oom_kills) or not pod.active


def _births(history: History) -> dict[str, float]:
    """Each pod's first sample."""
    births: dict[str, float] = {}
    for pods in history.usage.get(CPU, {}).values():
        for name, series in pods.items():
            births[name] = min(births.get(name, series.start), series.start)
    return births
