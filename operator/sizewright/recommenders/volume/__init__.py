"""Volume: a PersistentVolume that nothing mounts, and that no workload is waiting to mount."""

from functools import partial

from sizewright.config.keys import Keys
from sizewright.domain.idle import Consumers, Gauge, IdleRecommender, InUse, Unused, Volume
from sizewright.domain.pods import Pod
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


def _judge(volume: Volume, _: Keys, users: Consumers) -> InUse | Unused:
    if volume.owner:
        return InUse(f"it belongs to {volume.owner.kind} {volume.owner.name}")
    # Binding or releasing it is a use too, as in a restore or a migration.
    unused = partial(Unused, touched=volume.phase_since, since=None if volume.phase == "Bound" else volume.phase_since)
    if volume.claim is None:
        return unused("it is bound to no claim")
    namespace, name = volume.claim
    subject = f"its claim {namespace}/{name}"
    claim = next((one for one in users.claims(namespace) if one.name == name), None)
    if claim and volume.phase == "Released" and claim.volume not in ("", volume.ref.name):
        return unused(f"{subject} was deleted, and the new claim of that name has another volume")
    if claim and claim.is_ignored:
        return InUse(f"{subject} has the ignore annotation")
    if pod := next((pod for pod in users.pods(namespace) if name in pod.claims), None):
        return InUse(f"pod {pod.name} mounts {subject}")
    if workload := next((one for one in users.workloads(namespace) if _would_mount(one, name)), None):
        return InUse(f"{subject} belongs to {workload.ref.kind} {workload.ref.name}, which mounts it when it runs")
    if pod := next((pod for pod in users.pods(namespace) if _is_of_same_set(pod, name)), None):
        return InUse(f"{subject} belongs to the same set as pod {pod.name}, which may be scaled up again")
    if claim and claim.owner:
        return InUse(f"{subject} belongs to {claim.owner.kind} {claim.owner.name}")
    used = users.history(_USED).get(volume.claim)
    if claim is None and volume.phase == "Available":
        return unused(f"it is reserved for claim {namespace}/{name}, which does not exist", used)
    if claim is None:
        return unused(f"{subject} no longer exists", used)
    return unused(f"no pod mounts {subject}, and no workload names it", used, users.history(_WATCHED).get(volume.claim))


def _would_mount(workload: Workload, claim: str) -> bool:
    """A StatefulSet keeps the claims of all its ordinals, for when it is scaled up again."""
    stem, _, ordinal = claim.rpartition("-")
    stems = (f"{template}-{workload.ref.name}" for template in workload.claim_templates)
    return claim in workload.claims or (ordinal.isdecimal() and stem in stems)


def _is_of_same_set(pod: Pod, claim: str) -> bool:
    """Operators with sets of their own, such as Strimzi, name claims as a StatefulSet does."""
    stem, _, ordinal = claim.rpartition("-")
    own = (one.rpartition("-")[0] for one in pod.claims if one.endswith(f"-{pod.name}"))
    return ordinal.isdecimal() and stem in own


VOLUME = IdleRecommender(kind="PersistentVolume", judge=_judge)
