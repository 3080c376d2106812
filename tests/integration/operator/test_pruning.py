"""A Recommendation goes only when a complete listing shows that its target is gone or no longer selected."""

import pytest


@pytest.fixture(autouse=True)
def two_advised(site):
    site.deploy("web")
    site.deploy("old")
    site.run()


def test_a_deleted_workload(site):
    kept = site.recommendations()["web"]
    site.cluster.delete("Deployment", "old", site.namespace)

    status = site.rerun()

    assert site.recommendations() == {"web": kept}
    assert [entry["targetRef"]["name"] for entry in status["recommendations"]] == ["web"]


def test_a_deleted_workload_that_was_named(site):
    site.cluster.delete("Deployment", "old", site.namespace)

    status = site.rerun(resourceSelectors=[site.selector(name="old"), site.selector(name="web")])

    assert site.state(status) == ("False", "TargetNotFound")
    assert set(site.recommendations()) == {"web"}


def test_a_narrower_selector_prunes_only_its_own(site):
    site.run(name="neighbour")
    original = site.recommendations()["old"]
    metadata = {"name": "copy", "namespace": site.namespace, "labels": original["metadata"]["labels"]}
    site.cluster.create({**original, "metadata": metadata})

    site.rerun(resourceSelectors=[site.selector(name="web")])

    assert site.recommendations()["old"]["metadata"]["name"] == "copy"
    assert set(site.recommendations("neighbour")) == {"web", "old"}


@pytest.mark.parametrize("other_selectors", [[], [{"apiVersion": "v1", "kind": "Nothing"}]])
def test_the_ignore_annotation_even_beside_a_faulty_selector(site, other_selectors):
    ignore = {"metadata": {"annotations": {"analysis.crane.io/ignore": "true"}}}
    site.cluster.patch("Deployment", "old", site.namespace, ignore)
    site.request()

    site.rerun(resourceSelectors=[site.selector(), *other_selectors])

    assert set(site.recommendations()) == {"web"}


def test_an_empty_selection_empties_the_status(site):
    status = site.rerun(resourceSelectors=[site.selector("StatefulSet")])

    assert site.recommendations() == {}
    assert status["counts"] == {"total": 0, "ready": 0, "noAdvice": 0, "failed": 0}
    assert "recommendations" not in status


def test_another_type_replaces_the_old_advice_only_once_it_has_its_own(site, unreachable):
    def advised_types():
        stored = site.cluster.list("Recommendation", site.namespace)
        return [one["spec"]["type"] for one in stored if "recommendedValue" in one["status"]]

    site.use(unreachable)
    site.rerun(type="Resource")
    assert advised_types() == ["Replicas"] * 2

    site.use(site.prometheus)
    site.rerun()
    assert advised_types() == ["Resource"] * 2
