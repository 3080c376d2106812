"""A saving is what the cluster would really stop reserving."""

from dataclasses import replace

import numpy as np
import pytest

from sizewright.api.analytics import AnalyticsType
from sizewright.api.conditions import ConditionType, find
from sizewright.api.objects import Metadata
from sizewright.api.recommendation import Recommendation, RecommendationSpec, Totals
from sizewright.base.units import GIB, MIB
from sizewright.domain.history import History
from sizewright.domain.pods import Role
from tests.unit.factories import DAY_STEPS, container, daily, history, series, status_of, workload

WEEK = np.full(7 * DAY_STEPS, 0.2)


def test_an_init_container_that_requests_more_leaves_nothing_to_save():
    of = workload(container("migrate", 4000, 4 * GIB, role=Role.INIT), container())
    evidence = status_of(of, history(WEEK)).evidence
    assert evidence.saving.monthly == 0
    assert any("init container migrate requests 4" in note.message for note in evidence.notes)


def test_an_init_container_with_samples_is_sized():
    of, usage = workload(container("migrate", 4000, 4 * GIB, role=Role.INIT), container()), history(WEEK).usage
    starts = {"cpu": series([0.5] * 4), "memory": series([200 * MIB] * 4, 3600)}
    status = status_of(of, History({name: {**usage[name], "migrate": {"web-0": starts[name]}} for name in usage}))
    assert "migrate" in [one.container_name for one in status.proposal.containers]
    assert status.evidence.saving.cpu_cores > 6


@pytest.mark.parametrize("type_", [AnalyticsType.RESOURCE, AnalyticsType.REPLICAS, AnalyticsType.COMBINED])
def test_pods_that_run_six_hours_a_day_are_priced_for_those_hours(type_):
    def part_time(value, per_day):
        return np.where(np.arange(14 * per_day) % per_day >= 0.75 * per_day, value, np.nan)

    of, load, memory = workload(replicas=6), part_time(0.2, DAY_STEPS), part_time(300 * MIB, 24)
    usage = history(load, 6, memory).between(0, np.inf)
    status = status_of(of, usage, type_)
    whole_day = status_of(of, history(np.nan_to_num(load, nan=0.2), 6), type_)
    assert status.evidence.saving.cpu_cores == pytest.approx(whole_day.evidence.saving.cpu_cores / 4, rel=0.15)
    assert find(status.conditions, ConditionType.LOW_CONFIDENCE).status == "False"


def test_a_workload_under_two_analytics_counts_once():
    of = workload()
    spec = RecommendationSpec(type=AnalyticsType.RESOURCE, target_ref=of.ref)
    one = Recommendation(metadata=Metadata(name="a"), spec=spec, status=status_of(of, history(WEEK)))
    other = one.model_copy(update={"metadata": Metadata(name="b")})
    assert Totals.of([one, other]).saving == Totals.of([one]).saving is not None


def test_advice_with_a_count_and_an_autoscaler_is_priced_as_each_would_be_applied():
    of = replace(workload(container(cpu=2000)), replicas=20)
    saving = status_of(of, history(daily(4, 30), 20), AnalyticsType.REPLICAS).evidence.saving
    assert saving.as_fixed_count.monthly < 0 < saving.monthly
    assert "with the autoscaler" in saving.describe()
