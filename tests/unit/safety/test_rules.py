"""The rules of docs/safety.md, over generated pods, histories and keys. Each speaks of advice that is called safe."""

from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np
import pytest

from sizewright.api.analytics import AnalyticsType
from sizewright.api.conditions import ConditionType, is_true
from sizewright.api.hpa_metrics import cpu_target
from sizewright.api.recommendation import RecommendationStatus
from sizewright.api.values import Key
from sizewright.base.units import DAY, HOUR, MIB
from sizewright.domain.advice import Advice, Case
from sizewright.domain.history import KERNEL_PEAK, POD_MEMORY, peak_of
from sizewright.domain.pods import Death, OomKill
from sizewright.engine.decide import advise
from sizewright.engine.render import render_status
from tests.unit.closed_loop import lived, merged
from tests.unit.factories import (
    NOW,
    autoscaler,
    case,
    container,
    daily,
    followed,
    history,
    series,
    started,
    with_kernel_peak,
    workload,
)

SEEDS = range(400)


class Run(NamedTuple):
    seed: int
    type: AnalyticsType
    keys: dict
    case: Case
    advice: Advice
    status: RecommendationStatus

    @property
    def before(self):
        return self.case.workload.shape.container("app")

    @property
    def after(self):
        return self.advice.shape.container("app")

    def lowers_limit(self, resource):
        return self.after.limits.get(resource, np.inf) < self.before.limits.get(resource, np.inf)


