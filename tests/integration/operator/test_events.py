"""At most one Event for a run, and none for a run without news."""


def kinds(site):
    return [(event["type"], event["reason"]) for event in site.events()]


def test_a_run_posts_one_event_that_kubectl_describe_shows(site):
    site.deploy("web")
    site.deploy("unseen", days=0)

    site.run()

    assert kinds(site) == [("Normal", "AnalyticsReady")]
    described = site.cluster.kubectl("-n", site.namespace, "describe", "analytics", "test").stdout
    assert "1 of 2 workloads have advice" in described


def test_a_fault_is_posted_once_however_often_it_is_retried_and_so_is_its_end(site):
    site.run("Replicas", site.selector(name="web"))
    site.advance(60)
    assert site.reconcile()["consecutiveFailures"] == 2

    site.deploy("web")
    site.advance(60)
    site.reconcile()

    assert kinds(site) == [("Warning", "TargetNotFound"), ("Normal", "AnalyticsReady")]
    assert "Deployment web" in site.events()[0]["message"]


def test_an_unknown_key_is_a_warning(site):
    site.run(config={"cpu-percentil": 90})

    assert kinds(site) == [("Warning", "UnknownKey")]
