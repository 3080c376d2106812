"""The replay against the HPA controller of kube-controller-manager, sync by sync.

The controller asks for metrics once in each sync, so the metrics API sets the pace: it holds the requests of all HPAs,
and answers them together at a fixed pace. That stands for 15 seconds, and windows and periods are shortened to match.

The controller has no clock but the wall's. A difference therefore counts only in a run that provably kept its pace, and
after any other run the scripts that differed are played again more slowly.
"""

import math
import threading
import time
from dataclasses import dataclass, field

from localcluster import Cluster, objects
from localcluster.metrics_api import metrics_api
from sizewright.domain.history import History
from sizewright.kube.parse_autoscalers import parse_autoscaler
from sizewright.usage.hpa_replay import SYNC_SECONDS
from sizewright.usage.profile import Profile
from tests.integration.support import hpa
from tests.unit import factories

NAMESPACE = "default"
SYNCS = 21
PACES_SECONDS = (2, 5, 15)
REQUEST_MILLICORES = 1000
HALF = {"type": "Utilization", "averageUtilization": 50}
AT_ONCE = {"stabilizationWindowSeconds": 0}


@dataclass(frozen=True)
class Script:
    # Each container's millicores over all pods, in steps of equal length.
    app: list[int]
    proxy: list[int] | None = None
    up: dict | None = None
    down: dict | None = None
    spec: dict = field(default_factory=dict)
    startup_seconds: int = 0

    @property
    def loads(self):
        return {"app": self.app} | ({"proxy": self.proxy} if self.proxy else {})

    def manifest(self, name):
        manifest = hpa(NAMESPACE, name, min_replicas=1, max_replicas=16, cpu=50)
        behavior = {key: rules for key, rules in (("scaleUp", self.up), ("scaleDown", self.down)) if rules}
        manifest["spec"] |= self.spec | ({"behavior": behavior} if behavior else {})
        return manifest


def rate(select="Max", **policies):
    """Each policy is its value and its period."""
    listed = [
        {"type": type_.title(), "value": value, "periodSeconds": seconds}
        for type_, (value, seconds) in policies.items()
    ]
    return AT_ONCE | {"selectPolicy": select, "policies": listed}


def metric(target, container=None):
    if container:
        source = {"name": "cpu", "container": container, "target": target}
        return {"type": "ContainerResource", "containerResource": source}
    return {"type": "Resource", "resource": {"name": "cpu", "target": target}}


SURGE = [1000, 6000, 6000, 6000, 500, 500, 500]
WAVES = [1000, 2300, 2450, 700, 3100, 1900, 400]
SCRIPTS = {
    # 55.9% counts as 55%, which is within the tolerance, as is 45%.
    "tolerance": Script([5000, 5590, 4500, 5600, 5400, 5390, 5000], down=AT_ONCE),
    "range": Script([100, 2000, 9000, 2600, 100, 0, 1800], down=AT_ONCE, spec={"minReplicas": 3, "maxReplicas": 7}),
    "default-window": Script([3000] + [500] * 20),
    "default-rate": Script([500] + [7000] * 6),
    # Without a behavior, the count keeps rising after the spike has passed.
    "default-spike": Script([500, 6000] + [500] * 19),
    "default-policies": Script([500, 7000, 7000, 500, 500, 500, 500], down=AT_ONCE),
    "pods": Script(SURGE, up=rate(pods=(3, 45)), down=rate(pods=(2, 30))),
    "percent": Script(SURGE, up=rate(percent=(60, 30)), down=rate(percent=(30, 45))),
    "select-max": Script(SURGE, up=rate(pods=(2, 30), percent=(50, 45)), down=rate(pods=(2, 45), percent=(40, 30))),
    "select-min": Script(
        SURGE, up=rate("Min", pods=(3, 30), percent=(100, 45)), down=rate("Min", pods=(2, 30), percent=(25, 45))
    ),
    "disabled": Script(WAVES, down=AT_ONCE | {"selectPolicy": "Disabled"}),
    # A policy starts from the count at the start of its period, of which the controller forgets some rises.
    "reversal": Script([1000, 7000, 500, 500, 4000, 500, 500], down=rate(pods=(1, 90))),
    "windows": Script(
        [1000, 3000, 1000, 4000, 3000, 1500, 500],
        up={"stabilizationWindowSeconds": 60},
        down={"stabilizationWindowSeconds": 30},
    ),
    "slow-pods": Script([1000, 3000, 5000, 1400, 4000, 4000, 900], down=AT_ONCE, startup_seconds=60),
    "average-value": Script(
        WAVES, down=AT_ONCE, spec={"metrics": [metric({"type": "AverageValue", "averageValue": "400m"})]}
    ),
    "whole-pod": Script(WAVES, WAVES[::-1], down=AT_ONCE),
    "one-container": Script(WAVES, [3000] * 7, down=AT_ONCE, spec={"metrics": [metric(HALF, "app")]}),
    "two-metrics": Script(
        WAVES,
        WAVES[::-1],
        down=AT_ONCE,
        spec={"metrics": [metric(HALF, "app"), metric({"type": "AverageValue", "averageValue": "600m"}, "proxy")]},
    ),
}


def replayed(name):
    script = SCRIPTS[name]
    step = SYNCS * SYNC_SECONDS // len(script.app)
    cores = {key: {"web-0": factories.series([one / 1000 for one in load], step)} for key, load in script.loads.items()}
    history = History({"cpu": cores})
    workload = factories.workload(*(factories.container(key, cpu=REQUEST_MILLICORES) for key in cores))
    case = factories.case(workload, history, config={"pod-startup-seconds": script.startup_seconds})
    _, autoscaler = parse_autoscaler(script.manifest(name))
    return Profile(case).demand.under(autoscaler, workload.shape).replicas.tolist()


