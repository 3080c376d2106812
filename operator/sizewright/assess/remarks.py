"""What is to be said of a workload's data and settings, whatever the advice."""

import fnmatch
from collections.abc import Collection
from dataclasses import replace

from sizewright.api.conditions import cut
from sizewright.api.objects import BUILT_IN_GROUPS, CONFIG_ANNOTATION
from sizewright.base.errors import Reason
from sizewright.base.units import MEMORY, SIZED
from sizewright.domain.advice import Advice, Case
from sizewright.domain.batch_systems import setting_of
from sizewright.domain.pod_groups import PodGroup
from sizewright.domain.podnames import parent_name
from sizewright.domain.pods import Pod
from sizewright.domain.scaling import tuned_shape
from sizewright.domain.workload import Workload


def with_remarks(case: Case, advice: Advice) -> Advice:
    workload, history = case.workload, case.history
    if workload.is_windows and not history.has_committed_memory:
        message = (
            "it runs on Windows, and the store has its working set, which can be far less than the memory that it "
            "commits; scrape windows_exporter, or set controlled-resources to cpu"
        )
        advice = _doubting(advice, Reason.MISSING_METRIC, message, [MEMORY])
    if label := history.label_hiding_kills:
        message = (
            f"the series of kube-state-metrics lack the label {label}, so --prometheus-label hides past OOM kills; "
            "add the label to them, or give its name there with --prometheus-label-name"
        )
        advice = _doubting(advice, Reason.MISSING_METRIC, message, [MEMORY])
    if (hpa := workload.autoscaler) and hpa.why_left_alone:
        fixed = "the count is taken as fixed; once it resumes, a lower request makes it add pods sooner"
        stays = "it and the requests that it scales on stay" if hpa.rivals else fixed
        advice = advice.noting(Reason.LEFT_ALONE, f"{hpa.why_left_alone}, so {stays}")
    if advice.autoscaler and advice.plan.containers and tuned_shape(case) != workload.shape:
        message = "its requests were merged without the autoscaler's target that came with them, which is still missing"
        advice = advice.noting(Reason.HALF_MERGED, message)
    for pod in (pod for pod in workload.active_pods if pod.stuck_resize is not None):
        message = f"pod {pod.name} cannot be resized in place, so replace it: {cut(pod.stuck_resize or '', 200)}"
        advice = advice.noting(Reason.RESIZE_STUCK, message)
    for (resource, name), dropped in history.dropped.items():
        samples = f"{dropped} {resource} sample{'s' * (dropped > 1)}"
        message = f"container {name} has {samples} that cannot be true, which the advice leaves out"
        advice = advice.noting(Reason.DROPPED_SAMPLES, message)
    names = [one.name for one in workload.shape.containers]
    for key, value in workload.annotations.items() if workload.active_pods else ():
        named = [name for name in case.config.containers if key.startswith(f"{CONFIG_ANNOTATION}container.{name}.")]
        globs = case.config.resource.exclude_containers if key == f"{CONFIG_ANNOTATION}exclude-containers" else None
        if any(not fnmatch.filter(names, glob) for glob in (*named, *(globs or ()))):
            message = f"annotation {key} ({cut(value, 60)}) names a container that its pods lack"
            advice = advice.noting(Reason.UNKNOWN_CONTAINER, message)
    if groups := _unlike_pods(workload):
        remedy = "group them by one more label" if workload.group else "select their nearer owners instead"
        message = f"it has pods of different sorts ({', '.join(groups[:3])}), and one size may not suit them all"
        advice = advice.noting(Reason.MIXED_PODS, f"{message}; {remedy}", objects=True)
    if workload.is_being_released:
        message = (
            f"{workload.original} has another image than its copy, whose usage this is; "
            "wait until Flagger has promoted it"
        )
        advice = advice.noting(Reason.NOT_PROMOTED, message, objects=True)
    advice = _of_group(workload, workload.group, advice) if workload.group else advice
    if case.policies.annotations is None:
        message = "its Namespace may not be read, so keys in its annotations are not in force"
        advice = advice.noting(Reason.NAMESPACE_UNREAD, message)
    return advice


def _of_group(workload: Workload, group: PodGroup, advice: Advice) -> Advice:
    labels = ",".join(map("=".join, group.labels.items()))
    advice = advice.noting(Reason.POD_GROUP, f"it stands for the pods with {labels}; {setting_of(workload.labels)}")
    if group.unlike:
        message = (
            f"its runs have different requests ({' and '.join(group.unlike)}), and one size may not suit them all; "
            "group them by one more label, or if that was a change, wait for the next run"
        )
        advice = _doubting(advice, Reason.MIXED_PODS, message, SIZED)
    if workload.template is None:
        message = (
            "none of its pods is left, and the store lacks kube_pod_container_resource_requests, so today's values "
            "are unknown"
        )
        advice = advice.noting(Reason.MISSING_METRIC, message, objects=True)
    return advice


def _doubting(advice: Advice, reason: Reason, message: str, resources: Collection[str]) -> Advice:
    plan = advice.plan
    for key, one in advice.plan.requests().items():
        if key.resource in resources and not one.is_fix:
            plan = plan.objecting(key, reason, message)
    return replace(advice, plan=plan)


def _unlike_pods(workload: Workload) -> list[str]:
    """One of each sort, where a custom resource runs several, such as brokers and their coordinators."""

    def sort(pod: Pod) -> object:
        owner = pod.owner or workload.key
        family = parent_name(owner) if owner.kind == "ReplicaSet" else "" if owner.kind == "Job" else owner.name
        if workload.template and not workload.group:
            return family
        return "" if workload.group else family, tuple(
            (one.name, *sorted(one.effective_requests.items())) for one in pod.shape.running
        )

    if workload.ref.group in BUILT_IN_GROUPS or (workload.template and workload.replicas is not None):
        return []
    sorts = {sort(pod): pod.name for pod in workload.active_pods}
    return sorted(sorts.values()) if len(sorts) > 1 else []
