"""The bill on real servers: four full nodes of 8 cores, whose pods need a quarter of their CPU."""

import csv
import json
import time
from types import SimpleNamespace

import pytest
import yaml

from localcluster import Cluster, Operator, Prometheus, cadvisor, objects, series, wait_for
from localcluster.demo_fleet import add_node
from localcluster.fleet import deploy
from localcluster.series import DAY, HOUR, GiB, MiB
from sizewright.domain.cluster import INSTANCE_TYPE
from tests.integration.operator.test_dashboard import queries
from tests.integration.support import advise, analytics, services, sizewright

NODES = [f"node-{index}" for index in range(4)]


def gauge(store, name, value, days=0.01, **labels):
    now = time.time()
    store.write([series.gauge(name, labels, now - days * DAY, now + 1800, value, interval=240)])


@pytest.fixture(scope="module")
def site(needs_servers, tmp_path_factory):
    with Cluster() as cluster, Prometheus() as prometheus:
        cluster.install()
        for name in NODES:
            add_node(cluster, name, {"karpenter.sh/nodepool": "general", INSTANCE_TYPE: "big"})
        for namespace, labels in (("shop", {"team": "sales"}), ("blog", {})):
            cluster.create(objects.namespace(namespace))
            cluster.patch("Namespace", namespace, None, {"metadata": {"labels": {"team": f"of-{namespace}"}}})
            containers, load = (
                [objects.container("app", "2", "1Gi")],
                {"cpu": 0.4, "memory": 800 * MiB, "interval": 240},
            )
            made = deploy(
                cluster, prometheus, namespace, "web", replicas=8, containers=containers, labels=labels, **load
            )
            for index, pod in enumerate(made.pods):
                cluster.bind(pod, NODES[index % 4])
        (prices := tmp_path_factory.mktemp("bill") / "prices.yaml").write_text(
            "{currency: EUR, instanceTypes: {big: {onDemand: 1}}}"
        )
        config = yaml.safe_load(cluster.kubeconfig.read_text())
        config["contexts"] += [{**config["contexts"][0], "name": name} for name in ("eu", "us")]
        (kubeconfig := prices.with_name("kubeconfig")).write_text(json.dumps(config))

        def run(*args, code=0):
            done = sizewright(*args, "--kubeconfig", kubeconfig)
            assert done.returncode == code, done.stderr
            return done.stderr if code else done.stdout

        fresh = "--prometheus-url", prometheus.url
        yield SimpleNamespace(cluster=cluster, prometheus=prometheus, prices=prices, run=run, fresh=fresh)


def totals(text):
    return [json.loads(text)["monthly"][stage] for stage in ("present", "tidied", "proposed")]


def test_the_bill_from_fresh_advice(site):
    text = site.run("bill", *site.fresh, "--prices", site.prices, "--group-by", "team")
    assert text.splitlines()[1].split()[:8] == ["general", "4", "nodes", "2,920", "4", "2,920", "1", "730"]
    assert [line.split()[0] for line in text.splitlines()[4:7]] == ["of-blog", "sales", "(idle)"]
    assert "the safe advice saves 2,190.00 EUR" in " ".join(text.split())


def test_the_profiles_are_compared_on_the_same_cluster(site):
    text = site.run("bill", *site.fresh, "--prices", site.prices, "--compare-profiles")
    # Each of the 16 pods requests 2 cores, and uses 0.4.
    assert [(row[0], row[3]) for row in map(str.split, text.splitlines()[1:4])] == [
        ("lean", "25.6"),
        ("balanced", "24.6"),
        ("safe", "24.0"),
    ]


def test_without_advice_or_prices_it_says_so(site):
    text = site.run("bill")
    assert "There is no advice yet" in text
    assert "cpu-price and mem-price" in text


def test_a_file_that_prices_no_node_is_an_error(site, tmp_path):
    (other := tmp_path / "prices.yaml").write_text("instanceTypes: {small: {onDemand: 1}}")
    assert "no price for any node; they have big" in site.run("bill", "--prices", other, code=1)


def test_saved_results_of_several_clusters_stay_apart(site, tmp_path):
    for name in ("eu", "us"):
        saved = site.run("recommend", "-A", "-o", "json", "--context", name, *site.fresh, "--prices", site.prices)
        (tmp_path / f"{name}.json").write_text(saved)
    both = "--from", tmp_path / "eu.json", "--from", tmp_path / "us.json"
    rows = list(csv.DictReader(sizewright("bill", *both, "-o", "csv").stdout.splitlines()))
    assert [(one["cluster"], one["proposed_monthly"]) for one in rows] == [("eu", "730.0"), ("us", "730.0")]
    assert "6 workloads" in sizewright("report", *both, "--to", tmp_path / "report.html").stdout
    assert "<strong>5,840</strong>" in (tmp_path / "report.html").read_text()
    assert "one cluster" in site.run("export", *both, "--to", tmp_path / "out", code=1)
    # The requests are worth the file's prices too, which are 1 / 0.368 times the keys.
    assert json.loads(saved)["items"][0]["status"]["evidence"]["saving"]["cpuPrice"] == 0.0815


