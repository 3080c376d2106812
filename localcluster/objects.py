"""Kubernetes objects as dicts, named and linked as the real controllers would.

A builder that takes an owner needs the created object: the garbage collector deletes what points at an unknown uid.
"""

import copy
import random
import time
from collections.abc import Mapping, Sequence
from functools import partial

from localcluster import statuses
from localcluster.api import Object
from localcluster.series import HOUR

_SUFFIX_ALPHABET = "bcdfghjklmnpqrstvwxz2456789"
# A template hash is a decimal number spelled in that alphabet, which leaves ten of its characters.
_HASH_ALPHABET = "456789bcdf"
_GENERATED_PREFIX_LENGTH = 58


def template_hash(name: str, revision: int = 0) -> str:
    return "".join(random.Random(f"{name}/{revision}").choices(_HASH_ALPHABET, k=10))


def pod_name(owner_name: str, index: int = 0) -> str:
    """What `generateName` would give, cut to 63 characters, and the same on every call."""
    suffix = "".join(random.Random(f"{owner_name}/{index}").choices(_SUFFIX_ALPHABET, k=5))
    return f"{owner_name}-"[:_GENERATED_PREFIX_LENGTH] + suffix


def namespace(name: str) -> Object:
    return {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}


def container(
    name: str = "app",
    cpu: str | None = "100m",
    memory: str | None = "128Mi",
    *,
    limits: Mapping[str, str] | None = None,
    native_sidecar: bool = False,
) -> Object:
    """`cpu` and `memory` are requests. A native sidecar belongs in `initContainers`."""
    requests = {resource: value for resource, value in (("cpu", cpu), ("memory", memory)) if value is not None}
    resources = {"requests": requests, "limits": dict(limits or {})}
    built = {"name": name, "image": f"example.com/{name}:1", "resources": resources}
    return built | ({"restartPolicy": "Always"} if native_sidecar else {})


def workload(
    kind: str,
    namespace: str,
    name: str,
    *,
    replicas: int = 1,
    containers: Sequence[Object] | None = None,
    pod_spec: Object | None = None,
    labels: Mapping[str, str] | None = None,
    annotations: Mapping[str, str] | None = None,
    api_version: str | None = None,
) -> Object:
    """A Deployment, StatefulSet, ReplicaSet, DaemonSet, Job or CronJob; any other kind is shaped like a Deployment."""
    selector = {"app": name[:63].rstrip("-.")}
    is_batch = kind in ("Job", "CronJob")
    template_spec = {
        "containers": list(containers or [container()]),
        "restartPolicy": "Never" if is_batch else "Always",
        **(pod_spec or {}),
    }
    spec: Object = {"template": {"metadata": {"labels": selector}, "spec": copy.deepcopy(template_spec)}}
    if kind == "CronJob":
        spec = {"schedule": "0 * * * *", "jobTemplate": {"spec": spec}}
    elif not is_batch:
        spec["selector"] = {"matchLabels": dict(selector)}
        if kind != "DaemonSet":
            spec["replicas"] = replicas
        if kind == "StatefulSet":
            spec["serviceName"] = selector["app"]
    metadata = {
        "name": name,
        "namespace": namespace,
        "labels": {**(labels or {})},
        "annotations": {**(annotations or {})},
    }
    return {
        "apiVersion": api_version or ("batch/v1" if is_batch else "apps/v1"),
        "kind": kind,
        "metadata": metadata,
        "spec": spec,
    }


deployment = partial(workload, "Deployment")
stateful_set = partial(workload, "StatefulSet")
daemon_set = partial(workload, "DaemonSet")
cron_job = partial(workload, "CronJob")
job = partial(workload, "Job")


def replica_set(owner: Object, *, revision: int = 0, replicas: int | None = None) -> Object:
    """The ReplicaSet of a Deployment, or of a custom resource shaped like one."""
    digest = template_hash(owner["metadata"]["name"], revision)
    spec = copy.deepcopy({key: owner["spec"][key] for key in ("replicas", "selector", "template")})
    labels = spec["template"]["metadata"]["labels"]
    labels["pod-template-hash"] = spec["selector"].setdefault("matchLabels", {})["pod-template-hash"] = digest
    if replicas is not None:
        spec["replicas"] = replicas
    metadata = _owned_by(owner, f"{owner['metadata']['name']}-{digest}", labels)
    return {"apiVersion": "apps/v1", "kind": "ReplicaSet", "metadata": metadata, "spec": spec}


def pod(
    owner: Object, index: int = 0, *, ready: bool = True, age_seconds: float = HOUR, injected: Sequence[Object] = ()
) -> Object:
    """A running pod from its direct owner's template, plus the containers that a webhook would inject."""
    owner_name = owner["metadata"]["name"]
    template = copy.deepcopy(owner["spec"]["template"])
    spec = template["spec"]
    spec["containers"] += injected
    name = f"{owner_name}-{index}" if owner["kind"] == "StatefulSet" else pod_name(owner_name, index)
    status = statuses.running(name, spec, time.time() - age_seconds, ready=ready)
    metadata = _owned_by(owner, name, template["metadata"]["labels"]) | {"generateName": f"{owner_name}-"}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec, "status": status}


def pods(
    owner: Object,
    count: int | None = None,
    *,
    ready: bool = True,
    age_seconds: float = HOUR,
    injected: Sequence[Object] = (),
) -> list[Object]:
    """By default as many as the owner has replicas."""
    indexes = range(owner["spec"].get("replicas", 1) if count is None else count)
    return [pod(owner, index, ready=ready, age_seconds=age_seconds, injected=injected) for index in indexes]


def _owned_by(owner: Object, name: str, labels: Mapping[str, str]) -> Object:
    metadata = owner["metadata"]
    reference = {
        "apiVersion": owner["apiVersion"],
        "kind": owner["kind"],
        "name": metadata["name"],
        "uid": metadata["uid"],
        "controller": True,
        "blockOwnerDeletion": True,
    }
    return {"name": name, "namespace": metadata["namespace"], "labels": dict(labels), "ownerReferences": [reference]}