def generate(seed):
    random = np.random.default_rng(seed)

    def pick(*options):
        return options[random.integers(len(options))]

    type_, replicas = pick(*[AnalyticsType.RESOURCE, AnalyticsType.COMBINED] * 2, *AnalyticsType), pick(1, 2, 5, 12)
    peak, used = replicas * random.uniform(0.02, 1.5), int(random.integers(40, 2000)) * MIB
    cpu, memory = int(1000 * peak / replicas * pick(1.2, 3, 8)) + 10, int(used * pick(1.1, 2, 6)) // MIB * MIB
    limits = pick({}, {"memory": 2 * memory}, {"cpu": 2 * cpu, "memory": memory}, *[{"cpu": cpu, "memory": memory}] * 2)
    own = container(cpu=cpu, memory=memory, limits=limits, start_deadline=pick(None, 30, 300), shows_its_start=True)
    of = workload(own, replicas=replicas, autoscaler=pick(None, None, autoscaler(pick(25, 60), replicas)))
    setting = Key(pick("requests", "limits"), pick("cpu", "memory"), "app")
    of = replace(of, template=replace(of.template, settings=pick({}, {}, {}, {setting: "SIZE"})))
    load = daily(peak * pick(0.1, 0.9), peak, days=4)
    usage = lived(of, load * random.lognormal(0, 0.03, len(load)))
    usage = replace(usage, usage={**usage.usage, "memory": history(load, replicas, used).usage["memory"]})
    if pick(True, True, False):
        usage = with_kernel_peak(usage, min(memory, used * pick(1, 1.05, 3)))
        whole = {"": {"web-0": series([min(memory, used * pick(1, 1.5))], HOUR)}}
        usage = replace(usage, symptoms={**usage.symptoms, POD_MEMORY: whole})
    at = NOW - pick(3 * HOUR, 3 * DAY)
    troubles = (
        {"oom_kills": (OomKill("web-0", "app", at, pick(memory // 4, memory)),)},
        {"deaths": (Death("web-0", "app", at, "ended", pick(None, used)),)},
    )
    of = started(of, NOW - pick(3.5, 3.5, 60) * DAY, start_seconds={"app": pick(2, 20)}, **pick(*[{}] * 6, *troubles))
    keys = {
        "mem-limit": pick("keep", "keep", "request", "2x"),
        "cpu-limit": pick("keep", "keep", "keep", "none", "3x"),
        "qos": pick("keep", "keep", "may-change"),
        "guards": pick(*[True] * 7, False),
        "min-cpu-usage-threshold": pick(0.1, 10),
        **pick({}, {}, {"max-step": "20%"}, {"max-step": "60%"}),
    }
    subject = followed(case(of, usage, type_, keys))
    advice = advise(type_, subject, in_full=False)
    return Run(seed, type_, keys, subject, advice, render_status(type_, subject, advice, RecommendationStatus()))


@cache
def everything():
    return [generate(seed) for seed in SEEDS]


def safe(condition=lambda run: True, least=15):
    """It fails where too few runs would test the rule."""
    runs = [
        one for one in everything() if is_true(one.status.conditions, ConditionType.SAFE_TO_APPLY) and condition(one)
    ]
    assert len(runs) >= least
    return runs


def test_keep_never_lowers_a_memory_limit():
    for run in (one for one in everything() if one.keys["mem-limit"] == "keep"):
        assert not run.lowers_limit("memory"), run.seed


def test_a_lower_memory_limit_has_its_evidence():
    for run in safe(lambda run: run.lowers_limit("memory")):
        usage, limit, [pod, *_] = run.case.history, run.after.limits["memory"], run.case.workload.pods
        step = run.case.config.common.max_step or 1 / 3
        assert pod.created_at > NOW - 4 * DAY, run.seed
        assert not (pod.deaths or pod.oom_kills), run.seed
        assert limit > max(peak_of(usage.of(KERNEL_PEAK, "app")), peak_of(usage.of(POD_MEMORY, ""))), run.seed
        step = step if usage.of(KERNEL_PEAK, "app") else min(step, 1 / 3)
        assert limit >= run.before.limits.get("memory", 0) * (1 - step) - 1, run.seed


def test_any_death_prevents_every_cut_of_memory():
    for run in safe(lambda run: run.case.workload.pods[0].deaths or run.case.workload.pods[0].oom_kills):
        assert run.after.request("memory") >= run.before.request("memory"), run.seed
        assert not run.lowers_limit("memory"), run.seed


def test_a_pod_gets_at_most_a_quarter_more_load_than_pods_have_carried():
    for run in safe(lambda run: run.advice.sizes_count):
        of, pods = run.case.workload, run.case.history.of("cpu", "app").values()
        trusted, whole = (
            1.25 * max(one.peak for one in pods),
            sum(np.nan_to_num(one.at(series([0] * 1152).times)) for one in pods),
        )
        if run.advice.replicas and not of.autoscaler:
            assert np.quantile(whole, 0.99) / run.advice.replicas <= trusted, run.seed
        if hpa := run.advice.autoscaler:
            point = cpu_target(hpa.metrics).point(run.after.request("cpu")) / 1000
            assert min(point * 0.97, np.quantile(whole, 0.99) / hpa.min_replicas) <= trusted, run.seed


def test_a_lower_cpu_limit_leaves_the_start_within_its_probes():
    for run in safe(lambda run: run.lowers_limit("cpu") and run.before.start_deadline and "cpu" in run.before.limits):
        seconds = run.case.workload.pods[0].start_seconds["app"] * run.before.limits["cpu"] / run.after.limits["cpu"]
        assert seconds <= run.before.start_deadline, run.seed


def test_one_replica_stays_one_unless_an_autoscaler_runs_more():
    for run in safe(lambda run: run.case.workload.replicas == 1 and len(run.case.history.of("cpu", "app")) == 1):
        hpa = run.advice.autoscaler
        assert run.advice.replicas in (None, 1), run.seed
        assert hpa is None or (hpa.min_replicas == 1 and run.case.workload.autoscaler), run.seed


def test_what_a_program_reads_is_not_cut():
    for run in safe(lambda run: run.case.workload.shape.settings):
        [key] = run.case.workload.shape.settings
        assert not key.is_cut(
            run.case.workload.values.get(key), run.advice.plan.values.get(key, run.case.workload.values.get(key))
        ), run.seed


def test_max_step_bounds_every_cut():
    for run in safe(lambda run: "max-step" in run.keys):
        today = run.case.workload.values
        for key, value in run.advice.plan.values.items():
            if key.field != "target" and value and today.get(key):
                assert value >= today[key] * (1 - run.case.config.common.max_step) - 1e-6, (run.seed, key)


@pytest.mark.parametrize(("later", "waits"), [(HOUR, True), (DAY + HOUR, False)])
def test_the_next_harmful_step_waits_for_a_day(later, waits):
    harmful = ("Stalls", "Kills")
    runs, offered = safe(lambda run: any(one.harm in harmful for one in run.advice.steps) and run.keys["guards"]), 0
    for run in runs:
        of = started(merged(run.case.workload, run.advice, adds_hpa=True), NOW, start_seconds={"app": 2})
        noticed = followed(case(of, run.case.history, run.type, run.keys, run.status), run.status)
        moved = {
            resource: {
                name: {pod: replace(one, start=one.start + later) for pod, one in pods.items()}
                for name, pods in each.items()
            }
            for resource, each in run.case.history.usage.items()
        }
        subject = replace(noticed, now=NOW + later, history=replace(run.case.history, usage=moved))
        advice = advise(run.type, subject, in_full=False)
        is_safe = not any(note.is_objection for note in advice.plan.notes)
        is_offered = is_safe and any(one.harm in harmful for one in advice.steps)
        assert not (waits and is_offered), run.seed
        offered += is_offered
    assert waits or offered > len(runs) / 5
