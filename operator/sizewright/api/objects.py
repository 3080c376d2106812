"""What the custom resources have in common: their group, their keys and their base model."""

import hashlib
from collections.abc import Mapping
from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, PlainSerializer, WithJsonSchema
from pydantic.alias_generators import to_camel

from sizewright.base.units import format_time

GROUP = "analysis.crane.io"
VERSION = "v1alpha1"
API_VERSION = f"{GROUP}/{VERSION}"
# By default, an Analytics in this namespace reaches all others.
SYSTEM_NAMESPACE = "crane-system"

REQUESTED_AT_ANNOTATION = f"{GROUP}/requested-at"
IGNORE_ANNOTATION = f"{GROUP}/ignore"
CLUSTER_ANNOTATION = f"{GROUP}/cluster"
# Followed by a key, on a Namespace or a workload.
CONFIG_ANNOTATION = f"config.{GROUP}/"
# On the autoscalers that adoption creates.
MANAGED_LABEL = f"{GROUP}/managed-by-sizewright"
ANALYTICS_NAME_LABEL = f"{GROUP}/analytics-name"
ANALYTICS_TYPE_LABEL = f"{GROUP}/analytics-type"
ANALYTICS_UID_LABEL = f"{GROUP}/analytics-uid"
RULE_NAME_LABEL = f"{GROUP}/recommendation-rule-name"
RULE_UID_LABEL = f"{GROUP}/recommendation-rule-uid"
RULE_RECOMMENDER_LABEL = f"{GROUP}/recommendation-rule-recommender"
RUN_NUMBER_ANNOTATION = f"{GROUP}/run-number"
TARGET_VERSION_LABEL = f"{GROUP}/recommendation-target-version"
TARGET_KIND_LABEL = f"{GROUP}/recommendation-target-kind"
TARGET_NAMESPACE_LABEL = f"{GROUP}/recommendation-target-namespace"
TARGET_NAME_LABEL = f"{GROUP}/recommendation-target-name"

# The groups of the workload kinds that come with Kubernetes.
BUILT_IN_GROUPS = ("", "apps", "batch")
# The kind of a target that is no object, but the pods that share some labels.
POD_GROUP = "PodGroup"

Json = dict[str, Any]
Quantities = dict[str, str]
Time = Annotated[
    datetime,
    PlainSerializer(lambda moment: format_time(moment.timestamp())),
    WithJsonSchema({"type": "string", "format": "date-time"}),
]
# Six digits hide float noise, which would otherwise differ between two equal runs. Byte counts stay whole.
Figure = Annotated[
    float,
    Field(allow_inf_nan=False),
    PlainSerializer(lambda value: float(f"{value:.6g}" if abs(value) < 1e6 else round(value))),
]


class ApiModel(BaseModel):
    """A part of a Kubernetes object. Field docstrings become the descriptions of `kubectl explain`."""

    model_config = ConfigDict(
        frozen=True,
        alias_generator=to_camel,
        validate_by_name=True,
        serialize_by_alias=True,
        use_attribute_docstrings=True,
        defer_build=True,
    )

    def to_json(self) -> Json:
        return self.model_dump(mode="json", exclude_none=True)


if TYPE_CHECKING:
    # Under this name mypy checks the fields, which it cannot do for model_copy.
    from dataclasses import replace as changed
else:

    def changed(model, /, **fields):
        return model.model_copy(update=fields)


class OwnerReference(ApiModel):
    api_version: str
    kind: str
    name: str
    uid: str
    controller: bool = False
    block_owner_deletion: bool = False


class Metadata(ApiModel):
    name: str
    namespace: str = ""
    uid: str | None = None
    generation: int | None = None
    resource_version: str | None = None
    deletion_timestamp: Time | None = None
    labels: dict[str, str] | None = None
    annotations: dict[str, str] | None = None
    owner_references: list[OwnerReference] | None = None

    @property
    def qualified_name(self) -> str:
        return qualified(self.namespace, self.name)


class TargetRef(ApiModel):
    """The workload that the advice is for."""

    api_version: str
    """API version of the workload."""
    kind: str
    """Kind of the workload."""
    namespace: str = Field(default_factory=str)
    """Namespace of the workload. Empty for a Node or a PersistentVolume."""
    name: str
    """Name of the workload."""
    uid: str | None = None
    """Accepted from Crane, and not used."""
    resource_version: str | None = None
    """Accepted from Crane, and not used."""
    field_path: str | None = None
    """Accepted from Crane, and not used."""

    @property
    def group(self) -> str:
        return api_group(self.api_version)

    @property
    def is_pod_group(self) -> bool:
        return (self.group, self.kind) == (GROUP, POD_GROUP)

    @property
    def identity(self) -> str:
        """Leaves out the version, since all versions of a kind serve the same objects."""
        return f"{self.group}/{self.kind}/{self.namespace}/{self.name}"

    def __str__(self) -> str:
        return f"{self.kind} {qualified(self.namespace, self.name)}"


def qualified(namespace: str, name: str) -> str:
    return f"{namespace}/{name}" if namespace else name


def is_ignored(annotations: Mapping[str, str] | None) -> bool:
    return (annotations or {}).get(IGNORE_ANNOTATION, "").lower() == "true"


def is_policy(annotation: str) -> bool:
    return annotation.startswith((CONFIG_ANNOTATION, IGNORE_ANNOTATION))


def api_group(api_version: str) -> str:
    return api_version.rpartition("/")[0]


def short_hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:10]


def shorten(text: str, limit: int = 63) -> str:
    """Fit a name into a length limit, and keep different names different."""
    return text if len(text) <= limit else f"{text[: limit - 11].rstrip('-._')}-{short_hash(text)}"
