"""Every value goes through the one list of guards, and every figure says what it is of."""

from dataclasses import replace

import numpy as np
import pytest

from sizewright.api.analytics import AnalyticsType
from sizewright.api.codec import metrics_with
from sizewright.api.conditions import ConditionType, find
from sizewright.api.hpa_metrics import ResourceTarget
from sizewright.api.objects import Metadata
from sizewright.api.recommendation import Recommendation, RecommendationSpec
from sizewright.api.values import MAX_REPLICAS, MIN_REPLICAS, REPLICAS, REQUEST, Key, Percent
from sizewright.base.units import CPU, GIB, MEMORY, MIB
from sizewright.domain.history import History
from sizewright.domain.pods import Role
from sizewright.engine.decide import advise
from sizewright.guards import order
from sizewright.views.risk import risks
from tests.unit.factories import (
    DAY_STEPS,
    NOW,
    autoscaler,
    case,
    container,
    daily,
    history,
    series,
    started,
    status_of,
    with_kernel_peak,
    workload,
)

RESOURCE, COMBINED = AnalyticsType.RESOURCE, AnalyticsType.COMBINED
WEEK_STEPS = 7 * DAY_STEPS
APP, SETUP = Key(REQUEST, CPU, "app"), Key(REQUEST, CPU, "setup")
WITH_INIT = workload(container("setup", cpu=4000, role=Role.INIT), container(cpu=500))


def with_starts(usage, cores):
    return replace(usage, usage={**usage.usage, CPU: {**usage.usage[CPU], "setup": {"web-0": series([cores] * 3)}}})


def verdict(status):
    return find(status.conditions, ConditionType.SAFE_TO_APPLY)


