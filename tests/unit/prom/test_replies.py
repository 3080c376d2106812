import json

import pytest

from sizewright.prom.replies import parse_reply

LABELS = {"pod": 'x"values":[[1,"2"]]', "values": "[["}
POINTS = [[60, "0.5"], [120.5, "NaN"], [180, "+Inf"], [240, "1e-07"]]


@pytest.mark.parametrize("separators", [(",", ":"), (", ", ": ")])
def test_points_become_arrays_without_unusable_values(separators):
    result = [
        {"metric": LABELS, "values": POINTS},
        {"values": POINTS[:1], "metric": LABELS},
        {"metric": {}, "values": POINTS[:1], "histograms": [[60, {"buckets": [[0, "1", "2", "3"]]}]]},
        {"metric": {}, "value": POINTS[0]},
    ]

    first, *others = parse_reply(json.dumps({"data": {"result": result}}, separators=separators).encode())["data"][
        "result"
    ]

    assert (first.labels, first.times.tolist(), first.values.tolist()) == (LABELS, [60, 240], [0.5, 1e-7])
    assert [one.values.tolist() for one in others] == [[0.5]] * 3


@pytest.mark.parametrize(
    "body",
    [b"", b"<html>", b"[]", b'{"data":null}', b'{"data":{"result":[{"metric":{},"values":[[1,"2"],[3', b'{"data":[1]}'],
)
def test_anything_else_is_refused(body):
    with pytest.raises(ValueError, match=r"."):
        parse_reply(body)
