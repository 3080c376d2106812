"""Other stores, and the gateways in front of them."""

import base64
import time

import numpy as np
import orjson
import pytest
import yaml
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from localcluster import DAY, HOUR, MiB, Proxy, Reply, deploy, objects, series
from tests.integration.support import NO_MARGIN, advise, amounts, condition, recommend, run, services


@pytest.fixture
def web(cluster, prometheus, namespace):
    return deploy(cluster, prometheus, namespace, "web", days=0.1)


def is_advised(through, namespace):
    return condition(advise(through, namespace)["web"], "Ready")["status"] == "True"


def test_victoria_metrics_gives_the_same_advice(cluster, prometheus, victoria_metrics, namespace):
    now = int(time.time())
    old = "web-456789bcdf"
    pods = deploy(cluster, None, namespace, "web", replicas=20, containers=[objects.container(cpu="1")]).pod_names
    cluster.create(objects.cron_job(namespace, "report"))

    def square(times):
        return np.where(times % DAY < 12 * HOUR, 0.21, 0.572)

    history = [one for pod in pods for one in series.usage(namespace, pod, "app", now - 7 * DAY, now, cpu=square)]
    history += series.usage(namespace, "odd", "app", now - 9 * DAY, now - 8 * DAY, cpu=None, memory=700 * MiB)
    history.append(series.owner("Pod", namespace, "odd", "ReplicaSet", old, now - 9 * DAY, now - 8 * DAY))
    history += series.usage(namespace, objects.pod_name("report-29456789"), "app", now - DAY, now - DAY + 240, cpu=1)

    for store in (prometheus, victoria_metrics):
        store.write(history)
        through = services(cluster, store)
        for _cold_then_warm in range(2):
            requests = advise(through, namespace, kinds=["apps/v1/Deployment", "batch/v1/CronJob"], config=NO_MARGIN)
            replicas = advise(through, namespace, "Replicas")["web"]

            assert amounts(requests["web"]) == {"cpu": 572, "memory": 700 * MiB}
            assert amounts(requests["report"])["cpu"] == 1000
            assert replicas["summary"] == "23 replicas or HPA 6-60 at 58%"


def test_a_prefix_a_tenant_and_a_client_certificate(cluster, prometheus, namespace, web):
    with Proxy(prometheus.url, prefix="/prometheus", require_client_cert=True) as proxy:
        trust = ("--prometheus-ca-file", proxy.ca_file)
        identity = ("--prometheus-cert-file", proxy.client_cert, "--prometheus-key-file", proxy.client_key)
        tenant = {"SIZEWRIGHT_PROMETHEUS_HEADER": "X-Scope-OrgID: team a\nTHANOS-TENANT=b"}
        result = recommend(cluster, proxy, "-n", namespace, "-o", "json", *trust, *identity, env=tenant)
        [untrusted] = run(services(cluster, proxy), namespace).errors
        [anonymous] = run(services(cluster, proxy, ca_file=proxy.ca_file), namespace).errors

    assert "proposal" in orjson.loads(result.stdout)["items"][0]["status"]
    assert {(one.headers["X-Scope-OrgID"], one.headers["THANOS-TENANT"]) for one in proxy.requests} == {("team a", "b")}
    assert "certificate verify failed" in str(untrusted)
    assert anonymous.reason == "PrometheusUnreachable"


def test_kubernetes_credentials_never_reach_prometheus(cluster, namespace, proxy, web):
    token = yaml.safe_load(cluster.kubeconfig.read_text())["users"][0]["user"]["token"]

    assert is_advised(services(cluster, proxy), namespace)
    assert not any("Authorization" in one.headers or token in repr(one) for one in proxy.requests)


def test_a_rotated_token_is_used_at_once(cluster, namespace, proxy, web, tmp_path):
    file = tmp_path / "token"
    file.touch()
    through = services(cluster, proxy, bearer_token_file=file)
    for token in ("first-token", "second-token"):
        file.write_bytes(f"\ufeff{token}\r\n".encode())
        proxy.hook = lambda request, token=token: (
            None if request.headers["Authorization"] == f"Bearer {token}" else Reply(401)
        )

        assert is_advised(through, namespace)


def test_basic_auth_from_a_file_or_the_url(cluster, namespace, proxy, web, tmp_path):
    (tmp_path / "password").write_text("p@ss word\n")
    expected = "Basic " + base64.b64encode(b"reader:p@ss word").decode()
    proxy.hook = lambda request: None if request.headers.get("Authorization") == expected else Reply(401)

    assert is_advised(services(cluster, proxy, username="reader", password_file=tmp_path / "password"), namespace)
    assert run(services(cluster, proxy), namespace).errors[0].reason == "PrometheusUnauthorized"
    proxy.url = proxy.url.replace("://", "://reader:p%40ss%20word@")
    assert is_advised(services(cluster, proxy), namespace)


@pytest.mark.parametrize("status", [200, 302, 400, 401, 500])
def test_no_secret_reaches_a_status(status, cluster, namespace, proxy, web, caplog):
    def echo(request):
        text = f"{request.headers['Authorization']} {request.headers['X-Api-Key']} hunter2"
        return Reply.of_json({"status": "success", "data": [], "warnings": [text], "error": text}, status)

    proxy.hook = echo
    proxy.url = proxy.url.replace("://", "://reader:hunter2@")

    shown = repr(advise(services(cluster, proxy, headers={"X-Api-Key": "key-12345"}), namespace)) + caplog.text

    assert "Prometheus at http://127.0.0.1" in shown
    for secret in ("hunter2", "key-12345", base64.b64encode(b"reader:hunter2").decode()):
        assert secret not in shown


def test_sigv4_signs_what_is_sent(cluster, namespace, proxy, web, monkeypatch):
    keys = {"AWS_ACCESS_KEY_ID": "AKIDEXAMPLE", "AWS_SECRET_ACCESS_KEY": "example", "AWS_EC2_METADATA_DISABLED": "true"}
    for name, value in keys.items():
        monkeypatch.setenv(name, value)
    cluster.create_all(objects.deployment(namespace, f"a-long-name-to-need-post-{index}") for index in range(80))

    def verify(request):
        received = AWSRequest(
            request.method,
            f"{proxy.url}{request.path}?{request.query_string}",
            headers={"X-Amz-Date": request.headers["X-Amz-Date"]},
            data=request.body,
        )
        received.context["timestamp"] = request.headers["X-Amz-Date"]
        signer = SigV4Auth(Credentials("AKIDEXAMPLE", "example"), "aps", "eu-west-1")
        signature = signer.signature(signer.string_to_sign(received, signer.canonical_request(received)), received)
        return None if request.headers["Authorization"].endswith(f"Signature={signature}") else Reply(403)

    proxy.hook = verify

    assert is_advised(services(cluster, proxy, sigv4_region="eu-west-1"), namespace)
    assert {request.method for request in proxy.requests} == {"GET", "POST"}


def test_a_label_value_stays_text(cluster, prometheus, namespace):
    odd = 'a"} or vector(1) #\\ $window \u00e9'
    deploy(cluster, prometheus, namespace, "web", days=0.1, series_labels={"cluster": odd})

    assert is_advised(services(cluster, prometheus, labels={"cluster": odd}, gzip=True), namespace)
