import pytest

from sizewright.domain.pods import ObjectKey
from sizewright.domain.policies import Budget
from sizewright.domain.vpa import Vpa
from sizewright.kube.parse_constraints import parse_label_selector
from tests.unit.assess.scheduling_objects import apart, node, planner, pod, proposal

NODES = [node("a"), node("b")]
WEB = parse_label_selector({"matchLabels": {"app": "web"}})


def web(cpu=1, **spec):
    return [pod(f"web-{name}", name, cpu, **spec) for name in "ab"]


def test_smaller_requests_free_a_node_and_daemons_do_not_move():
    daemons = [pod(f"agent-{name}", name, 2, owner="DaemonSet") for name in "ab"]
    estimate = planner(NODES, web(5) + daemons).estimate_nodes([proposal(pod("web", cpu=2), 2, live=web(5))])
    assert (estimate.drainable_today, estimate.drainable_after, estimate.extra_nodes_needed) == (0, 1, 0)
    assert estimate.describe() == [
        "Of 2 nodes, 0 could be drained today and 1 after the proposals",
        "Drainable after the proposals: a",
        "1 node must stay, since it must take the pods of other nodes",
    ]


@pytest.mark.parametrize(
    ("template", "extra", "unplaceable"),
    [
        (pod("web", cpu=4), 1, None),
        (pod("web", cpu=5), 4, None),
        (pod("web", cpu=9), 0, 6),
    ],
)
def test_growth_needs_nodes(template, extra, unplaceable):
    estimate = planner(NODES, web()).estimate_nodes([proposal(template, 6, live=web())])
    assert (estimate.extra_nodes_needed, estimate.unplaceable_pods) == (extra, unplaceable)


def test_pods_that_repel_each_other_need_a_node_each():
    assert planner(NODES).estimate_nodes([proposal(pod("web", **apart("web")), 5)]).extra_nodes_needed == 3


@pytest.mark.parametrize(
    ("spec", "pin"),
    [
        ({"owner": None}, "BarePod"),
        ({"volumes": [{"name": "tmp", "emptyDir": {}}]}, "LocalStorage"),
        ({"volumes": [{"name": "data", "persistentVolumeClaim": {}}]}, "NotModelled"),
        (apart("web"), "NoRoom"),
    ],
)
def test_pins(spec, pin):
    assert planner(NODES, web(**spec)).estimate_nodes([]).pinned == {pin: 2}


@pytest.mark.parametrize(
    ("limits", "drainable"),
    [
        ([(2, None)], 0),
        ([(1, None)], 1),
        ([("51%", None)], 0),
        ([(None, 0)], 0),
        ([(None, "1%")], 1),
        ([(1, None)] * 2, 0),
    ],
)
def test_budgets(limits, drainable):
    budgets = {"shop": [Budget("web", WEB, *limit) for limit in limits]}
    assert planner(NODES, web(), budgets=budgets).estimate_nodes([]).drainable_today == drainable


@pytest.mark.parametrize(("is_active", "drainable"), [(True, 0), (False, 1)])
def test_a_pod_under_a_vpa_moves_at_the_size_that_it_comes_back_with(is_active, drainable):
    vpa = Vpa("web", ObjectKey("StatefulSet", "web"), is_active, recommended={"app": {"cpu": 7500}})
    assert planner(NODES, web(), vpas={"shop": [vpa]}).estimate_nodes([]).drainable_today == drainable
