"""What one run leaves for the next. It is stored apart from the evidence, and outlives every verdict."""

from typing import Annotated, Self

from pydantic import Field

from sizewright.api.follow_up import FollowUp
from sizewright.api.objects import ApiModel, Time
from sizewright.base.units import MAX_AMOUNT

Amount = Annotated[int, Field(ge=0, le=MAX_AMOUNT)]


class Held(ApiModel):
    """A number that the dead band may keep. Amounts are in millicores, bytes, pods or percent."""

    setting: str
    """Which number: cpu, memory, replicas, minReplicas, maxReplicas or averageUtilization."""
    container_name: str | None = None
    """The container, for a request."""
    value: Amount
    """The number that was proposed."""
    lower_bound: Amount | None = None
    """The lowerBound that was proposed with it."""
    upper_bound: Amount | None = None
    """The upperBound that was proposed with it."""
    keys_hash: str
    """A hash of the keys that bear on this number. When one of them changes, the number is released."""


class Kill(ApiModel):
    """The OOM kills of one container, which are remembered after its pods are gone."""

    container_name: str
    """The container."""
    at: Time
    """The last kill."""
    level: Amount
    """The highest limit that the container died at, or its usage where there was none, in bytes."""


class SeenKill(ApiModel):
    """An OOM kill in the status of a pod, from a run that could not size its container."""

    pod: str
    """The pod."""
    container_name: str
    """The container."""
    at: Time
    """When it was killed."""
    limit: Amount
    """Its limit in bytes when the kill was seen, or 0."""


class SeenDeath(ApiModel):
    """The last eviction or unexplained end of one container, which is remembered after its pod is gone."""

    pod: str
    """The pod."""
    container_name: str
    """The container."""
    at: Time
    """When it ended."""
    message: str
    """How it ended."""
    usage: Amount | None = None
    """The bytes that it used, where it was evicted for memory."""


class Window(ApiModel):
    """A recurring floor, by the clocks of its time zone."""

    time_zone: str
    """An IANA time zone."""
    weekdays: list[int]
    """The days on which it begins, from 0 for Monday."""
    start_minute: int
    """The minute of the day at which it begins."""
    minutes: int
    """Its length."""
    replicas: int
    """The least count while it lasts."""


class IdleSpell(ApiModel):
    """The time for which nothing has been seen to use a Node, a PersistentVolume or a Service."""

    since: Time
    """Its start."""
    uid: str
    """The object, since another may take its name."""


class Known(ApiModel):
    """What is known of a workload, whichever rule has found it out."""

    kills: list[Kill] | None = None
    """OOM kills, by container."""
    seen_kills: list[SeenKill] | None = None
    """Kills that no advice has taken into account yet."""
    deaths: list[SeenDeath] | None = None
    """Other ends that prevent a cut of memory."""
    follow_up: FollowUp | None = None
    """The changes that were applied, and what they led to."""

    def knowing(self, known: "Known") -> Self:
        return self.model_copy(update={name: getattr(known, name) for name in Known.model_fields})


class Remembered(Known):
    """What later runs need to know, with a copy of the workload's record. It stays when there is no advice."""

    held: list[Held] | None = None
    """The numbers that were last proposed."""
    windows: list[Window] | None = None
    """The schedule that was last proposed."""
    idle: IdleSpell | None = None
    """Set while the target is not in use."""

    def kill_of(self, container_name: str) -> Kill | None:
        return next((one for one in self.kills or () if one.container_name == container_name), None)
