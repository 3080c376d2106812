"""Turns reply bodies into arrays."""

from typing import Any, NamedTuple

import numpy as np
import orjson
from numpy.typing import NDArray

from sizewright.model.api import Json

_VALUES = b'"values":[['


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
            points, _, after = rest.partition(b"]]")
            arrays.append(_flat_numbers(points.translate(None, b'[]"')))
            skeleton += [b'"values":%d' % index, after]
        document: Json = orjson.loads(b"".join(skeleton))
        data = document["data"]
        if isinstance(data, dict):
            data["result"] = [_samples(entry, arrays) for entry in data["result"]]
        elif not all(isinstance(labels, dict) for labels in data):
            raise TypeError("not label sets")
    except (AttributeError, IndexError, KeyError, TypeError) as error:
        raise ValueError(f"unexpected structure: {error!r}") from None
    return document


def _flat_numbers(text: bytes) -> NDArray[np.float64]:
    try:
        return np.array(orjson.loads(b"[%b]" % text), dtype=np.float64)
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
