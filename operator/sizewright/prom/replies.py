"""Turns reply bodies into arrays on a grid, under the workload scopes that asked for them."""

import struct
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import orjson
from numpy.typing import NDArray

from sizewright.api.objects import Json
from sizewright.domain.history import Floats, Series
from sizewright.domain.podnames import PodScope
from sizewright.prom.promql import Query

# A query of ours puts the values of several labels into this one.
JOINED_LABELS = "sizewright_joined"
_SPLITTING_LABELS = ("cpu", "mode", JOINED_LABELS)
_VALUES = b'"values":[['
# Labels by which a shared store tells clusters apart.
_CLUSTER_NAMES = (
    "cluster_name",
    "cluster_id",
    "kubernetes_cluster",
    "k8s_cluster",
    "k8s_cluster_name",
    "k8s_cluster_uid",
)
_CLUSTER_LABELS = frozenset({"cluster", *_CLUSTER_NAMES, *(name.replace("_", ".") for name in _CLUSTER_NAMES)})
# At Google a cluster's name is unique only within these. Elsewhere, `location` may be a node's.
_GOOGLE_LABELS = frozenset({"cluster", "location", "project_id"})
CLUSTER_LABELS = sorted(_CLUSTER_LABELS | _GOOGLE_LABELS)


class Samples(NamedTuple):
    labels: dict[str, str]
    times: NDArray[np.float64]
    values: NDArray[np.float64]


def parse_reply(body: bytes) -> Json:
    """The document, with each entry of a query's result replaced by Samples. Raises ValueError on anything else.

    A point costs 190 bytes as Python objects and 16 in an array, so the runs of points are cut out of the text and
    parsed flat. The marker cannot occur within a label, where quotes are escaped.
    """
    try:
        head, *rests = body.split(_VALUES)
        skeleton, arrays = [head], []
        for index, rest in enumerate(rests):
            # Points hold no colon, and one byte is found far sooner than a pair of brackets among so many single ones.
            end = rest.rindex(b"]]", 0, rest.find(b":"))
            arrays.append(_flat_numbers(rest[:end].translate(None, b'[]"')))
            skeleton += [b'"values":%d' % index, rest[end + 2 :]]
        document: Json = orjson.loads(b"".join(skeleton))
        data = document["data"]
        if isinstance(data, dict):
            data["result"] = [_samples(entry, arrays) for entry in data["result"]]
        elif not all(isinstance(labels, dict) for labels in data):
            raise TypeError("not label sets")
    except (AttributeError, IndexError, KeyError, TypeError, struct.error) as error:
        raise ValueError(f"unexpected structure: {error!r}") from None
    return document


def _flat_numbers(text: bytes) -> NDArray[np.float64]:
    try:
        numbers = orjson.loads(b"[%b]" % text)
        return np.frombuffer(struct.pack(f"{len(numbers)}d", *numbers))
    except orjson.JSONDecodeError:
        # NaN and Inf are not JSON.
        return np.array(text.split(b",")).astype(np.float64)


def _samples(entry: Json, arrays: list[NDArray[np.float64]]) -> Samples:
    points: Any = entry["values"] if "values" in entry else [entry["value"]]
    pairs = (arrays[points] if isinstance(points, int) else np.array(points, dtype=np.float64)).reshape(-1, 2)
    # None of the metrics can be negative.
    usable = np.isfinite(pairs[:, 1]) & (pairs[:, 1] >= 0)
    if not usable.all():
        pairs = pairs[usable]
    return Samples(dict(entry["metric"]), pairs[:, 0], pairs[:, 1])


class SeriesKey(NamedTuple):
    """Series that share a key are duplicates: second scrapes, HA replicas, or restarts of one container."""

    pod: str
    container: str
    cluster: tuple[tuple[str, str], ...]
    # Empty for the whole of a container's usage. Parts add up.
    part: tuple[str, ...] = ()


def series_key(labels: dict[str, str]) -> SeriesKey:
    names = CLUSTER_LABELS if labels.keys() >= _GOOGLE_LABELS else sorted(_CLUSTER_LABELS.intersection(labels))
    cluster = tuple((name, labels[name]) for name in names if labels.get(name))
    part = tuple(labels[name] for name in _SPLITTING_LABELS if labels.get(name, "total") != "total")
    # The cache holds each name once for every signal.
    return SeriesKey(sys.intern(labels.get("pod", "")), sys.intern(labels.get("container", "")), cluster, part)


def is_about_another(labels: dict[str, str]) -> bool:
    """A scrape without honor_labels puts the exporter's names on a series, and moves the true ones to exported_*."""
    return any(
        labels.get(f"exported_{name}", labels.get(name)) != labels.get(name)
        for name in ("namespace", "pod", "container")
    )


def by_scope(reply: Iterable[Samples], scopes: Sequence[PodScope]) -> Iterator[tuple[PodScope, Samples]]:
    stems = defaultdict(list)
    for scope in scopes:
        stems[scope.namespace].append((tuple(rule.stem for rule in scope.rules), scope))
    for samples in reply:
        pod = samples.labels.get("pod", "")
        for prefixes, scope in stems.get(samples.labels.get("namespace", ""), ()):
            if pod.startswith(prefixes) and scope.matches(pod) and not is_about_another(samples.labels):
                yield scope, samples


def on_grid(samples: Samples, query: Query, first: int, last: int) -> Series | None:
    times, values = _rates(samples) if query.is_raw_counter else (samples.times, samples.values)
    # Rates are most of the cache and need no more than seven digits; byte counts must stay exact.
    kind = "f8" if query.is_peak else "f4"
    if len(times) and not query.is_raw_counter:
        start, end = int(times[0]), int(times[-1])
        # The usual case: a point at every step.
        if (
            first <= start <= end <= last
            and (start - first) % query.step == 0
            and end - start == (len(times) - 1) * query.step
        ):
            return Series(start, query.step, values.astype(kind))
    index = np.ceil((times - first) / query.step).astype(np.int64)
    inside = (index >= 0) & (index <= (last - first) // query.step)
    if not inside.all():
        index, values = index[inside], values[inside]
    if not len(index):
        return None
    offset = int(index.min())
    grid: Floats = np.full(int(index.max()) - offset + 1, np.nan, kind)
    if query.is_raw_counter:
        counts = np.bincount(index - offset)
        np.divide(np.bincount(index - offset, values), counts, out=grid, where=counts > 0)
    else:
        grid[index - offset] = values
    return Series(first + offset * query.step, query.step, grid)


def _rates(samples: Samples) -> tuple[np.ndarray, np.ndarray]:
    increase, seconds = np.diff(samples.values), np.diff(samples.times)
    fell, now = increase < 0, samples.values[1:]
    # A counter that fell began again from zero, unless it only slipped, or came back from a leap.
    leapt = (
        fell
        & (now >= np.append(np.inf, samples.values[:-2])[: len(now)])
        & (np.append(0, samples.values[:-2])[: len(now)] > 0)
    )
    untrue = (fell & (now > 0.9 * samples.values[:-1])) | leapt | np.append(leapt[1:], False)[: len(now)]
    # Infinity cannot be true, so it is dropped and counted later.
    increase = np.where(untrue, np.inf, np.where(fell, now, increase))
    apart = seconds > 0
    return samples.times[1:][apart], increase[apart] / seconds[apart]
