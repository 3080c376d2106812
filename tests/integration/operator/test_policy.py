"""The keys by which users state a policy, and the places where they can be set."""

import json

import pytest

from localcluster import GiB, MiB, objects
from sizewright.api.analytics import AnalyticsType
from sizewright.api.objects import TargetRef
from sizewright.config.defaults import Configs, Defaults
from tests.integration.support import amounts, notes, sizewright

PREFIX = "config.analysis.crane.io/"
LIMITED = objects.container("app", "1", "1Gi", limits={"cpu": "2", "memory": "2Gi"})
GUARANTEED = objects.container("app", "2", "1Gi", limits={"cpu": "2", "memory": "1Gi"})
SURE = {"confident-history-length": "1h"}


def applied(site, config, container=LIMITED):
    """The resources that the API server holds once the patch is applied."""
    site.deploy("web", containers=[container], cpu=0.2, memory=400 * MiB)
    site.run("Resource", config=SURE | config)
    site.cluster.kubectl("patch", "deployment/web", "-n", site.namespace, "-p", site.advice()["recommendedInfo"])
    return site.cluster.get("Deployment", "web", site.namespace)["spec"]["template"]["spec"]["containers"][0][
        "resources"
    ]


@pytest.mark.parametrize(
    ("config", "requests", "limits"),
    [
        ({}, ("230m", "460Mi"), {"cpu": "2", "memory": "2Gi"}),
        ({"cpu-limit": "none", "mem-limit": "request"}, ("230m", "463Mi"), {"memory": "1366Mi"}),
        (
            {"cpu-limit": "2x", "mem-limit": "1.5x", "max-step": "off"},
            ("230m", "460Mi"),
            {"cpu": "460m", "memory": "690Mi"},
        ),
        ({"max-step": "30%"}, ("700m", "717Mi"), {"cpu": "2", "memory": "2Gi"}),
        ({"controlled-resources": ["memory"], "cpu-limit": "none"}, ("1", "460Mi"), {"cpu": "2", "memory": "2Gi"}),
        (
            {"cpu-min": "300m", "container.app.cpu-min": "400m", "container.other.mem-min": "9Gi"},
            ("400m", "460Mi"),
            {"cpu": "2", "memory": "2Gi"},
        ),
    ],
)
def test_a_policy_arrives_in_the_workload(site, config, requests, limits):
    assert applied(site, config) == {"requests": dict(zip(("cpu", "memory"), requests, strict=True)), "limits": limits}
    assert site.state(site.advice(), "SafeToApply") == ("True", "NoObjection")


def test_a_change_of_the_qos_class_is_named(site):
    assert applied(site, {"cpu-limit": "none"}, GUARANTEED)["limits"] == {"memory": "1Gi"}
    assert "Guaranteed to Burstable" in notes(site.advice())["QosChange"]


def test_a_cap_under_the_need_is_not_safe_and_is_counted_apart(site):
    assert applied(site, {"cpu-max": "100m", "mem-max": "1Gi"})["requests"] == {"cpu": "100m", "memory": "460Mi"}

    status = site.status()
    assert site.state(site.advice(), "SafeToApply") == ("False", "CapUnderNeed")
    assert "needs 230m of cpu" in site.message(site.advice(), "SafeToApply")
    assert (status["counts"]["unsafe"], status["saving"]["monthly"]) == (1, 0)
    assert status["unsafeSaving"]["monthly"] > 0
    header, row = site.cluster.kubectl("get", "recommend", "-n", site.namespace).stdout.splitlines()
    assert row[header.index("SAFE") :].startswith("False")


def test_a_count_falls_one_step_at_a_time(site):
    site.deploy("web", replicas=10, cpu=0.001)

    site.run("Replicas", config={"max-step": "30%"})

    assert site.advice()["proposal"]["replicas"] == 7


def test_an_excluded_container_needs_no_history(site):
    site.deploy("web", containers=[LIMITED, objects.container("log-shipper")], cpu={"app": 0.2}, memory={"app": GiB})

    site.run("Resource", config=SURE | {"exclude-containers": "istio-proxy, log-*"})
    assert [one["containerName"] for one in site.advice()["proposal"]["containers"]] == ["app"]
    assert site.state(site.advice(), "SafeToApply")[0] == "True"

    site.rerun(config={"exclude-containers": "*"})
    assert (site.state(site.advice()), "proposal" in site.advice()) == (("False", "Excluded"), False)


def test_annotations_win_in_their_order_and_explain_names_them(site, cluster):
    annotations = {f"{PREFIX}cpu-min": "200m", f"{PREFIX}mem-min": "2Gi"}
    cluster.patch("Namespace", site.namespace, None, {"metadata": {"annotations": annotations}})
    site.deploy("web", annotations={f"{PREFIX}cpu-min": "300m"})
    site.deploy("api")

    site.run("Resource", config={"cpu-min": "100m", "mem-min": "1Gi", "dead-band": "10%"})

    assert [amounts(site.advice(name)) for name in ("web", "api")] == [
        {"cpu": cpu, "memory": 2 * GiB} for cpu in (300, 200)
    ]
    said = sizewright("explain", "deploy/web", "-n", site.namespace, "--kubeconfig", cluster.kubeconfig).stdout
    for line in (
        "cpu-min: 300m, from the workload",
        f"mem-min: 2Gi, from Namespace {site.namespace}",
        "dead-band: 10%, from spec.config",
    ):
        assert line in said


@pytest.mark.parametrize(
    ("key", "value", "said"),
    [
        ("cpu-max", "lots", "is 'lots'"),
        ("cpu-maxx", "1", "nearest known key is 'cpu-max'"),
        ("cpu-price", "9", "cannot change prices"),
        ("container.app.mem-model-history-length", "90d", "how much history"),
        ("cpu-max", "5m", "cpu-min (10m) is above cpu-max (5m)"),
    ],
)
def test_a_bad_annotation_fails_its_workload_alone(site, key, value, said):
    site.deploy("web", annotations={PREFIX + key: value})
    site.deploy("api")

    status = site.run("Resource")

    assert (site.state(status)[0], site.state(site.advice("api"))[0]) == ("True", "True")
    assert site.state(site.advice()) == ("False", "InvalidConfig")
    assert f"annotation {PREFIX}{key} on the workload" in site.message(site.advice())
    assert said in site.message(site.advice())


def test_an_annotation_does_not_refine_the_step():
    configs = Configs(AnalyticsType.RESOURCE, {}, Defaults())
    ref = TargetRef(api_version="apps/v1", kind="Deployment", namespace="shop", name="web")

    config = configs.annotated(ref, {}, {f"{PREFIX}mem-request-percentile": "0.9"})

    assert (config.resource.mem_request_percentile, config.memory_step_seconds) == (0.9, 3600)


def test_a_target_that_matches_nothing_is_reported(site, recommend, tmp_path):
    site.deploy("web")
    site.deploy("api")
    targets = [{"namespace": site.namespace, "name": name} for name in ("web", "api", "wbe")] + [
        {"namespace": "another"}
    ]
    (tmp_path / "defaults.yaml").write_text(
        json.dumps({"configs": [{"targets": targets, "properties": {"cpu-min": "1"}}]})
    )

    result = recommend("-n", site.namespace, "-l", "app=web", "--defaults-file", tmp_path / "defaults.yaml")

    assert result.stderr == (
        f"sizewright: warning: the target namespace {site.namespace}, name wbe in the defaults file matches no "
        "workload\n"
    )
