"""Autoscalers that are more than one CPU target over a free range."""

from dataclasses import replace

import numpy as np
import pytest

from sizewright.api.analytics import AnalyticsType
from sizewright.api.evidence import Trigger
from sizewright.api.hpa_metrics import ResourceTarget, resource_targets
from sizewright.base.units import GIB, MIB
from sizewright.domain.history import History
from sizewright.domain.pods import Container, Pod, PodShape
from sizewright.domain.workload import SCALED_OBJECT
from sizewright.engine.decide import advise
from sizewright.usage.profile import Profile
from tests.unit.closed_loop import lived, merged
from tests.unit.factories import (
    DAY_STEPS,
    NOW,
    autoscaler,
    case,
    container,
    daily,
    history,
    proposed,
    series,
    status_of,
    workload,
)
from tests.unit.recommenders.test_autoscaling import WEEK, hpa_on

RESOURCE, HPA, COMBINED = AnalyticsType.RESOURCE, AnalyticsType.HPA, AnalyticsType.COMBINED
QUEUE = {
    "type": "External",
    "external": {"metric": {"name": "queue"}, "target": {"type": "AverageValue", "averageValue": "20"}},
}
SLOW = {
    "scaleDown": {"stabilizationWindowSeconds": 3600, "policies": [{"type": "Pods", "value": 1, "periodSeconds": 1800}]}
}


def with_queue(hpa):
    return replace(hpa, metrics=(*hpa.metrics, QUEUE))


def advised(type_, of, usage, config=None):
    return advise(type_, case(of, usage, type_, config))


def notes(advice):
    return {one.reason: one for one in advice.plan.notes}


def memory_point(advice):
    (target,) = (one for one in resource_targets(advice.autoscaler.metrics) if one.resource == "memory")
    return target.point(advice.shape.reserved("memory"))


def run_by(counts, load):
    pods = {
        f"web-{i}": series(np.where(counts > i, load / counts, np.nan)).between(0, NOW) for i in range(counts.max())
    }
    return History({**history(load).usage, "cpu": {"app": pods}})


def test_pods_that_linger_were_asked_for_by_no_other_metric():
    of = workload(autoscaler=with_queue(autoscaler(50, behavior=SLOW)))
    usage = lived(of, daily(2, 20))

    assert not Profile(case(of, usage)).demand.asked_by_others.any()


def test_pods_that_cpu_never_called_for_were_asked_for():
    of, counts = workload(autoscaler=with_queue(autoscaler(50, behavior=SLOW))), np.full(len(WEEK), 2)
    counts[500:520] = 9
    usage = run_by(counts, 0.5 * WEEK)

    assert Profile(case(of, usage)).demand.asked_by_others[499:521].tolist() == [0, *[9] * 20, 0]


def test_a_silent_second_metric_changes_no_round_of_advice():
    load, states = daily(2, 20, days=4), {}
    for hpa in (alone := autoscaler(60, behavior=SLOW), with_queue(alone)):
        of = workload(autoscaler=hpa)
        for _ in range(3):
            of = merged(of, advised(COMBINED, of, lived(of, load)))
            states.setdefault((of.template.reserved("cpu"), of.autoscaler.describe()), []).append(hpa)

    assert len(states) == 1


@pytest.mark.parametrize(("least", "factor"), [(1, 2), (2, 1.5), (20, 1.12)])
def test_a_memory_target_still_lets_the_count_fall_to_its_minimum(least, factor):
    of = workload(
        container(memory=4 * GIB), autoscaler=hpa_on(ResourceTarget("memory", None, 80), least=least, most=40)
    )

    advice = advised(RESOURCE, of, history(WEEK, least), {"mem-request-margin-fraction": 0.05})

    assert factor <= memory_point(advice) / (300 * MIB) < factor * 1.01


def test_a_memory_point_is_not_raised_above_todays():
    of = workload(container(memory=500 * MIB), autoscaler=hpa_on(ResourceTarget("memory", None, 80)))

    assert memory_point(advised(RESOURCE, of, history(WEEK))) == pytest.approx(400 * MIB, rel=0.01)


