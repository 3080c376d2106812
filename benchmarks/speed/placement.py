"""What the scheduling checks, the estimate of nodes and the bill add to a run on a large cluster."""

import multiprocessing
import os
import random
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil

from benchmarks.speed.meter import peak_mib
from localcluster import Cluster, MiB, objects
from localcluster.api import Object
from sizewright.api.analytics import AnalyticsType
from sizewright.api.bill import Bill
from sizewright.api.objects import TargetRef
from sizewright.assess.bill.resizings import POINTS, Resizing, Sizing, Stage
from sizewright.assess.scheduling.planner import Planner
from sizewright.assess.scheduling.pod_table import NewPods
from sizewright.base.units import CPU, GIB, MEMORY
from sizewright.config.layers import resolve_config
from sizewright.config.prices import parse_prices
from sizewright.domain.cluster import INSTANCE_TYPE, Snapshot
from sizewright.domain.constraints import HOSTNAME
from sizewright.domain.pods import values_of
from sizewright.domain.prices import NodePrices
from sizewright.domain.workload import Workload
from sizewright.engine.billing import BillOptions, draw_up
from sizewright.kube.client import KubeClient
from sizewright.kube.cluster_view import PODS, ClusterView
from sizewright.kube.kubeconfig import KubeSettings
from sizewright.kube.parse_constraints import parse_constraints
from sizewright.kube.parse_pods import parse_pod
from sizewright.kube.parse_shapes import parse_shape

NODES, WORKLOADS, REPLICAS, NAMESPACES = 500, 1500, 10, 50
_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


def placement() -> None:
    with Cluster() as cluster:
        _load(cluster)
        print(f"\n{NODES} nodes, {WORKLOADS * REPLICAS} pods, {WORKLOADS} proposals\n", flush=True)
        # A new process, so that memory which loading freed does not hide what is taken.
        process = multiprocessing.get_context("spawn").Process(target=_measure, args=(cluster.kubeconfig,))
        process.start()
        process.join()
        if process.exitcode:
            raise RuntimeError("the measurement failed")


def _template(index: int, cpu_factor: float = 1) -> Object:
    labels, millicores = {"app": f"app-{index}"}, random.Random(index).choice([100, 250, 500, 1000])
    selector = {"labelSelector": {"matchLabels": labels}}
    rules: list[Object] = [
        {},
        {"affinity": {"podAntiAffinity": {_REQUIRED: [selector | {"topologyKey": HOSTNAME}]}}},
        {
            "topologySpreadConstraints": [
                selector | {"topologyKey": "zone", "maxSkew": 2, "whenUnsatisfiable": "DoNotSchedule"}
            ]
        },
        {"nodeSelector": {"pool": "general"}, "priorityClassName": "high"},
        {"tolerations": [{"key": "batch", "operator": "Exists"}]},
    ]
    containers = [objects.container(cpu=f"{int(millicores * cpu_factor)}m", memory="1Gi"), objects.container("proxy")]
    return {
        "metadata": {"namespace": f"team-{index % NAMESPACES}", "labels": labels},
        "spec": {"containers": containers, **rules[index % len(rules)]},
    }


