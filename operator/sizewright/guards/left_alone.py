"""Keeps today's values where something else sets or reads them, or where they cannot be vouched for."""

from sizewright.api.hpa_metrics import resource_targets
from sizewright.api.values import Key
from sizewright.base.errors import Reason
from sizewright.base.units import CPU, MEMORY, MIB
from sizewright.domain.advice import Case, NoAdviceError
from sizewright.domain.decision import Plan
from sizewright.domain.history import peak_of
from sizewright.domain.pods import qos_class
from sizewright.usage.profile import Profile

# In cores and bytes.
_NOTHING = {CPU: 0.001, MEMORY: 4 * MIB}


def leave_alone(case: Case, _: Profile, plan: Plan, key: Key) -> Plan:
    request, hpa = plan[key], case.workload.autoscaler
    if key in case.held_keys:
        return plan.keeping(key).saying(
            key, Reason.HELD, f"keeps today's {key.resource}, so that the rest can be merged"
        )
    if name := case.workload.shape.settings.get(key):
        why = f"keeps its {key.resource} request, which a program reads as {name}"
        if not (request.is_fix or request.is_urgent):
            return plan.keeping(key).saying(key, Reason.LEFT_ALONE, why)
        # A higher request would grow the heap with the limit, and the fix would be none.
        if request.present and not request.is_tied:
            return plan.setting({key: request.moved(request.present, "today's value")}).saying(
                key, Reason.LEFT_ALONE, why
            )
    if _would_lose_its_class(case, key) and not (request.is_fix or request.value == request.present):
        why = "since its VPA moves no limit and the pod would become Burstable; qos: may-change allows that"
        return plan.keeping(key).saying(key, Reason.LEFT_ALONE, f"keeps its {key.resource}, {why}")
    is_scaled_on = hpa and hpa.rivals and any(one.resource == key.resource for one in resource_targets(hpa.metrics))
    return plan.keeping(key) if is_scaled_on and not request.is_fix else plan


def _would_lose_its_class(case: Case, key: Key) -> bool:
    workload = case.workload
    is_split = workload.is_set_by_vpa(key) and not workload.is_set_by_vpa(key.limit)
    return is_split and not case.config.common.qos and qos_class(workload.shape) == "Guaranteed"


def screen_placeholders(case: Case) -> None:
    """Each sign alone is also that of a real workload."""
    workload, usage = case.workload, case.history.usage
    names = (one.image.partition("@")[0].rpartition("/")[2].partition(":")[0] for one in workload.shape.running)
    is_pause = bool(workload.shape.running) and all(name == "pause" or name.startswith("pause-") for name in names)
    gives_way = any(pod.priority < 0 for pod in workload.pods)
    if is_pause or gives_way:
        peaks = [(peak_of(pods), _NOTHING[resource]) for resource, each in usage.items() for pods in each.values()]
        if (is_pause and gives_way) or (peaks and all(peak < nothing for peak, nothing in peaks)):
            raise NoAdviceError(Reason.PLACEHOLDER, "its pods do nothing but hold room free, so it is left alone")
