"""Reads what is known of each workload: its record, and where it has none, what Recommendations remember."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import cached_property

import orjson

from sizewright.api.memory import Known
from sizewright.api.objects import Json, Metadata, TargetRef, changed
from sizewright.api.recommendation import Recommendation
from sizewright.api.record import RecordStatus, WorkloadRecord, record_name
from sizewright.base.errors import Reason, SizewrightError
from sizewright.base.groups import grouped
from sizewright.base.units import parse_time
from sizewright.domain.knowledge import Account, accounts, with_accounts
from sizewright.kube.client import KubeError
from sizewright.kube.cluster_view import ClusterView
from sizewright.kube.store import RECOMMENDATIONS, RECORDS

_LOSS = "so what is known of earlier merges, kills and reverts comes from Recommendations alone"


class Records:
    """Make it before the workloads are listed. Beside an older workload, a newer record would look like a revert."""

    def __init__(self, cluster: ClusterView, scope: Collection[str] | None, system_namespace: str, now: float) -> None:
        self._cluster, self._scope, self._system_namespace, self._now = cluster, scope, system_namespace, now
        self._packed: dict[tuple[str, str], bytes] = {}
        # Why there are none to read, where Sizewright is installed.
        self.lack: SizewrightError | None = None
        try:
            self._packed = dict(cluster.listed(RECORDS, _packed, scope))
        except KubeError as error:
            if error.status not in (403, 404):
                raise
            self.lack = lack_of(error) if cluster.discovery.serves(RECOMMENDATIONS) else None

    def stored(self, ref: TargetRef) -> WorkloadRecord:
        packed = self._packed.get((ref.namespace, record_name(ref)))
        return parse_record(ref, orjson.loads(packed) if packed else None)

    def others(self, refs: Iterable[TargetRef]) -> Iterator[WorkloadRecord]:
        """Those of all other workloads."""
        for key in sorted(self._packed.keys() - {(ref.namespace, record_name(ref)) for ref in refs}):
            with suppress(KeyError, ValueError):
                ref = TargetRef.model_validate(orjson.loads(self._packed[key])["spec"]["targetRef"])
                yield from [self.stored(ref)] if (ref.namespace, record_name(ref)) == key else []

    def of(self, ref: TargetRef, own: Iterable[Recommendation] = (), passed_over: str = "") -> WorkloadRecord:
        """With what `own` knows beyond it. The stored Recommendations of the owner with that UID are passed over."""
        record = self.stored(ref)
        is_whole = bool(record.status.follow_up)
        others = [*accounts(one for one in own if not (is_whole and one.status.record))]
        others += () if is_whole else self._copies(ref, passed_over)
        return changed(record, status=with_accounts(record.status, others)) if others else record

    def _copies(self, ref: TargetRef, passed_over: str) -> Iterator[Account]:
        for packed in self._recommendations.get(ref.identity, ()):
            home, owners, written, memory = orjson.loads(packed)
            # One that reaches beyond its own namespace was made by hand.
            if home in (ref.namespace, self._system_namespace) and passed_over not in owners:
                with suppress(ValueError):
                    if (at := parse_time(written)) <= self._now:
                        yield at, Known.model_validate(memory)

    @cached_property
    def _recommendations(self) -> dict[str, list[bytes]]:
        found: list[tuple[str, bytes] | None] = []
        for scope in [None] if self._scope is None else [self._scope, {self._system_namespace} - set(self._scope)]:
            try:
                found += self._cluster.listed(RECOMMENDATIONS, _memory, scope)
            except KubeError as error:
                if error.status not in (403, 404):
                    raise
        return grouped(filter(None, found))


def lack_of(error: KubeError) -> SizewrightError:
    if error.status == 404:
        return SizewrightError(Reason.CRD_NOT_INSTALLED, f"the CRD of WorkloadRecords is not installed, {_LOSS}")
    return SizewrightError(error.reason, f"WorkloadRecords cannot be used, {_LOSS}: {error}")


def parse_record(ref: TargetRef, raw: Json | None) -> WorkloadRecord:
    """A status that someone has damaged is dropped, and the copies in the Recommendations take its place."""
    record = WorkloadRecord.blank(ref)
    if raw is not None:
        record = changed(record, metadata=Metadata.model_validate(raw["metadata"]))
        with suppress(ValueError):
            record = changed(record, status=RecordStatus.model_validate(raw.get("status") or {}))
    return record


def _packed(raw: Json) -> tuple[tuple[str, str], bytes]:
    metadata = raw["metadata"]
    kept = {"metadata": {**metadata, "managedFields": None}, "spec": raw.get("spec"), "status": raw.get("status")}
    return (metadata["namespace"], metadata["name"]), orjson.dumps(kept)


def _memory(raw: Json) -> tuple[str, bytes] | None:
    metadata, status = raw["metadata"], raw.get("status") or {}
    owners = [one["uid"] for one in metadata.get("ownerReferences") or ()]
    with suppress(KeyError, ValueError):
        kept = metadata["namespace"], owners, status["lastUpdateTime"], status["memory"]
        return TargetRef.model_validate(raw["spec"]["targetRef"]).identity, orjson.dumps(kept)
    return None
