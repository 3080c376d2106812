"""Held numbers and kills outlive every verdict, and only a key that bears on a number releases it."""

from pathlib import Path

import numpy as np
import pytest
import yaml

from sizewright.api.analytics import AnalyticsType
from sizewright.api.objects import changed
from sizewright.api.proposal import Setting
from sizewright.api.recommendation import Recommendation, RecommendationStatus
from sizewright.base.errors import Reason
from sizewright.base.units import GIB, HOUR, MIB, parse_amounts
from sizewright.config.defaults import parse_defaults
from sizewright.config.layers import resolve_config
from sizewright.domain.advice import NoAdviceError
from sizewright.domain.history import History
from sizewright.domain.pods import OomKill, Pod, PodShape
from sizewright.engine.remember import recall
from sizewright.engine.render import render_status
from tests.unit.factories import NOW, case, container, daily, history, status_of, workload

RESOURCE, REPLICAS, COMBINED = AnalyticsType.RESOURCE, AnalyticsType.REPLICAS, AnalyticsType.COMBINED
STORED = Path(__file__).parents[2] / "stored" / "0.1.0"
STEADY = history(np.full(288, 1.0), memory=400 * MIB)
LOWER = history(np.full(288, 0.92), memory=380 * MIB)


def killed():
    limited = container(limits={"memory": GIB})
    pod = Pod("shop", "web-0", {}, None, PodShape((limited,)), 0, 0, True, (OomKill("web-0", "app", NOW - HOUR, GIB),))
    return workload(limited, pods=(pod,))


def target(status, resource):
    return status.proposal.containers[0].target[resource]


def without_advice(previous, reason, of=None, config=None):
    subject = case(of or workload(), History(), COMBINED, config, previous)
    return render_status(COMBINED, subject, NoAdviceError(reason, "for a while"), previous or RecommendationStatus())


@pytest.mark.parametrize("config", [None, {"cpu-price": 1}])
@pytest.mark.parametrize(
    "reason", [Reason.PODS_UNAVAILABLE, Reason.TOO_FEW_REPLICAS, Reason.MISSING_REQUESTS, Reason.NO_METRICS]
)
def test_a_kill_outlives_a_verdict(reason, config):
    first = status_of(killed(), STEADY, COMBINED)

    second = without_advice(first, reason, config=config)

    assert (
        target(first, "memory") == target(status_of(workload(), STEADY, COMBINED, config, second), "memory") == "1229Mi"
    )


def test_a_kill_is_noted_while_its_pods_get_no_advice():
    unready = without_advice(None, Reason.PODS_UNAVAILABLE, killed())

    assert target(status_of(workload(), STEADY, COMBINED, previous=unready), "memory") == "1229Mi"


def test_a_kill_outlives_a_run_without_protection():
    unprotected = status_of(workload(), STEADY, config={"oom-protection": False}, previous=status_of(killed(), STEADY))

    assert target(unprotected, "memory") == "512Mi"
    assert target(status_of(workload(), STEADY, previous=unprotected), "memory") == "1229Mi"


@pytest.mark.parametrize(
    ("config", "cpu", "memory"),
    [
        ({"cpu-price": 1}, "575m", "460Mi"),
        ({"replicas.default-min-replicas": 5, "confident-history-length": "1d"}, "575m", "460Mi"),
        ({"cpu-min": "10m"}, "575m", "460Mi"),
        ({"mem-min": "33Mi"}, "575m", "437Mi"),
        ({"cpu-min": "11m"}, "529m", "460Mi"),
    ],
)
def test_only_a_key_that_bears_on_a_request_releases_it(config, cpu, memory):
    later = status_of(workload(), LOWER, config=config, previous=status_of(workload(), STEADY))

    assert (target(later, "cpu"), target(later, "memory")) == (cpu, memory)


@pytest.mark.parametrize(
    ("config", "released"),
    [
        ({"cpu-min": "11m"}, set()),
        ({"max-replicas-factor": 3.01}, {"maxReplicas"}),
        ({"cpu-percentile": 94.9}, {"maxReplicas", "replicas"}),
    ],
)
def test_only_a_key_that_bears_on_a_count_releases_it(config, released):
    before = status_of(workload(), history(daily(20, 61)), REPLICAS)

    later = status_of(workload(), history(daily(20, 61) * 0.9), REPLICAS, config, before)

    assert set(later.evidence.replicas.before_dead_band) == {"replicas", "minReplicas", "maxReplicas"} - released


def test_a_kill_stored_by_the_first_release_is_kept():
    config = {"confident-history-length": "1h"}
    old = changed(status_of(killed(), STEADY, config=config), memory=None)

    later = status_of(workload(), LOWER, config=config, previous=old)

    assert (target(later, "cpu"), target(later, "memory")) == ("575m", "1229Mi")


@pytest.mark.parametrize("type_", AnalyticsType)
def test_numbers_stored_by_the_first_release_are_held(type_):
    analytics, stored = yaml.safe_load_all((STORED / f"{type_.lower()}.yaml").read_text())
    status, defaults = (
        Recommendation.model_validate(stored).status,
        yaml.safe_load((STORED / "defaults.yaml").read_text()),
    )
    configs = (
        resolve_config(type_, [*layers, analytics["spec"]["config"]])
        for layers in ([], parse_defaults(yaml.safe_dump(defaults), "").layers((0,)))
    )
    [config] = [one for one in configs if one.digest == status.evidence.config_hash]

    memory = recall(type_, config, status)

    held = {(one.setting, one.container_name): one.value for one in memory.held}
    assert held.get((Setting.REPLICAS, None)) == status.proposal.replicas
    assert held[Setting.MAX_REPLICAS, None] == status.proposal.effective_hpa.max_replicas
    for one in status.proposal.containers or ():
        assert {name: held[name, one.container_name] for name in one.target} == parse_amounts(one.target)
