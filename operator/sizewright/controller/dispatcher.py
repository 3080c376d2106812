"""Starts the Analytics that are due, each on a thread of its own."""

import logging
import random
import threading
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace

from sizewright.api.objects import changed, qualified
from sizewright.base.errors import CancelledError, SizewrightError
from sizewright.controller.due import due_at, retry_delay
from sizewright.controller.inventory import Inventory
from sizewright.controller.reconcile import Reconciler
from sizewright.domain.rule import Rule

logger = logging.getLogger(__name__)

Key = tuple[str, str]

_TICK_SECONDS = 1.0
_LONGEST_SILENCE_SECONDS = 30
_LONGEST_PAUSE_SECONDS = 30
# How far a watch may lag before a missing Recommendation counts as deleted.
_SETTLE_SECONDS = 5
_REPAIR_PAUSE_SECONDS = 10


@dataclass
class _Tracked:
    uid: str | None
    generation: int
    due_at: float
    # For failures that could not be written to the status.
    failures: int = 0
    not_before: float = 0
    # The newest version that was seen, without its long list of Recommendations.
    rule: Rule | None = None
    # A run that the status does not call for, since a Recommendation or its workload has changed.
    needs_repair: bool = False
    # The identities of the workloads that it is for, or None for all.
    repairs_only: frozenset[str] | None = None
    repaired_at: float = 0
    ended_at: float = 0
    # A long run is followed by as long a pause, however many merges ask for another.
    rests_until: float = 0


