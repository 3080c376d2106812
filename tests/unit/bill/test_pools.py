"""Each kind of pool, worked out by hand. A node has 8 cores and 32Gi, and costs 730 a month."""

import math
import random

import pytest

from localcluster.statuses import timestamp
from sizewright.domain.cluster import INSTANCE_TYPE, ZONE
from tests.unit.assess.scheduling_objects import apart, node, pod, spread
from tests.unit.bill.estates import GROUP, KARPENTER, NOW, TYPES, advice, bill, counts, nodes, pods

SMALL = {"small": {"onDemand": 0.3, "cpu": 2, "memory": "8Gi"}}


@pytest.mark.parametrize("labels", [GROUP, KARPENTER, {}])
def test_a_cut_of_cpu_in_a_pool_that_memory_binds_saves_nothing(labels):
    pool = nodes(4, labels)
    found = bill(pool, pods("web", pool, 4, 1, "7Gi"), advice("web", cpu="100m"))
    assert (found.monthly.present, found.monthly.tidied, found.monthly.proposed) == (2920, 2920, 2920)
    assert found.pools[0].bound_by == "memory"


def test_packing_today_is_not_credited_to_the_advice():
    pool = nodes(8, KARPENTER)
    found = bill(pool, pods("web", pool, 2, 2), advice("web", cpu=1))
    assert counts(found) == (8, 4, 2)
    assert [(one.name, one.monthly, one.saving) for one in found.groups][1:] == [
        ("(idle)", pytest.approx(3809, abs=2), 2920)
    ]
    assert found.groups[0].saving == 1460


def test_cluster_autoscaler_leaves_nodes_above_its_threshold_and_karpenter_does_not():
    def found(labels, **keys):
        pool = nodes(4, labels)
        return bill(pool, pods("web", pool, 8, 1), advice("web", cpu="600m"), keys=keys)

    assert counts(found(GROUP)) == (4, 4, 4)
    assert found(GROUP).pools[0].under_threshold is False
    assert counts(found(GROUP, **{"scale-down-threshold": "70%"})) == counts(found(KARPENTER)) == (4, 4, 3)


def test_advice_that_is_not_safe_only_waits():
    pool = nodes(4, KARPENTER)
    found = bill(pool, pods("web", pool, 4, 2), advice("web", cpu=1, safe=False))
    assert (found.monthly.proposed, found.monthly.waiting) == (2920, 1460)


def test_a_raise_adds_nodes():
    pool = nodes(2, GROUP)
    assert counts(bill(pool, pods("web", pool, 4, 2), advice("web", cpu=4))) == (2, 2, 4)


def test_daemons_take_room_on_each_node_and_go_with_it():
    pool = nodes(4, KARPENTER)
    everything = pods("web", pool, 3, 2) + pods("agent", pool, 1, 2, owner="DaemonSet")
    assert counts(bill(pool, everything, advice("web", cpu="1250m"))) == (4, 4, 3)


def test_a_gpu_node_stays_for_its_gpu_and_its_price_goes_to_who_holds_that():
    gpu = [node("g", labels={**GROUP, INSTANCE_TYPE: "gpu"}, allocatable={"nvidia.com/gpu": "1"})]
    trainer = pods("train", gpu, 1, 6)
    trainer[0]["spec"]["containers"][0]["resources"]["requests"]["nvidia.com/gpu"] = "1"
    found = bill(gpu, trainer, advice("train", cpu=1), types={"gpu": {"onDemand": 3}})
    assert (found.monthly.proposed, found.pools[0].bound_by) == (2190, "GPUs")
    assert found.groups[0].monthly > 0.9 * 2190


@pytest.mark.parametrize(
    ("rule", "kept"), [(apart("web"), 6), (spread("web", ZONE), 3), (spread("web", "kubernetes.io/hostname"), 1)]
)
def test_placement_rules_keep_nodes(rule, kept):
    pool = [one for zone in "abc" for one in nodes(2, {**KARPENTER, ZONE: zone}, zone)]
    assert counts(bill(pool, pods("web", pool, 1, 1, **rule)))[1] == kept


@pytest.mark.parametrize(("places", "kept"), [(None, 2), ("", 1), ("a0 a1 b0 b1", 4)])
def test_a_pod_follows_its_volume(places, kept):
    pool = [one for zone in "ab" for one in nodes(2, {**KARPENTER, ZONE: zone}, zone)]
    with_claims = pods("db", pool, 1, 1, volumes=[{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}])
    volumes = None if places is None else {("shop", "data"): frozenset(places.split())}
    assert counts(bill(pool, with_claims, volumes=volumes))[1] == kept


