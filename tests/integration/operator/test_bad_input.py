"""A fault names its cause, stops nothing else, and loses no earlier advice."""

import pytest


@pytest.fixture
def earlier(site):
    site.deploy("web")
    site.run()
    return site.advice()["recommendedValue"]


FAULTY_SELECTORS = [
    ({"kind": "Nothing"}, "UnknownKind", "Nothing"),
    ({"kind": "deployments"}, "UnknownKind", "did you mean Deployment"),
    ({"api_version": "apps/v9"}, "UnknownKind", "apps/v9"),
    ({"name": "wbe"}, "TargetNotFound", "Deployment wbe"),
    ({"kind": "DaemonSet"}, "NotScalable", "type Resource"),
    ({"kind": "Secret", "api_version": "v1"}, "NotScalable", "Secret"),
    ({"kind": "Node", "api_version": "v1"}, "NotScalable", "Node"),
]


@pytest.mark.parametrize(("fields", "reason", "words"), FAULTY_SELECTORS)
def test_a_faulty_selector(site, earlier, fields, reason, words):
    site.deploy("other")

    status = site.rerun(resourceSelectors=[site.selector(**fields), site.selector(name="other")])

    assert site.state(status) == ("False", reason)
    assert words in site.message(status)
    assert site.state(site.advice("other")) == ("True", "RecommendationReady")
    assert site.advice()["recommendedValue"] == earlier
    assert site.state(site.advice(), "Stale") == ("True", reason)


def test_a_missing_target_is_looked_for_again(site):
    status = site.run("Replicas", site.selector(name="web"))
    assert site.state(status, "Reconciling") == ("True", "ProgressingWithRetry")

    site.deploy("web")
    site.advance(10)
    status = site.reconcile()

    assert [(one["type"], one["status"]) for one in status["conditions"]] == [("Ready", "True")]
    assert "consecutiveFailures" not in status


@pytest.mark.parametrize(
    "config",
    [
        {"replicas.cpu-percentile": "high"},
        {"replicas.default-min-replicas": -1},
        {"max-replicas-factor": {"nested": 1}},
        {"replicas.cpu-percentile": "90", "ehpa.cpu-percentile": "99%"},
    ],
)
def test_a_bad_key_value_stalls_until_it_is_mended(site, earlier, config):
    status = site.rerun(config=config)

    assert site.state(status) == ("False", "InvalidConfig")
    assert site.state(status, "Stalled") == ("True", "InvalidConfig")
    assert all(key in site.message(status, "Stalled") for key in config)
    assert "nextRunTime" not in status
    assert site.advice()["recommendedValue"] == earlier
    assert site.state(site.advice(), "Stale") == ("True", "InvalidConfig")

    status = site.rerun(config=None)

    assert [(one["type"], one["status"]) for one in status["conditions"]] == [("Ready", "True")]
    assert site.state(site.advice(), "Stale")[0] == "False"


def test_stale_advice_names_the_latest_fault(site, earlier):
    site.rerun(config={"cpu-percentile": "high"})
    site.rerun(config={"cpu-percentile": None, "max-replicas-factor": "many"})

    assert "max-replicas-factor" in site.message(site.advice(), "Stale")


def test_an_unknown_key_is_reported_with_the_nearest_and_stops_nothing(site, earlier):
    status = site.rerun(config={"replicas.default-min-replica": 9})

    assert site.state(status) == ("True", "AnalyticsReady")
    assert "'replicas.default-min-replicas'" in site.message(status, "UnknownKeys")
    assert site.advice()["recommendedValue"] == earlier


def test_an_unreachable_prometheus(site, earlier, unreachable):
    site.deploy("new")
    site.use(unreachable)

    status = site.rerun()

    assert site.state(status) == ("False", "PrometheusUnreachable")
    assert unreachable.url in site.message(status)
    assert site.state(status, "Stalled") is None
    assert status["counts"]["failed"] == 2
    assert site.advice()["recommendedValue"] == earlier
    assert site.state(site.advice(), "Stale") == ("True", "PrometheusUnreachable")
    assert site.state(site.advice("new")) == ("False", "PrometheusUnreachable")

    site.use(site.prometheus)
    site.advance(10)

    assert site.reconcile()["counts"]["ready"] == 2
    assert site.state(site.advice(), "Stale")[0] == "False"


def test_a_recommendation_that_was_tampered_with_or_deleted_is_restored(site, earlier):
    name = site.recommendations()["web"]["metadata"]["name"]

    site.cluster.patch("Recommendation", name, site.namespace, {"status": {"recommendedValue": "mine"}})
    site.rerun()
    assert site.advice()["recommendedValue"] == earlier

    site.cluster.delete("Recommendation", name, site.namespace)
    site.rerun()
    assert site.recommendations()["web"]["metadata"]["name"] == name
