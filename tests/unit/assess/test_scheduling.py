import pytest

from localcluster import objects
from sizewright.domain.cluster import PriorityClass
from sizewright.kube.client import KubeError
from tests.unit.assess.scheduling_objects import apart, near, node, planner, pod, proposal, resizing, spread

CLASSES = {"high": PriorityClass(100), "patient": PriorityClass(100, preempts=False)}
CLAIM = [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]


def check(nodes, pods, proposed, *, visible=None, **snapshot):
    return planner(nodes, pods, **snapshot).check(proposed, visible_namespace=visible)


def reason(nodes, pods, template, replicas=1, **snapshot):
    return check(nodes, pods, proposal(template, replicas), **snapshot)[0].reason


@pytest.mark.parametrize(
    ("spec", "status", "free"),
    [
        (2, {"allocated": 6}, 2),
        (2, {"allocated": 2, "actuated": 5}, 3),
        (7, {"allocated": 3, "pending": "Deferred"}, 1),
        (7, {"allocated": 3, "pending": "Infeasible"}, 5),
    ],
)
def test_a_resizing_pod_holds_its_greatest_size(spec, status, free):
    cluster = [node("a")], [resizing(pod("old", "a", spec), **status)]
    assert reason(*cluster, pod("web", cpu=free)) == "Fits"
    assert reason(*cluster, pod("web", cpu=free + 1)) == "NeedsAnotherNode"


def test_each_raise_takes_only_its_growth_from_the_spare_room():
    live, claims = {name: pod(name, "a", 2) for name in ("one", "two", "three")}, {}

    def takes(name, cpu):
        spare = planner([node("a")], live.values()).spare_room(claims)
        return spare.take(proposal(pod(name, cpu=cpu), live=[live[name]]))

    assert [takes("one", 3), takes("one", 3), takes("two", 4), takes("three", 3)] == [True, True, False, True]


def test_raised_pods_stay_on_their_nodes_and_leave_room_for_a_daemon():
    live = {name: [pod(f"{name}-{on}", on, cpu) for on in "ab"] for name, cpu in (("web", 3), ("logs", 1))}
    spare = planner([node("a"), node("b")], [*live["web"], *live["logs"]]).spare_room({})

    assert spare.take(proposal(pod("web", cpu=3.5), 2, live=live["web"]))
    assert spare.take(proposal(pod("logs", cpu=4), None, live=live["logs"], kind="DaemonSet"))


def test_two_raises_cannot_preempt_one_victim():
    live = {name: pod(name, "a", 1, priorityClassName="high", priority=100) for name in ("one", "two")}
    spare = planner([node("a")], [pod("low", "a", 5), *live.values()], priority_classes=CLASSES).spare_room({})
    raised = (proposal(pod(name, cpu=5, priorityClassName="high"), live=[own]) for name, own in live.items())

    assert [spare.take(one, preempts=True) for one in raised] == [True, False]


def test_the_greatest_size_is_taken_for_each_container():
    swapping = pod("old", "a", containers=[objects.container("a", "2"), objects.container("b", "1")])
    _, evidence = check([node("a")], [resizing(swapping, allocated=[1, 2])], proposal(pod("web"), 8))
    assert (evidence.replicas_that_fit, evidence.kubernetes_version) == (4, "1.34")


def test_anti_affinity_over_five_nodes_of_which_one_is_cordoned():
    nodes = [node(name, unschedulable=name == "e") for name in "abcde"]
    finding, evidence = check(nodes, [], proposal(pod("web", **apart("web")), 5))
    assert (finding.status, finding.reason, evidence.replicas_that_fit) == (False, "NeedsAnotherNode", 4)


def test_the_proposal_replaces_its_own_pods_and_finished_ones_hold_nothing():
    live, done = pod("web-0", "a", 6), pod("job", "a", 8) | {"status": {"phase": "Succeeded"}}
    finding, evidence = check([node("a")], [live, done], proposal(pod("web", cpu=4), 2, most=3, live=[live]))
    assert (finding.reason, evidence.max_replicas_fit) == ("Fits", False)


