"""Nodes, pods and proposals for the scheduling tests. The real API server accepts them too."""

from localcluster import objects
from localcluster.statuses import timestamp
from sizewright.api.objects import TargetRef
from sizewright.assess.scheduling.planner import Planner
from sizewright.assess.scheduling.pod_table import NewPods
from sizewright.domain.cluster import Snapshot
from sizewright.domain.constraints import HOSTNAME
from sizewright.domain.workload import Workload
from sizewright.kube.parse_constraints import parse_constraints
from sizewright.kube.parse_nodes import PodReducer, parse_node
from sizewright.kube.parse_pods import parse_pod
from sizewright.kube.parse_shapes import parse_shape

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


def node(name, cpu=8, *, labels=None, allocatable=None, **spec):
    room = {"cpu": str(cpu), "memory": "32Gi", "pods": "110", **(allocatable or {})}
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name, "labels": {HOSTNAME: name, **(labels or {})}},
        "spec": {"taints": [], **spec},
        "status": {"allocatable": room, "capacity": room},
    }


def pod(name, on=None, cpu=1, *, namespace="shop", app=None, owner="StatefulSet", memory="128Mi", **spec):
    app = app or name.rpartition("-")[0] or name
    metadata = {"name": name, "namespace": namespace, "labels": {"app": app}}
    if owner:
        metadata["ownerReferences"] = [{"kind": owner, "name": app, "controller": True}]
    containers = [objects.container(cpu=str(cpu), memory=memory)]
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": metadata,
        "spec": {"containers": containers, "terminationGracePeriodSeconds": 0, "nodeName": on or "", **spec},
        "status": {"conditions": [{"type": "Ready", "status": "True"}]} if on else {},
    }


def resizing(raw, *, allocated, actuated=None, pending=None):
    """CPUs by container; one number stands for the only container."""
    allocated = allocated if isinstance(allocated, list) else [allocated]
    raw["status"]["containerStatuses"] = [
        {
            "name": container["name"],
            "image": container["image"],
            "allocatedResources": {"cpu": str(cpu)},
            "resources": {"requests": {"cpu": str(actuated or cpu)}},
        }
        for container, cpu in zip(raw["spec"]["containers"], allocated, strict=True)
    ]
    if pending:
        raw["status"]["conditions"].append({"type": "PodResizePending", "status": "True", "reason": pending})
    return raw


def term(app, key=HOSTNAME, **more):
    return {"labelSelector": {"matchLabels": {"app": app}}, "topologyKey": key, **more}


def apart(app, key=HOSTNAME, **more):
    return {"affinity": {"podAntiAffinity": {REQUIRED: [term(app, key, **more)]}}}


def near(app, key=HOSTNAME):
    return {"affinity": {"podAffinity": {REQUIRED: [term(app, key)]}}}


def spread(app, key="zone", skew=1, **more):
    return {"topologySpreadConstraints": [term(app, key, maxSkew=skew, whenUnsatisfiable="DoNotSchedule", **more)]}


def proposal(template, replicas=1, *, most=None, live=(), kind="Deployment"):
    metadata = template["metadata"]
    ref = TargetRef(api_version="apps/v1", kind=kind, namespace=metadata["namespace"], name=metadata["labels"]["app"])
    born = {"creationTimestamp": timestamp(0)}
    pods = tuple(parse_pod({**raw, "metadata": born | raw["metadata"]}) for raw in live)
    workload = Workload(ref, pods=pods, constraints=parse_constraints(template))
    return NewPods(workload, parse_shape(template["spec"]), replicas, most)


def planner(nodes, pods=(), **rest):
    return Planner(Snapshot([*map(parse_node, nodes)], [*filter(None, map(PodReducer(), pods))], **rest))
