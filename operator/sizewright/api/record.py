"""The WorkloadRecord resource: what is known of one workload, apart from any rule or Recommendation."""

from typing import Literal, Self

from pydantic import Field

from sizewright.api.memory import Held, Known, Window
from sizewright.api.objects import (
    API_VERSION,
    BUILT_IN_GROUPS,
    ApiModel,
    Metadata,
    TargetRef,
    Time,
    short_hash,
    shorten,
)


class RecordSpec(ApiModel):
    """Whose record it is."""

    target_ref: TargetRef
    """The workload. It is for people, since a record counts only for the workload that its name stands for."""


class RecordStatus(Known):
    """What has been proposed for the workload, what was applied, and what came of it."""

    held: dict[str, list[Held]] | None = None
    """The numbers that were last proposed, by type of advice."""
    windows: dict[str, list[Window]] | None = None
    """The schedule that was last proposed, by type of advice."""
    last_update_time: Time | None = None
    """When it was last written. On the first day after a merge it is renewed for as long as the operator watches."""
    gone_since: Time | None = None
    """When the workload was first missed. The record is deleted 90 days later."""

    @property
    def seconds(self) -> float:
        return self.last_update_time.timestamp() if self.last_update_time else 0


class WorkloadRecord(ApiModel):
    """What Sizewright remembers of one workload. It has no owner, so it outlives rules and Recommendations."""

    api_version: str = API_VERSION
    kind: Literal["WorkloadRecord"] = "WorkloadRecord"
    metadata: Metadata
    spec: RecordSpec
    """Whose record it is."""
    status: RecordStatus = Field(default_factory=RecordStatus)
    """What has been proposed for the workload, what was applied, and what came of it."""

    @classmethod
    def blank(cls, ref: TargetRef) -> Self:
        return cls(metadata=Metadata(name=record_name(ref), namespace=ref.namespace), spec=RecordSpec(target_ref=ref))

    @property
    def is_stored(self) -> bool:
        return self.metadata.resource_version is not None


def record_name(ref: TargetRef) -> str:
    # Two groups may each have a kind of one name.
    group = "" if ref.group in BUILT_IN_GROUPS else f"-{short_hash(ref.group)}"
    return shorten(f"{ref.kind.lower()}{group}.{ref.name}", 253)