def test_a_pool_keeps_its_minimum():
    pool = nodes(5, GROUP)
    found = bill(pool, pods("web", pool, 1, 1), keys={"pool-minimums": "general=3"})
    assert (counts(found), found.pools[0].bound_by) == ((5, 3, 3), "its minimum")


def test_a_named_label_makes_the_pools():
    found = bill(nodes(1, {"tier": "a"}, "a") + nodes(2, {"tier": "b"}, "b"), [], keys={"pool-label": "tier"})
    assert [(one.name, one.present.nodes) for one in found.pools] == [("b", 2), ("a", 1)]


@pytest.mark.parametrize(("text", "kept"), [("true", 3), ("2h", 3), ("30m", 1), ("nonsense", 1)])
def test_do_not_disrupt_holds_for_its_duration(text, kept):
    pool = nodes(3, KARPENTER)
    protected = pods("web", pool, 1, 1)
    for one in protected:
        one["metadata"]["annotations"] = {"karpenter.sh/do-not-disrupt": text}
        one["status"]["startTime"] = timestamp(NOW - 3600)
    found = bill(pool, protected)
    assert counts(found)[1] == kept
    assert [one.pod for one in found.pools[0].pinned or ()] == [f"shop/web-{index}" for index in range(3) if kept > 1]


@pytest.mark.parametrize(("labels", "kept"), [(KARPENTER, 2), ({}, 4)])
def test_a_pool_that_scales_pays_for_the_average_count_and_a_fixed_one_for_the_peak(labels, kept):
    pool = nodes(4, labels)
    found = bill(pool, pods("web", pool, 3, 2), advice("web", counts=((8, 16), (8, 16))))
    assert found.pools[0].tidied.nodes == kept


@pytest.mark.parametrize(
    ("node_pool", "monthly"),
    [
        ({}, 219),
        ({"template": {"spec": {"requirements": [{"key": INSTANCE_TYPE, "operator": "In", "values": ["big"]}]}}}, 730),
        ({"disruption": {"consolidationPolicy": "WhenEmpty"}}, 1460),
        ({"disruption": {"budgets": [{"nodes": "0"}]}}, 1460),
        ({"replicas": 2}, 1460),
    ],
)
def test_karpenter_swaps_in_a_cheaper_type_within_its_node_pool(node_pool, monthly):
    pool = nodes(2, KARPENTER)
    found = bill(pool, pods("web", pool, 1, 5), advice("web", cpu="500m"), types=TYPES | SMALL, node_pool=node_pool)
    assert found.monthly.proposed == monthly


def test_another_type_is_named_where_it_suits_the_new_requests():
    pool, roomy = nodes(8, GROUP), {"roomy": {"onDemand": 1.2, "cpu": 8, "memory": "64Gi"}}
    found = bill(pool, pods("web", pool, 4, 2, "7Gi"), advice("web", cpu="500m"), types=TYPES | roomy)
    assert (found.monthly.proposed, found.pools[0].other_types.types) == (5840, {"roomy": 4})
    assert found.pools[0].other_types.saving == pytest.approx(5840 - 4 * 1.2 * 730)


def test_a_node_more_is_kept_where_the_peaks_come_together():
    pool = nodes(4, KARPENTER)
    cut = advice("web", cpu="500m", peaks={"cpu": [400] * 20 + [1000]})
    strict, lax = (bill(pool, pods("web", pool, 4, 2), cut, budget=budget) for budget in (0.001, 0.1))
    assert (counts(strict)[2], strict.pools[0].bound_by, strict.pools[0].time_short_of_cpu) == (2, "peaks of usage", 0)
    assert (counts(lax)[2], lax.pools[0].time_short_of_cpu) == (1, pytest.approx(4 / 84, abs=0.001))


@pytest.mark.parametrize(("cpu", "memory", "size"), [("600m", "1100Mi", (1, 2)), ("400m", "700Mi", (0.5, 1))])
def test_fargate_bills_rounded_sizes(cpu, memory, size):
    own = nodes(2, {"eks.amazonaws.com/compute-type": "fargate"})
    file = {"pods": {"cpu": 0.04, "memory": 0.005}}
    found = bill(own, pods("web", own, 1, 1, "1500Mi"), advice("web", cpu=cpu, memory=memory), file=file)
    assert found.monthly.present == 2 * 730 * 0.05
    assert found.monthly.proposed == pytest.approx(2 * 730 * (size[0] * 0.04 + size[1] * 0.005))