def test_the_dead_band_holds_no_request_that_keeps_the_count_up():
    of = workload(container(memory=4 * GIB), autoscaler=hpa_on(ResourceTarget("memory", None, 80)))
    first = status_of(of, history(WEEK))

    advice = advise(RESOURCE, case(of, history(WEEK, memory=306 * MIB), previous=first))

    assert memory_point(advice) >= 1.5 * 306 * MIB


@pytest.mark.parametrize(("spike", "factor"), [(0, 1.5), (30, 1.15)])
def test_combined_leaves_memory_room_for_the_minimum_that_it_proposes(spike, factor):
    targets, load = (ResourceTarget("cpu", None, 40), ResourceTarget("memory", None, 80)), daily(5, 10)
    load[100::100] += spike
    of = workload(container(memory=4 * GIB), autoscaler=hpa_on(*targets, most=100))

    advice = advised(COMBINED, of, lived(of, load))

    assert (advice.autoscaler.min_replicas > 8) == bool(spike)
    assert memory_point(advice) / (300 * MIB) == pytest.approx(factor, abs=0.01)


def memory_at(cores):
    return 200 * MIB + 2 * GIB * cores


@pytest.mark.parametrize("hpa", [None, autoscaler(70, 40)])
def test_fewer_pods_get_the_memory_of_their_greater_load(hpa):
    load = daily(3, 4) if hpa is None else daily(4, 12)
    of = workload(container(memory=4 * GIB, limits={"memory": 4 * GIB}), replicas=40, autoscaler=hpa)
    usage = history(load, 40, memory=memory_at(load.reshape(-1, 12).max(axis=1) / 40))

    subject = case(of, usage, COMBINED, {"mem-limit": "request", "cpu-min": "1"}, is_goal=True)

    advice = advise(COMBINED, subject)

    after = lived(merged(of, advice), load).of("cpu", "app")
    need = memory_at(max(one.peak for one in after.values()))
    assert len(after) < 40
    assert need <= proposed(advice).limits["memory"] <= 1.3 * need
    assert "MemoryFollowsLoad" in notes(advice)


def test_memory_that_varies_by_itself_is_sized_as_it_was():
    memory = np.random.default_rng(0).uniform(200, 400, 7 * 24) * MIB
    of, usage = workload(container(memory=4 * GIB), replicas=40), history(daily(3, 4), 40, memory=memory)

    advice = advised(COMBINED, of, usage, {"cpu-min": "1"})

    assert advice.replicas == 32
    assert advice.shape.reserved("memory") == advised(RESOURCE, of, usage).shape.reserved("memory")
    assert "MemoryFollowsLoad" not in notes(advice)


def test_memory_grows_at_most_in_proportion_to_the_load():
    load = daily(3.99, 4)
    usage = history(load, 40, memory=daily(200, 400)[::12] * MIB)

    advice = advised(COMBINED, workload(replicas=40), usage, {"cpu-min": "1"})

    assert 460 * MIB < advice.shape.reserved("memory") <= 460 * MIB * 40 / advice.replicas


@pytest.mark.parametrize("type_", [RESOURCE, COMBINED])
def test_a_pinned_hpa_keeps_its_range(type_):
    of = workload(container(cpu=4000), replicas=3, autoscaler=autoscaler(80, 3, 3))

    advice = advised(type_, of, history(daily(0.5, 2), 3))

    assert (advice.autoscaler.min_replicas, advice.autoscaler.max_replicas) == (3, 3)
    assert advice.shape.reserved("cpu") < 1000
    assert ("CountIsBound" in notes(advice)) == (type_ is COMBINED)


def test_the_formula_is_not_safe_for_a_pinned_hpa():
    of = workload(container(cpu=8000), replicas=3, autoscaler=autoscaler(80, 3, 3))

    assert notes(advised(HPA, of, history(daily(2, 12), 3)))["CountIsBound"].is_objection


def two_targets(app, proxy):
    targets = ResourceTarget("cpu", "proxy", proxy), ResourceTarget("cpu", "app", app)
    of = workload(container(), container("proxy", cpu=500), autoscaler=hpa_on(*targets, most=200))
    return of, {"app": daily(4, 20), "proxy": daily(0.4, 2)}


