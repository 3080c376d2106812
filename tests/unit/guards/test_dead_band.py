import numpy as np
import pytest

from sizewright.api.analytics import AnalyticsType
from tests.unit.factories import daily, history, status_of, workload


def stored(type_, load, previous=None, config=None):
    return status_of(workload(), history(load), type_, config, previous)


@pytest.mark.parametrize("type_", AnalyticsType)
@pytest.mark.parametrize(("factor", "held"), [(0.9, True), (1.03, True), (0.7, False), (1.12, False)])
def test_quick_to_rise_and_slow_to_fall(type_, factor, held):
    load = daily(20, 61)
    before = stored(type_, load)

    assert (stored(type_, load * factor, before).recommended_value == before.recommended_value) is held


def test_the_values_before_the_band_are_those_of_a_cold_run():
    load = daily(20, 61)
    requests, cold_requests = (
        stored(AnalyticsType.RESOURCE, load * 0.9, old) for old in (stored(AnalyticsType.RESOURCE, load), None)
    )
    counts, cold_counts = (
        stored(AnalyticsType.REPLICAS, load * 0.9, old) for old in (stored(AnalyticsType.REPLICAS, load), None)
    )

    assert requests.proposal.containers[0].uncapped_target == cold_requests.proposal.containers[0].target
    assert counts.evidence.replicas.before_dead_band == {
        "replicas": cold_counts.proposal.replicas,
        "minReplicas": cold_counts.proposal.effective_hpa.min_replicas,
        "maxReplicas": cold_counts.proposal.effective_hpa.max_replicas,
    }


def test_a_slow_drift_is_followed_in_the_end():
    statuses = [None]
    for cores in np.linspace(1, 1.3, 16):
        statuses.append(stored(AnalyticsType.RESOURCE, np.full(288, cores), statuses[-1]))

    assert 3 <= len({status.recommended_value for status in statuses[1:]}) <= 6


@pytest.mark.parametrize(("first", "second"), [({"dead-band": 0}, {"dead-band": 0}), ({}, {"cpu-min": "11m"})])
def test_no_band_and_changed_keys_hold_nothing(first, second):
    before = stored(AnalyticsType.RESOURCE, np.full(288, 1.0), config=first)

    assert (
        stored(AnalyticsType.RESOURCE, np.full(288, 0.97), before, second).recommended_value != before.recommended_value
    )
