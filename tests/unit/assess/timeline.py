"""A workload through time, as the runs that follow it see it: its live pods, and a week of history."""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from sizewright.api.follow_up import FollowUp
from sizewright.api.memory import Remembered
from sizewright.api.objects import changed
from sizewright.assess.follow_up.changes import notice
from sizewright.assess.follow_up.regression import regressed_finding
from sizewright.base.units import DAY, HOUR, MIB, MINUTE, WEEK
from sizewright.domain.history import CPU_PERIODS, RESTARTS, THROTTLED_PERIODS, History, Series
from sizewright.domain.pods import OomKill, Pod, PodShape
from sizewright.domain.served_vpa import under_vpa
from sizewright.engine.follow import followed_up
from tests.unit.factories import NOW, case
from tests.unit.factories import values as parsed

PRICES = {"cpu-price": "0.04", "mem-price": "0.005"}


@dataclass
class Lived:
    name: str
    shape: PodShape
    born: float
    ended: float = math.inf
    throttled: float = 0
    restarts: list[float] = field(default_factory=list)
    kill: OomKill | None = None
    is_pending: bool = False


class Timeline:
    """It begins with the first run, when the pods are nine days old."""

    def __init__(self, of, *, has_state_metrics=True):
        self.workload, self.now, self.lived, self.vpas = of, NOW - 9 * DAY, [], []
        self.has_state_metrics, self.retention = has_state_metrics, WEEK
        self.follow_up, self._last_run = None, NOW
        self.start_pods(of.replicas or 0)
        self.now = NOW
        self.run()

    @property
    def pods(self):
        return [one for one in self.lived if one.born <= self.now < one.ended]

    @property
    def state(self):
        return regressed_finding(self.follow_up, self.now).reason

    def start_pods(self, count, values=None, **fields):
        for _ in range(count):
            taken = {one.name for one in (self.pods if self.workload.is_stateful else self.lived)}
            name = next(name for index in range(len(taken) + 1) if (name := f"web-{index}") not in taken)
            self.lived.append(Lived(name, self.workload.template.with_values(parsed(values or {})), self.now, **fields))

    def roll_out(self, values=None, **fields):
        """`values` are those that a webhook gives the pods."""
        for pod in self.pods:
            pod.ended = self.now
        self.start_pods(self.workload.replicas or 0, values, **fields)

    def propose(self, values):
        proposed = (self.follow_up.proposed or {}) | {key: [value] for key, value in parsed(values).items()}
        self.follow_up = changed(self.follow_up, proposed=proposed)

    def edit(self, values, *, rolls_out=True, **fields):
        replicas = int(values["replicas"]) if "replicas" in values else self.workload.replicas
        template = self.workload.template.with_values(parsed(values))
        self.workload = replace(self.workload, template=template, replicas=replicas, edited_at=self.now)
        if rolls_out:
            self.roll_out(**fields)
        self.run()

    def merge(self, values, **options):
        self.propose(values)
        self.edit(values, **options)

    def restart(self, pod=0, times=1, *, killed=False):
        one = self.pods[pod]
        one.restarts += [self.now] * times
        if killed:
            one.kill = OomKill(one.name, "app", self.now, one.shape.container("app").limits.get("memory", 0))

    def wait(self, seconds, **options):
        self.now += seconds
        self.run(**options)

    def days(self, count):
        for _ in range(count):
            self.wait(DAY)

    def run(self, *, has_history=True):
        of = under_vpa(replace(self.workload, pods=tuple(map(self._pod, self.pods))), self.vpas)
        current = notice(self.follow_up, of, since=self._last_run, now=self.now)
        subject = case(of, self._history() if has_history else History(), config=PRICES)
        subject = replace(subject, now=self.now, memory=Remembered(follow_up=current))
        self.follow_up = FollowUp.model_validate(followed_up(subject, self.follow_up, is_read=has_history).to_json())
        self._last_run = self.now

    def _pod(self, one):
        restarts, kills = {"app": len(one.restarts)} if one.restarts else {}, (one.kill,) if one.kill else ()
        pod = Pod("shop", one.name, {}, None, one.shape, one.born, one.born, True, kills, restarts=restarts)
        return replace(pod, is_unschedulable=True, ready_since=None) if one.is_pending else pod

    def _history(self):
        def sampled(step, value):
            times, pods = np.arange((self.now - self.retention) // step + 1, self.now // step + 1) * step, {}
            for one in self.lived:
                ran = (times > one.born) & (times - step < one.ended) & (not one.is_pending)
                pods[one.name] = np.fmax(pods.get(one.name, np.nan), np.where(ran, value(one, times), np.nan))
            each = {name: Series(int(times[0]), step, own).between(0, self.now) for name, own in pods.items()}
            return {"app": {name: one for name, one in each.items() if one}}

        step = MINUTE if self.workload.is_batch else 5 * MINUTE
        usage = {"cpu": sampled(step, lambda *_: 0.1), "memory": sampled(HOUR, lambda *_: 300 * MIB)}
        symptoms = {
            CPU_PERIODS: sampled(5 * MINUTE, lambda *_: 10),
            THROTTLED_PERIODS: sampled(5 * MINUTE, lambda one, _: 10 * one.throttled),
        }
        if not self.has_state_metrics:
            return History(usage, symptoms)
        symptoms[RESTARTS] = sampled(HOUR, lambda one, times: np.searchsorted(one.restarts, times, side="right"))
        kills = tuple(one.kill for one in self.lived if one.kill and one.kill.at > self.now - self.retention)
        return History(usage, symptoms, kills)