class Dispatcher:
    def __init__(
        self, reconciler: Reconciler, inventory: Inventory | None = None, is_leader: Callable[[], bool] = lambda: True
    ) -> None:
        self._inventory = inventory
        self._is_leader = is_leader
        self._reconciler = reconciler
        self._clock = reconciler.clock
        self._workers = reconciler.settings.workers
        self._changed = threading.Condition()
        self._tracked: dict[Key, _Tracked] = {}
        self._running: set[Key] = set()
        # When each namespace last got a worker.
        self._served_at: dict[str, float] = {}
        # When each was asked for, and for which workloads.
        self._repairs: dict[Key, tuple[float, frozenset[str] | None]] = {}
        self._stopping = False
        self._heartbeat = time.monotonic()

    @property
    def is_alive(self) -> bool:
        return time.monotonic() - self._heartbeat < _LONGEST_SILENCE_SECONDS

    def observe(self, rule: Rule) -> None:
        metadata, key = rule.metadata, rule.key
        with self._changed:
            if metadata.deletion_timestamp:
                self._tracked.pop(key, None)
                return
            tracked = self._tracked.get(key)
            if tracked is None or tracked.uid != metadata.uid or tracked.generation < (metadata.generation or 0):
                self._tracked[key] = _Tracked(metadata.uid, metadata.generation or 0, due_at(rule))
            else:
                # An event may be older than what is known. Too early a turn costs one read; too late a one loses a run.
                tracked.due_at = min(tracked.due_at, due_at(rule))
            self._tracked[key].rule = replace(rule, status=changed(rule.status, recommendations=None))
            self._changed.notify_all()

    def rules(self) -> list[Rule]:
        with self._changed:
            return [tracked.rule for tracked in self._tracked.values() if tracked.rule]

    def repair(self, key: Key, identity: str | None = None) -> None:
        """For one workload, or for all."""
        with self._changed:
            _, earlier = self._repairs.get(key, (0, frozenset()))
            self._repairs[key] = self._clock(), _joined(earlier, frozenset({identity}) if identity else None)

    def recheck(self, key: Key) -> None:
        """Its turn reads it afresh, and forgets it if it is gone."""
        with self._changed:
            if tracked := self._tracked.get(key):
                tracked.due_at = 0

    def forget(self, key: Key) -> None:
        with self._changed:
            self._tracked.pop(key, None)

    def run(self) -> None:
        """Blocks until `stop`."""
        with self._changed:
            while not self._stopping:
                self._heartbeat = time.monotonic()
                self._plan_repairs()
                while self._is_leader() and (key := self._next()):
                    tracked = self._tracked[key]
                    tracked.due_at = float("inf")
                    self._running.add(key)
                    self._served_at[key[0]] = self._clock()
                    threading.Thread(target=self._work, args=(key, tracked), name="run", daemon=True).start()
                self._changed.wait(_TICK_SECONDS)

    def stop(self, *, wait_seconds: float) -> bool:
        """Whether every run has ended."""
        with self._changed:
            self._stopping = True
            self._changed.notify_all()
            return self._changed.wait_for(lambda: not self._running, wait_seconds)

    def _plan_repairs(self) -> None:
        """They are spaced out, so that deleting Recommendations in a loop cannot keep a worker busy."""
        now = self._clock()
        for key, tracked in self._tracked.items():
            is_resting = now < max(tracked.repaired_at + _REPAIR_PAUSE_SECONDS, tracked.rests_until)
            if key in self._running or tracked.rule is None or is_resting:
                continue
            status = tracked.rule.status
            is_retried = status.consecutive_failures and (status.retry_workloads or not status.retry_selectors)
            expected = status.counts.total if status.counts and not is_retried else 0
            is_short = (
                self._inventory
                and now - tracked.ended_at > _SETTLE_SECONDS
                and self._inventory.quiet_seconds(tracked.rule.owner_key) > _SETTLE_SECONDS
                and self._inventory.count(tracked.rule.owner_key) < expected
            )
            if (key in self._repairs or is_short) and not tracked.rule.is_suspended:
                # A run of a part also takes the workloads that lack a Recommendation.
                _, only = self._repairs.pop(key, (0, None))
                tracked.repairs_only = _joined(tracked.repairs_only, only) if tracked.needs_repair else only
                tracked.needs_repair, tracked.repaired_at, tracked.due_at = True, now, min(tracked.due_at, now)
        # At the start a Recommendation may arrive before its Analytics.
        self._repairs = {
            key: asked
            for key, asked in self._repairs.items()
            if key in self._tracked or now - asked[0] < _LONGEST_SILENCE_SECONDS
        }

    def _next(self) -> Key | None:
        """Namespaces take turns, and none gets more than half of the workers."""
        if len(self._running) >= self._workers:
            return None
        now = self._clock()
        busy = Counter(namespace for namespace, _ in self._running)
        self._served_at = {key[0]: self._served_at.get(key[0], 0) for key in self._tracked}
        waiting = [
            (self._served_at[key[0]], tracked.due_at, key)
            for key, tracked in self._tracked.items()
            if max(tracked.due_at, tracked.not_before) <= now
            and key not in self._running
            and busy[key[0]] < max(1, self._workers // 2)
        ]
        return min(waiting)[2] if waiting else None

    def _work(self, key: Key, tracked: _Tracked) -> None:
        def checkpoint() -> None:
            if self._stopping or not self._is_leader() or self._tracked.get(key) is not tracked:
                raise CancelledError

        after, failed, started_at = None, False, self._clock()
        repair, tracked.needs_repair = tracked.needs_repair, False
        try:
            after = self._reconciler.reconcile(*key, checkpoint, repair=repair, only=tracked.repairs_only)
        except CancelledError:
            logger.info("%s: the run was cut short by an edit or a shutdown", qualified(*key))
        except Exception as error:
            failed = True
            logger.warning("%s: %s", qualified(*key), error, exc_info=not isinstance(error, SizewrightError))
        with self._changed:
            self._running.discard(key)
            tracked.ended_at = self._clock()
            tracked.rests_until = 2 * tracked.ended_at - started_at if repair else tracked.rests_until
            if failed:
                tracked.failures += 1
                tracked.needs_repair = repair
                pause = min(retry_delay(tracked.failures, 0.5), _LONGEST_PAUSE_SECONDS) * random.uniform(0.75, 1.25)
                tracked.due_at, tracked.not_before = 0, self._clock() + pause
            # Otherwise an event has replaced it, perhaps with a new Analytics of the same name, and knows better.
            elif self._tracked.get(key) is tracked:
                tracked.failures = 0
                if after:
                    self.observe(after)
                else:
                    del self._tracked[key]
            self._changed.notify_all()


def _joined(one: frozenset[str] | None, other: frozenset[str] | None) -> frozenset[str] | None:
    return None if one is None or other is None else one | other
