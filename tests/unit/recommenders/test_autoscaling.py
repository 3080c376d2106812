"""Requests, targets and ranges under an autoscaler."""

from dataclasses import replace

import numpy as np
import pytest

from sizewright.api.analytics import AnalyticsType
from sizewright.api.hpa_metrics import ResourceTarget, cpu_target, resource_targets
from sizewright.base.units import GIB, parse_amounts
from sizewright.domain.history import History
from sizewright.domain.pods import Container
from sizewright.domain.workload import Autoscaler
from sizewright.engine.decide import advise
from tests.unit.closed_loop import lived
from tests.unit.factories import (
    DAY_STEPS,
    NOW,
    autoscaler,
    case,
    container,
    daily,
    history,
    series,
    status_of,
    workload,
)

COMBINED = AnalyticsType.COMBINED
WEEK = np.ones(7 * DAY_STEPS)


def hpa_on(*targets, least=2, most=10):
    return Autoscaler("web", least, most, tuple(one.to_metric() for one in targets), None)


def reasons(status):
    return {one.reason for one in status.evidence.notes or ()}


def cpu(status, index=0):
    return parse_amounts(status.proposal.containers[index].target)["cpu"]


@pytest.mark.parametrize("type_", [AnalyticsType.REPLICAS, AnalyticsType.HPA, COMBINED])
def test_max_replicas_serves_a_rare_peak(type_):
    load, of = daily(0.5, 1.5), workload(autoscaler=autoscaler(50, 2, 60))
    load[800:872] = 25

    advice = advise(type_, case(of, lived(of, load), type_))

    point = cpu_target(advice.autoscaler.metrics).point(advice.shape.reserved("cpu"))
    assert advice.autoscaler.max_replicas * point >= 25_000


def test_an_idle_hpa_does_not_hold_the_request_up():
    status = status_of(workload(container(cpu=4000), autoscaler=autoscaler(80, 2, 10)), history(0.2 * WEEK))

    assert 115 <= cpu(status) <= 160
    assert "HpaCapacity" in reasons(status)


def test_an_amount_as_target_moves_with_the_request():
    status = status_of(workload(autoscaler=hpa_on(ResourceTarget("cpu", None, None, 800))), history(0.6 * WEEK))

    (target,) = resource_targets(status.proposal.effective_hpa.metrics)
    assert 300 < target.amount < cpu(status) < 500


@pytest.mark.parametrize("type_", [AnalyticsType.REPLICAS, COMBINED])
def test_a_sidecar_needs_no_request_beside_a_container_target(type_):
    of = workload(container(), Container("proxy"), autoscaler=hpa_on(ResourceTarget("cpu", "app", 60), most=40))

    status = status_of(of, history({"app": daily(2, 12), "proxy": 0.1 * WEEK}, pods=12), type_)

    assert status.proposal.effective_hpa.max_replicas >= 20


@pytest.mark.parametrize("shift", [0, DAY_STEPS // 2])
def test_the_count_is_left_to_an_outside_scaler(shift):
    is_day = (np.arange(len(WEEK)) + shift) % DAY_STEPS < DAY_STEPS // 2
    pods = {f"web-{i}": series(np.where(is_day | (i == 0), 0.5, np.nan)).between(0, NOW) for i in range(12)}

    status = status_of(workload(replicas=12 if is_day[-1] else 1), History({"cpu": {"app": pods}}), COMBINED)

    assert (cpu(status), status.proposal.replicas, status.proposal.effective_hpa) == (575, None, None)
    assert "ScaledOtherwise" in reasons(status)


def test_a_vpa_is_bounded_by_the_keys_alone():
    status = status_of(workload(), history(WEEK), config={"mem-max": "4Gi"})

    (policy,) = status.proposal.vertical_pod_autoscaler.to_json()["resourcePolicy"]["containerPolicies"]
    assert parse_amounts(policy["maxAllowed"]) == {"memory": 4 * GIB}
    assert parse_amounts(policy["minAllowed"])["cpu"] < 100
    assert policy["controlledValues"] == "RequestsOnly"


def test_a_tolerance_is_left_out_of_an_effective_hpa():
    hpa = autoscaler(50, behavior={"scaleUp": {"tolerance": "50m", "stabilizationWindowSeconds": 30}})
    of = workload(autoscaler=hpa)

    status = status_of(of, lived(of, daily(2, 12)), AnalyticsType.HPA)

    assert status.proposal.effective_hpa.behavior == {"scaleUp": {"stabilizationWindowSeconds": 30}}


def test_a_smooth_load_gets_the_highest_target_and_keeps_its_pod_size():
    of = workload(autoscaler=autoscaler(60))

    advice = advise(COMBINED, case(of, lived(of, daily(5, 30)), COMBINED))

    assert (advice.shape.reserved("cpu"), advice.autoscaler.describe()) == (1000, "2-120 at 75%")


def test_a_tighter_budget_buys_more_pods():
    load, of = daily(5, 10), workload(autoscaler=autoscaler(60))
    load[100::250] = 30

    loose, tight = (
        advise(COMBINED, case(of, lived(of, load), COMBINED, {"overload-budget": one})).autoscaler for one in (0.01, 0)
    )

    assert loose.min_replicas == 2
    assert 30 <= tight.min_replicas <= 31


def test_memory_makes_small_pods_dearer():
    of = workload(container(cpu=4000), autoscaler=autoscaler(70, 20))
    usage = lived(of, daily(2, 12))

    lean, heavy = (
        advise(
            COMBINED,
            case(
                of,
                replace(usage, usage={**usage.usage, "memory": history(WEEK, memory=size).usage["memory"]}),
                COMBINED,
            ),
        )
        for size in (GIB / 8, 16 * GIB)
    )

    assert lean.shape.reserved("cpu") < heavy.shape.reserved("cpu")
