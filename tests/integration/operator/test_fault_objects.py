"""People and controllers change objects under a running operator."""

import secrets

import pytest

from localcluster import Operator, Proxy, objects
from tests.integration.operator.faults import (
    READY,
    advice,
    advised,
    annotation,
    delete_recommendation,
    eventually,
    held,
    values,
    wait_state,
)


@pytest.fixture(scope="module")
def gateway(prometheus, operator_kubeconfig):
    with Proxy(prometheus.url) as proxy, Operator(proxy.url, operator_kubeconfig) as operator:
        yield proxy
        assert operator.probe() == 200
        assert "Traceback" not in operator.log


def test_an_analytics_edited_mid_run_ends_with_the_new_spec(site, gateway):
    before = advised(site, "web")
    with held(gateway) as wait_caught:
        site.request()
        wait_caught()
        site.edit(config={"default-min-replicas": 7})

    assert site.state(site.wait_handled()) == READY
    assert site.advice()["proposal"]["replicas"] == 7
    assert advice(site)["web"][0] == before["web"][0]


def test_an_analytics_deleted_mid_run_leaves_nothing_to_its_namesake(site, gateway):
    site.deploy("web")
    site.deploy("api")
    with held(gateway) as wait_caught:
        site.create()
        wait_caught()
        site.cluster.delete("Analytics", "test", site.namespace)
        uid = site.create("Replicas", site.selector(name="api"))["metadata"]["uid"]

    assert wait_state(site, READY)["counts"]["total"] == 1
    eventually(lambda: list(site.recommendations()) == ["api"], "only the new advice")
    assert [one["uid"] for one in site.recommendations()["api"]["metadata"]["ownerReferences"]] == [uid]


def test_a_workload_re_created_mid_run_is_advised_in_the_same_recommendation(site, gateway):
    before = advised(site, "web")
    with held(gateway) as wait_caught:
        # New advice, so that the run tries to annotate the workload that it read.
        site.edit(config={"default-min-replicas": 7, "pod-available-ratio": 0, "cpu-sample-interval": "1m"})
        wait_caught()
        site.cluster.delete("Deployment", "web", site.namespace)
        eventually(lambda: not site.cluster.list("Pod", site.namespace), "the old pods to go")
        site.deploy("web", days=0, replicas=3)

    assert "7" in eventually(lambda: annotation(site), "the new workload's annotation")
    wait_state(site, READY)
    assert advice(site)["web"][0] == before["web"][0]


def test_a_deleted_recommendation_returns_while_other_tenants_keep_writing(site, gateway):
    advised(site, "web")
    before = values(site)
    elsewhere = f"{site.namespace}-busy"
    site.cluster.create(objects.namespace(elsewhere))
    other = site.cluster.create(site.manifest(suspend=True) | {"metadata": {"name": "other", "namespace": elsewhere}})
    owner = {"apiVersion": other["apiVersion"], "kind": "Analytics", "name": "other", "uid": other["metadata"]["uid"]}
    template = {key: site.recommendations()["web"][key] for key in ("apiVersion", "kind", "spec")}
    template["spec"]["targetRef"]["namespace"] = elsewhere

    def returned():
        metadata = {"name": secrets.token_hex(4), "namespace": elsewhere, "ownerReferences": [owner]}
        site.cluster.create(template | {"metadata": metadata})
        return site.recommendations()

    delete_recommendation(site)
    try:
        eventually(returned, "the Recommendation")
    finally:
        site.cluster.delete("Namespace", elsewhere)

    assert values(site) == before


def test_an_edited_adoption_type_is_acted_on_and_kept(site, gateway):
    before = advised(site, "web")
    name = site.recommendations()["web"]["metadata"]["name"]

    site.cluster.patch("Recommendation", name, site.namespace, {"spec": {"adoptionType": "Status"}})

    eventually(lambda: site.advice()["observedAdoptionType"] == "Status", "the edit to be handled")
    assert site.recommendations()["web"]["spec"]["adoptionType"] == "Status"
    assert advice(site) == before


def test_a_namespace_that_terminates_mid_run_is_not_held_up(site, gateway):
    doomed = type(site)(site.cluster, site.prometheus, site.cluster.kubeconfig, f"{site.namespace}-doomed")
    site.cluster.create(objects.namespace(doomed.namespace))
    doomed.deploy("web")
    with held(gateway) as wait_caught:
        doomed.create()
        wait_caught()
        site.cluster.delete("Namespace", doomed.namespace)

    assert list(advised(site, "web")) == ["web"]
    eventually(lambda: not site.cluster.find("Namespace", doomed.namespace), "the namespace to go")
    assert not doomed.recommendations()
