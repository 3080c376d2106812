"""The list in an Analytics' status is capped, and its counts are not."""

from localcluster import objects


def test_500_entries_with_those_without_advice_first(site):
    site.deploy("advised")
    site.cluster.create_all(objects.deployment(site.namespace, f"idle-{index}", replicas=0) for index in range(501))

    status = site.run()

    assert status["counts"] == {
        "total": 502,
        "ready": 1,
        "unsafe": 1,
        "noAdvice": 501,
        "failed": 0,
        "byReason": {"RecommendationReady": 1, "TooFewReplicas": 501},
    }
    assert status["recommendationsTruncated"] is True
    assert [entry["message"].partition(":")[0] for entry in status["recommendations"]] == ["TooFewReplicas"] * 500
    assert len(site.recommendations()) == 502

    status = site.rerun(resourceSelectors=[site.selector(name="advised")])

    assert "recommendationsTruncated" not in status
    assert list(site.recommendations()) == ["advised"]
