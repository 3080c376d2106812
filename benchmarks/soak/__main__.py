"""Runs the operator under churn and faults on loopback, and prints a Markdown table. Exits 1 if a check fails."""

import argparse
import sys

from benchmarks.soak.run import Soak
from benchmarks.soak.world import World
from localcluster import Cluster, Operator, Prometheus, Proxy


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.soak", description=__doc__)
    parser.add_argument("--minutes", type=float, default=20, help="how long the faults go on")
    parser.add_argument("--seed", type=int, default=1, help="for the workloads and their churn")
    options = parser.parse_args()
    if not 1 <= options.minutes <= 1440:
        parser.error("--minutes must be from 1 to 1440")
    seconds = options.minutes * 60

    with Cluster() as cluster, Prometheus() as prometheus, Proxy(prometheus.url) as proxy:
        cluster.install()
        world = World(cluster, prometheus, options.seed, seconds)
        world.populate()
        with Operator(proxy.url, cluster.service_account_kubeconfig()) as operator:
            operator.wait_ready()
            rows = Soak(world, proxy, operator, seconds).run()

    print(f"| Soak of {options.minutes:g} minutes, seed {options.seed} | Result |\n|---|---|")
    for row in rows:
        print(f"| {row.title} | {row.result}{'' if row.passed else ' (FAILED)'} |")
    return int(not all(row.passed for row in rows))


if __name__ == "__main__":
    sys.exit(main())
