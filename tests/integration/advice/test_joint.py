"""Requests, counts and HPA targets that depend on each other."""

import orjson
import pytest
import yaml

from localcluster import deploy, objects, series
from tests.integration.support import advise, amounts, hpa, notes, sizewright


def cpu_target(status):
    return status["proposal"]["effectiveHPA"]["metrics"][0]["resource"]["target"]["averageUtilization"]


def apply(cluster, namespace, status):
    cluster.kubectl("patch", "deployment", "web", "-n", namespace, "-p", status["recommendedInfo"])
    if cluster.find("HorizontalPodAutoscaler", "web", namespace):
        wanted = {key: status["proposal"]["effectiveHPA"][key] for key in ("minReplicas", "maxReplicas", "metrics")}
        cluster.patch("autoscaling/v2/HorizontalPodAutoscaler", "web", namespace, {"spec": wanted})


# An HPA that never nears its scaling point of 500m gives no reason to keep it.
@pytest.mark.parametrize(("usage", "point"), [(0.1, 115), (0.6, 500), (1.5, 500)])
def test_under_an_hpa_request_and_target_move_together(usage, point, cluster, prometheus, namespace, through):
    deploy(cluster, prometheus, namespace, "web", containers=[objects.container(cpu="1")], cpu=usage, days=0.2)
    cluster.create(hpa(namespace, "web", cpu=50))

    status = advise(through, namespace)["web"]
    apply(cluster, namespace, status)
    again = advise(through, namespace)["web"]

    assert amounts(status)["cpu"] * cpu_target(status) / 100 == pytest.approx(point, rel=0.02)
    assert cpu_target(status) <= 75
    assert f"from 50% to {cpu_target(status)}%" in notes(status)["HpaTarget"]
    assert ("HpaCapacity" in notes(status)) is (point < 500)
    assert amounts(status, field="uncappedTarget")["cpu"] == pytest.approx(1150 * usage, abs=1)
    assert (again["action"], cpu_target(again)) == ("None", cpu_target(status))


@pytest.mark.parametrize("under_hpa", [False, True])
def test_combined_is_one_set_that_stays(under_hpa, cluster, prometheus, namespace, through):
    containers = [objects.container(cpu="4", memory="4Gi")]
    deploy(
        cluster,
        prometheus,
        namespace,
        "web",
        replicas=12,
        containers=containers,
        cpu=series.daily_cycle(0.3, 1.2),
        days=3,
    )
    if under_hpa:
        cluster.create(hpa(namespace, "web", cpu=80))

    status = advise(through, namespace, "Combined")["web"]
    apply(cluster, namespace, status)
    again = advise(through, namespace, "Combined")["web"]

    assert set(yaml.safe_load(status["recommendedValue"])) == {
        "effectiveHPA",
        "replicasRecommendation",
        "resourceRequest",
    }
    # Under an HPA the present request stays, which the dead band lets fall up to 5% short.
    reserved = amounts(status)["cpu"] * status["proposal"]["replicas"]
    assert reserved == pytest.approx(2 * 14_400, rel=0.05 if under_hpa else 0.02)
    assert ("replicas" in orjson.loads(status["recommendedInfo"])["spec"]) is not under_hpa
    assert (again["action"], again["recommendedValue"]) == ("None", status["recommendedValue"])
    assert status["evidence"]["backtest"]["replicas"]["autoscaler"]["timeOverloaded"] == 0


def test_explain_from_an_analysis_and_from_its_output(cluster, prometheus, namespace, tmp_path):
    deploy(cluster, prometheus, namespace, "web", cpu=series.daily_cycle(0.1, 0.4), days=4)
    servers = ("--kubeconfig", cluster.kubeconfig, "--prometheus-url", prometheus.url, "-n", namespace)
    (tmp_path / "advice.json").write_text(sizewright("recommend", "-o", "json", *servers).stdout)

    fresh = sizewright("explain", "deploy/web", *servers).stdout
    saved = sizewright("explain", "Deployment/web", "--from", tmp_path / "advice.json").stdout
    stored = sizewright("explain", "deployment/web", "--kubeconfig", cluster.kubeconfig, "-n", namespace)

    for text in ("app cpu: P99 is 400m", "time above the CPU request: 100.0% -> 0.0%", "a month"):
        assert text in fresh
        assert text in saved
    assert "replicas: P / (R x cpu-target-utilization)" in fresh
    assert (stored.returncode, stored.stderr.count("\n")) == (1, 1)
    assert "no Recommendation for deployment/web" in stored.stderr
