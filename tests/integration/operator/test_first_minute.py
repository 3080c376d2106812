"""`recommend` without a URL, and with a window in the past."""

import json
import re
import time
from dataclasses import replace

import numpy as np
import pytest

from localcluster import DAY, HOUR, MiB, Proxy, deploy, objects, series
from localcluster.statuses import timestamp
from sizewright.base.errors import InputError, SizewrightError
from sizewright.cli.options import PromOptions
from sizewright.kube.client import KubeClient
from sizewright.kube.kubeconfig import KubeSettings
from sizewright.kube.store_services import find_store, named_store
from tests.integration.support import NO_MARGIN, amounts, condition, notes, recommend, sizewright

NAME, PART = "app.kubernetes.io/name", "app.kubernetes.io/component"
STACK = {"app": "kube-prometheus-stack-prometheus"}
SET_PLAIN = [f"--set={key}={value}" for key, value in NO_MARGIN.items()]


@pytest.fixture
def service(cluster, namespace):
    made = []

    def create(name, labels, ports, **spec):
        made.append(name)
        spec["ports"] = [{"name": port, "port": number} for port, number in ports.items()]
        metadata = {"name": name, "namespace": namespace, "labels": labels}
        cluster.create({"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": spec})

    yield create
    for name in made:
        cluster.delete("Service", name, namespace)


@pytest.fixture
def client(cluster):
    return KubeClient(KubeSettings(cluster.kubeconfig))


@pytest.fixture
def front(cluster, proxy, tmp_path):
    """The API server, with a stand-in for its service proxy: an Endpoints object may not name loopback."""

    def service_proxy(request):
        if match := re.fullmatch(r"/api/v1/namespaces/[^/]+/services/[^/]+/proxy(?:/prometheus)?(/.*)", request.path):
            return proxy.forward(replace(request, path=match[1]))
        return None

    with Proxy(cluster.url, hook=service_proxy, tls=True, upstream_ca_file=cluster.ca_file) as running:
        config = json.loads(cluster.kubeconfig.read_text())
        config["clusters"][0]["cluster"] = {"server": running.url, "certificate-authority": str(running.ca_file)}
        running.kubeconfig = tmp_path / "kubeconfig"
        running.kubeconfig.write_text(json.dumps(config))
        yield running


def status_in(result):
    assert result.returncode == 0, result.stderr
    return next(
        one["status"] for one in json.loads(result.stdout)["items"] if one["spec"]["targetRef"]["name"] == "web"
    )


@pytest.mark.parametrize(
    ("labels", "ports", "expected"),
    [
        (STACK, {"reloader-web": 8080, "http-web": 9090}, "store:9090"),
        ({NAME: "prometheus", PART: "server"}, {"https": 443}, "https:store:443"),
        ({NAME: "thanos", PART: "query"}, {"grpc": 10901, "http": 10902}, "store:10902"),
        ({NAME: "mimir", PART: "query-frontend"}, {"grpc": 9095, "http-metrics": 8080}, "store:8080/prometheus"),
        ({NAME: "vmsingle"}, {"http": 8429}, "store:8429"),
        ({NAME: "vmselect"}, {"http": 8481}, "store:8481/select/0/prometheus"),
    ],
)
def test_each_store_is_known_by_its_labels(labels, ports, expected, service, client, namespace):
    service("store", labels, ports)
    service("exporter", {NAME: "prometheus-node-exporter"}, {"http": 9100})
    service("grpc", labels, {"grpc": 10901})
    if labels.get(PART) != "query-frontend":
        service("headless", labels, ports, clusterIP="None")

    found = find_store(client)

    assert str(found) == f"{namespace}/{expected}"
    assert named_store(client, str(found)) == named_store(client, f"{namespace}/store") == found


def test_a_store_with_unknown_ports_or_without_an_address_is_not_passed_over(service, client, namespace):
    service("odd", STACK, {"api": 9091, "metrics": 9092})
    with pytest.raises(InputError, match=f"name the one for queries in --prometheus-service {namespace}/odd:PORT"):
        find_store(client)

    service("other", {NAME: "prometheus", PART: "server"}, {"http": 80}, clusterIP="None")
    with pytest.raises(InputError, match=r"several stores: .*odd:PORT .*other:80 "):
        find_store(client)


def test_none_or_several_name_the_flag(service, client, namespace):
    with pytest.raises(InputError, match=r"no Service has the labels .* --prometheus-url"):
        find_store(client)
    service("prom", STACK, {"http-web": 9090})
    service("prometheus-operated", {"operated-prometheus": "true"}, {"web": 9090}, clusterIP="None")
    service("query", {NAME: "thanos-query"}, {"http": 9090})

    with pytest.raises(InputError) as caught:
        find_store(client)

    listed = f"{namespace}/prom:9090 (Prometheus), {namespace}/query:9090 (Thanos)"
    assert f"stores: {listed}; choose one with --prometheus-service" in str(caught.value)


@pytest.mark.parametrize(
    ("written", "message"),
    [
        ("prom", "takes auto or"),
        ("{}/prom:9090/../..", "takes auto or"),
        ("{}/no", "no Service"),
        ("{}/prom:1", "9090"),
    ],
)
def test_a_badly_named_service_is_refused(written, message, service, client, namespace):
    service("prom", STACK, {"http-web": 9090})

    with pytest.raises(InputError, match=message):
        named_store(client, written.format(namespace))


