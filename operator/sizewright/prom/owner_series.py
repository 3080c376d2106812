"""Reads kube-state-metrics' owner series, which remember pods, ReplicaSets and Jobs that are gone."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass

from sizewright.base.errors import Reason
from sizewright.base.units import HOUR
from sizewright.domain.attribution import Controllers
from sizewright.domain.pods import ObjectKey
from sizewright.prom.failures import Piece, PromError, answers
from sizewright.prom.metrics import CONTROLLER_OWNER
from sizewright.prom.promql import namespace_matchers
from sizewright.prom.reader import SETTLE_SECONDS, Reader
from sizewright.prom.replies import is_about_another
from sizewright.prom.session import PromClient

# The kind of object that each describes, and the label with its name.
OWNER_METRICS = {
    "kube_pod_owner": ("Pod", "pod"),
    "kube_replicaset_owner": ("ReplicaSet", "replicaset"),
    "kube_job_owner": ("Job", "job_name"),
    CONTROLLER_OWNER: ("ReplicationController", "replicationcontroller"),
}
_NAMESPACES_A_REQUEST = 50
# With 200, the reply was no list of series.
_NO_SERIES_API = (200, 400, 403, 404, 405, 422, 500, 501)
# Azure cuts a longer range down to its end, and says nothing.
AZURE_INDEX_SECONDS = 12 * HOUR
_AZURE_HOST = ".prometheus.monitor.azure."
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
    if (indexed := from_index(reader.client, matchers, first, piece.last)) is not None:
        return indexed
    # This finds the same series, at the price of reading their samples.
    return [
        {**samples.labels, "__name__": metric}
        for metric in OWNER_METRICS
        for samples in reader.client.query(
            f"count_over_time({metric}{{{matchers}}}[{max(1, piece.last - first)}s])", piece.last
        )
    ]


def from_index(client: PromClient, matchers: str, first: int, last: int) -> list[dict[str, str]] | None:
    """None where the index is closed, or may have left series out."""
    is_long = last - first > AZURE_INDEX_SECONDS
    if client.settings.owners_by_query or (is_long and _AZURE_HOST in client.url):
        return None
    try:
        found = client.series([f"{metric}{{{matchers}}}" for metric in OWNER_METRICS], first, last)
    except PromError as error:
        # Mimir with a series limit warns in every reply. A store that is partly down fails the queries as well.
        if error.status in _NO_SERIES_API or error.reason is Reason.PARTIAL_RESPONSE:
            return None
        raise
    # Behind a proxy, Azure shows only by the case of its values.
    kinds = {labels.get("owner_kind", "") for labels in found} - {"<none>"}
    return None if is_long and any(map(str.islower, kinds)) else found


def _record(controllers: Controllers, labels: dict[str, str]) -> None:
    kind, name_label = OWNER_METRICS[labels["__name__"]]
    key = ObjectKey(kind, labels.get(name_label, ""))
    owner = ObjectKey(sys.intern(labels.get("owner_kind", "")), sys.intern(labels.get("owner_name", "")))
    if owner.name not in ("", "<none>") and labels.get("owner_is_controller", "").lower() != "false":
        controllers[key] = owner
    else:
        controllers.setdefault(key, None)
