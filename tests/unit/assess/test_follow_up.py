"""What is said of a merge: neither a false alarm, nor a false bill of health, nor a saving that was not made."""

from dataclasses import replace

import numpy as np
import pytest

from sizewright.api.objects import TargetRef
from sizewright.assess.follow_up.changes import with_proposal
from sizewright.base.units import DAY, GIB, HOUR, MINUTE
from sizewright.domain.vpa import Vpa, VpaPolicy
from tests.unit.assess.timeline import Timeline
from tests.unit.factories import autoscaler, container, values, workload

CPU, MEMORY, LIMIT = "app.requests.cpu", "app.requests.memory", "app.limits.memory"
CUT = {CPU: "500m", MEMORY: "2Gi", LIMIT: "2Gi"}
# What CUT frees of one pod in an hour.
HOURLY = 1.5 * 0.04 + 6 * 0.005
CRON_JOB = TargetRef(api_version="batch/v1", kind="CronJob", namespace="shop", name="web")


def service(replicas=3, restarts_on_resize=(), **fields):
    own = container(cpu=2000, memory=8 * GIB, limits={"memory": 8 * GIB}, restarts_on_resize=restarts_on_resize)
    return workload(own, replicas=replicas, **fields)


def served(life, policy=None, **recommended):
    policies = {"*": policy or VpaPolicy()}
    life.vpas = [Vpa("web", life.workload.key, True, False, True, {"app": recommended}, policies)]


@pytest.mark.parametrize("is_stateful", [False, True])
def test_a_healthy_merge_saves_the_sum_done_by_hand(is_stateful):
    life = Timeline(service(is_stateful=is_stateful))
    life.merge(CUT)
    assert life.state == "Watching"
    life.days(5)
    life.roll_out()
    life.days(15)
    assert life.state == "Healthy"
    assert life.follow_up.realised.total == pytest.approx(3 * HOURLY * 20 * 24, rel=0.002)
    assert life.follow_up.realised.monthly == pytest.approx(3 * HOURLY * 730, rel=0.002)