def test_recommend_needs_no_url(cluster, prometheus, namespace, service, front):
    service("mimir", {NAME: "mimir", PART: "gateway"}, {"http-metrics": 80})
    deploy(cluster, prometheus, namespace, "web", days=0.1, cpu=0.3)
    cluster.create_all(objects.deployment(namespace, f"a-name-that-makes-a-long-query-{index}") for index in range(60))
    common = ("--kubeconfig", front.kubeconfig, "-n", namespace, "--prometheus-header", "X-Scope-OrgID: a")

    result = sizewright("recommend", *common, "-o", "json", *SET_PLAIN)
    queries = [one for one in front.requests if "/proxy/" in one.path]

    assert amounts(status_in(result))["cpu"] == 300
    assert f"reading Mimir at Service {namespace}/mimir:80/prometheus" in result.stderr
    assert {(one.method, one.headers["X-Scope-OrgID"]) for one in queries} == {("GET", "a")}
    assert len({one.headers["Authorization"] for one in front.requests}) == 1
    assert max(len(one.query_string) for one in queries) > 2000


def test_explain_reads_what_is_stored_unless_it_is_told_otherwise(cluster, prometheus, namespace, service, front):
    service("prom", STACK, {"http-web": 9090})
    deploy(cluster, prometheus, namespace, "web", days=0.1)
    command = ("explain", "deploy/web", "--kubeconfig", front.kubeconfig, "-n", namespace)

    assert "there is no Recommendation" in sizewright(*command).stderr
    assert not any("services" in one.path for one in front.requests)
    assert sizewright(*command, "--prometheus-service", "auto").returncode == 0


def test_the_operator_never_guesses(service, front):
    service("prom", STACK, {"http-web": 9090})

    result = sizewright("run", "--kubeconfig", front.kubeconfig)

    assert (result.returncode, front.requests) == (1, [])
    assert "set --prometheus-url" in result.stderr


@pytest.mark.parametrize(
    "secret", [{"username": "me"}, {"sigv4_region": "eu-west-1"}, {"header": ["X-Api-Key: hunter2"]}]
)
def test_no_prometheus_credentials_go_to_the_api_server(secret, service, front):
    service("prom", STACK, {"http-web": 9090})

    with pytest.raises(InputError, match="needs --prometheus-url"):
        PromOptions(**secret).client(lambda: KubeClient(KubeSettings(front.kubeconfig)))

    assert front.requests == []


def test_the_real_service_proxy_says_what_is_wrong(cluster, namespace, service, client):
    service("prom", STACK, {"http-web": 9090})
    cluster.create({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "a", "namespace": namespace}})
    nobody = KubeClient(KubeSettings(cluster.service_account_kubeconfig(namespace, "a")))

    with pytest.raises(SizewrightError, match=r"service proxy answered .*prom.*check the Service"):
        PromOptions().client(lambda: client).query("vector(1)", time.time())
    with pytest.raises(SizewrightError, match="may not list Services"):
        PromOptions().client(lambda: nobody)
    with pytest.raises(SizewrightError, match="grant get on services/proxy"):
        PromOptions(service=f"{namespace}/prom:9090").client(lambda: nobody).query("vector(1)", time.time())


def test_until_leaves_out_all_that_came_later(cluster, prometheus, namespace):
    now = time.time()
    until = int(now - 2 * DAY)
    containers = [objects.container("app", "1", "1Gi")]
    load = {
        "cpu": lambda times: np.where(times <= until, 0.2, 0.9),
        "memory": lambda t: np.where(t <= until, 2, 9) * 100 * MiB,
    }
    pods = deploy(cluster, prometheus, namespace, "web", days=4, interval=300, containers=containers, **load).pod_names
    marks = {"namespace": namespace, "pod": pods[0], "container": "app", "reason": "OOMKilled"}
    prometheus.write([series.gauge("kube_pod_container_status_last_terminated_reason", marks, until + 60, now)])
    killed = {"reason": "OOMKilled", "exitCode": 137, "finishedAt": timestamp(now - HOUR)}
    report = {"name": "app", "image": "x", "imageID": "", "ready": False, "restartCount": 9}
    report |= {"state": {"waiting": {"reason": "CrashLoopBackOff"}}, "lastState": {"terminated": killed}}
    cluster.patch("Pod", pods[0], namespace, {"status": {"containerStatuses": [report]}}, subresource="status")
    flags = ("-n", namespace, "-o", "json", *SET_PLAIN)

    today = status_in(recommend(cluster, prometheus, *flags))
    then = status_in(recommend(cluster, prometheus, *flags, "--until", timestamp(until)))
    counts = status_in(recommend(cluster, prometheus, "-n", namespace, "-o", "json", "-t", "Replicas", "--until", "2d"))

    assert {"OOMKilled", "CrashLoop"} <= set(notes(today))
    assert not {"OOMKilled", "CrashLoop"} & set(notes(then))
    assert amounts(then) == {"cpu": 200, "memory": 200 * MiB}
    assert "seenKills" not in then["memory"]
    for status in (then, counts):
        assert condition(status, "Ready")["status"] == "True"
        assert condition(status, "SafeToApply")["status"] == "False"
        assert "PastWindow" in notes(status)


@pytest.mark.parametrize("command", [("report", "--stored"), ("verify",), ("recommend", "--previous", "absent.json")])
def test_until_is_refused_where_it_could_not_hold(command, cluster, tmp_path):
    result = sizewright(*command, "--kubeconfig", cluster.kubeconfig, "--until", "1d", cwd=tmp_path)

    assert result.returncode == 1
    assert result.stderr.startswith("sizewright: --until ")
