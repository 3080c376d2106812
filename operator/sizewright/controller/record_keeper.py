"""Writes the records of workloads, and deletes them some time after their workload."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache
from typing import Any

from sizewright.api.conditions import ConditionType, is_true
from sizewright.api.memory import Held
from sizewright.api.objects import API_VERSION, POD_GROUP, Json, TargetRef, changed
from sizewright.api.recommendation import Recommendation
from sizewright.api.record import RecordStatus, WorkloadRecord, record_name
from sizewright.assess.follow_up.regression import is_in_first_day
from sizewright.assess.outdated import last_setback
from sizewright.base.errors import SizewrightError
from sizewright.base.groups import grouped_by
from sizewright.base.units import DAY, format_time, parse_time, to_datetime
from sizewright.domain.knowledge import joined, with_accounts
from sizewright.engine.records import parse_record
from sizewright.kube.client import KubeClient, KubeError, suppress_missing
from sizewright.kube.discovery import Discovery
from sizewright.kube.store import RECORDS, list_names

KEPT_SECONDS = 90 * DAY
_ATTEMPTS = 4
# Of one number, under different keys.
_MOST_HELD = 3
_DRIFTING: Any = {"held": {"__all__": {"__all__": {"lower_bound", "upper_bound"}}}, "last_update_time": True}


def keep(client: KubeClient, stored: WorkloadRecord, advice: Sequence[Recommendation], now: int) -> None:
    """Raises KubeError, also where another run has since found harm that this advice does not know of."""
    ref = stored.spec.target_ref
    known = joined((now, one.status.memory) for one in advice if one.status.memory)
    status = stored.status.knowing(known)
    for attempt in range(1, _ATTEMPTS + 1):
        status = changed(_with_proposals(status, advice), gone_since=None, last_update_time=to_datetime(now))
        is_watched = status.follow_up and is_in_first_day(status.follow_up, now)
        try:
            if is_watched or _essence(status) != _essence(stored.status) or not stored.is_stored:
                _write(client, changed(stored, status=status))
            break
        except KubeError as error:
            if attempt == _ATTEMPTS or not (error.status == 409 or (error.status == 404 and stored.is_stored)):
                raise
        stored = parse_record(ref, client.get(RECORDS.path(ref.namespace, stored.metadata.name)))
        status = with_accounts(stored.status, [(now, known)])
    if last_setback(status.follow_up) > last_setback(known.follow_up):
        raise KubeError(409, f"another rule found harm in {ref} during this run")


def _write(client: KubeClient, record: WorkloadRecord) -> None:
    metadata = record.metadata
    if record.is_stored:
        client.replace(RECORDS.path(metadata.namespace, metadata.name), record.to_json())
    else:
        client.create(RECORDS.path(metadata.namespace), record.to_json())


def _essence(status: RecordStatus) -> object:
    return status.model_dump(mode="json", exclude=_DRIFTING)


def _with_proposals(status: RecordStatus, advice: Iterable[Recommendation]) -> RecordStatus:
    held, windows = dict(status.held or {}), dict(status.windows or {})
    for one in advice:
        if (memory := one.status.memory) and not is_true(one.status.conditions, ConditionType.STALE):
            held[one.spec.type.value] = _held([*held.get(one.spec.type, ()), *(memory.held or ())])
            windows |= {one.spec.type.value: memory.windows} if memory.windows else {}
    return changed(status, held={name: own for name, own in held.items() if own} or None, windows=windows or None)


def _held(numbers: Iterable[Held]) -> list[Held]:
    """Each stays in its place, so that two rules do not take turns in writing."""
    latest = {(one.container_name, one.setting, one.keys_hash): one for one in numbers}
    alike = grouped_by(latest.values(), lambda one: (one.container_name, one.setting))
    return [one for own in alike.values() for one in own[-_MOST_HELD:]]


def note_watching(client: KubeClient, ref: TargetRef, now: float) -> None:
    """`verify` takes a first day without this sign for one that nobody watched."""
    try:
        client.merge(RECORDS.path(ref.namespace, record_name(ref)), {"status": {"lastUpdateTime": format_time(now)}})
    except KubeError as error:
        if error.is_transient:
            raise


def sweep(client: KubeClient, namespace: str | None, now: float, advised: Iterable[TargetRef] = ()) -> None:
    """A group of pods is no object, and exists for as long as it is `advised`."""
    discovery = Discovery(client)

    @cache
    def existing(api_version: str, kind: str) -> set[tuple[str, str]] | None:
        """None where that cannot be told."""
        if (api_version, kind) == (API_VERSION, POD_GROUP):
            return {(one.namespace, one.name) for one in advised if one.is_pod_group}
        try:
            return list_names(client, discovery.kind(api_version, kind).resource, namespace)
        except KubeError:
            return None
        except SizewrightError:
            return set()

    for metadata, target, gone_since in (
        client.list(RECORDS.path(namespace), _outline) if discovery.serves(RECORDS) else ()
    ):
        path = RECORDS.path(metadata["namespace"], metadata["name"])
        if (names := existing(target["apiVersion"], target["kind"])) is None:
            continue
        is_gone = (metadata["namespace"], target["name"]) not in names
        if is_gone != bool(gone_since):
            with suppress_missing():
                client.merge(path, {"status": {"goneSince": format_time(now) if is_gone else None}})
        elif is_gone:
            with suppress(ValueError):
                if now - parse_time(gone_since) > KEPT_SECONDS:
                    client.delete(path, uid=metadata["uid"])


def _outline(raw: Json) -> tuple[Json, Json, str]:
    metadata = {name: raw["metadata"][name] for name in ("namespace", "name", "uid")}
    return metadata, raw["spec"]["targetRef"], (raw.get("status") or {}).get("goneSince", "")
