import time

import pytest

from localcluster import deploy, free_port, objects, series, statuses
from tests.integration.support import analytics, sizewright


def doctor(kubeconfig, url, namespace):
    result = sizewright(
        "doctor", "--kubeconfig", kubeconfig, "--prometheus-url", url, "-n", namespace, env={"COLUMNS": "500"}
    )
    assert result.stderr == ""
    return result.returncode, result.stdout


def test_a_sound_setup_passes(cluster, prometheus, namespace, operator_kubeconfig):
    deploy(cluster, prometheus, namespace, "web", replicas=1, days=15, interval=30, owner_series=True)

    code, text = doctor(operator_kubeconfig, prometheus.url, namespace)

    assert code == 0
    for line in ("Access", "CRDs", "Metrics: kube_pod_owner", "Scrape interval: 30s", "Retention"):
        assert f"ok   {line}" in text
    assert "Operator access" not in text


@pytest.mark.parametrize(
    ("seen", "hours_late", "is_named"), [(None, 0, True), (1, 3, True), (0, -3, True), (1, -3, False)]
)
def test_a_rule_that_no_operator_runs(seen, hours_late, is_named, cluster, prometheus, namespace):
    cluster.create(analytics(namespace, name="weekly"))
    if seen is not None:
        ready = {"type": "Ready", "status": "True", "observedGeneration": seen}
        status = {"conditions": [ready], "nextRunTime": statuses.timestamp(time.time() - hours_late * 3600)}
        cluster.patch("Analytics", "weekly", namespace, {"status": status}, subresource="status")

    _, text = doctor(cluster.kubeconfig, prometheus.url, namespace)

    assert " Operator: " in text
    assert (f"a run is outstanding for Analytics {namespace}/weekly" in text) is is_named


def test_each_fault_comes_with_its_fix(cluster, prometheus, namespace):
    now = time.time()
    deploy(cluster, prometheus, namespace, "web", days=1, interval=300, series_labels={"cluster": "a"})
    prometheus.write(
        series.usage(namespace, objects.pod_name("x"), "app", now - 1800, now, interval=300, labels={"cluster": "b"})
    )
    cluster.create(
        {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "nobody", "namespace": namespace}}
    )

    code, text = doctor(cluster.service_account_kubeconfig(namespace, "nobody"), prometheus.url, namespace)

    assert code == 1
    assert "fail Access: this user may not list pods" in text
    assert "cluster=a and cluster=b; choose one with --prometheus-label" in text
    assert "install kube-state-metrics" in text
    assert "warn Scrape interval: 5m" in text
    assert "back at least 1d, but not" in text


def test_missing_labels_and_unreachable_servers(cluster, prometheus, namespace, tmp_path):
    now = time.time()
    prometheus.write(series.usage(namespace, "", "app", now - 600, now, labels={"pod_name": "web"}))

    _, unlabelled = doctor(cluster.kubeconfig, prometheus.url, namespace)
    code, unreachable = doctor(tmp_path / "absent", f"http://127.0.0.1:{free_port()}", namespace)

    assert "lack a namespace, pod or container label" in unlabelled
    assert code == 1
    assert "fail Kubernetes: cannot load the kubeconfig" in unreachable
    assert "fail Prometheus: cannot reach Prometheus" in unreachable