def test_another_node_brings_its_daemons():
    cluster = [node("a")], [pod("agent", "a", owner="DaemonSet"), pod("old", "a")]
    assert reason(*cluster, pod("web", cpu=7)) == "NeedsAnotherNode"
    assert reason(*cluster, pod("web", cpu=8)) == "FitsNoNode"


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ({"nodeSelector": {"disk": "ssd"}}, "NoEligibleNode"),
        (near("absent"), "NoEligibleNode"),
        (near("web"), "Fits"),
        (spread("web"), "NoEligibleNode"),
        ({"containers": [objects.container(limits={"example.com/gpu": "1"})]}, "FitsNoNode"),
        ({"priorityClassName": "absent"}, "UnknownPriorityClass"),
        ({"schedulerName": "volcano"}, "NotModelled"),
        ({"volumes": CLAIM}, "NotModelled"),
        ({"volumes": CLAIM, "cpu": 9}, "FitsNoNode"),
        ({"cpu": "1E"}, "FitsNoNode"),
    ],
)
def test_reasons(spec, expected):
    assert reason([node("a")], [], pod("web", **spec)) == expected


def test_a_claim_that_only_the_live_pods_show_is_not_guessed_at():
    live = [pod("db-0", "a", volumes=CLAIM)]
    finding, evidence = check([node("a")], live, proposal(pod("db"), live=live))
    assert (finding.status, evidence.replicas_that_fit) == (None, None)


def test_a_daemon_must_fit_on_each_node_even_a_cordoned_one():
    nodes = [node("a"), node("b", 2, unschedulable=True)]
    reasons = [
        check(nodes, [pod("old", "b")], proposal(pod("agent", cpu=cpu), None, kind="DaemonSet"))[0].reason
        for cpu in (1, 2, 3)
    ]
    assert reasons == ["Fits", "NeedsAnotherNode", "FitsNoNode"]


def test_preemption_spares_what_it_can_and_a_tenant_sees_only_counts():
    pods = [
        pod("mine", "a", 2, priority=-5),
        pod("secret", "a", 2, priority=-1, namespace="bank"),
        pod("spared", "a", 4, priority=50),
    ]
    proposed = proposal(pod("web", cpu=4, priorityClassName="high"))
    finding, evidence = check([node("a")], pods, proposed, priority_classes=CLASSES)
    assert (finding.reason, evidence.preempts) == (
        "NeedsPreemption",
        ["StatefulSet bank/secret", "StatefulSet shop/mine"],
    )
    finding, evidence = check([node("a")], pods, proposed, visible="shop", priority_classes=CLASSES)
    assert (evidence.preempted_workloads, evidence.preempts) == (2, ["StatefulSet shop/mine"])
    assert finding.message == "0 of 1 pods fit; the rest preempt StatefulSet shop/mine and 1 more"


def test_priority_comes_from_the_class_or_the_lowest_default():
    cluster = [node("a")], [pod("old", "a", 8, priority=10)]
    low, high = PriorityClass(5, is_default=True), PriorityClass(20, is_default=True)
    assert reason(*cluster, pod("web", priorityClassName="patient"), priority_classes=CLASSES) == "NeedsAnotherNode"
    assert reason(*cluster, pod("web"), priority_classes={"high": high}) == "NeedsPreemption"
    assert reason(*cluster, pod("web"), priority_classes={"high": high, "low": low}) == "NeedsAnotherNode"


@pytest.mark.parametrize("plural", ["pods", "priorityclasses", "namespaces"])
def test_a_refused_list_gives_unknown_unless_the_answer_is_certain(plural):
    refused = {"unreadable": {plural: KubeError(403, "no")}}
    rule = apart("web", namespaceSelector={"matchLabels": {"team": "a"}})
    assert reason([node("a")], [pod("old", "a")], pod("web", cpu=8, **rule), **refused) == "Forbidden"
    assert reason([node("a")], [], pod("web", cpu=9, **rule), **refused) == "FitsNoNode"


def test_a_cluster_without_nodes():
    assert reason([], [], pod("web")) == "NoNodes"
    assert planner([]).estimate_nodes([]).drainable_today is None
