"""The kinds of workload that come with Kubernetes."""

from typing import NamedTuple


class BuiltInKind(NamedTuple):
    api_version: str
    # It has a scale subresource.
    is_scalable: bool
    # Its objects are usually another workload's, which gets the advice.
    is_owned: bool = False


WORKLOAD_KINDS = {
    "Deployment": BuiltInKind("apps/v1", is_scalable=True),
    "ReplicaSet": BuiltInKind("apps/v1", is_scalable=True, is_owned=True),
    "StatefulSet": BuiltInKind("apps/v1", is_scalable=True),
    "DaemonSet": BuiltInKind("apps/v1", is_scalable=False),
    "CronJob": BuiltInKind("batch/v1", is_scalable=False),
    "Job": BuiltInKind("batch/v1", is_scalable=False, is_owned=True),
}
