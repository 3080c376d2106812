"""Verdicts that must hold on a second run, in a rollout and after an OOM kill."""

from dataclasses import replace

import numpy as np
import pytest

from sizewright.api.analytics import AnalyticsType
from sizewright.assess.admission import admissibility
from sizewright.base.errors import Reason
from sizewright.base.units import MIB
from sizewright.domain.advice import Advice
from sizewright.domain.decision import Plan
from sizewright.domain.pods import Container, OomKill, Pod, PodShape, Role
from sizewright.domain.policies import LimitRule, Policies
from sizewright.engine.decide import advise
from sizewright.kube.parse_policies import parse_quota
from tests.unit.factories import DAY_STEPS, NOW, case, container, history, proposed, status_of, workload

# With the margin, each of two pods needs about 950m.
USAGE = history(np.full(7 * DAY_STEPS, 1.65))
# A guard would keep the limit of the Guaranteed pod at two cores.
PLAIN = {"guards": False}


def pod(shape, name="web-0", **fields):
    return Pod("shop", name, {}, None, shape, NOW - 86_400, NOW - 86_400, True, **fields)


def verdict(of, advice, policies):
    return admissibility([(of, advice)], policies)[0]


@pytest.mark.parametrize(
    ("limits", "rules"),
    [({}, [LimitRule("floor", min={"cpu": 1000})]), ({"cpu": 2000, "memory": 512 * MIB}, [])],
    ids=["LimitRange", "Guaranteed"],
)
def test_a_held_value_still_names_its_rule(limits, rules):
    web, policies = workload(container(cpu=2000, limits=limits)), Policies(limit_rules=rules)
    cold = case(web, USAGE, config=PLAIN, policies=policies)
    first = advise(AnalyticsType.RESOURCE, cold)
    stored = status_of(web, USAGE, config=PLAIN, policies=policies)

    second = advise(AnalyticsType.RESOURCE, case(web, USAGE, config=PLAIN, previous=stored, policies=policies))

    assert proposed(first).requests["cpu"] == 1000
    assert verdict(web, first, policies).reason is Reason.ADJUSTED
    assert verdict(web, second, policies) == verdict(web, first, policies)
    assert [(one.value, one.rule) for one in second.plan.decisions.values()] == [
        (one.value, one.rule) for one in first.plan.decisions.values()
    ]


def test_an_oom_bump_is_not_lowered_to_the_pods_own_limit():
    shape = PodShape((container(memory=256 * MIB),), {"memory": 512 * MIB}, {"memory": 512 * MIB})
    killed = pod(shape, oom_kills=(OomKill("web-0", "app", NOW - 3600, 512 * MIB),))
    web = replace(workload(pods=(killed,)), template=shape)

    advice = advise(AnalyticsType.RESOURCE, case(web, USAGE))

    assert proposed(advice).requests["memory"] >= 612 * MIB
    assert verdict(web, advice, Policies()).reason is Reason.POD_LEVEL_RESOURCES


def test_an_init_container_that_old_pods_lack_is_checked():
    old = pod(PodShape((container(), container("proxy"))))
    web = workload(Container("migrate", Role.INIT), container(), pods=(old,))
    quota = parse_quota({"metadata": {"name": "team"}, "spec": {"hard": {"cpu": "100"}}})

    assert [one.name for one in web.shape.containers] == ["migrate", "app", "proxy"]
    assert verdict(web, Advice(Plan(), shape=web.shape), Policies(quotas=[quota])).reason is Reason.QUOTA_NEEDS_VALUES


@pytest.mark.parametrize(("objects", "fits"), [("60", True), ("99", False)])
def test_finished_pods_count_only_as_objects(objects, fits):
    spec, status = {"hard": {"pods": "10", "count/pods": "100"}}, {"used": {"pods": "5", "count/pods": objects}}
    quota = parse_quota({"metadata": {"name": "team"}, "spec": spec, "status": status})

    assert verdict(workload(), Advice(Plan(), shape=workload().shape), Policies(quotas=[quota])).status is fits