def _load(cluster: Cluster) -> None:
    cluster.create_all(objects.namespace(f"team-{index}") for index in range(NAMESPACES))
    cluster.create(
        {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": {"name": "high"}, "value": 100}
    )
    for index in range(NODES):
        name = f"node-{index}"
        labels = {HOSTNAME: name, "zone": f"zone-{index % 3}", "pool": "general"}
        labels |= {"karpenter.sh/nodepool": "general", INSTANCE_TYPE: "type-32"}
        status = {"allocatable": {"cpu": "32", "memory": "128Gi", "pods": "110"}}
        cluster.request("POST", "/api/v1/nodes", {"metadata": {"name": name, "labels": labels}, "status": status})
        # This also replaces the not-ready taint that admission adds.
        taints = [{"key": "batch", "effect": "NoSchedule"}] if index % 10 == 0 else []
        cluster.patch("Node", name, None, {"spec": {"taints": taints}})
    cluster.create_all(_pods(cluster))


def _pods(cluster: Cluster) -> Iterator[Object]:
    templates = [_template(index) for index in range(WORKLOADS)]
    owners = cluster.create_all(
        objects.stateful_set(one["metadata"]["namespace"], f"app-{index}", pod_spec=one["spec"])
        for index, one in enumerate(templates)
    )
    for index, owner in enumerate(owners):
        first = random.Random(index).randrange(NODES)
        for replica, pod in enumerate(objects.pods(owner, REPLICAS)):
            pod["spec"]["nodeName"] = f"node-{(first + replica) % NODES}"
            yield pod


def _proposals(client: KubeClient) -> list[NewPods]:
    """A run has listed the workloads and their pods before these checks start."""
    live = defaultdict(list)
    for pod in client.list(PODS.path(), parse_pod):
        live[pod.labels["app"]].append(pod)
    proposals = []
    for index in range(WORKLOADS):
        template, name = _template(index, random.Random(-index).choice([0.3, 0.5, 0.5, 1, 2])), f"app-{index}"
        if index % 50 == 3:
            # Large enough to need preemption.
            template["spec"]["containers"] = [objects.container(cpu="28")]
        ref = TargetRef(
            api_version="apps/v1", kind="StatefulSet", namespace=template["metadata"]["namespace"], name=name
        )
        workload = Workload(ref, pods=tuple(live[name]), constraints=parse_constraints(template))
        proposals.append(NewPods(workload, parse_shape(template["spec"]), REPLICAS + index % 5 - 2, 3 * REPLICAS))
    return proposals


def _measure(kubeconfig: Path) -> None:
    client = KubeClient(KubeSettings(kubeconfig))
    proposals = _proposals(client)
    before = psutil.Process().memory_info().rss // MiB
    with ThreadPoolExecutor(1) as pool:
        work = pool.submit(_stages, client, proposals)
        peak = peak_mib(os.getpid(), work.done)
    print("| Stage | Wall | CPU | |\n|---|---|---|---|", *work.result(), sep="\n")
    print(f"\nMemory added at the peak: {peak - before} MiB", flush=True)


def _bill(cluster: ClusterView, snapshot: Snapshot, proposals: list[NewPods]) -> Bill:
    """Each of the three stages has requests of its own, and there are other types to choose from."""
    advice, generator = {}, np.random.default_rng(0)
    for one in proposals:
        values, ref = values_of(one.shape.containers), one.workload.ref
        last = {key: int(value or 0) * 4 // 5 for key, value in values.items() if value}
        stages = dict(zip(Stage, (Sizing(each, None) for each in ({}, values, last)), strict=True))
        peaks = {
            ("app", name): generator.uniform(0.2, 0.8, POINTS) * size for name, size in ((CPU, 100), (MEMORY, GIB))
        }
        advice[ref.namespace, one.workload.key] = Resizing({}, stages, peaks, (0.05, 0.5))
    types = {
        f"type-{cores}": {"onDemand": cores * 0.05, "cpu": cores, "memory": f"{4 * cores}Gi"} for cores in (8, 16, 32)
    }
    types["lean-32"] = {"onDemand": 1.3, "cpu": 32, "memory": "64Gi"}
    prices = NodePrices.listed(parse_prices({"instanceTypes": types}, "prices"), "prices")
    config = resolve_config(AnalyticsType.RESOURCE, [])
    return draw_up(cluster, snapshot, prices, config, advice, int(time.time()), BillOptions()).bill()


def _stages(client: KubeClient, proposals: list[NewPods]) -> list[str]:
    rows, marks = [], [(time.perf_counter(), time.process_time())]

    def done(stage: str, remark: str = "", since: int = -1) -> None:
        wall, cpu = marks[since]
        marks.append((time.perf_counter(), time.process_time()))
        rows.append(f"| {stage} | {marks[-1][0] - wall:.1f} s | {marks[-1][1] - cpu:.1f} s | {remark} |")

    planner = Planner(snapshot := (cluster := ClusterView(client)).snapshot())
    done("list and index")
    reasons = Counter(planner.check(proposed, visible_namespace=None)[0].reason for proposed in proposals)
    done("checks", ", ".join(f"{count} {reason}" for reason, count in reasons.most_common()))
    done("estimate of nodes", planner.estimate_nodes(proposals).message)
    bill = _bill(cluster, snapshot, proposals)
    done(
        "bill",
        ", ".join(f"{one.present.nodes}, {one.tidied.nodes} and {one.proposed.nodes} nodes" for one in bill.pools),
    )
    done("all", since=0)
    return rows
