"""Which values of a change could explain a symptom."""

from sizewright.api.follow_up import AppliedChange, ChangeCause, FollowUp
from sizewright.api.values import LIMIT, MAX_REPLICAS, REQUEST, Key, Values
from sizewright.assess.follow_up.symptoms import Symptom
from sizewright.base.errors import Reason
from sizewright.base.units import CPU, MEMORY


def own_suspects(change: AppliedChange, follow_up: FollowUp, symptom: Symptom) -> list[Key]:
    """A limit acts at once, so one that someone else has cut since is a likelier cause than our requests or counts."""

    def blames_limit(one: AppliedChange) -> bool:
        return any(key.field == LIMIT for key in _suspects(one, follow_up.values, symptom))

    theirs = (one for one in follow_up.changes or () if one.cause is ChangeCause.OTHER and one.at >= change.at)
    return (
        []
        if any(map(blames_limit, theirs)) and not blames_limit(change)
        else _suspects(change, follow_up.values, symptom)
    )


def _suspects(change: AppliedChange, values: Values, symptom: Symptom) -> list[Key]:
    """The values that could have caused it. Without any, it is not the change's doing."""
    in_force = change.standing(values)
    cuts = list(filter(change.cuts, in_force))
    raised = [key for key in in_force if key.is_cut(in_force[key], change.earlier[key])]
    # Fewer pods each take more of the load.
    fewer = [key for key in cuts if not key.is_of_container]
    slowing = [key for key in cuts if key[:2] != (REQUEST, MEMORY)]
    own = [key for key in cuts if key.is_of_container and key.container == symptom.container]

    def of(resource: str, *fields: str) -> list[Key]:
        return [key for key in own if key.resource == resource and key.field in fields]

    return {
        Reason.OOM_KILLS: of(MEMORY, REQUEST, LIMIT) or fewer,
        Reason.EVICTIONS: of(MEMORY, REQUEST) or fewer,
        Reason.RESTARTS: of(MEMORY, LIMIT) + of(CPU, LIMIT) or own or fewer,
        Reason.PENDING_PODS: [key for key in raised if key.field != LIMIT],
        **dict.fromkeys((Reason.ERRORS, Reason.SLOW_REQUESTS), slowing),
        Reason.MEMORY_PRESSURE: of(MEMORY, LIMIT) or of(MEMORY, REQUEST) or fewer,
        Reason.THROTTLING: of(CPU, LIMIT) + fewer,
        Reason.CPU_PRESSURE: of(CPU, REQUEST, LIMIT) + fewer,
        Reason.CPU_ABOVE_REQUEST: of(CPU, REQUEST) + fewer,
        Reason.MEMORY_ABOVE_REQUEST: of(MEMORY, REQUEST) or fewer,
        Reason.AT_MAX_REPLICAS: [key for key in cuts if key == MAX_REPLICAS or key.field == REQUEST],
    }[symptom.reason]