def test_the_target_that_binds_is_the_one_that_is_chosen():
    of, cores = two_targets(app=60, proxy=80)

    advice = advised(COMBINED, of, lived(of, cores))

    after = merged(of, advice)
    assert resource_targets(advice.autoscaler.metrics)[0] == ResourceTarget("cpu", "app", 75)
    assert advice.shape.hpa_request("cpu", "app") == 1000
    assert merged(after, advised(COMBINED, after, lived(after, cores))).template == after.template


def test_an_hpa_that_a_small_container_drives_gets_requests_alone():
    of, cores = two_targets(app=80, proxy=10)

    advice = advised(COMBINED, of, lived(of, cores))

    assert "container proxy" in notes(advice)["ScaledOtherwise"].message
    assert (advice.replicas, advice.autoscaler.min_replicas) == (None, 2)


def test_the_replay_sees_the_overload_of_every_container_with_a_target():
    of, cores = two_targets(app=80, proxy=80)
    usage = history(cores)

    scaling = Profile(case(of, usage)).demand.under(replace(of.autoscaler, max_replicas=12), of.shape)

    assert scaling.time_overloaded == pytest.approx(0.5, abs=0.01)


def under_keda(*types):
    triggers = tuple(Trigger(type=one) for one in types)
    return workload(autoscaler=replace(autoscaler(40, 0), kind=SCALED_OBJECT, triggers=triggers))


def with_leaps(factor):
    load = daily(10, 20)
    load[100::40] *= factor
    return load


def test_a_scaled_object_on_cpu_alone_gets_a_floor():
    of = under_keda("cpu")

    advice = advised(COMBINED, of, lived(of, with_leaps(5)))

    assert advice.autoscaler.min_replicas > 20
    assert advice.evidence.replay.replicas.autoscaler.time_overloaded <= 0.001


def test_a_scale_to_zero_meets_the_budget_by_its_target():
    of = under_keda("cpu", "rabbitmq")

    advice = advised(COMBINED, of, lived(of, with_leaps(1.7)))

    assert advice.autoscaler.min_replicas == 1
    assert advice.evidence.replay.replicas.autoscaler.time_overloaded <= 0.001
    assert "OverBudget" not in notes(advice)


def test_a_budget_that_no_target_meets_is_noted():
    of = under_keda("cpu", "rabbitmq")

    advice = advised(COMBINED, of, lived(of, with_leaps(6)))

    assert advice.autoscaler.min_replicas == 1
    assert "scales to zero" in notes(advice)["OverBudget"].message


@pytest.mark.parametrize("type_", [RESOURCE, HPA, COMBINED])
def test_a_cap_that_another_metric_has_reached_stays(type_):
    of, load = workload(container(cpu=4000), autoscaler=with_queue(autoscaler(70, 8, 12))), daily(2, 12)
    counts = np.where(np.arange(len(load)) % DAY_STEPS < 24, 12, 8)

    advice = advised(type_, of, run_by(counts, load))

    assert advice.autoscaler.max_replicas == 12
    assert advice.evidence.replay.replicas.autoscaler.time_overloaded == 0


def test_smaller_pods_under_a_memory_target_come_with_a_note_on_capacity():
    of = workload(container(memory=4 * GIB), autoscaler=hpa_on(ResourceTarget("memory", None, 80)))

    advice = advised(RESOURCE, of, history(WEEK))

    assert "4500Mi of memory" in notes(advice)["HpaCapacity"].message
    assert advice.autoscaler.max_replicas == 10


@pytest.mark.parametrize(
    ("requests", "containers"), [((100, 100), [None, "app"]), ((None, None), ["app"]), ((None, 100), ["app"])]
)
def test_a_target_on_the_pod_is_added_only_where_every_pod_can_be_measured(requests, containers):
    shapes = (PodShape((container(), Container("proxy", requests={"cpu": one} if one else {}))) for one in requests)
    pods = tuple(Pod("shop", f"web-{i}", {}, None, shape, i, i, True) for i, shape in enumerate(shapes))
    of = workload(pods=pods, autoscaler=hpa_on(ResourceTarget("cpu", "app", 60), most=40))

    advice = advised(HPA, of, history({"app": daily(2, 12), "proxy": 0.1 * WEEK}, pods=12))

    assert [one.container for one in resource_targets(advice.autoscaler.metrics)] == containers