class Pace:
    def __init__(self, seconds, parties):
        self.seconds, self.barrier = seconds, threading.Barrier(parties, self._sleep, timeout=120)
        self.was_kept = True
        self._due = None

    def shortened(self, seconds):
        """It ends between two syncs, so that a delay of under half the pace changes nothing."""
        return max(0, math.ceil(seconds / SYNC_SECONDS) * self.seconds - math.ceil(self.seconds / 2))

    def _sleep(self):
        """All HPAs have asked again, so the controller read its clock for each between the last answer and now."""
        now = time.monotonic()
        if self._due is not None and now - self._due >= self.seconds // 2:
            self.was_kept = False
        # The rest of the time lets the controller's cache see the pods.
        self._due = max((self._due or now) + self.seconds, now + 0.3)
        time.sleep(self._due - now)


class Service:
    """Plays the ReplicaSet controller and the kubelet for one Deployment, and notes its count after each sync."""

    def __init__(self, cluster, name, pace):
        self._cluster, self._name, self._script, self._pace = cluster, name, SCRIPTS[name], pace
        containers = [objects.container(key, f"{REQUEST_MILLICORES}m") for key in self._script.loads]
        replicas = replayed(name)[0]
        self._deployment = cluster.create(objects.deployment(NAMESPACE, name, replicas=replicas, containers=containers))
        # The sync from which each pod is ready, oldest first.
        self._ready_at = {}
        self._requests = self._created = 0
        self._metrics = len(self._script.manifest(name)["spec"]["metrics"])
        self.counts, self.finished = [], threading.Event()
        self._keep_pods(replicas, 0, ready_at=0)

    def create_hpa(self):
        # The server fills in the default policies, whose periods must be shortened too.
        manifest = self._script.manifest(self._name)
        manifest["spec"] = self._cluster.create(manifest, dry_run=True)["spec"]
        for rules in manifest["spec"].get("behavior", {}).values():
            if "stabilizationWindowSeconds" in rules:
                rules["stabilizationWindowSeconds"] = self._pace.shortened(rules["stabilizationWindowSeconds"])
            for policy in rules["policies"]:
                policy["periodSeconds"] = self._pace.shortened(policy["periodSeconds"])
        self._cluster.create(manifest)

    def usage(self):
        sync, nth_metric = divmod(self._requests, self._metrics)
        self._requests += 1
        if 0 < sync <= SYNCS and not nth_metric:
            self.counts.append(self._cluster.get("Deployment", self._name, NAMESPACE)["spec"]["replicas"])
            self._keep_pods(self.counts[-1], sync, ready_at=sync - 1 + self._script.startup_seconds // SYNC_SECONDS)
        if sync >= SYNCS:
            self.finished.set()
            return {}
        if not nth_metric:
            self._pace.barrier.wait()
        ready = [pod for pod, since in self._ready_at.items() if since <= sync]
        loads = {key: load[sync * len(load) // SYNCS] for key, load in self._script.loads.items()}
        # A starting pod burns CPU and serves nothing. The shares of the others add up to the load exactly.
        return {pod: dict.fromkeys(loads, REQUEST_MILLICORES) for pod in self._ready_at} | {
            pod: {key: (load + index) // len(ready) for key, load in loads.items()} for index, pod in enumerate(ready)
        }

    def _keep_pods(self, count, sync, *, ready_at):
        cluster = self._cluster
        while len(self._ready_at) > count:
            cluster.delete("Pod", self._ready_at.popitem()[0], NAMESPACE)
        for name in (name for name, since in self._ready_at.items() if since == sync):
            cluster.patch("Pod", name, NAMESPACE, {"status": self._pod(True)["status"]}, subresource="status")
        while len(self._ready_at) < count:
            self._created += 1
            self._ready_at[cluster.create(self._pod(ready_at <= sync))["metadata"]["name"]] = ready_at

    def _pod(self, ready):
        return objects.pod(self._deployment, self._created, ready=ready)


def played(names, pace):
    """The controller's counts for each script."""
    flags = [
        "--horizontal-pod-autoscaler-sync-period=100ms",
        f"--horizontal-pod-autoscaler-downscale-stabilization={pace.shortened(300)}s",
        f"--concurrent-horizontal-pod-autoscaler-syncs={len(names)}",
    ]
    with Cluster(controllers=["horizontalpodautoscaling"], controller_flags=flags) as cluster:
        services = {name: Service(cluster, name, pace) for name in names}
        with metrics_api(cluster, lambda _, selector: services[selector.removeprefix("app=")].usage()):
            for service in services.values():
                service.create_hpa()
            for name, service in services.items():
                is_finished = service.finished.wait(SYNCS * pace.seconds + 300)
                assert is_finished, cluster.get("HorizontalPodAutoscaler", name, NAMESPACE)["status"]
    return {name: service.counts for name, service in services.items()}


def test_the_replay_gives_the_controllers_count_at_every_sync(needs_servers):
    ours, real = {name: replayed(name) for name in SCRIPTS}, {}
    for seconds in PACES_SECONDS:
        names = [name for name in SCRIPTS if real.get(name) != ours[name]]
        pace = Pace(seconds, len(names))
        real |= played(names, pace)
        if real == ours or pace.was_kept:
            break

    assert ours == real, f"at a pace of {seconds} s, which was {'' if pace.was_kept else 'not '}kept"
    assert all(len(set(one)) > 1 for one in real.values())
