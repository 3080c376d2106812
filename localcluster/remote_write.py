"""Prometheus remote write 1.0, encoded with numpy: a protobuf library would make an object for each sample."""

from collections.abc import Iterable, Iterator

import cramjam
import numpy as np

from localcluster.series import Series

HEADERS = {
    "Content-Type": "application/x-protobuf",
    "Content-Encoding": "snappy",
    "X-Prometheus-Remote-Write-Version": "0.1.0",
}

# Well under the 32 MiB that the receivers accept.
_REQUEST_BYTES = 4 * 2**20
# Milliseconds from 1971 to 2109 take six varint bytes, which gives every sample the same layout.
_TIME_BYTES = 6
_SAMPLE = np.dtype([("head", "u1", 3), ("value", "<f8"), ("time_tag", "u1"), ("time", "u1", _TIME_BYTES)])
_SAMPLES_PER_MESSAGE = _REQUEST_BYTES // _SAMPLE.itemsize


def bodies(all_series: Iterable[Series]) -> Iterator[bytes]:
    """Compressed WriteRequests, to be sent in order."""
    pending = bytearray()
    for series in all_series:
        labels = b"".join(
            _field(1, _field(1, name.encode()) + _field(2, value.encode()))
            for name, value in sorted(series.labels.items())
            if value
        )
        samples = _samples(series)
        for first in range(0, len(samples), _SAMPLES_PER_MESSAGE):
            pending += _field(1, labels + samples[first : first + _SAMPLES_PER_MESSAGE].tobytes())
            if len(pending) >= _REQUEST_BYTES:
                yield bytes(cramjam.snappy.compress_raw(pending))
                pending = bytearray()
    if pending:
        yield bytes(cramjam.snappy.compress_raw(pending))


def _samples(series: Series) -> np.typing.NDArray[np.void]:
    milliseconds = np.rint(series.timestamps * 1000).astype(np.int64)
    if (milliseconds >> (7 * _TIME_BYTES)).any():
        raise ValueError(f"The timestamps of {series.labels} are not Unix seconds")
    samples = np.empty(len(milliseconds), _SAMPLE)
    samples["head"] = (0x12, _SAMPLE.itemsize - 2, 0x09)  # TimeSeries.samples, its length, Sample.value
    samples["value"] = series.values
    samples["time_tag"] = 0x10
    for index in range(_TIME_BYTES):
        more = 0x80 if index < _TIME_BYTES - 1 else 0
        samples["time"][:, index] = (milliseconds >> (7 * index)) & 0x7F | more
    return samples


def _field(number: int, payload: bytes) -> bytes:
    head = bytearray([number << 3 | 2])
    length = len(payload)
    while length > 0x7F:
        head.append(length & 0x7F | 0x80)
        length >>= 7
    head.append(length)
    return bytes(head) + payload
