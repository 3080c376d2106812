"""The names and labels of Recommendations."""

from localcluster import objects

CLAIMS = {
    "app.kubernetes.io/instance": "shop",
    "app.kubernetes.io/managed-by": "Helm",
    "argocd.argoproj.io/instance": "shop",
    "kustomize.toolkit.fluxcd.io/name": "shop",
    "helm.toolkit.fluxcd.io/name": "shop",
    "applyset.kubernetes.io/part-of": "applyset-shop",
}


def copied(site):
    labels = site.recommendations()["web"]["metadata"]["labels"]
    return {key: value for key, value in labels.items() if not key.startswith("analysis.crane.io/")}


def test_workload_labels_are_copied_except_those_that_claim_an_object(site):
    own = {"team": "a", "app.kubernetes.io/name": "web"}
    site.deploy("web", days=0, labels={**own, **CLAIMS, "analysis.crane.io/analytics-name": "another"})

    site.run()

    assert copied(site) == own


def test_they_follow_the_workload_and_a_users_own_label_stays(site):
    site.deploy("web", labels={"team": "a", "canary": "true"})
    site.run()
    name = site.recommendations()["web"]["metadata"]["name"]
    site.cluster.patch("Recommendation", name, site.namespace, {"metadata": {"labels": {"reviewed": "yes"}}})

    site.cluster.patch("Deployment", "web", site.namespace, {"metadata": {"labels": {"team": "b"}}})
    site.rerun()
    assert copied(site) == {"team": "b", "canary": "true", "reviewed": "yes"}

    site.cluster.patch("Deployment", "web", site.namespace, {"metadata": {"labels": {"canary": None}}})
    site.rerun()
    assert copied(site) == {"team": "b", "reviewed": "yes"}

    before = site.recommendations()
    site.advance(10)
    site.rerun()
    assert site.recommendations() == before


def test_the_longest_names_fit_and_stay_apart(site):
    name = f"{'a' * 50}.{'b' * 202}"
    site.cluster.create_all(objects.deployment(site.namespace, "w" * 252 + last) for last in "12")

    status = site.run(name=name)
    site.rerun(name)

    stored = site.cluster.list("Recommendation", site.namespace)
    assert site.state(status) == ("True", "AnalyticsReady")
    assert len({one["metadata"]["labels"]["analysis.crane.io/recommendation-target-name"] for one in stored}) == 2
    assert {event["involvedObject"]["name"] for event in site.events()} == {name}


def test_a_recreated_analytics_takes_over_under_the_same_name(site):
    site.deploy("web")
    site.run()
    before = site.recommendations()["web"]["metadata"]
    site.cluster.kubectl("-n", site.namespace, "delete", "analytics", "test", "--cascade=orphan", "--timeout=60s")

    uid = site.create()["metadata"]["uid"]
    site.reconcile()

    after = site.recommendations()["web"]["metadata"]
    assert (after["name"], after["uid"]) == (before["name"], before["uid"])
    assert [owner["uid"] for owner in after["ownerReferences"]] == [uid]
    assert after["labels"]["analysis.crane.io/analytics-uid"] == uid
