"""Every metric and label that a run reads, by its usual name, and what is lost without each metric."""

from sizewright.domain.history import (
    CPU_PERIODS,
    KERNEL_PEAK,
    METRIC_NAMES,
    OOM_EVENTS,
    PRESSURE,
    RSS,
    THROTTLED_PERIODS,
    WITH_CACHE,
)

_NO_CPU_LIMITS = "this is normal if no pod has a CPU limit"
_STATES = {
    "status_last_terminated_reason": "OOM kills of {} in deleted pods are missed; this is normal if none has restarted",
    "status_terminated_reason": (
        "OOM kills of {} that were never restarted, as in Jobs, are missed once the pod is gone; "
        "this is normal if none has ended"
    ),
    "status_last_terminated_timestamp": (
        "OOM kills of {} are dated by their restarts, to the hour; this is normal if none has restarted"
    ),
    "status_restarts_total": "restarts of {} in deleted pods are missed, and a new OOM kill may pass for an old one",
    "resource_limits": "the limits at which {} were OOM-killed or throttled in the past are unknown",
}
_KINDS = {"container": "containers", "init_container": "native sidecars and init containers"}

LOSSES = {
    "kube_pod_owner": "past pods are found by their names alone; install kube-state-metrics",
    "kube_replicaset_owner": "deleted ReplicaSets are tied to their workload by their names alone",
    "kube_job_owner": "deleted Jobs are tied to their CronJob by their names alone; this is normal without Jobs",
    **{
        f"kube_pod_{kind}_{suffix}": loss.format(words)
        for kind, words in _KINDS.items()
        for suffix, loss in _STATES.items()
    },
    KERNEL_PEAK: "a peak between two scrapes is unseen, so `mem-limit` lowers a limit by steps alone",
    WITH_CACHE: "a kernel's peak that is only file cache holds a memory limit up",
    OOM_EVENTS: "a process that is OOM-killed in a container that lives on is missed",
    **{
        name: f"a merge that makes pods wait for {resource} shows only by other symptoms"
        for resource, name in PRESSURE.items()
    },
    RSS: "file cache cannot be told from memory in use",
    THROTTLED_PERIODS: f"throttling shows only where usage is at the limit; {_NO_CPU_LIMITS}",
    CPU_PERIODS: f"the share of throttled periods is unknown; {_NO_CPU_LIMITS}",
}

_ONLY_WATCHED = "counts as idle only for the time that Sizewright's own runs or the API server show"
IDLE_LOSSES = {
    "kube_pod_info": f"a node {_ONLY_WATCHED}",
    "kube_pod_container_resource_requests": "no node counts as idle by a threshold on requests",
    "kube_persistentvolumeclaim_info": f"a volume {_ONLY_WATCHED}",
    "kube_pod_spec_volumes_persistentvolumeclaims_info": "a volume's mounts between two runs are missed",
    "kube_endpoint_info": f"a Service {_ONLY_WATCHED}",
    "kube_endpoint_address": "a Service's endpoints between two runs are missed",
    "kube_endpointslice_info": f"where kube_endpoint_info is missing too, a Service {_ONLY_WATCHED}",
    "kube_endpointslice_endpoints": "where kube_endpoint_address is missing too, a Service's past endpoints are missed",
    "container_network_receive_bytes_total": "no Service counts as idle by the traffic that it receives",
    "container_network_transmit_bytes_total": "no Service counts as idle by the traffic that it sends",
}

# Few clusters have any, so `doctor` does not miss it.
CONTROLLER_OWNER = "kube_replicationcontroller_owner"
# Only groups of pods and IdleGPU read these, and each says so where it misses one.
POD_LABELS, CONTAINER_INFO = "kube_pod_labels", "kube_pod_container_info"
GPU_UTILIZATION, GPU_ENGINE, GPU_MEMORY = "DCGM_FI_DEV_GPU_UTIL", "DCGM_FI_PROF_GR_ENGINE_ACTIVE", "DCGM_FI_DEV_FB_USED"

ON_DEMAND_LOSSES = {
    POD_LABELS: "the past runs of a group of pods are found by their names alone",
    CONTAINER_INFO: "a container without requests is missed in a group that has no pod now",
    GPU_UTILIZATION: f"a GPU is judged by {GPU_ENGINE} alone",
    GPU_ENGINE: "a MIG slice cannot be judged",
    GPU_MEMORY: "no MIG profile is named",
}

METRICS = frozenset({*METRIC_NAMES.values(), CONTROLLER_OWNER, *LOSSES, *IDLE_LOSSES, *ON_DEMAND_LOSSES})
# Their values are names of Kubernetes objects, and so in lower case.
OBJECT_LABELS = (
    *(f"{prefix}{name}" for prefix in ("", "exported_") for name in ("namespace", "pod", "container")),
    *("node", "endpoint", "persistentvolumeclaim", "replicaset", "replicationcontroller", "job_name", "owner_name"),
)
LABELS = frozenset(
    {*OBJECT_LABELS, "cluster", "cpu", "mode", "reason", "resource", "created_by_kind"}
    | {"owner_kind", "owner_is_controller"}
)
