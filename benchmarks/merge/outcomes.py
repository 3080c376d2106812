"""What became of a workload's pods, as the kubelet and the pods themselves tell it."""

from collections import Counter
from dataclasses import dataclass, field

from localcluster.api import Object
from localcluster.node import workloads

HARMS = KILLED, EVICTED, RESTARTED, NEVER_READY = "killed", "evicted", "restarted", "never Ready"

_READY_WITHIN_SECONDS = 120
_SIGKILL = 137


@dataclass
class Outcome:
    """Of one workload with one set of values."""

    manifest: Object
    # By the name of the pod. A status holds only the last ending, so what was seen once is kept.
    _harms: dict[str, set[str]] = field(default_factory=dict)
    _unready_since: dict[str, float] = field(default_factory=dict)
    _restarts: dict[str, int] = field(default_factory=dict)
    _has_run: set[str] = field(default_factory=set)
    children_killed: int = 0
    children: int = 0
    # The seconds from the merge until the adviser called it regressed.
    caught_after: float | None = None
    # What its pod used, in millicores and bytes.
    used: dict[str, int] = field(default_factory=dict)

    def see(self, pod: Object, now: float) -> None:
        name, status = pod["metadata"]["name"], pod["status"]
        harms, reports = self._harms.setdefault(name, set()), workloads.container_statuses(pod)
        self._restarts[name] = sum(one["restartCount"] for one in reports)
        self._unready_since.setdefault(name, now)
        # The wait for the one core, while all pods are replaced, is not the pod's doing.
        if name not in self._has_run and any("waiting" not in one["state"] or one["restartCount"] for one in reports):
            self._has_run.add(name)
            self._unready_since[name] = now
        if workloads.is_ready(pod) or workloads.eviction(pod) or status["phase"] == "Succeeded":
            self._unready_since.pop(name, None)
        if workloads.eviction(pod):
            harms.add(EVICTED)
        elif any(one["reason"] == "OOMKilled" or one["exitCode"] == _SIGKILL for one in workloads.endings(pod)):
            harms.add(KILLED)
        elif status["phase"] == "Failed" or self._restarts[name]:
            harms.add(RESTARTED)

    def read(self, log: str) -> None:
        """No status shows a killed child."""
        self.children_killed += log.count("a child was killed")
        self.children += log.count("a child ")

    def close(self, now: float) -> None:
        if not self._harms:
            raise RuntimeError(f"No pod of {self.manifest['metadata']['name']} was seen")
        for name, since in self._unready_since.items():
            if now - since > _READY_WITHIN_SECONDS:
                self._harms[name].add(NEVER_READY)

    @property
    def pods(self) -> Counter[str]:
        """How many came to each harm. A pod that was killed does not count as restarted too."""
        return Counter(harm for one in self._harms.values() for harm in one - ({RESTARTED} if KILLED in one else set()))

    def is_worse_than(self, today: "Outcome") -> bool:
        # A child that is still to come could be the next to die.
        allowed = (self.children + 2) * today.children_killed / max(today.children, 1)
        restarts, usual = (sum(one._restarts.values()) for one in (self, today))
        return bool(self.pods - today.pods) or restarts > 2 * usual or self.children_killed > allowed
