"""A RecommendationRule: its namespaces, its recommenders, and the tenants among whom its results lie."""

import copy
import json

import pytest
import yaml

from localcluster import objects
from localcluster.series import GiB
from localcluster.statuses import timestamp
from sizewright.api.recommendation import Recommendation
from sizewright.controller.seals import is_intact, sealed
from tests.integration.support import amounts, hpa, schemaless_crd

GROUP = "analysis.crane.io"


@pytest.fixture
def other(site):
    name = f"{site.namespace}-other"
    site.cluster.create(objects.namespace(name))
    site.deploy("theirs", namespace=name)
    yield name
    site.cluster.delete("Namespace", name)


def relabel(site, namespace, **metadata):
    site.cluster.patch("Namespace", namespace, None, {"metadata": metadata})


def test_each_recommender_writes_beside_the_targets_that_it_takes(site):
    site.deploy("web")
    site.cluster.create(objects.daemon_set(site.namespace, "agent"))
    status = site.run_rule("Replicas", "Resource", kinds=["Deployment", "DaemonSet"], runInterval="1d")
    assert (site.state(status), status["runNumber"], status["counts"]["total"]) == (("True", "AnalyticsReady"), 1, 3)
    assert (set(site.of_rule("Replicas")), set(site.of_rule())) == ({"web"}, {"web", "agent"})
    metadata = site.of_rule()["web"]["metadata"]
    assert metadata["namespace"] == site.namespace
    assert metadata["labels"][f"{GROUP}/recommendation-target-version"] == "v1"
    assert metadata["annotations"][f"{GROUP}/message"] == "Success"

    site.run_rule()
    assert site.of_rule()["web"]["metadata"] == metadata


def test_its_recommenders_share_one_read_of_the_history(site, proxy):
    site.deploy("web")
    site.use(proxy)
    site.run_rule("Replicas", "Resource", "Combined")
    reads = [one for one in proxy.requests if one.params.get("query", "").startswith("rate(container_cpu_usage")]
    assert len(reads) == 1
    site.run("Resource")
    assert site.of_rule()["web"]["status"]["proposal"] == site.advice()["proposal"]


def test_namespaces_are_chosen_by_label_glob_and_annotation(site, other):
    site.deploy("web")
    for name in (site.namespace, other):
        relabel(site, name, labels={"fleet": site.namespace})
    selector = {"matchNames": None, "labelSelector": {"matchLabels": {"fleet": site.namespace}}}
    site.run_rule(namespaceSelector=selector)
    assert set(site.of_rule()) == {"web", "theirs"}

    site.run_rule(namespaceSelector={"excludeNames": ["*-other"]})
    assert set(site.of_rule()) == {"web"}

    relabel(site, site.namespace, annotations={f"{GROUP}/ignore": "true"})
    site.run_rule()
    assert not site.of_rule()
    assert site.run("Resource")["counts"]["total"] == 0


def test_a_namespace_that_is_being_deleted_does_not_fail_the_rule(site):
    site.deploy("web")
    leaving = site.cluster.create(objects.namespace(f"{site.namespace}-leaving"))["metadata"]["name"]
    site.deploy("theirs", namespace=leaving)
    site.cluster.delete("Namespace", leaving)
    status = site.run_rule(namespaceSelector={"matchNames": [site.namespace, leaving]})
    assert (site.state(status), set(site.of_rule())) == (("True", "AnalyticsReady"), {"web"})


def test_an_analytics_cannot_select_beyond_its_own_namespace(site, other):
    site.deploy("web")
    status = site.run("Resource", namespaceSelector={"any": True})
    assert set(site.recommendations()) == {"web"}
    assert "cannot reach beyond" in site.message(status, "UnknownKeys")


@pytest.mark.parametrize(
    ("spec", "reason", "words"),
    [
        ({"runInterval": "daily"}, "FailedParseRunInterval", "'daily'"),
        ({"recommenders": [{"name": "resource"}]}, "InvalidConfig", "none of Replicas"),
        (
            {"recommenders": [{"name": "IdleNode", "config": {"cpu-percentile": "x"}}]},
            "InvalidConfig",
            "cpu-percentile",
        ),
        ({"resourceSelectors": [{"kind": "Rollout"}]}, "UnknownKind", "apiVersion"),
    ],
)
def test_a_bad_spec_stalls_it_and_keeps_the_advice(site, spec, reason, words):
    site.deploy("web")
    site.run_rule()
    status = site.run_rule(**spec)
    assert site.state(status, "Stalled") == ("True", reason)
    assert words in site.message(status)
    assert site.state(site.of_rule()["web"]["status"], "Stale") == ("True", reason)


