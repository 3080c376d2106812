"""Cases for the pure code, built without servers."""

from dataclasses import replace

import numpy as np

from sizewright.api.analytics import AnalyticsType
from sizewright.api.codec import parse_key, parse_value
from sizewright.api.objects import TargetRef, changed
from sizewright.api.recommendation import RecommendationStatus
from sizewright.assess.follow_up.changes import notice, recall_follow_up
from sizewright.base.units import MIB
from sizewright.config.layers import resolve_config
from sizewright.domain.advice import Case
from sizewright.domain.history import KERNEL_PEAK, WITH_CACHE, History, Series
from sizewright.domain.pods import Container, Pod, PodShape
from sizewright.domain.workload import Autoscaler, Workload
from sizewright.engine.decide import advise
from sizewright.engine.follow import judged
from sizewright.engine.remember import recall
from sizewright.engine.render import render_status

DAY_STEPS = 288
NOW = 20_000 * 86_400


def container(name="app", cpu=1000, memory=512 * MIB, **fields):
    return Container(name, requests={"cpu": cpu, "memory": memory}, **fields)


def autoscaler(percent=80, min_replicas=2, max_replicas=100, behavior=None):
    metric = {
        "type": "Resource",
        "resource": {"name": "cpu", "target": {"type": "Utilization", "averageUtilization": percent}},
    }
    return Autoscaler("web", min_replicas, max_replicas, (metric,), behavior)


def workload(*containers, replicas=2, **fields):
    ref = TargetRef(api_version="apps/v1", kind="Deployment", namespace="shop", name="web")
    return Workload(ref, replicas=replicas, template=PodShape(containers or (container(),)), **fields)


def series(values, step=300):
    return Series(NOW - (len(values) - 1) * step, step, np.asarray(values, dtype=np.float64))


def history(cores, pods=2, memory=300 * MIB):
    """`cores` is each container's summed CPU, which the pods share evenly."""
    cores = cores if isinstance(cores, dict) else {"app": cores}
    hours = len(next(iter(cores.values()))) // 12
    names = [f"web-{index}" for index in range(pods)]
    return History(
        {
            "cpu": {name: dict.fromkeys(names, series(np.asarray(load) / pods)) for name, load in cores.items()},
            "memory": {name: dict.fromkeys(names, series(np.broadcast_to(memory, hours), 3600)) for name in cores},
        }
    )


def with_kernel_peak(usage, peak=None, with_cache=None):
    """By default the kernel saw no more than the samples."""

    def like_memory(level):
        return {
            name: {pod: replace(one, values=np.fmax(one.values, level or 0)) for pod, one in pods.items()}
            for name, pods in usage.usage["memory"].items()
        }

    return replace(
        usage, symptoms={**usage.symptoms, KERNEL_PEAK: like_memory(peak), WITH_CACHE: like_memory(with_cache)}
    )


def started(of, at=NOW - 2 * 86_400, **fields):
    """With pods that were made at that time."""
    pods = (
        Pod("shop", f"web-{index}", {}, None, of.template, at, at + 5, True, **fields) for index in range(of.replicas)
    )
    return replace(of, pods=tuple(pods))


def followed(subject, previous=None):
    """The case, once the run has noticed what changed since the last."""
    known = previous and (previous.memory.follow_up or recall_follow_up(subject.workload, previous))
    current = notice(known, subject.workload, since=NOW, now=subject.now)
    return judged(replace(subject, memory=changed(subject.memory, follow_up=current)))


def case(of, usage, type_=AnalyticsType.RESOURCE, config=None, previous=None, **fields):
    resolved = resolve_config(type_, [config or {}])
    return Case(of, usage, resolved, NOW, recall(type_, resolved, previous or RecommendationStatus()), **fields)


def status_of(of, usage, type_=AnalyticsType.RESOURCE, config=None, previous=None, **fields):
    """What a run would store, short of the checks against the cluster."""
    subject = case(of, usage, type_, config, previous, **fields)
    return render_status(type_, subject, advise(type_, subject, previous), previous or RecommendationStatus())


def values(texts):
    """From the form in which they are stored, such as {"app.requests.cpu": "500m"}."""
    return {parse_key(name): parse_value(parse_key(name), text) for name, text in texts.items()}


def proposed(advice, name="app"):
    """That container, once the advice is applied."""
    return advice.shape.container(name)


def daily(low, high, days=7):
    return low + (high - low) * (1 - np.cos(2 * np.pi * np.arange(days * DAY_STEPS) / DAY_STEPS)) / 2