@pytest.mark.parametrize(
    ("type_", "of", "keys"),
    [
        (RESOURCE, WITH_INIT, [APP, SETUP]),
        (AnalyticsType.REPLICAS, WITH_INIT, [REPLICAS, MIN_REPLICAS, MAX_REPLICAS]),
        (COMBINED, replace(WITH_INIT, autoscaler=autoscaler()), [APP, SETUP, REPLICAS, MIN_REPLICAS, MAX_REPLICAS]),
    ],
)
def test_a_guard_that_is_added_in_one_place_acts_on_every_value(monkeypatch, type_, of, keys):
    def multiple_of_seven(case, profile, plan, key):
        return plan.setting({key: plan[key].at_least(-(-plan[key].value // 7) * 7, "the number seven")})

    subject = case(of, with_starts(history(daily(0.1, 0.5)), 1), type_, {"min-cpu-usage-threshold": "0.1"})
    before = advise(type_, subject).plan
    made_up = order.each(multiple_of_seven, *{key.field for key in keys})
    monkeypatch.setattr(order, "GUARDS", (made_up, *order.GUARDS, made_up))

    after = advise(type_, subject).plan

    assert sum(bool(before[key].value % 7) for key in keys) >= 2
    assert [after[key].value % 7 for key in keys] == [0] * len(keys)


def test_an_init_container_is_capped_like_any_other():
    usage = with_starts(history([0.2] * WEEK_STEPS), 1)

    status = status_of(WITH_INIT, usage, config={"cpu-max": "500m"})

    assert [one.target[CPU] for one in status.proposal.containers] == ["115m", "500m"]
    assert verdict(status).reason == "CapUnderNeed"


def test_an_init_container_has_a_dead_band():
    usage = history([0.2] * WEEK_STEPS)
    first = status_of(WITH_INIT, with_starts(usage, 1))

    second = status_of(WITH_INIT, with_starts(usage, 0.95), previous=first)

    assert first.proposal.containers[1].target == second.proposal.containers[1].target == {CPU: "1150m"}


def test_a_peak_that_the_proposal_covers_is_no_risk():
    memory = np.full(7 * 24, 300 * MIB)
    memory[-28] = GIB
    of = started(workload(container(memory=2 * GIB, limits={MEMORY: 2 * GIB})), NOW - 5 * 86_400)
    usage = with_kernel_peak(history([0.2] * WEEK_STEPS, memory=memory))
    status = status_of(of, usage, config={"mem-limit": "request", "max-step": "off"})
    spec = RecommendationSpec(type=RESOURCE, target_ref=of.ref)

    assert status.evidence.backtest.containers[0].proposed.memory_days_above_limit == 1
    assert verdict(status).status == "True"
    assert risks([Recommendation(metadata=Metadata(name="web"), spec=spec, status=status)]) == []


@pytest.mark.parametrize("growth", [1.05, 1.1, 1.15, 1.2])
def test_without_a_dead_band_no_stored_number_is_kept(growth):
    of, config = workload(container(cpu=4000), replicas=8, autoscaler=autoscaler(50)), {"dead-band": "0"}
    stored = status_of(of, history(daily(1, 6), 8), COMBINED, config)
    later = history(daily(1, 6) * growth, 8)

    assert status_of(of, later, COMBINED, config, stored).proposal == status_of(of, later, COMBINED, config).proposal


def test_each_figure_of_the_verdict_names_its_own_window():
    status = status_of(workload(), history([3.0] * WEEK_STEPS + [0.6] * WEEK_STEPS))

    assert "CPU was above the request 0.0% of the time in 7d" in verdict(status).message
    assert "memory was above the request on 0 days in 14d" in verdict(status).message
    assert status.evidence.replay.message.endswith("7d of CPU, 14d of memory")


def test_three_minutes_are_not_called_a_day():
    usage = History({name: {"app": {"web-0": series([level] * 3, 60)}} for name, level in ((CPU, 0.2), (MEMORY, GIB))})
    config = dict.fromkeys(("min-history-length", "confident-history-length"), "1m")

    assert "of the time in 3m" in verdict(status_of(workload(), usage, config=config)).message


def after_a_change_of_count(before, now, cores=1.2):
    """The load stayed the same, and the count changed two hours ago."""
    usage = history([cores] * WEEK_STEPS, now)
    old = {f"old-{index}": series([cores / before] * (WEEK_STEPS - 24) + [np.nan] * 24) for index in range(before)}
    new = {f"web-{index}": series([cores / now] * 24) for index in range(now)}
    return replace(usage, usage={**usage.usage, CPU: {"app": old | new}})


def test_requests_are_sized_and_priced_for_the_pods_that_run_now():
    of = workload(container(cpu=2000, memory=GIB), replicas=2)
    usage = after_a_change_of_count(6, 2)

    # At a low percentile, the two hours of the present pods would not show.
    status = status_of(of, usage, config={"cpu-request-percentile": "0.9"})

    saving = status.evidence.saving
    assert status.proposal.containers[0].target[CPU] == "690m"
    assert status.evidence.containers[0].cpu.rule == "cpu-request-percentile"
    assert (saving.average_replicas, saving.cpu_cores) == (2, pytest.approx(2 * (2 - 0.69)))
    assert "FewerPods" in [note.reason for note in status.evidence.notes]


def test_more_pods_than_before_are_priced_but_give_no_cut():
    status = status_of(workload(container(cpu=2000), replicas=6), after_a_change_of_count(2, 6))

    assert status.proposal.containers[0].target[CPU] == "690m"
    assert status.evidence.saving.average_replicas == 6


def test_an_idle_second_set_of_pods_does_not_double_the_request():
    usage = history([1.0] * WEEK_STEPS)
    idle = {f"preview-{index}": series([0.001] * WEEK_STEPS) for index in range(2)}
    usage = replace(usage, usage={**usage.usage, CPU: {"app": {**usage.usage[CPU]["app"], **idle}}})

    assert status_of(workload(), usage).proposal.containers[0].target[CPU] == "575m"


def test_a_new_percentage_leaves_an_amount_on_the_same_resource():
    both = [ResourceTarget("cpu", None, 80).to_metric(), ResourceTarget("cpu", None, None, 300).to_metric()]

    adjusted = metrics_with(both, {Key("target", "cpu"): Percent(30)})

    assert adjusted == (ResourceTarget("cpu", None, 30).to_metric(), both[1])