def test_autopilot_raises_cpu_to_suit_the_memory():
    own = nodes(1, {"cloud.google.com/gke-nodepool": "pool-1"}, "gk3-shop-")
    found = bill(own, pods("web", own, 1, "300m", "2Gi"), advice("web", cpu="50m"), types=None)
    assert found.monthly.present == found.monthly.proposed == round(730 * (0.308 * 0.03 + 2 * 0.004), 2)


def test_spot_nodes_have_their_price_and_a_node_without_one_is_named():
    pool = [*nodes(1, {**GROUP, "eks.amazonaws.com/capacityType": "SPOT"}), node("odd", labels=GROUP)]
    found = bill(pool, pods("web", pool, 1, 5))
    assert (found.monthly.present, found.unpriced_nodes) == (219, ["odd"])


def test_groups_add_up_and_take_a_missing_label_from_the_namespace():
    pool = nodes(3, GROUP)
    everything = [one for name in ("shop", "blog", "misc") for one in pods("web", pool, 1, 2, namespace=name)]
    labels = {"shop": {"team": "ignored"}, "blog": {"team": "content"}}
    found = bill(pool, everything, advice("web", labels={"team": "sales"}), group_by="team", namespace_labels=labels)
    assert [one.name for one in found.groups] == ["(none)", "content", "sales", "(idle)"]
    assert sum(one.monthly for one in found.groups) == pytest.approx(2190)


@pytest.mark.parametrize("seed", range(40))
def test_the_count_is_near_a_lower_bound_where_only_size_matters(seed):
    rng, cuts, everything, need = random.Random(seed), {}, [], [0, 0]
    pool, free = nodes(rng.randint(4, 40), KARPENTER), {}
    for index in range(len(pool) * 2):
        cpu, memory = rng.choice([500, 1000, 2000]), rng.choice([1024, 2048, 4096, 8192])
        after = int(cpu * rng.uniform(0.1, 1)), int(memory * rng.uniform(0.2, 1))
        cuts |= advice(f"app{index}", cpu=f"{after[0]}m", memory=f"{after[1]}Mi")
        for replica in range(rng.randint(1, 4)):
            room = free.setdefault(name := rng.choice(pool)["metadata"]["name"], [8000, 32768])
            if room[0] >= cpu and room[1] >= memory:
                free[name], need = [room[0] - cpu, room[1] - memory], [need[0] + after[0], need[1] + after[1]]
                everything.append(pod(f"app{index}-{replica}", name, f"{cpu}m", memory=f"{memory}Mi"))
    bound = max(math.ceil(need[0] / 8000), math.ceil(need[1] / 32768))
    assert bound <= counts(bill(pool, everything, cuts))[2] <= max(bound + 1, bound * 1.1)


def test_a_node_without_a_price_takes_no_pods():
    priced, odd = nodes(1, GROUP), [node("odd", labels=GROUP)]
    assert bill(priced + odd, pods("web", priced, 1, 1) + pods("db", odd, 1, 3)).monthly.tidied == 730


def test_cordoned_nodes_go_before_their_replacements():
    old = nodes(3, GROUP, "old", unschedulable=True)
    assert counts(bill(old + nodes(3, GROUP), pods("web", old, 1, 2)))[1] == 1


def test_a_pool_that_zones_hold_says_so():
    pool = [one for zone in "ab" for one in nodes(1, {**GROUP, ZONE: zone}, zone)]
    claim = [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]
    [found] = bill(pool, pods("db", pool[:1], 1, 5, volumes=claim) + pods("log", pool[1:], 1, 1, volumes=claim)).pools
    assert (found.bound_by, found.under_threshold) == ("zones", None)


def test_a_bill_holds_the_prices_to_draw_it_up_again():
    pool, unused = nodes(2, KARPENTER), {"dear": {"onDemand": 9, "cpu": 2, "memory": "8Gi"}}
    given = pool, pods("web", pool, 1, 5), advice("web", cpu="500m")
    first = bill(*given, types=TYPES | SMALL | unused)
    assert first.price_list["instanceTypes"].keys() == {"big", "small"}
    assert bill(*given, types=first.price_list["instanceTypes"]).monthly == first.monthly
