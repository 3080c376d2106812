"""Operators that divide the Analytics by a label."""

from localcluster import Operator, wait_for
from sizewright.controller.election import lease_name
from tests.integration.scraping import samples, value

KEY = "sharding.sizewright.io/key"
SELECTORS = (f"!{KEY}", f"{KEY}=b")


def served(operator):
    return {sample.labels["analytics"] for sample in samples(operator, "sizewright_analytics_ready")}


def runs(operator):
    return value(operator, "sizewright_runs_total")


def test_each_shard_has_a_lease_and_an_analytics_moves_with_its_label(site, operator_kubeconfig):
    def shard(selector):
        election = ("--leader-elect", "--leader-elect-namespace", "crane-system")
        scope = ("--watch-namespace", site.namespace, "--shard-selector", selector)
        return Operator(site.prometheus.url, operator_kubeconfig, *election, *scope)

    def label(name, key):
        site.cluster.patch("Analytics", name, site.namespace, {"metadata": {"labels": {KEY: key}}})

    site.deploy("web")
    for name in ("plain", "moving", "nobodys"):
        site.create(name=name)
    label("moving", "b")
    label("nobodys", "c")

    with shard(SELECTORS[0]) as rest, shard(SELECTORS[1]) as b:
        rest.wait_ready()
        b.wait_ready()
        site.wait_handled("plain")
        site.wait_handled("moving")
        leases = [site.cluster.get("Lease", lease_name(selector), "crane-system") for selector in SELECTORS]
        assert len({lease["spec"]["holderIdentity"] for lease in leases}) == 2
        assert (served(rest), served(b)) == ({"plain"}, {"moving"})
        assert "/moving:" not in rest.log
        assert "/plain:" not in b.log
        uid = site.recommendations("moving")["web"]["metadata"]["uid"]

        label("moving", None)
        wait_for(lambda: (served(rest), served(b)) == ({"plain", "moving"}, set()), what="the move")
        assert value(b, "crane_analysis_replicas_recommendation") is None
        before = runs(rest), runs(b)
        site.request("moving")
        site.wait_handled("moving")
        assert runs(rest) > before[0]
        assert runs(b) == before[1]

    assert site.recommendations("moving")["web"]["metadata"]["uid"] == uid
    assert site.recommendations("nobodys") == {}
