"""Reads kube-state-metrics' owner series, which remember pods, ReplicaSets and Jobs that are gone."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass

from sizewright.base.units import HOUR
from sizewright.domain.attribution import Controllers
from sizewright.domain.pods import ObjectKey
from sizewright.prom.failures import Piece, PromError, answers
from sizewright.prom.promql import namespace_matchers
from sizewright.prom.reader import SETTLE_SECONDS, Reader
from sizewright.prom.replies import is_about_another

# The kind of object that each describes, and the label with its name.
OWNER_METRICS = {
    "kube_pod_owner": ("Pod", "pod"),
    "kube_replicaset_owner": ("ReplicaSet", "replicaset"),
    "kube_job_owner": ("Job", "job_name"),
}
_NAMESPACES_A_REQUEST = 50
_NO_SERIES_API = (400, 403, 404, 405, 501)
_RECORD_BYTES = 400


@dataclass(frozen=True, slots=True)
class _Entry:
    # Each object's controller, and when it was last fetched.
    records: dict[ObjectKey, tuple[ObjectKey | None, int]]
    window: int
    fetched_at: int


def read_owners(reader: Reader, namespaces: Sequence[str], window: int) -> dict[str, Controllers]:
    entries = {}
    for namespace in namespaces:
        entry: _Entry | None = None if reader.fresh else reader.cache.get(("owners", namespace))
        if entry and entry.window >= window:
            entries[namespace] = entry
    since = max(reader.now - window, min((e.fetched_at for e in entries.values()), default=0) - SETTLE_SECONDS)
    news = _fetch(reader, list(entries), since)
    news |= _fetch(reader, [name for name in namespaces if name not in entries], reader.now - window)
    owners = {}
    for namespace in namespaces:
        entry = entries.get(namespace, _Entry({}, window, reader.now))
        records = {key: record for key, record in entry.records.items() if record[1] > reader.now - entry.window}
        for key, owner in news[namespace].items():
            records[key] = owner or records.get(key, (None, 0))[0], reader.now
        reader.cache.put(
            ("owners", namespace), _Entry(records, entry.window, reader.now), _RECORD_BYTES * (len(records) + 1)
        )
        owners[namespace] = {key: owner for key, (owner, _) in records.items()}
    return owners


def _fetch(reader: Reader, namespaces: Sequence[str], since: int) -> dict[str, Controllers]:
    found: dict[str, Controllers] = {namespace: {} for namespace in namespaces}
    first = reader.now - max(0, reader.now - since - 1) // HOUR * HOUR
    for start in range(0, len(namespaces), _NAMESPACES_A_REQUEST):
        whole = Piece(namespaces[start : start + _NAMESPACES_A_REQUEST], first, reader.now, HOUR)
        for _, reply in answers(whole, lambda piece: _request(reader, piece, since)):
            for labels in reply:
                if (
                    labels.get("__name__") in OWNER_METRICS
                    and labels.get("namespace") in found
                    and not is_about_another(labels)
                ):
                    _record(found[labels["namespace"]], labels)
    return found


def _request(reader: Reader, piece: Piece[str], since: int) -> list[dict[str, str]]:
    reader.checkpoint()
    matchers = namespace_matchers(piece.items, reader.client.settings.labels)
    first = max(since, piece.first - piece.step)
    try:
        return reader.client.series([f"{metric}{{{matchers}}}" for metric in OWNER_METRICS], first, piece.last)
    except PromError as error:
        if error.status not in _NO_SERIES_API:
            raise
    # Some gateways pass only queries. This finds the same series, at the price of reading their samples.
    return [
        {**samples.labels, "__name__": metric}
        for metric in OWNER_METRICS
        for samples in reader.client.query(
            f"count_over_time({metric}{{{matchers}}}[{max(1, piece.last - first)}s])", piece.last
        )
    ]


def _record(controllers: Controllers, labels: dict[str, str]) -> None:
    kind, name_label = OWNER_METRICS[labels["__name__"]]
    key = ObjectKey(kind, labels.get(name_label, ""))
    owner = ObjectKey(sys.intern(labels.get("owner_kind", "")), sys.intern(labels.get("owner_name", "")))
    if owner.name not in ("", "<none>") and labels.get("owner_is_controller") != "false":
        controllers[key] = owner
    else:
        controllers.setdefault(key, None)
