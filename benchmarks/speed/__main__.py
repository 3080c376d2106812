"""`python -m benchmarks.speed [SCENARIO...]`."""

import argparse
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

from benchmarks.speed import references, subjects
from benchmarks.speed.fleet import Fleet
from benchmarks.speed.meter import Cost, measure, print_header, print_row
from benchmarks.speed.placement import placement
from localcluster import HOUR, Cluster, Operator, Prometheus

STANDARD = Fleet(workloads=500, namespaces=20)
THIN = Fleet(workloads=500, namespaces=20, pods=2, rollouts=0, interval=300, owner_interval=HOUR)
_REPEATS = 3


@contextmanager
def _loaded(fleet: Fleet, *, audit: bool = False) -> Iterator[tuple[Cluster, Prometheus, Cost]]:
    with Cluster(audit=audit) as cluster, Prometheus() as prometheus:
        cluster.install()
        fleet.load(cluster, prometheus, time.time() + 600)
        print_header(
            f"{fleet.workloads} Deployments in {fleet.namespaces} namespaces, {fleet.pods} pods each, "
            f"{fleet.rollouts} past rollouts, 7 days scraped every {fleet.interval} s"
        )
        floor = measure(prometheus, partial(references.floor, prometheus, fleet), repeats=_REPEATS)
        print_row("floor", floor, floor)
        yield cluster, prometheus, floor


def standard() -> None:
    with _loaded(STANDARD, audit=True) as (cluster, prometheus, floor):
        for type_ in ("Resource", "Replicas"):
            cold = partial(subjects.recommend, cluster, prometheus, STANDARD, type_)
            print_row(f"`recommend`, {type_}, cold", measure(prometheus, cold, repeats=_REPEATS), floor)
        again = subjects.periodical(cluster, prometheus, STANDARD, hours_ago=_REPEATS)
        print_row("Periodical re-run after an hour", measure(prometheus, again, repeats=_REPEATS), floor)
        baseline = partial(references.container_by_container, prometheus, STANDARD)
        print_row("container by container", measure(prometheus, baseline), floor)


def scale(fleet: Fleet) -> None:
    with _loaded(fleet) as (cluster, prometheus, floor):
        cold = partial(subjects.recommend, cluster, prometheus, fleet, "Resource")
        print_row("`recommend`, Resource, cold", measure(prometheus, cold), floor)
        with Operator(prometheus.url, cluster.service_account_kubeconfig()) as running:
            running.wait_ready()
            print_row(
                "operator, first run", measure(prometheus, partial(subjects.operator, cluster, running, fleet)), floor
            )


SCENARIOS = {
    "standard": standard,
    "thin": partial(scale, THIN),
    "spread": partial(scale, replace(THIN, workloads=5000, namespaces=200)),
    "single": partial(scale, replace(THIN, workloads=5000, namespaces=1)),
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
