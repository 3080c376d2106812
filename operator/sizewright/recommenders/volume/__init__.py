"""Volume: a PersistentVolume that nothing mounts, and that no workload is waiting to mount."""

from sizewright.config.keys import Keys
from sizewright.domain.idle import Gauge, IdleRecommender, InUse, Unused, Users, Volume
from sizewright.domain.workload import Workload

_MOUNTS = 'max_over_time(kube_pod_spec_volumes_persistentvolumeclaims_info{pod!=""$labels}[$step])'
_CLAIM = ("namespace", "persistentvolumeclaim")
_USED = Gauge(f"count by (namespace, persistentvolumeclaim) ({_MOUNTS})", _CLAIM)
# An allow-list may drop the mounts and keep the claims, and all would then look idle.
_WATCHED = Gauge(
    'count by (namespace, persistentvolumeclaim) (max_over_time(kube_persistentvolumeclaim_info{namespace!=""$labels}'
    f"[$step])) and on () count({_MOUNTS})",
    _CLAIM,
)


def _judge(volume: Volume, _: Keys, users: Users) -> InUse | Unused:
    if volume.claim is None:
        return Unused("it is bound to no claim", since=volume.phase_since)
    namespace, name = volume.claim
    subject = f"its claim {namespace}/{name}"
    if pod := next((pod for pod in users.pods(namespace) if name in pod.claims), None):
        return InUse(f"pod {pod.name} mounts {subject}")
    if workload := next((one for one in users.workloads(namespace) if _would_mount(one, name)), None):
        return InUse(f"{subject} belongs to {workload.ref.kind} {workload.ref.name}, which mounts it when it runs")
    claim = next((one for one in users.claims(namespace) if one.name == name), None)
    if claim and claim.owner:
        return InUse(f"{subject} belongs to {claim.owner.kind} {claim.owner.name}")
    used = users.history(_USED).get(volume.claim)
    if not (volume.is_bound or claim):
        return Unused(f"{subject} no longer exists", used, since=volume.phase_since)
    return Unused(f"no pod mounts {subject}, and no workload names it", used, users.history(_WATCHED).get(volume.claim))


def _would_mount(workload: Workload, claim: str) -> bool:
    """A StatefulSet keeps the claims of all its ordinals, for when it is scaled up again."""
    stem, _, ordinal = claim.rpartition("-")
    stems = (f"{template}-{workload.ref.name}" for template in workload.claim_templates)
    return claim in workload.claims or (ordinal.isdecimal() and stem in stems)


VOLUME = IdleRecommender(kind="PersistentVolume", judge=_judge)
