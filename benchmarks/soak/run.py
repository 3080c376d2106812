"""The course of the soak: faults in turn, then calm, then the verdicts."""

import itertools
import sys
import time
from collections import Counter
from dataclasses import dataclass

from benchmarks.soak import cold
from benchmarks.soak.checks import Ledger, memory_trend, read_metrics
from benchmarks.soak.faults import all_faults
from benchmarks.soak.world import NAMESPACES, World
from localcluster import Operator, Proxy, wait_for
from sizewright.api.analytics import Analytics
from sizewright.api.conditions import ConditionType, is_true

_TICK_SECONDS = 2
_LONGEST_FAULT_SECONDS = 15
# Longer than the longest pause between retries.
_RECOVERY_SECONDS = 420
_MOST_GROWTH = 0.05


@dataclass(frozen=True)
class Row:
    title: str
    result: str
    passed: bool = True


class Soak:
    def __init__(self, world: World, proxy: Proxy, operator: Operator, seconds: float) -> None:
        self._world, self._proxy, self._operator, self._seconds = world, proxy, operator, seconds
        self._ledger = Ledger(world)
        self._faults = Counter[str]()
        self._kills = 0
        self._resident_bytes: list[int] = []
        self._started = time.monotonic()

    def run(self) -> list[Row]:
        self._wait_ready(since=0)
        self._started = time.monotonic()
        self._inflict()
        calm_at = time.time()
        self._wait_ready(since=calm_at)
        recovery = time.time() - calm_at
        compared = [row for one in self._last_run() for row in cold.compare(self._world, one)]
        different = [row for row in compared if row[1] != row[2]]
        ledger, metrics = self._ledger, read_metrics(self._operator)
        for problem in (*ledger.lost, *ledger.duplicates, *different):
            print("Wrong:", problem, file=sys.stderr)
        early, late = memory_trend(self._resident_bytes)
        runs, failures = metrics["sizewright_runs_total"], metrics["sizewright_run_failures_total"]
        internal = self._operator.log.count("Traceback (most recent call last)")
        code = self._operator.stop()
        return [
            Row("Faults", f"{self._faults.total()} of {len(self._faults)} kinds, and {self._kills} kills"),
            Row("Changes to workloads", str(self._world.changes)),
            Row("Runs since the last kill", f"{runs}, of which {failures} failed", failures > 0),
            Row("Advice lost", f"{len(ledger.lost)} in {ledger.checks} checks", not ledger.lost),
            Row("Duplicates", str(len(ledger.duplicates)), not ledger.duplicates),
            Row("All Ready after the last fault", f"{recovery:.0f} s"),
            Row("Memory after warm-up", f"{early:.0f} MiB, then {late:.0f} MiB", late <= early * (1 + _MOST_GROWTH)),
            Row("Equal to a cold run", f"{len(compared) - len(different)} of {len(compared)}", not different),
            Row("Tracebacks in the log", str(internal)),
            Row("Exit code on SIGTERM", str(code), code == 0),
        ]

    @property
    def _progress(self) -> float:
        return (time.monotonic() - self._started) / self._seconds

    def _inflict(self) -> None:
        faults = all_faults(self._world, self._proxy)
        # Even a short soak meets each fault once.
        seconds = min(_LONGEST_FAULT_SECONDS, self._seconds / len(faults) / 2.5)
        for name, fault in itertools.cycle(faults.items()):
            if self._progress >= 1 and len(self._faults) == len(faults):
                return
            print(f"{self._progress:4.0%} {name}", file=sys.stderr)
            self._faults[name] += 1
            for _ in fault():
                self._churn(seconds)
            self._world.feed()
            self._churn(seconds * self._world.random.uniform(0.5, 1.5))
            # Only early on, so that memory is measured on one process.
            if self._progress < 0.25:
                self._operator.kill()
                self._operator.start()
                self._operator.wait_ready()
                self._kills += 1

    def _churn(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            if self._world.random.random() < 0.5:
                self._world.churn()
            time.sleep(min(left, _TICK_SECONDS))
            self._check()
            if self._progress > 0.4:
                self._resident_bytes.append(read_metrics(self._operator)["process_resident_memory_bytes"])

    def _check(self) -> None:
        if (code := self._operator.process.poll()) is not None:
            raise RuntimeError(f"The operator ended by itself, with exit code {code}")
        self._proxy.requests.clear()
        self._ledger.check()

    def _last_run(self) -> list[Analytics]:
        """An edit, unlike a request for a run, leaves the cache in use."""
        once = {"spec": {"completionStrategy": {"completionStrategyType": "Once"}}}
        for one in self._world.analytics:
            self._world.cluster.patch("Analytics", one["metadata"]["name"], one["metadata"]["namespace"], once)
        return self._wait_ready(since=0)

    def _wait_ready(self, since: float) -> list[Analytics]:
        def ready() -> list[Analytics] | None:
            self._world.feed()
            self._check()
            listed = map(Analytics.model_validate, self._world.cluster.list("Analytics"))
            ours = [one for one in listed if one.metadata.namespace in NAMESPACES]
            return ours if all(_is_ready(one, since) for one in ours) else None

        return wait_for(ready, _RECOVERY_SECONDS, what="every Analytics to be Ready", interval=1)


def _is_ready(analytics: Analytics, since: float) -> bool:
    status = analytics.status
    return (
        status.observed_generation == analytics.metadata.generation
        and is_true(status.conditions, ConditionType.READY)
        and status.last_update_time is not None
        and status.last_update_time.timestamp() > since
    )
