"""When an Analytics runs. A workload that was created after one run shows whether there was another."""

import pytest

from localcluster import DAY
from sizewright.base.errors import CancelledError

EVERY_TEN_MINUTES = {"completionStrategyType": "Periodical", "periodSeconds": 600}


def test_once_runs_again_only_on_a_new_request_or_an_edit(site):
    site.run()
    site.deploy("first", days=0)
    site.advance(2 * DAY)
    site.cluster.patch("Analytics", "test", site.namespace, {"metadata": {"labels": {"team": "a"}}})
    assert site.reconcile()["counts"]["total"] == 0

    assert site.rerun()["counts"]["total"] == 1
    site.deploy("second", days=0)
    assert site.reconcile()["counts"]["total"] == 1

    status = site.rerun(config={"cpu-percentile": 90})
    assert (status["counts"]["total"], status["observedGeneration"]) == (2, 2)
    assert "nextRunTime" not in status


def test_periodical_waits_for_its_period_and_collapses_missed_runs(site):
    site.run(completionStrategy=EVERY_TEN_MINUTES)
    site.deploy("first", days=0)
    site.advance(300)
    assert site.reconcile()["counts"]["total"] == 0

    site.advance(6000)
    assert site.reconcile()["counts"]["total"] == 1
    site.deploy("second", days=0)
    assert site.reconcile()["counts"]["total"] == 1
    assert site.rerun()["counts"]["total"] == 2


def test_suspend_pauses_periods_and_requests_and_keeps_the_advice(site):
    site.deploy("web")
    site.run(completionStrategy=EVERY_TEN_MINUTES)
    before = site.recommendations()
    site.deploy("late", days=0)

    site.rerun(suspend=True)
    site.advance(1200)
    status = site.rerun()

    assert site.state(status, "Suspended") == ("True", "Suspended")
    assert status["observedGeneration"] == 2
    assert site.recommendations() == before

    status = site.rerun(suspend=False)
    assert status["counts"]["total"] == 2
    assert site.state(status, "Suspended") is None


def test_one_that_is_created_suspended_does_not_run(site):
    site.deploy("web", days=0)

    assert site.state(site.run(suspend=True)) == ("False", "Suspended")
    assert site.recommendations() == {}


def test_a_run_that_was_cut_short_is_still_due(site):
    def stop_after_the_first_write():
        if site.recommendations():
            raise CancelledError

    site.deploy("web")
    site.create()

    with pytest.raises(CancelledError):
        site.reconcile(checkpoint=stop_after_the_first_write)

    assert site.status()["observedGeneration"] == -1
    assert site.state(site.status(), "Reconciling") == ("True", "Progressing")
    assert site.state(site.reconcile()) == ("True", "AnalyticsReady")


def test_a_run_that_finds_nothing_new_writes_only_its_own_status(site):
    site.deploy("web")
    site.deploy("unseen", days=0)
    site.run(completionStrategy=EVERY_TEN_MINUTES)
    before, mark = site.recommendations(), site.cluster.audit.mark()
    site.advance(700)

    site.reconcile()

    assert site.recommendations() == before
    assert site.writes(mark) <= {"analytics/status"}
