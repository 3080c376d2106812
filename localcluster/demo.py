"""Run the operator on a local cluster with a generated fleet, print its Recommendations and write a report."""

import argparse
import contextlib
import shlex
import signal
import subprocess
import sys

from localcluster import demo_fleet, servers
from localcluster.api import Object
from localcluster.cluster import Cluster
from localcluster.operator_process import Operator
from localcluster.process import isolated_env, wait_for
from localcluster.stores import Prometheus

REPORT = servers.ROOT / "demo-report.html"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m localcluster.demo", description=__doc__)
    parser.add_argument("--keep", action="store_true", help="leave everything running until Ctrl-C")
    keep = parser.parse_args().keep
    for stop_signal in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop_signal, signal.default_int_handler)
    try:
        servers.ensure()
        _run(keep=keep)
    except (servers.MissingServers, RuntimeError, TimeoutError) as error:
        sys.exit("\n".join([str(error), *getattr(error, "__notes__", ())]))
    except KeyboardInterrupt:
        sys.exit(130)


def _run(*, keep: bool) -> None:
    _say("Starting etcd, kube-apiserver and Prometheus on loopback")
    with Cluster() as cluster, Prometheus() as prometheus:
        _say("$ kubectl apply -k manifests")
        cluster.install()

        _say(f"Loading {len(demo_fleet.NODES)} Nodes, and generated Deployments with their history")
        for member in demo_fleet.FLEET:
            print(f"  {member.namespace + '/' + member.name:26}{member.story}")
        demo_fleet.load(cluster, prometheus)

        _say("Starting the operator on its ServiceAccount's token")
        with Operator(prometheus.url, cluster.service_account_kubeconfig()) as operator:
            operator.wait_ready()
            _say("$ kubectl apply -f manifests/examples")
            print(cluster.kubectl("apply", "-f", servers.ROOT / "manifests" / "examples").stdout, end="")
            wait_for(lambda: all(map(_is_ready, cluster.list("Analytics"))), 120, what="every Analytics to be Ready")
            _show_results(cluster)
            _write_report(cluster)
            if keep:
                _stay_up(cluster, prometheus, operator)
    _say("Stopped and cleaned up." + ("" if keep else " `make demo KEEP=1` leaves it running."))
    print(f"Open the report in a browser: {REPORT}")


def _is_ready(analytics: Object) -> bool:
    conditions = analytics.get("status", {}).get("conditions", ())
    return any(each["type"] == "Ready" and each["status"] == "True" for each in conditions)


def _show_results(cluster: Cluster) -> None:
    by_analytics = "analysis.crane.io/analytics-name"
    advice = "jsonpath={.items[0].status.recommendedValue}"
    for args in (
        ("get", "analytics", "--all-namespaces"),
        ("get", "recommend"),
        ("get", "recommend", "-n", "crane-system"),
        ("get", "recommend", "-l", f"{by_analytics}=storefront", "-o", advice),
    ):
        _say(f"$ kubectl {shlex.join(args)}")
        print(cluster.kubectl(*args).stdout.rstrip())


def _write_report(cluster: Cluster) -> None:
    args = ("report", "--all-namespaces", "--to", str(REPORT))
    _say(f"$ sizewright {shlex.join(args)}")
    command = [sys.executable, "-m", "sizewright", *args, "--kubeconfig", str(cluster.kubeconfig)]
    if subprocess.run(command, env=isolated_env(), check=False).returncode:
        raise RuntimeError("The report could not be written.")


def _stay_up(cluster: Cluster, prometheus: Prometheus, operator: Operator) -> None:
    _say("Running until Ctrl-C. In another terminal:")
    exports = {"KUBECONFIG": str(cluster.kubeconfig), "SIZEWRIGHT_PROMETHEUS_URL": prometheus.url}
    for name, value in exports.items():
        print(f"  export {name}={shlex.quote(value)}")
    print(f"  {shlex.quote(servers.binary('kubectl'))} get recommend")
    print(f"  {shlex.quote(sys.executable)} -m sizewright recommend -A")
    _say(f"The operator's log is {operator.log_path}")
    with contextlib.suppress(KeyboardInterrupt):
        while True:
            signal.pause()


def _say(text: str) -> None:
    print(f"\n{text}", flush=True)


if __name__ == "__main__":
    main()
