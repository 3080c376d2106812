"""`python -m benchmarks.speed [SCENARIO...]`."""

import argparse
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

from benchmarks.speed import references, subjects
from benchmarks.speed.fleet import Fleet
from benchmarks.speed.lifelike import LifelikeFleet
from benchmarks.speed.meter import Cost, measure, print_header, print_row
from benchmarks.speed.placement import placement
from localcluster import HOUR, Cluster, Operator, Prometheus

STANDARD = Fleet(workloads=500, namespaces=20)
THIN = Fleet(workloads=500, namespaces=20, pods=2, rollouts=0, interval=300, owner_interval=HOUR)
_REPEATS = 3
_AS_IN_THE_IMAGE = {"MALLOC_ARENA_MAX": "1"}


@contextmanager
def _loaded(fleet: Fleet, *, audit: bool = False) -> Iterator[tuple[Cluster, Prometheus, Cost]]:
    with Cluster(audit=audit) as cluster, Prometheus() as prometheus:
        cluster.install()
        fleet.load(cluster, prometheus, time.time() + 600)
        print_header(fleet.describe())
        floor = measure(prometheus, partial(references.floor, prometheus, fleet), repeats=_REPEATS)
        print_row("floor", floor, floor)
        yield cluster, prometheus, floor


def standard(fleet: Fleet, *, with_baseline: bool = False) -> None:
    with _loaded(fleet, audit=True) as (cluster, prometheus, floor):
        for type_ in ("Resource", "Replicas", "Combined"):
            cold = partial(subjects.recommend, cluster, prometheus, fleet, type_)
            print_row(f"`recommend`, {type_}, cold", measure(prometheus, cold, repeats=_REPEATS), floor)
        again = subjects.periodical(cluster, prometheus, fleet, hours_ago=_REPEATS)
        print_row("Periodical re-run after an hour", measure(prometheus, again, repeats=_REPEATS), floor)
        if with_baseline:
            baseline = partial(references.container_by_container, prometheus, fleet)
            print_row("container by container", measure(prometheus, baseline), floor)


def scale(fleet: Fleet) -> None:
    with _loaded(fleet) as (cluster, prometheus, floor):
        cold = partial(subjects.recommend, cluster, prometheus, fleet, "Resource")
        print_row("`recommend`, Resource, cold", measure(prometheus, cold), floor)
        with Operator(prometheus.url, cluster.service_account_kubeconfig(), env=_AS_IN_THE_IMAGE) as running:
            running.wait_ready()
            for name in ("operator, first run", "operator, re-run"):
                print_row(name, measure(prometheus, partial(subjects.operator, cluster, running, fleet)), floor)


SCENARIOS = {
    "standard": partial(standard, STANDARD, with_baseline=True),
    "lifelike": partial(standard, LifelikeFleet(workloads=500, namespaces=20)),
    "thin": partial(scale, THIN),
    "spread": partial(scale, replace(THIN, workloads=10_000, namespaces=400)),
    "single": partial(scale, replace(THIN, workloads=10_000, namespaces=1)),
    "placement": placement,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenarios", nargs="*", help=f"any of {', '.join(SCENARIOS)}; all by default")
    chosen = parser.parse_args().scenarios or list(SCENARIOS)
    if unknown := set(chosen) - set(SCENARIOS):
        parser.error(f"unknown scenario: {', '.join(sorted(unknown))}")
    for name in chosen:
        SCENARIOS[name]()