def test_several_contexts_each_need_their_own_series(site):
    both = "--context", "eu", "--context", "us"
    assert "$context" in site.run("recommend", "-A", *both, *site.fresh, code=1)
    text = site.run(
        "recommend", "-A", *both, *site.fresh, "--prometheus-label", "cluster=$context", "--group-by", "cluster"
    )
    assert "eu: shop/web" in text
    assert "0 of 6 workloads" in text


@pytest.mark.parametrize(("source", "price"), [("Karpenter", 0.5), ("OpenCost", 2)])
def test_prices_from_series_and_the_past(site, source, price):
    with Prometheus() as store:
        offer = {"instance_type": "big", "capacity_type": "on-demand", "zone": ""}
        gauge(store, "karpenter_cloudprovider_instance_type_offering_price_estimate", 0.5, **offer)
        for node in NODES:
            gauge(store, "kube_node_status_capacity", 8, 15, node=node, resource="cpu")
            gauge(store, "kube_node_status_capacity", 32 * GiB, 15, node=node, resource="memory")
            if source == "OpenCost":
                gauge(store, "node_total_hourly_cost", 2, 15, node=node)
        gauge(store, "kube_pod_container_resource_requests", 16, 15, namespace="shop", pod="a", resource="cpu")
        found = json.loads(site.run("bill", "--prometheus-url", store.url, "--since", "90d", "-o", "json"))
    assert (found["prices"], found["monthly"]["present"]) == (f"{source}'s series", 4 * 730 * price)
    assert len(found["periods"]) in (3, 4)
    for period in found["periods"]:
        assert period["monthly"] == pytest.approx(4 * 730 * price, rel=0.01)
        assert sum(one["monthly"] for one in period["groups"]) == pytest.approx(period["monthly"])
        assert period["groups"][0]["requestedCores"] == 16


def test_the_operator_keeps_the_bill_for_a_wide_rule_alone(site):
    cluster = site.cluster
    with Operator(site.prometheus.url, cluster.service_account_kubeconfig(), "--prices", str(site.prices)) as operator:
        operator.wait_ready()
        cluster.create_all([analytics("crane-system"), analytics("shop")])
        cluster.kubectl("wait", "--for=condition=Ready", "--timeout=120s", "--all", "-A", "analytics")
        wide, own = (cluster.get("Analytics", "test", home)["status"] for home in ("crane-system", "shop"))
        assert "bill" not in own
        assert "blog" not in json.dumps(own)
        # The command is not given the prices, and still agrees.
        assert totals(json.dumps(wide["bill"])) == totals(site.run("bill", "-o", "json")) == [2920, 2920, 730]
        targets = [{"targets": [operator.health_url.removeprefix("http://")]}]
        job = {"job_name": "sizewright", "scrape_interval": "1s", "honor_labels": True, "static_configs": targets}
        with Prometheus(config=json.dumps({"scrape_configs": [job]})) as scraper:
            found = [wait_for(lambda one=one: scraper.query(one), what=one) for one in queries(of_bill=True)]
    assert {one["metric"]["stage"]: one["value"][1] for one in found[0]}["proposed"] == "730"
    assert {one["metric"]["namespace"] for one in found[-1]} == {"shop", "blog", "(idle)"}


@pytest.mark.parametrize(("hours_ago", "pod_age"), [(-2, HOUR), (-2, 20 * DAY), (5, HOUR)])
def test_a_stateful_set_that_runs_eight_hours_a_day_is_priced_for_those(
    cluster, prometheus, namespace, hours_ago, pod_age
):
    now, is_running = time.time(), hours_ago < 0
    containers = [objects.container("app", "4", "8Gi")]
    owner = cluster.create(objects.stateful_set(namespace, "db", replicas=2 * is_running, containers=containers))
    cluster.create_all(objects.pods(owner, age_seconds=pod_age))
    for day in range(13, -1, -1):
        end = now - day * DAY - hours_ago * HOUR
        runs = [cadvisor.Run("app", end - 8 * HOUR, min(end, now), 0.2, GiB)]
        prometheus.write(one for pod in ("db-0", "db-1") for one in cadvisor.pod_series(namespace, pod, runs))
    saving = advise(services(cluster, prometheus), namespace, kinds=["apps/v1/StatefulSet"])["db"]["evidence"]["saving"]
    assert saving["averageReplicas"] == pytest.approx(2 / 3, rel=0.1)
    assert 0 < saving["monthly"] < 2 / 3 * 730 * (4 * 0.03 + 8 * 0.004)
