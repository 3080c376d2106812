import math

import pytest

from sizewright.controller.due import due_at, retry_delay

DONE = {"observedGeneration": 1}
PLANNED = {**DONE, "nextRunTime": "1970-01-01T00:10:00Z"}


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        pytest.param({}, 0, id="new"),
        pytest.param({"status": DONE}, math.inf, id="done"),
        pytest.param({"status": PLANNED}, 600, id="planned"),
        pytest.param({"status": PLANNED, "generation": 2}, 0, id="edited"),
        pytest.param({"status": {"observedGeneration": 9}}, 0, id="restored from a backup"),
        pytest.param({"status": PLANNED, "requested_at": "a"}, 0, id="requested"),
        pytest.param({"status": {**DONE, "lastHandledRequestedAt": "a"}, "requested_at": "a"}, math.inf, id="handled"),
        pytest.param({"status": {**DONE, "lastHandledRequestedAt": "a"}, "requested_at": "b"}, 0, id="requested anew"),
        pytest.param({"status": {**DONE, "lastHandledRequestedAt": "a"}}, math.inf, id="request removed"),
        pytest.param({"status": PLANNED, "suspend": True, "requested_at": "a"}, math.inf, id="suspended"),
        pytest.param({"status": DONE, "suspend": True, "generation": 2}, 0, id="suspension not yet acknowledged"),
        pytest.param({"deletionTimestamp": "1970-01-01T00:00:00Z"}, math.inf, id="being deleted"),
    ],
)
def test_due_at(analytics, fields, expected):
    assert due_at(analytics(**fields)) == expected


def test_only_periodical_has_a_period(analytics):
    assert (analytics().period_seconds, analytics(period=60).period_seconds) == (math.inf, 60)


def test_retries_double_up_to_five_minutes():
    assert [retry_delay(failures, 0.5) for failures in (1, 2, 3, 9, 10**6)] == [2, 4, 8, 300, 300]


def test_jitter_moves_a_retry_by_a_quarter():
    assert (retry_delay(2, 0), retry_delay(2, 1)) == (3, 5)
