"""One round: the workloads run as they are, and then with each adviser's values."""

import copy
import time
from collections.abc import Mapping, Sequence

from benchmarks.merge.advisers import CPU_WINDOW_SECONDS, Sizewright, krr_formula, used
from benchmarks.merge.outcomes import Outcome
from benchmarks.merge.subjects import NAMESPACE, Subject
from localcluster import wait_for
from localcluster.api import Object
from localcluster.node import Node, images, workloads

TODAY, USUAL = "Today", "Sizewright"

# The window of a rate reaches back this far before its step.
_RATE_SECONDS = 90
_WATCH_SECONDS = 200
_LOOK_SECONDS = 20
_LATER_SECONDS = 90
_CLIENT_SECONDS = 300
_STEPS = 3


def run(subjects: Sequence[Subject]) -> dict[str, dict[str, Outcome]]:
    """By adviser, and by workload."""
    # As on cgroup v1, a kill takes one process. Otherwise no container would outlive a child.
    with Node([images.REDIS, images.CATALOG], kubelet={"singleProcessOOMKill": True}) as node:
        node.create_namespace(NAMESPACE)
        manifests = [subject.manifest for subject in subjects]
        today = _Phase(node, subjects, manifests, TODAY)
        wait_for(today.is_running, 600, what="the workloads to start", interval=2)
        today.watch(_RATE_SECONDS + CPU_WINDOW_SECONDS, with_later_demand=False)
        stepper = Sizewright(node, {"mem-limit": "request"})
        usual, by_krr, step = (
            Sizewright(node).merged(manifests),
            krr_formula(node, manifests),
            stepper.merged(manifests),
        )
        usage = {one["metadata"]["name"]: used(node, one) for one in manifests}
        today.watch(_LATER_SECONDS if any(subject.later for subject in subjects) else 0)
        outcomes = {TODAY: today.close()}
        for name, outcome in outcomes[TODAY].items():
            outcome.used = usage[name]

        def watched(name: str, merged: Sequence[Object], adviser: Sizewright | None = None) -> None:
            phase = _Phase(node, subjects, merged, name)
            for _ in range(_WATCH_SECONDS // _LOOK_SECONDS):
                phase.watch(_LOOK_SECONDS)
                if adviser:
                    phase.ask(adviser, outcomes[TODAY])
            outcomes[name] = phase.close()

        watched(USUAL, usual)
        for number in range(1, _STEPS + 1):
            watched(f"`mem-limit: request`, step {number}", step, stepper)
            step = stepper.merged(step) if number < _STEPS else step
        # Its kills come last, since they would be in the history of every later step.
        watched("KRR's formula", by_krr)
        return outcomes


class _Phase:
    """Applies the manifests. Every pod is replaced, also where its values stay, so each phase is the same test."""

    def __init__(self, node: Node, subjects: Sequence[Subject], manifests: Sequence[Object], name: str) -> None:
        print(f"{time.strftime('%X')} {name}: {', '.join(subject.name for subject in subjects)}", flush=True)
        self._cluster, self._name = node.cluster, name
        self._outcomes = {one["metadata"]["name"]: Outcome(one) for one in manifests}
        self._later = {subject.name: subject.later for subject in subjects if subject.later}
        self._began = time.monotonic()
        self._clients: dict[str, str] = {}
        for manifest in copy.deepcopy(manifests):
            workloads.pod_template(manifest)["metadata"]["annotations"] = {"phase": name}
            self._cluster.apply(manifest)

    def is_running(self) -> bool:
        return {_workload_of(pod) for pod in self._look() if workloads.is_ready(pod)} == self._outcomes.keys()

    def watch(self, seconds: float, *, with_later_demand: bool = True) -> None:
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            for pod in filter(workloads.is_ready, self._look()):
                if with_later_demand and (client := self._later.pop(_workload_of(pod), None)):
                    spec = {"containers": [client(pod["status"]["podIP"])], "restartPolicy": "Never"}
                    metadata = {"generateName": "client-", "namespace": NAMESPACE}
                    made = self._cluster.create({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})
                    self._clients[_workload_of(pod)] = made["metadata"]["name"]
            time.sleep(2)

    def ask(self, adviser: Sizewright, today: Mapping[str, Outcome]) -> None:
        """Whether it has caught the harm that has been done so far."""
        harmed = {
            name for name, one in self._outcomes.items() if one.caught_after is None and one.is_worse_than(today[name])
        }
        for name in harmed & adviser.regressed() if harmed else ():
            self._outcomes[name].caught_after = time.monotonic() - self._began

    def close(self) -> dict[str, Outcome]:
        wait_for(self._is_served, _CLIENT_SECONDS, what="the clients to finish", interval=2)
        for pod in self._look():
            log = self._cluster.kubectl("logs", "-n", NAMESPACE, pod["metadata"]["name"], "-c", "app", check=False)
            if log.returncode and workloads.is_ready(pod):
                raise RuntimeError(f"The log of {pod['metadata']['name']} cannot be read: {log.stderr}")
            self._outcomes[_workload_of(pod)].read(log.stdout)
        for outcome in self._outcomes.values():
            outcome.close(time.monotonic())
        return self._outcomes

    def _is_served(self) -> bool:
        """Until its client has finished, or its pod has come to harm, a workload has shown nothing."""
        self._look()
        phases = {
            name: self._cluster.get("Pod", one, NAMESPACE)["status"]["phase"] for name, one in self._clients.items()
        }
        return all(phase == "Succeeded" or self._outcomes[name].pods for name, phase in phases.items())

    def _look(self) -> list[Object]:
        listed = self._cluster.list("Pod", NAMESPACE)
        pods = [pod for pod in listed if pod["metadata"].get("annotations", {}).get("phase") == self._name]
        for pod in pods:
            self._outcomes[_workload_of(pod)].see(pod, time.monotonic())
        return pods


def _workload_of(pod: Object) -> str:
    return str(pod["metadata"]["labels"]["app"])
