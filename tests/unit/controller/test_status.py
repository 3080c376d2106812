import pytest

from sizewright.api.recommendation import Recommendation
from sizewright.base.errors import InputError, Reason, SizewrightError
from sizewright.controller.status import RunResult, final_status, starting_status, suspended_status
from sizewright.controller.writer import Stored

NOW = 1000
OUTAGE = SizewrightError(Reason.PROMETHEUS_UNREACHABLE, "no reply")
BAD_KEY = InputError(Reason.INVALID_CONFIG, "a bad key")


def stored(name, reason="RecommendationReady", *, failure=None, message="why"):
    target = {"apiVersion": "apps/v1", "kind": "Deployment", "namespace": "shop", "name": name}
    ready = {"type": "Ready", "status": str(reason == "RecommendationReady"), "reason": reason, "message": message}
    raw = {
        "metadata": {"name": name, "namespace": "shop"},
        "spec": {"type": "Replicas", "targetRef": target},
        "status": {"conditions": [ready]},
    }
    return Stored(Recommendation.model_validate(raw), name, failure)


def end(analytics, **ending):
    return final_status(analytics, RunResult(**ending), started_at=NOW - 1, now=NOW, jitter=0.5)


def states(status):
    return {one.type: (one.status, one.reason) for one in status.conditions}


def delay(status):
    return status.next_run_time and status.next_run_time.timestamp() - NOW


def test_starting_does_not_claim_the_generation(analytics):
    status = starting_status(analytics(), now=NOW)

    assert status.observed_generation == -1
    assert states(status) == {"Ready": ("Unknown", "Progressing"), "Reconciling": ("True", "Progressing")}


@pytest.mark.parametrize("period", [None, 600])
def test_success_clears_failures_and_plans_the_next_run(analytics, period):
    failed = end(analytics(), errors=[OUTAGE])

    status = end(analytics(period=period, requested_at="a", status=failed), stored=[])

    assert states(status) == {"Ready": ("True", "AnalyticsReady")}
    assert (delay(status), status.consecutive_failures, status.last_handled_requested_at) == (period, None, "a")


def test_failures_back_off_until_an_edit(analytics):
    first = end(analytics(), errors=[OUTAGE])
    second = end(analytics(status=first), errors=[OUTAGE])
    edited = end(analytics(status=second, generation=2), errors=[OUTAGE])

    assert [delay(status) for status in (first, second, edited)] == [2, 4, 2]
    assert states(first) == {
        "Ready": ("False", "PrometheusUnreachable"),
        "Reconciling": ("True", "ProgressingWithRetry"),
    }


def test_a_partial_failure_never_waits_longer_than_the_period(analytics):
    failing = analytics(period=10, status={"observedGeneration": 1, "consecutiveFailures": 20})
    bad = stored("bad", failure=OUTAGE)

    assert delay(end(failing, stored=[bad, stored("good")], errors=[OUTAGE])) == 10
    assert delay(end(failing, stored=[bad], errors=[OUTAGE])) == 300


def test_a_bad_spec_stalls_and_keeps_the_last_list(analytics):
    before = end(analytics(), stored=[stored("web")])

    status = end(analytics(period=60, generation=2, status=before), errors=[BAD_KEY])

    assert states(status) == {"Ready": ("False", "InvalidConfig"), "Stalled": ("True", "InvalidConfig")}
    assert (delay(status), status.observed_generation) == (None, 2)
    assert (status.recommendations, status.counts) == (before.recommendations, before.counts)


def test_a_bad_setting_of_the_operator_is_retried(analytics):
    status = end(analytics(), errors=[InputError(Reason.INVALID_SETTING, "cannot load the kubeconfig")])

    assert "Stalled" not in states(status)
    assert delay(status) == 2


@pytest.mark.parametrize(("good", "truncated"), [(498, None), (499, True)])
def test_the_list_has_failures_first_and_says_when_it_is_cut(analytics, good, truncated):
    outcomes = [*(stored(f"web-{n}") for n in range(good)), stored("new", "NoMetrics"), stored("bad", failure=OUTAGE)]

    status = end(analytics(), stored=outcomes, errors=[OUTAGE])

    messages = [entry.message for entry in status.recommendations]
    assert messages == ["PrometheusUnreachable: no reply", "NoMetrics: why", *["Success"] * 498]
    assert status.recommendations_truncated is truncated
    counts = status.counts
    assert (counts.total, counts.ready, counts.no_advice, counts.failed) == (good + 2, good, 1, 1)


def test_the_largest_status_fits_into_etcd(analytics):
    outcomes = [stored(f"{n:0253}", "NoMetrics", message="x" * 5000) for n in range(600)]

    assert len(end(analytics(), stored=outcomes).model_dump_json()) < 2**20


@pytest.mark.parametrize(("errors", "ready"), [([], ("True", "AnalyticsReady")), ([BAD_KEY], ("False", "Suspended"))])
def test_suspension_cancels_the_next_run_and_is_neither_stalled_nor_reconciling(analytics, errors, ready):
    before = end(analytics(period=60), errors=errors)

    status = suspended_status(analytics(suspend=True, generation=2, status=before), now=NOW)

    assert states(status) == {"Ready": ready, "Suspended": ("True", "Suspended")}
    assert (status.next_run_time, status.observed_generation) == (None, 2)
