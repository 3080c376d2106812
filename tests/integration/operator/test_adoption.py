"""Where advice is written besides the Recommendation."""

from dataclasses import replace

import yaml

from sizewright.api.recommendation import AdoptionType

ELASTIC = {"fluctuation-threshold": 0, "min-cpu-usage-threshold": 0}
REPLICAS, HPA, RESOURCE = (f"analysis.crane.io/{part}-recommendation" for part in ("replicas", "hpa", "resource"))


def workload(site):
    return site.cluster.get("Deployment", "web", site.namespace)


def annotations(site):
    return {key: yaml.safe_load(text) for key, text in workload(site)["metadata"].get("annotations", {}).items()}


def adopt(site, adoption_type):
    name = site.recommendations()["web"]["metadata"]["name"]
    site.cluster.patch("Recommendation", name, site.namespace, {"spec": {"adoptionType": adoption_type}})


def test_by_default_the_advice_is_annotated_and_the_spec_untouched(site):
    before = site.deploy("web", replicas=3, annotations={"owner": "shop"}).deployment

    site.run(config=ELASTIC)
    site.run("Resource", name="requests")

    replicas, requests = (yaml.safe_load(site.advice(name=name)["recommendedValue"]) for name in ("test", "requests"))
    assert annotations(site) == {
        "owner": "shop",
        REPLICAS: replicas["replicasRecommendation"],
        HPA: replicas["effectiveHPA"],
        RESOURCE: requests["resourceRequest"],
    }
    assert workload(site)["spec"] == before["spec"]


def test_withdrawn_advice_leaves_the_annotations(site):
    site.deploy("web")
    site.run(config=ELASTIC)

    site.rerun(config=None)
    assert set(annotations(site)) == {REPLICAS}

    site.rerun(config={"workload-min-replicas": 5})
    assert annotations(site) == {}


def test_status_as_the_default_touches_nothing_until_a_user_opts_in(site):
    before = site.deploy("web").deployment
    site.settings = replace(site.settings, adoption_type=AdoptionType.STATUS)

    site.run()
    assert site.recommendations()["web"]["spec"]["adoptionType"] == "Status"
    assert workload(site) == before

    adopt(site, "StatusAndAnnotation")
    site.rerun()
    assert set(annotations(site)) == {REPLICAS}


def test_a_users_edit_survives_new_advice(site):
    site.deploy("web")
    site.run()
    adopt(site, "Status")
    before = workload(site)

    site.rerun(config={"default-min-replicas": 7})

    assert site.advice()["proposal"]["replicas"] == 7
    assert site.recommendations()["web"]["spec"]["adoptionType"] == "Status"
    assert workload(site) == before


def test_an_edit_during_a_run_survives_it(site):
    site.deploy("web")
    site.run()
    site.edit(config={"default-min-replicas": 7})
    turns = []

    def edit_once_the_run_has_begun():
        turns.append(None)
        if len(turns) == 2:
            adopt(site, "Status")

    site.reconcile(checkpoint=edit_once_the_run_has_begun)

    assert site.advice()["proposal"]["replicas"] == 7
    assert site.recommendations()["web"]["spec"]["adoptionType"] == "Status"
