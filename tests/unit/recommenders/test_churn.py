"""Pods that come and go: rollouts, HPAs, jobs and OOM kills."""

from dataclasses import replace

import numpy as np
import pytest

from sizewright.api.analytics import AnalyticsType
from sizewright.api.evidence import ContainerEvidence, Evidence, UsageEvidence
from sizewright.api.recommendation import RecommendationStatus
from sizewright.api.values import REQUEST, Key
from sizewright.base.units import DAY, HOUR, MIB, MINUTE, WEEK, to_datetime
from sizewright.domain.history import History, Series, highest, total
from sizewright.domain.pods import OomKill
from sizewright.engine.decide import advise
from sizewright.recommenders.requests.containers import size_containers
from sizewright.usage.profile import Profile
from tests.unit.factories import NOW, autoscaler, case, container, daily, history, series, workload

MINUTES = 600


def shared(cores, lives):
    """Five-minute averages of pods that split each minute's load evenly, given when each starts and ends."""
    alive = np.array([(start <= np.arange(MINUTES)) & (np.arange(MINUTES) < end) for start, end in lives])
    steps = (alive * cores / alive.sum(axis=0)).reshape(len(lives), -1, 5).mean(axis=2)
    pods = {f"web-{i}": series(np.where(one > 0, one, np.nan)).between(0, NOW) for i, one in enumerate(steps)}
    return History({"cpu": {"app": pods}})


@pytest.mark.parametrize(
    ("spike", "lives"),
    [
        (1, [(0, 200 + 2 * i) for i in range(20)] + [(200 + 2 * i, MINUTES) for i in range(20)]),
        (1, [(0, 202)] * 4 + [(202, MINUTES)] * 4),
        (1, [(0, MINUTES)] * 4 + [(204, 401)] * 4),
        (4, [(0, MINUTES)] * 4 + [(200, 210)] * 12),
    ],
    ids=["slow rollout", "quick rollout", "scaling within a step", "scaling for a short spike"],
)
def test_an_even_load_is_spread_evenly(spike, lives):
    cores = np.full(MINUTES, 8.0)
    cores[200:210] *= spike
    usage = shared(cores, lives)

    spread = Profile(case(workload(), usage)).spread(8).history.of("cpu", "app")

    load = total(list(usage.of("cpu", "app").values()))
    assert highest(list(spread.values())).values == pytest.approx(load.values / 8, rel=0.01)


def test_spreading_keeps_a_leader():
    usage = History({"cpu": {"app": {"a": series([1.0] * 4), "b": series([0.01] * 4), "c": series([0.0] * 4)}}})

    assert Profile(case(workload(), usage)).spread(3).history.of("cpu", "app")["a"].values == pytest.approx([1] * 4)


def test_a_young_leader_is_not_sized_for_its_start():
    pods = {"leader": series([4.0] + [1.0] * 23), "standby": series([4.0] + [0.01] * 23)}

    assert need_of("cpu", case(workload(), History({"cpu": {"app": pods}}))).value == 1150


def need_of(resource, subject):
    return size_containers(subject, Profile(subject))[Key(REQUEST, resource, "app")]


def memory_after(kills, limit, peak, **fields):
    usage = replace(history(daily(1, 1, days=1), memory=peak), oom_kills=kills)
    of = workload(container(limits={"memory": limit}))
    return need_of("memory", case(of, usage, **fields))


def test_a_kill_at_an_unrecorded_limit_does_not_compound_without_stored_advice():
    kills = (OomKill("web-0", "app", NOW - HOUR, None),)

    first = memory_after(kills, 1000 * MIB, 990 * MIB).value

    assert first == memory_after(kills, first, 990 * MIB).value == 1200 * MIB


def test_a_second_kill_counts_though_dated_to_the_start_of_the_hour():
    evidence = UsageEvidence(percentile=1, margin=0, rule="oom-bump-ratio").model_copy(
        update={"oom_killed_at": to_datetime(NOW - 50 * MINUTE), "oom_level": 500 * MIB}
    )
    previous = RecommendationStatus(
        evidence=Evidence(containers=[ContainerEvidence(container_name="app", origin="containers", memory=evidence)])
    )
    kills = (OomKill("web-1", "app", NOW - HOUR + 1, 600 * MIB),)

    assert memory_after(kills, 600 * MIB, 300 * MIB, previous=previous).value == 720 * MIB


def test_a_weekly_job_saves_for_one_run_a_week():
    job = workload(replicas=None)
    job = replace(job, ref=job.ref.model_copy(update={"api_version": "batch/v1", "kind": "CronJob"}))
    ends = {"last": NOW - WEEK - HOUR, "this": NOW - HOUR}
    cpu = {"this": Series(ends["this"] - 59 * MINUTE, MINUTE, np.full(60, 0.1))}
    memory = {pod: Series(end, HOUR, np.full(1, 100.0 * MIB)) for pod, end in ends.items()}

    advice = advise(AnalyticsType.RESOURCE, case(job, History({"cpu": {"app": cpu}, "memory": {"app": memory}})))

    assert advice.evidence.saving.average_replicas == pytest.approx(1 / 168)


def test_time_scaled_to_zero_saves_nothing():
    usage = history(daily(1, 1)).between(0, NOW - 6 * DAY)

    advice = advise(AnalyticsType.RESOURCE, case(workload(replicas=0), usage))

    assert advice.evidence.saving.average_replicas == pytest.approx(2 / 7)


def test_pods_that_another_metric_asks_for_are_not_saved():
    hpa, type_ = autoscaler(), AnalyticsType.REPLICAS
    queue = {"type": "External", "external": {"metric": {"name": "lag"}, "target": {"type": "Value", "value": "9"}}}
    of = workload(replicas=20, autoscaler=replace(hpa, metrics=(*hpa.metrics, queue)))

    advice = advise(type_, case(of, history(daily(0.2, 1), pods=20), type_, {"min-cpu-usage-threshold": 0}))

    assert advice.evidence.saving.cpu_cores == 0
