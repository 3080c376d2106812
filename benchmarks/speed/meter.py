"""Measures one piece of work: its wall time, and what it costs Prometheus."""

import os
import re
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import psutil
import urllib3

from localcluster import MiB, Prometheus

_QUERY_COUNTER = re.compile(
    r'^prometheus_http_requests_total\{.*handler="/api/v1/(?:query|query_range|series)"\} (\S+)', re.M
)


@dataclass(frozen=True)
class Cost:
    seconds: float
    queries: int
    own_cpu_seconds: float
    prometheus_cpu_seconds: float
    remark: str


def measure(prometheus: Prometheus, work: Callable[[], str], *, repeats: int = 1) -> Cost:
    """The run with the median time. `work` returns a remark for its row."""
    costs = []
    for _ in range(repeats):
        queries, cpu, own, start = _queries(prometheus), _cpu(prometheus), _own_cpu(), time.perf_counter()
        remark = work()
        seconds, own = time.perf_counter() - start, _own_cpu() - own
        costs.append(Cost(seconds, _queries(prometheus) - queries, own, _cpu(prometheus) - cpu, remark))
    return sorted(costs, key=lambda cost: cost.seconds)[repeats // 2]


def peak_mib(pid: int, is_done: Callable[[], bool], *, every: float = 0.1) -> int:
    """Sampled, since a child's ru_maxrss starts from its parent's. Workers add what is theirs alone."""
    process, peak = psutil.Process(pid), 0
    while not is_done():
        with suppress(psutil.NoSuchProcess):
            workers = sum(one.memory_full_info().uss for one in process.children())
            peak = max(peak, process.memory_info().rss + workers)
        time.sleep(every)
    return peak // MiB


def print_header(title: str) -> None:
    columns = "| | Wall | Times the floor | Queries | Own CPU | Prometheus CPU | |"
    print(f"\n{title}\n\n{columns}\n{'|---' * 7}|", flush=True)


def print_row(name: str, cost: Cost, floor: Cost) -> None:
    wall = f"{cost.seconds:.1f} s | {cost.seconds / floor.seconds:.1f}"
    cpu = f"{cost.own_cpu_seconds:.1f} s | {cost.prometheus_cpu_seconds:.1f} s"
    print(f"| {name} | {wall} | {cost.queries} | {cpu} | {cost.remark} |", flush=True)


def _queries(prometheus: Prometheus) -> int:
    text = urllib3.request("GET", f"{prometheus.url}/metrics").data.decode()
    return int(sum(map(float, _QUERY_COUNTER.findall(text))))


def _own_cpu() -> float:
    """Of this process, and of the commands that it has waited for. An operator that is still running is not in it."""
    return sum(os.times()[:4])


def _cpu(prometheus: Prometheus) -> float:
    return sum(psutil.Process(prometheus.process.pid).cpu_times()[:2])
