"""The dispatcher with its real threads. Each turn blocks until the test ends it, and the clock is the test's."""

import queue
import threading
from concurrent.futures import Future

import pytest

from sizewright.base.errors import CancelledError
from sizewright.controller.dispatcher import Dispatcher
from sizewright.controller.operator_settings import OperatorSettings

PATIENCE_SECONDS = 10
DONE = {"observedGeneration": 1}


class Turn(Future):
    def __init__(self, key, checkpoint):
        super().__init__()
        self.key, self.checkpoint, self.thread = key, checkpoint, threading.current_thread()

    def end(self, outcome):
        (self.set_exception if isinstance(outcome, Exception) else self.set_result)(outcome)
        self.thread.join(PATIENCE_SECONDS)


class Harness:
    """Stands in for the reconciler."""

    def __init__(self, workers):
        self.settings, self.now, self.turns = OperatorSettings(workers=workers), 100, []
        self._started = queue.Queue()
        self.dispatcher = Dispatcher(self)

    def clock(self):
        return self.now

    def reconcile(self, namespace, name, checkpoint, *, repair, only):
        turn = Turn(f"{namespace}/{name}", checkpoint)
        self.turns.append(turn)
        self._started.put(turn)
        return turn.result(PATIENCE_SECONDS)

    def next(self):
        return self._started.get(timeout=PATIENCE_SECONDS)


@pytest.fixture
def start():
    started = []

    def call(*known, workers=1):
        harness = Harness(workers)
        for one in known:
            harness.dispatcher.observe(one)
        threading.Thread(target=harness.dispatcher.run, daemon=True).start()
        started.append(harness)
        return harness

    yield call
    for harness in started:
        harness.dispatcher.stop(wait_seconds=0)
        for turn in harness.turns:
            if not turn.done():
                turn.end(None)


@pytest.fixture
def nothing_is_due(analytics):
    """Shown without waiting: a newcomer that sorts last gets the free worker."""

    def check(harness):
        harness.dispatcher.observe(analytics(name="zzz"))
        turn = harness.next()
        turn.end(None)
        return turn.key == "shop/zzz"

    return check


def test_a_finished_analytics_does_not_run_again(start, analytics, nothing_is_due):
    harness = start(analytics())

    harness.next().end(analytics(status=DONE))

    assert nothing_is_due(harness)


def test_a_planned_run_starts_when_its_time_comes(start, analytics):
    planned = analytics(status={**DONE, "nextRunTime": "1970-01-01T00:10:00Z"})
    harness = start(planned)
    harness.dispatcher.observe(analytics(name="other"))
    other = harness.next()

    harness.now = 600
    other.end(None)

    assert [other.key, harness.next().key] == ["shop/other", "shop/test"]


def test_an_edit_cancels_the_run_and_starts_another(start, analytics):
    harness = start(analytics(), workers=4)
    turn = harness.next()
    turn.checkpoint()

    harness.dispatcher.observe(analytics(generation=2))

    with pytest.raises(CancelledError):
        turn.checkpoint()
    turn.end(CancelledError())
    assert harness.next().key == "shop/test"


def test_a_request_during_a_run_is_not_lost(start, analytics):
    harness = start(analytics())
    turn = harness.next()

    harness.dispatcher.observe(analytics(status=DONE, requested_at="a"))
    turn.end(analytics(status=DONE))

    assert harness.next().key == "shop/test"


def test_a_namesake_that_is_created_as_a_run_ends_is_not_lost(start, analytics):
    harness = start(analytics())
    turn = harness.next()

    harness.dispatcher.forget(("shop", "test"))
    harness.dispatcher.observe(analytics(uid="2"))
    turn.end(analytics(status=DONE))

    assert harness.next().key == "shop/test"


def test_a_deletion_cancels_the_run_for_good(start, analytics, nothing_is_due):
    harness = start(analytics())
    turn = harness.next()

    harness.dispatcher.forget(("shop", "test"))

    with pytest.raises(CancelledError):
        turn.checkpoint()
    turn.end(analytics())
    assert nothing_is_due(harness)


def test_a_turn_that_raises_is_retried_after_a_pause(start, analytics, nothing_is_due):
    harness = start(analytics())

    harness.next().end(RuntimeError("the API server is away"))
    assert nothing_is_due(harness)

    harness.now += 3
    harness.dispatcher.observe(analytics(name="other", status=DONE))
    assert harness.next().key == "shop/test"


def test_one_namespace_gets_at_most_half_of_the_workers(start, analytics):
    harness = start(*(analytics(name=name) for name in "abcd"), workers=4)
    first = {harness.next().key, harness.next().key}

    harness.dispatcher.observe(analytics(namespace="zoo"))

    assert (first, harness.next().key) == ({"shop/a", "shop/b"}, "zoo/test")


def test_namespaces_take_turns(start, analytics):
    harness = start(analytics(name="a"), analytics(name="b"), analytics(namespace="zoo"))

    for _ in range(3):
        turn = harness.next()
        harness.now += 1
        turn.end(None)

    assert [turn.key for turn in harness.turns] == ["shop/a", "zoo/test", "shop/b"]


def test_stop_cancels_runs_and_says_whether_they_ended(start, analytics):
    harness = start(analytics())
    turn = harness.next()

    assert not harness.dispatcher.stop(wait_seconds=0)
    with pytest.raises(CancelledError):
        turn.checkpoint()
    turn.end(CancelledError())
    assert harness.dispatcher.stop(wait_seconds=0)
