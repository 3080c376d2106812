"""What may be written into the triggers of a ScaledObject."""

import pytest

from sizewright.api.analytics import AnalyticsType
from sizewright.api.evidence import Trigger
from sizewright.api.hpa_metrics import ResourceTarget
from sizewright.api.objects import Metadata
from sizewright.api.recommendation import Recommendation, RecommendationSpec
from sizewright.base.units import GIB, MIB
from sizewright.domain.change import Change
from sizewright.domain.workload import SCALED_OBJECT, Autoscaler
from sizewright.gitops.autoscalers import why_unchangeable
from tests.unit.closed_loop import lived
from tests.unit.factories import container, daily, status_of, workload

HPA, COMBINED = AnalyticsType.HPA, AnalyticsType.COMBINED
PERCENT, AMOUNT = ResourceTarget("cpu", None, 60), ResourceTarget("cpu", None, None, 600)
ON_MEMORY = ResourceTarget("memory", None, 80)
ALONE = {"reference-hpa": False}


def stored(type_, *targets, config=None, others=(), memory=GIB):
    triggers = (*(Trigger(type=one.resource, container_name=one.container) for one in targets), *others)
    hpa = Autoscaler("web", 0, 50, tuple(one.to_metric() for one in targets), None, SCALED_OBJECT, triggers)
    of = workload(container(memory=memory), autoscaler=hpa)
    status = status_of(of, lived(of, daily(2, 12, days=2)), type_, config)
    spec = RecommendationSpec(type=type_, target_ref=of.ref)
    return Recommendation(metadata=Metadata(name="web", namespace="shop"), spec=spec, status=status)


@pytest.mark.parametrize(
    ("type_", "targets", "config", "reason"),
    [
        (HPA, [AMOUNT], None, "AverageValue"),
        (HPA, [AMOUNT], ALONE, "AverageValue"),
        (COMBINED, [PERCENT, AMOUNT], None, "several triggers on cpu"),
        (COMBINED, [PERCENT, ON_MEMORY], ALONE, "reference-hpa"),
    ],
)
def test_a_trigger_that_would_come_to_mean_something_else_is_refused(type_, targets, config, reason):
    advice = stored(type_, *targets, config=config)

    assert reason in why_unchangeable(advice, Change.stored(advice))


@pytest.mark.parametrize(
    ("type_", "targets", "config", "memory"),
    [
        (COMBINED, [AMOUNT], None, GIB),
        (COMBINED, [PERCENT, ON_MEMORY], None, GIB),
        (HPA, [PERCENT, ON_MEMORY], ALONE, GIB),
        (COMBINED, [PERCENT, ON_MEMORY], ALONE, 345 * MIB),
    ],
)
def test_triggers_that_keep_their_meaning_are_written(type_, targets, config, memory):
    advice = stored(type_, *targets, config=config, memory=memory)

    assert why_unchangeable(advice, Change.stored(advice)) is None


@pytest.mark.parametrize(
    ("others", "least"),
    [((), 2), ((Trigger(type="cron", name="sizewright-1"),), 2), ((Trigger(type="rabbitmq"),), None)],
)
def test_a_minimum_of_zero_stays_only_where_a_trigger_can_wake_the_workload(others, least):
    advice = stored(COMBINED, PERCENT, others=others)

    assert Change.stored(advice).autoscaler_spec.get("minReplicas") == least
