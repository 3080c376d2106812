"""Our verdicts beside those of kube-scheduler."""

import random
from collections import Counter
from dataclasses import dataclass
from itertools import zip_longest

import pytest

from localcluster import Cluster, objects
from localcluster.process import wait_for
from sizewright.assess.bill.statement import Statement
from sizewright.assess.scheduling.planner import Planner
from sizewright.domain.constraints import HOSTNAME
from sizewright.kube.client import KubeClient
from sizewright.kube.cluster_view import ClusterView
from sizewright.kube.kubeconfig import KubeSettings
from tests.unit.assess.scheduling_objects import REQUIRED, apart, near, node, pod, proposal, resizing, spread
from tests.unit.bill import estates

CASES = 160
GPU = "example.com/gpu"
PORT = [{"containerPort": 80, "hostPort": 8080}]


@pytest.fixture(scope="module")
def running(needs_servers):
    """A cluster of its own, since nodes would show in every other test's advice."""
    with Cluster(scheduler=True) as cluster:
        for name, value, policy in (("low", -10, None), ("high", 100, None), ("patient", 100, "Never")):
            kind = {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass"}
            cluster.create(kind | {"metadata": {"name": name}, "value": value, "preemptionPolicy": policy})
        yield cluster


@pytest.fixture
def cluster(running):
    yield running
    running.request("DELETE", "/api/v1/nodes")


def plan(kubeconfig):
    client = KubeClient(KubeSettings(kubeconfig))
    return Planner(ClusterView(client).snapshot())


def add_nodes(cluster, nodes):
    cluster.create_all(nodes)
    for one in nodes:
        # Admission taints a new node as not ready.
        cluster.patch("Node", one["metadata"]["name"], None, {"spec": one["spec"]})


@dataclass
class Case:
    name: str
    nodes: list
    pods: list
    template: dict
    replicas: int

    def new_pods(self):
        metadata = self.template["metadata"]
        return [self.template | {"metadata": metadata | {"name": f"new-{index}"}} for index in range(self.replicas)]


def random_node(rng, case, index):
    labels = {"case": case, "rank": str(index)} | ({"zone": rng.choice("xyz")} if rng.random() < 0.9 else {})
    effect = rng.choice(["NoSchedule", "NoExecute", "PreferNoSchedule"])
    return node(
        f"{case}-{index}",
        rng.choice([4, 6, 8]),
        labels=labels,
        allocatable={GPU: str(rng.randint(0, 2)), "pods": rng.choice(["3", "110", "110"])},
        unschedulable=rng.random() < 0.1,
        taints=[{"key": "team", "value": rng.choice("ab"), "effect": effect}] if rng.random() < 0.25 else [],
    )


def random_resident(rng, case, name, on):
    rule = apart("web", rng.choice([HOSTNAME, "zone"])) if rng.random() < 0.07 else {}
    app, priority = rng.choice(["db", "db", "cache", "web"]), rng.choice(["low", "", "", "high"])
    raw = pod(name, on, rng.randint(1, 3), namespace=case, app=app, owner=None, priorityClassName=priority, **rule)
    if rng.random() < 0.15:
        raw["spec"]["containers"][0]["ports"] = PORT
    if rng.random() < 0.4:
        pending = rng.choice([None, "Deferred", "Infeasible"])
        resizing(raw, allocated=rng.randint(1, 4), actuated=rng.randint(1, 4), pending=pending)
    return raw


def random_case(seed):
    rng, case = random.Random(seed), f"case-{seed}"
    nodes = [random_node(rng, case, index) for index in range(rng.randint(2, 4))]
    names = [one["metadata"]["name"] for one in nodes]
    pods = [random_resident(rng, case, f"{on}-{index}", on) for on in names for index in range(rng.randint(0, 3))]
    key = rng.choice([HOSTNAME, "zone"])
    rank = {"matchExpressions": [{"key": "rank", "operator": rng.choice(["Gt", "Lt", "In", "NotIn"]), "values": ["1"]}]}
    # One rule to a case: with several, the count can depend on the scheduler's random choice among equal nodes.
    rule = rng.choice(
        [
            {},
            apart("web", key),
            apart("db", key),
            near("db", key),
            spread("web", key, rng.randint(1, 2)),
            spread("web", key, minDomains=rng.randint(1, 4), nodeTaintsPolicy="Honor"),
            {"affinity": {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": [rank]}}}},
            {"containers": [objects.container(limits={GPU: "1"})]},
            {"containers": [objects.container() | {"ports": PORT}]},
            {"initContainers": [objects.container("side", "1", native_sidecar=True), objects.container("init", "3")]},
            {"resources": {"requests": {"cpu": "5"}}},
        ]
    )
    template = pod(
        "web",
        cpu=rng.choice([1, 2, 3, 4, 5]),
        namespace=case,
        owner=None,
        nodeSelector={"case": case},
        priorityClassName=rng.choice(["", "high", "high", "patient"]),
        tolerations=rng.choice([[], [{"key": "team", "value": "a"}], [{"operator": "Exists"}]]),
        **rule,
    )
    return Case(case, nodes, pods, template, rng.randint(1, 4))


def verdicts(cluster, pods):
    """Creates the pods, and returns the namespaces in which the scheduler bound one. It has refused the others."""
    names = {(one["metadata"]["namespace"], one["metadata"]["name"]) for one in cluster.create_all(pods)}

    def is_refused(status):
        return any(one["type"] == "PodScheduled" and one["status"] == "False" for one in status.get("conditions", ()))

    def all_decided():
        found = [one for one in cluster.list("Pod") if (one["metadata"]["namespace"], one["metadata"]["name"]) in names]
        waiting = [one["status"] for one in found if not one["spec"].get("nodeName")]
        return all(is_refused(one) and not one.get("nominatedNodeName") for one in waiting) and found

    decided = wait_for(all_decided, 300, what="the scheduler", interval=0.5)
    return {one["metadata"]["namespace"] for one in decided if one["spec"].get("nodeName")}


def wait_until_the_scheduler_has_seen_everything(cluster):
    """Its watches keep their order, so it knows all nodes and pods once it binds the last pod to the last node."""
    add_nodes(cluster, [node("last", taints=[{"key": "last", "effect": "NoSchedule"}])])
    only_there = {"nodeSelector": {HOSTNAME: "last"}, "tolerations": [{"key": "last", "operator": "Exists"}]}
    cluster.create(pod("last", namespace="default", owner=None, **only_there))
    wait_for(lambda: cluster.get("Pod", "last", "default")["spec"].get("nodeName"), 300, what="the last pod")
    cluster.delete("Pod", "last", "default")
    cluster.delete("Node", "last")


def bound_pods(cluster, cases):
    """How many new pods each case gets. They come one at a time, so nothing changes that could undo a refusal."""
    counts = Counter()
    for index in range(max(case.replicas for case in cases)):
        wave = [case.new_pods()[index] for case in cases if counts[case.name] == index < case.replicas]
        counts.update(verdicts(cluster, wave))
    return counts


def test_verdicts_agree_on_random_cases(cluster):
    cases = [random_case(seed) for seed in range(CASES)]
    cluster.create_all(objects.namespace(case.name) for case in cases)
    add_nodes(cluster, [one for case in cases for one in case.nodes])
    cluster.create_all(one for case in cases for one in case.pods)
    planner = plan(cluster.kubeconfig)
    wait_until_the_scheduler_has_seen_everything(cluster)
    counts = bound_pods(cluster, cases)
    left = {(one["metadata"]["namespace"], one["metadata"]["name"]) for one in cluster.list("Pod")}

    reasons, disagreements = Counter(), []
    for case in cases:
        finding, evidence = planner.check(proposal(case.template, case.replicas), visible_namespace=None)
        bound = counts[case.name]
        preempted = any((case.name, one["metadata"]["name"]) not in left for one in case.pods)
        ours = finding.status, bool(evidence.preempts), None if preempted else evidence.replicas_that_fit
        real = bound == case.replicas, preempted, None if preempted else bound
        reasons[finding.reason] += 1
        if ours != real:
            disagreements.append((case.name, ours, real, finding.message))
    assert not disagreements
    assert min(reasons[one] for one in ("Fits", "NeedsPreemption", "NeedsAnotherNode")) >= 15, reasons
    assert reasons.keys() >= {"FitsNoNode", "NoEligibleNode"}


def test_a_drain_plan_leaves_no_pod_pending(cluster):
    rng, names = random.Random(1), [f"drain-{index}" for index in range(18)]
    cluster.create(objects.namespace("drain"))
    add_nodes(cluster, [node(name, labels={"zone": "xyz"[i % 3]}) for i, name in enumerate(names)])
    pods = {}
    for index in range(15):
        app, cpu = f"app{index}", rng.choice(["250m", "500m", "1", "2"])
        rule = rng.choice([{}, apart(app), spread(app, skew=2)])
        for on in rng.sample(names, 4):
            raw = pod(f"{app}-{on}", on, cpu, namespace="drain", app=app, owner=None, **rule)
            raw["metadata"]["annotations"] = {"cluster-autoscaler.kubernetes.io/safe-to-evict": "true"}
            pods[raw["metadata"]["name"]] = raw
    cluster.create_all(pods.values())

    drain = plan(cluster.kubeconfig).drain_plan()
    assert len(drain.nodes) >= 4
    for name in drain.nodes:
        cluster.patch("Node", name, None, {"spec": {"unschedulable": True}})
    wait_until_the_scheduler_has_seen_everything(cluster)
    for move in drain.moves:
        raw = pods[move.pod.name]
        cluster.delete("Pod", move.pod.name, "drain")
        cluster.create(raw | {"spec": raw["spec"] | {"nodeName": ""}, "status": {}})
        wait_for(lambda m=move: cluster.get("Pod", m.pod.name, "drain")["spec"].get("nodeName"), interval=0.02)
    assert {one["spec"]["nodeName"] for one in cluster.list("Pod", "drain")} <= set(names) - set(drain.nodes)


@pytest.mark.parametrize(
    ("account", "allowed", "refused"), [("tenant", ["pods"], "nodes"), ("watcher", ["nodes"], "pods")]
)
def test_missing_permission_gives_unknown(cluster, account, allowed, refused):
    add_nodes(cluster, [node("only")])
    cluster.kubectl("create", "serviceaccount", account, "-n", "default")
    cluster.kubectl("create", "clusterrole", account, "--verb=list", f"--resource={','.join(allowed)}")
    cluster.kubectl(
        "create", "clusterrolebinding", account, f"--clusterrole={account}", f"--serviceaccount=default:{account}"
    )
    planner = plan(cluster.service_account_kubeconfig("default", account))
    finding, _ = planner.check(proposal(pod("web")), visible_namespace="shop")
    assert (finding.status, finding.reason) == (None, "Forbidden")
    assert finding.message.startswith(f"cannot list {refused}")
    assert planner.estimate_nodes([]).drainable_today is None


def test_every_proposed_pod_is_placed_on_the_nodes_that_the_bill_keeps(cluster):
    """Each cluster's nodes are drained as its autoscaler would, and the scheduler chooses where the pods go."""
    waves, dropped = [], 0
    for seed in range(8):
        rng, case, cuts, pods = random.Random(seed), f"bill-{seed}", {}, []
        labels = {"case": case, **(estates.KARPENTER if seed % 2 else estates.GROUP)}
        nodes = [node(f"{case}-{index}", labels={**labels, "zone": "xyz"[index % 3]}) for index in range(9)]
        for index in range(10):
            app = f"app{index}"
            rule = rng.choice([{}, {}, apart(app), spread(app, skew=2)]) | {"nodeSelector": {"case": case}}
            pods += estates.pods(app, nodes[index % 3 * 3 :][:3], 1, 2, "4Gi", namespace=case, **rule)
            cuts |= estates.advice(app, namespace=case, cpu=f"{rng.randint(200, 1500)}m")
        packing = Statement(estates.estate(nodes, pods, types=None), cuts, 0, "namespace", None).proposed.packing
        kept = [one for one, is_open in zip(nodes, packing.is_open, strict=True) if is_open]
        dropped += len(nodes) - len(kept)
        cluster.create(objects.namespace(case))
        add_nodes(cluster, kept)
        cpu = {one.name: one.shape.containers[0].request("cpu") for one in packing.table.pods}
        moving = []
        for raw in sorted(pods, key=lambda raw: -cpu[raw["metadata"]["name"]]):
            del raw["metadata"]["ownerReferences"]
            raw["spec"]["containers"][0]["resources"]["requests"]["cpu"] = f"{cpu[raw['metadata']['name']]}m"
            if raw["spec"]["nodeName"] in (one["metadata"]["name"] for one in kept):
                cluster.create(raw)
            else:
                moving.append(raw | {"spec": raw["spec"] | {"nodeName": ""}, "status": {}})
        waves.append(moving)
    wait_until_the_scheduler_has_seen_everything(cluster)
    for wave in zip_longest(*waves):
        present = list(filter(None, wave))
        assert verdicts(cluster, present) == {one["metadata"]["namespace"] for one in present}
    assert dropped >= 20