@pytest.mark.parametrize("has_state_metrics", [True, False])
@pytest.mark.parametrize("a_day", [0.3, 1, 8])
def test_restarts_that_come_as_often_as_before_are_no_regression(a_day, has_state_metrics):
    def alarms(seed):
        random, life = np.random.default_rng(seed), Timeline(service(), has_state_metrics=has_state_metrics)
        life.roll_out()
        for day in range(21):
            if day == 7:
                life.merge(CUT)
            life.now += DAY // 2
            life.restart(day % 3, random.poisson(a_day))
            life.wait(DAY // 2)
        return bool(life.follow_up.regressed)

    assert not any(map(alarms, range(12)))


def test_a_late_burst_of_restarts_is_not_lost_among_quiet_days():
    life = Timeline(service())
    for day in range(19):
        if day == 7:
            life.merge(CUT)
        life.restart(times=2)
        life.wait(DAY)
    life.restart(times=20)
    life.wait(HOUR)
    assert life.state == "Restarts"


@pytest.mark.parametrize("has_state_metrics", [True, False])
def test_a_leak_that_killed_every_pod_daily_before_is_no_regression(has_state_metrics):
    life = Timeline(service(6), has_state_metrics=has_state_metrics)
    for day in range(12):
        if day == 7:
            life.merge({"replicas": "4"})
        life.now += DAY // 2
        for pod in range(len(life.pods)):
            life.restart(pod, killed=True)
        life.wait(DAY // 2)
    assert life.state == "Healthy"


def test_a_revert_of_the_value_that_did_the_harm_clears_the_rest():
    life = Timeline(service())
    life.merge(CUT)
    life.now += HOUR
    life.restart(times=14, killed=True)
    life.wait(2 * HOUR)
    assert life.state == "OOMKills"
    life.edit({MEMORY: "8Gi", LIMIT: "8Gi"})
    life.wait(DAY)
    assert life.state == "Reverted"
    assert {str(one.value) for one in life.follow_up.setbacks} == {MEMORY, LIMIT}


def test_a_kill_at_a_limit_that_someone_else_cut_is_not_ours():
    life = Timeline(service())
    life.merge({CPU: "500m", MEMORY: "1Gi"})
    life.days(2)
    life.edit({LIMIT: "1Gi"})
    life.now += HOUR
    life.restart(times=14, killed=True)
    life.wait(HOUR)
    assert life.state == "Healthy"


def test_a_resize_that_restarts_the_container_is_no_regression():
    life = Timeline(service(6, restarts_on_resize=("memory",)))
    life.propose(CUT)
    served(life, cpu=500, memory=2 * GIB)
    for index, pod in enumerate(life.pods):
        pod.shape = replace(pod.shape, containers=tuple(map(life.vpas[0].recreate, pod.shape.containers)))
        life.wait(2 * HOUR)
        life.restart(index)
    life.wait(2 * HOUR)
    assert life.state == "Watching"
    life.restart(times=7)
    life.wait(HOUR)
    assert life.state == "Restarts"


def test_pods_of_the_old_template_do_not_count_once_they_are_gone():
    life = Timeline(service())
    life.merge(CUT, rolls_out=False)
    life.now += 6 * HOUR
    life.restart(times=10)
    life.now += 6 * HOUR
    life.roll_out()
    life.wait(2 * DAY)
    assert life.state == "Healthy"


@pytest.mark.parametrize("is_stateful", [False, True])
def test_a_late_rollout_is_judged_and_paid_from_when_it_came(is_stateful):
    life = Timeline(service(is_stateful=is_stateful))
    life.merge(CUT, rolls_out=False)
    life.days(20)
    assert life.state == "NotRolledOut"
    assert (life.follow_up.realised.total, life.follow_up.realised.monthly) == (pytest.approx(0), 0)
    life.now += 18 * HOUR
    life.roll_out()
    life.wait(6 * HOUR)
    assert life.state == "Watching"
    assert life.follow_up.realised.total == pytest.approx(3 * HOURLY * 6, rel=0.05)
    assert life.follow_up.realised.monthly == pytest.approx(3 * HOURLY * 730, rel=0.02)
    life.restart(killed=True)
    life.wait(HOUR)
    assert life.state == "OOMKills"


def test_without_history_nothing_is_called_healthy():
    life = Timeline(service())
    life.merge(CUT)
    life.wait(2 * DAY, has_history=False)
    assert life.state == "NoHistory"
    life.wait(HOUR)
    assert life.state == "Healthy"
    assert life.follow_up.realised.total == pytest.approx(3 * HOURLY * 49, rel=0.01)


def test_a_pod_that_has_found_a_node_no_longer_names_the_regression():
    life = Timeline(service())
    life.merge({CPU: "3", LIMIT: "4Gi", MEMORY: "4Gi", "app.limits.cpu": "3"})
    life.start_pods(1, is_pending=True)
    life.wait(HOUR)
    assert life.state == "PendingPods"
    life.pods[-1].is_pending = False
    life.pods[0].throttled = 1
    life.wait(HOUR)
    assert (life.state, list(map(str, life.follow_up.regressed[0].harmful))) == ("Throttling", ["app.limits.cpu"])


def test_the_value_that_failed_first_is_remembered_after_a_further_cut():
    life = Timeline(service())
    life.merge(CUT)
    life.now += HOUR
    life.restart(killed=True)
    life.wait(HOUR)
    life.merge({MEMORY: "1Gi", LIMIT: "1Gi"})
    life.now += HOUR
    life.restart(killed=True)
    life.wait(HOUR)
    back = {CPU: "2", MEMORY: "8Gi", LIMIT: "8Gi"}
    assert life.follow_up.way_back() == values(back)
    assert {(one.failed, one.worked) for one in life.follow_up.setbacks} == {("2Gi", "8Gi")}
    life.edit(back)
    assert life.state == "Reverted"
    assert {(one.failed, one.worked) for one in life.follow_up.setbacks if str(one.value) != CPU} == {("2Gi", "8Gi")}


def test_a_cut_of_memory_is_still_followed_after_many_steps_of_cpu():
    life = Timeline(service())
    life.merge(CUT)
    for millicores in range(450, 150, -50):
        life.wait(DAY)
        life.merge({CPU: f"{millicores}m"})
    life.now += HOUR
    life.restart(killed=True)
    life.now += HOUR
    life.merge({CPU: "150m"})
    assert life.state == "OOMKills"
    assert life.follow_up.way_back() == values({MEMORY: "8Gi", LIMIT: "8Gi"})


def test_a_nightly_stop_is_no_change_of_the_count():
    life = Timeline(service(10))
    life.merge({"replicas": "4"})
    for _ in range(8):
        life.now += 12 * HOUR
        life.edit({"replicas": "0"})
        life.now += 12 * HOUR
        life.edit({"replicas": "4"})
    assert [one.from_ for one in life.follow_up.changes] == [values({"replicas": "10"})]
    hourly = 6 * (2 * 0.04 + 8 * 0.005)
    assert life.follow_up.realised.total == pytest.approx(hourly * 8 * 12, rel=0.01)
    assert life.follow_up.realised.monthly == pytest.approx(hourly * 730 / 2, rel=0.02)


def test_a_workload_that_no_longer_runs_saves_nothing_a_month():
    life = Timeline(service())
    life.merge(CUT)
    life.days(2)
    life.edit({"replicas": "0"})
    life.wait(8 * DAY)
    assert life.follow_up.realised.monthly == 0
    assert life.state == "Healthy"


def test_a_short_retention_does_not_lower_the_monthly_saving():
    life = Timeline(service())
    life.retention = 2 * DAY
    life.merge(CUT)
    life.days(8)
    assert life.follow_up.realised.monthly == pytest.approx(3 * HOURLY * 730, rel=0.01)


def test_a_change_of_the_autoscaler_is_not_dated_by_an_edit_of_the_workload():
    life = Timeline(service(autoscaler=autoscaler(min_replicas=3)))
    life.propose({"minReplicas": "2"})
    life.workload = replace(life.workload, edited_at=life.now + HOUR, autoscaler=autoscaler(min_replicas=2))
    life.wait(20 * HOUR)
    assert life.follow_up.ours[0].at.timestamp() == life.now


def jobs(life, count, *, every, minutes, **fields):
    for _ in range(count):
        life.start_pods(1, ended=life.now + minutes * MINUTE, **fields)
        life.wait(every)


def test_a_nightly_job_saves_for_its_hour_from_the_start():
    life = Timeline(replace(service(None), ref=CRON_JOB))
    jobs(life, 7, every=DAY, minutes=60)
    life.merge(CUT)
    life.start_pods(1, ended=life.now + HOUR)
    for _ in range(5):
        life.wait(30 * MINUTE)
        assert life.follow_up.realised.monthly == pytest.approx(HOURLY * 730 / 24, rel=0.25)


def test_short_jobs_that_are_throttled_have_regressed():
    own = container(cpu=500, limits={"cpu": 2000})
    life = Timeline(replace(workload(own, replicas=None), ref=CRON_JOB))
    jobs(life, 14, every=12 * HOUR, minutes=10, throttled=0.05)
    life.merge({"app.limits.cpu": "1"})
    jobs(life, 4, every=12 * HOUR, minutes=10, throttled=0.05)
    assert life.state == "Healthy"
    jobs(life, 8, every=12 * HOUR, minutes=10, throttled=0.8)
    assert life.state == "Throttling"


def test_advice_that_a_policy_of_the_vpa_has_bounded_is_still_ours():
    life = Timeline(service())
    served(life, VpaPolicy(min_allowed={"memory": 2 * GIB}), memory=2 * GIB)
    life.follow_up = with_proposal(life.follow_up, values({MEMORY: "400Mi"}), life.vpas[0])
    life.roll_out({MEMORY: "2Gi", LIMIT: "2Gi"})
    life.wait(HOUR)
    life.restart(killed=True)
    life.wait(HOUR)
    assert life.state == "OOMKills"


def test_the_end_of_the_only_pod_that_a_vpa_had_sized_is_no_revert():
    life = Timeline(service())
    life.propose(CUT)
    served(life, cpu=500, memory=2 * GIB)
    life.start_pods(1, CUT, ended=life.now + 2 * HOUR)
    life.wait(HOUR)
    life.days(1)
    assert [one.cause for one in life.follow_up.changes] == ["Advice"]
    assert not life.follow_up.setbacks
    assert life.follow_up.realised.monthly < HOURLY * 730 / 5
