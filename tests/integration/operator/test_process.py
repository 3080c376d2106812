"""The watch and the scheduler of a real operator process."""

from localcluster import wait_for


def test_an_edit_and_a_request_each_start_a_run(site, operator):
    site.deploy("web")
    site.create()
    site.wait_handled()

    site.edit(config={"default-min-replicas": 7})
    site.wait_handled()
    assert site.advice()["proposal"]["replicas"] == 7

    site.deploy("late")
    site.request()
    assert site.wait_handled()["counts"]["ready"] == 2


def test_a_periodical_analytics_runs_again_by_itself(site, operator):
    site.create(completionStrategy={"completionStrategyType": "Periodical", "periodSeconds": 1})
    assert site.wait_handled()["counts"]["total"] == 0

    site.deploy("late")

    wait_for(site.recommendations, what="the next run")
    assert list(site.recommendations()) == ["late"]


def test_a_bad_analytics_does_not_hold_up_a_good_one(site, operator):
    site.deploy("web")
    site.create(name="bad-key", config={"cpu-percentile": "high"})
    site.create("Replicas", site.selector("Nothing"), name="bad-kind")
    site.create()

    reasons = [site.state(site.wait_handled(name))[1] for name in ("bad-key", "bad-kind", "test")]

    assert reasons == ["InvalidConfig", "UnknownKind", "AnalyticsReady"]
    assert "Traceback" not in operator.log


def test_a_restart_neither_repeats_nor_loses_a_run(site, operator):
    site.deploy("web")
    site.create(name="once")
    site.create(name="daily", completionStrategy={"completionStrategyType": "Periodical"})
    site.create(name="requested")
    before = {name: site.wait_handled(name) for name in ("once", "daily", "requested")}

    operator.kill()
    site.deploy("late")
    site.request("requested")
    site.create(name="new")
    operator.start()

    assert [site.wait_handled(name)["counts"]["ready"] for name in ("requested", "new")] == [2, 2]
    assert (site.status("once"), site.status("daily")) == (before["once"], before["daily"])
