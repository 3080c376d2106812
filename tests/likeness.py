"""What `localcluster` makes up, beside what a real node said. Each check takes a recording of `localcluster.node`."""

import gzip
import json
from collections import defaultdict
from pathlib import Path

import numpy as np

from localcluster import MiB, Series, cadvisor, statuses
from localcluster.fleet import has_cpu_limit

# A real scrape takes each cgroup at a moment of its own.
SLACK_BYTES = 8 * MiB


def saved_recording():
    """`make record-node` makes it again."""
    return json.loads(gzip.decompress((Path(__file__).parent / "recorded" / "node.json.gz").read_bytes()))


def real_series(recording, workload=""):
    found = (one for one in recording["series"] if one["metric"]["pod"].startswith(workload))
    return [Series(one["metric"], *np.array(one["values"], dtype=float).T) for one in found]


def real_pod(recording, workload):
    pods = (one for one in recording["objects"] if one["kind"] == "Pod")
    [pod] = [one for one in pods if one["metadata"]["labels"]["app"] == workload]
    return pod


def made_up_series(pod, *, restarts=0):
    spec = pod["spec"]
    running = [*spec["containers"], *(one for one in spec.get("initContainers", ()) if "restartPolicy" in one)]
    runs = [
        cadvisor.Run(one["name"], 1e9 + 600 * run, 1e9 + 600 * run + 540, 0.05, 80 * MiB, has_cpu_limit(one))
        for one in running
        for run in range(restarts + 1)
    ]
    return list(cadvisor.pod_series("recorded", pod["metadata"]["name"], runs))


def cgroup(series):
    labels = series.labels
    return labels.get("container") or ("the sandbox" if labels.get("image") else "the pod")


def shapes(found):
    """For each metric, which cgroups have it, and with which labels."""
    by_metric = defaultdict(set)
    for one in found:
        labels = frozenset(name for name, value in one.labels.items() if value)
        by_metric[one.labels["__name__"]].add((cgroup(one), labels))
    return by_metric


def named(found, metric, of):
    return sorted(
        (one for one in found if one.labels["__name__"] == f"container_{metric}" and cgroup(one) == of),
        key=lambda one: one.timestamps[0],
    )


def fields(value, path=""):
    """The paths of all that is set."""
    if isinstance(value, dict):
        return {found for key, one in value.items() for found in fields(one, f"{path}.{key}")}
    if isinstance(value, list):
        keys = (one.get("name") or one.get("type") for one in value)
        return {found for key, one in zip(keys, value, strict=True) for found in fields(one, f"{path}[{key}]")}
    return set() if value is None else {path}


def check_metrics_and_labels(recording):
    for workload in ("web", "leaky"):
        # A scrape may or may not catch the short life of an init container.
        real = shapes(one for one in real_series(recording, workload) if cgroup(one) != "setup")
        made_up = shapes(made_up_series(real_pod(recording, workload)))

        assert len(made_up) >= 11
        assert made_up == {metric: real[metric] for metric in made_up}


def check_how_the_series_of_a_pod_relate(recording):
    for found in (real_series(recording, "web"), made_up_series(real_pod(recording, "web"))):

        def last(metric, of, found=found):
            [one] = named(found, metric, of)
            return one.values[-1]

        parts = ("app", "proxy", "the sandbox")
        used = sum(last("memory_working_set_bytes", of) for of in parts)
        assert abs(last("memory_working_set_bytes", "the pod") - used) < SLACK_BYTES
        assert 0 < last("memory_working_set_bytes", "the sandbox") < MiB
        rising = ("memory_rss", "memory_working_set_bytes", "memory_usage_bytes", "memory_max_usage_bytes")
        assert (np.diff([last(metric, "app") for metric in rising]) >= 0).all()
        assert last("memory_rss", "app") > 0.9 * last("memory_usage_bytes", "app")
        assert last("start_time_seconds", "the pod") <= last("start_time_seconds", "app")
        [whole] = named(found, "memory_rss", "the pod")
        for [part] in (named(found, "memory_rss", of) for of in parts):
            assert part.labels["id"] == f"{whole.labels['id']}/{part.labels['name']}"


def check_a_restart(recording):
    for found in (real_series(recording, "leaky"), made_up_series(real_pod(recording, "leaky"), restarts=1)):
        first, second, *_ = named(found, "cpu_usage_seconds_total", "app")
        [whole] = named(found, "cpu_usage_seconds_total", "the pod")
        starts = [one.values[0] for one in named(found, "start_time_seconds", "app")]

        assert first.labels["id"] != second.labels["id"]
        assert second.values[0] < first.values[-1]
        assert starts[0] < starts[1]
        assert (np.diff(whole.values) >= 0).all()
        assert whole.values[-1] >= first.values[-1] + second.values[0]


def check_the_status_of_a_running_pod(recording):
    pod = real_pod(recording, "web")
    made_up = statuses.running(pod["metadata"]["name"], pod["spec"], 0)

    # The API server sets the class.
    assert fields(made_up) == fields(pod["status"]) - {".qosClass"}
    for key in ("initContainerStatuses", "containerStatuses"):
        for ours, real in zip(made_up[key], pod["status"][key], strict=True):
            same = ("name", "image", "ready", "started", "restartCount", "resources", "allocatedResources")
            assert {name: ours[name] for name in same} == {name: real[name] for name in same}


def check_the_status_after_a_kill(recording):
    pod = real_pod(recording, "leaky")
    [real], name = pod["status"]["containerStatuses"], pod["metadata"]["name"]
    [before] = statuses.running(name, pod["spec"], 0)["containerStatuses"]
    made_up = statuses.after_oom_kill(name, before, 60)

    assert fields(made_up) == fields(real)
    for status in (made_up, real):
        ended = status["lastState"]["terminated"]
        # containerd sometimes misses the kernel's event.
        assert (ended["exitCode"], ended["reason"]) in ((137, "OOMKilled"), (137, "Error"))
        assert ended["containerID"] != status["containerID"]
        assert ended["startedAt"] < ended["finishedAt"] <= status["state"]["running"]["startedAt"]


CHECKS = [
    check_metrics_and_labels,
    check_how_the_series_of_a_pod_relate,
    check_a_restart,
    check_the_status_of_a_running_pod,
    check_the_status_after_a_kill,
]