def test_an_edited_recommendation_is_replaced_and_not_acted_on(site):
    schemaless_crd(site.cluster, "autoscaling.k8s.io/v1", "VerticalPodAutoscaler")
    site.deploy("web")
    site.run_rule()
    honest = site.of_rule()["web"]
    kill = {"containerName": "app", "at": timestamp(site.clock()), "level": 64 * GiB}
    edit = {"spec": {"adoptionType": "Auto"}, "status": {"memory": {"kills": [kill]}, "proposal": {"replicas": 99}}}
    site.cluster.patch("Recommendation", honest["metadata"]["name"], site.namespace, edit)

    site.run_rule()

    stored = site.of_rule()["web"]
    assert (stored["spec"], stored["status"]["proposal"]) == (honest["spec"], honest["status"]["proposal"])
    assert not site.cluster.list("VerticalPodAutoscaler", site.namespace)


def test_a_seal_survives_what_the_api_server_does_to_numbers(site):
    site.deploy("web")
    site.run_rule()
    raw = site.of_rule()["web"]
    raw["metadata"] = {"name": "copy", "namespace": site.namespace}
    raw["status"]["evidence"]["saving"]["monthly"] = round(-0.001, 2)
    stored = site.cluster.create(sealed(Recommendation.model_validate(raw), "key").to_json())
    assert is_intact(Recommendation.model_validate(stored), "key")


def test_a_forged_recommendation_does_not_speak_for_another_namespace(site, other):
    site.run_rule(namespaceSelector={"matchNames": [site.namespace, other]})
    honest = site.of_rule()["theirs"]
    forged = copy.deepcopy(honest)
    forged["metadata"] = {key: forged["metadata"][key] for key in ("name", "labels", "ownerReferences")}
    forged["metadata"]["namespace"] = site.namespace
    forged["status"]["memory"]["kills"] = [{"containerName": "app", "at": timestamp(site.clock()), "level": GiB}]
    site.cluster.create(forged)

    site.run_rule()

    assert site.of_rule(namespace=other)["theirs"] == honest


def test_recommend_runs_a_rule_from_a_file(site, other, recommend, tmp_path):
    site.deploy("web")
    (tmp_path / "rule.yaml").write_text(
        yaml.safe_dump(site.rule("Resource", "Replicas", namespaceSelector={"any": True}))
    )
    items = json.loads(recommend("-f", tmp_path / "rule.yaml", "-n", other, "-o", "json").stdout)["items"]
    assert [(one["metadata"]["namespace"], one["spec"]["type"]) for one in items] == [
        (other, "Resource"),
        (other, "Replicas"),
    ]
    assert amounts(items[0]["status"])["cpu"] > 0


def test_a_count_under_an_hpa_has_no_patch_for_cranes_plugin_to_fail_on(site):
    site.deploy("web")
    site.cluster.create(hpa(site.namespace, "web", cpu=50))
    site.run_rule("Replicas")
    status = site.of_rule("Replicas")["web"]["status"]
    assert status["recommendedValue"]
    assert not {"currentInfo", "recommendedInfo"} & status.keys()


def test_the_crd_takes_a_recommendation_as_crane_writes_it(site):
    spec = {
        "type": "IdleNode",
        "adoptionType": "StatusAndAnnotation",
        "completionStrategy": {"completionStrategyType": "Periodical", "periodSeconds": 86400},
        "targetRef": {"apiVersion": "v1", "kind": "Node", "name": "node-1", "uid": "1"},
    }
    status = {"action": "Delete", "description": "idle", "targetRef": {}, "lastUpdateTime": "2024-01-01T00:00:00Z"}
    manifest = {"apiVersion": f"{GROUP}/v1alpha1", "kind": "Recommendation", "metadata": {"name": "old"}, "spec": spec}
    site.cluster.kubectl("apply", "-n", site.namespace, "-f", "-", stdin=json.dumps(manifest | {"status": status}))
    stored = site.cluster.get("Recommendation", "old", site.namespace)
    assert (stored["spec"], stored["status"]) == (spec, status)
