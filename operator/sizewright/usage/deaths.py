"""Every way in which a container has died within its memory window."""

from sizewright.domain.advice import Case
from sizewright.domain.history import RESTARTED
from sizewright.domain.pods import Container, Death
from sizewright.usage.kills import kills_of, last_rise


def deaths_of(case: Case, container: Container) -> list[Death]:
    """The latest comes last."""
    name, workload = container.name, case.workload
    since = case.now - case.config.of(name).mem_model_history_length
    deaths = [one for one in deaths_in_status(case) if one.container == name]
    for pod, counts in case.history.of(RESTARTED, name).items():
        live = next((one for one in workload.pods if one.name == pod), None)
        at = last_rise(counts, live, since)
        # A pod that is still there tells the cause itself.
        if live is None or at < live.created_at:
            deaths.append(Death(pod, name, at, "was restarted with no cause on record"))
    kills = [(kill.pod, kill.at) for kill in kills_of(case, container)]
    kills += [("", stored.at.timestamp())] if (stored := case.memory.kill_of(name)) else []
    deaths += (Death(pod, name, at, "was OOM-killed") for pod, at in kills)
    return sorted((one for one in deaths if since < one.at), key=lambda one: one.at)


def deaths_in_status(case: Case) -> list[Death]:
    """With those that earlier runs saw."""
    seen = case.memory.deaths or ()
    return [
        *(Death(one.pod, one.container_name, one.at.timestamp(), one.message, one.usage) for one in seen),
        *(one for pod in case.workload.pods for one in pod.deaths),
    ]
