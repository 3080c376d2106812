"""Reads the history of objects that are no containers, such as nodes and claims."""

import math
from itertools import chain

import numpy as np

from sizewright.domain.history import Floats, Series
from sizewright.domain.idle import Gauge
from sizewright.prom.failures import Piece, answers
from sizewright.prom.promql import label_matchers
from sizewright.prom.reader import Reader
from sizewright.prom.replies import Samples


def read_gauge(reader: Reader, gauge: Gauge, window: int) -> dict[tuple[str, ...], Series]:
    """The last step ends now, so that what has just begun shows."""
    labels, step = "".join(f",{one}" for one in label_matchers(reader.client.settings.labels)), gauge.step
    text = gauge.expression.replace("$step", f"{step}s").replace("$labels", labels)

    def request(piece: Piece[Gauge]) -> list[Samples]:
        reader.checkpoint()
        return reader.client.query_range(text, piece.first, piece.last, step)

    last = reader.now - reader.now % step
    first = last - -(-window // step) * step
    replies = [reply for _, reply in answers(Piece([gauge], first, last, step), request)]
    replies.append(reader.client.query(text, reader.now))
    found: dict[tuple[str, ...], Floats] = {}
    for samples in chain(*replies):
        key = tuple(samples.labels.get(name, "") for name in gauge.by)
        values = found.setdefault(key, np.full((last - first) // step + 2, np.nan))
        places = np.ceil((samples.times - first) / step).astype(int)
        values[np.clip(places, 0, len(values) - 1)] = samples.values
    return {key: part for key, values in found.items() if (part := Series(first, step, values).between(0, math.inf))}
