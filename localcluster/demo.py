"""Run the operator on a local cluster with a generated fleet, print its Recommendations and write a report."""

import argparse
import contextlib
import json
import shlex
import subprocess
import sys
import time
from pathlib import Path

from localcluster import demo_fleet, servers
from localcluster.api import Object
from localcluster.cluster import Cluster
from localcluster.life import Life
from localcluster.operator_process import Operator
from localcluster.process import interrupt_on_termination, isolated_env, wait_for
from localcluster.stores import Prometheus

REPORT = servers.ROOT / "demo-report.html"
_RULE = "manifests/examples/cluster-rule.yaml"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m localcluster.demo", description=__doc__)
    parser.add_argument("--keep", action="store_true", help="leave everything running until Ctrl-C")
    keep = parser.parse_args().keep
    interrupt_on_termination()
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

        _say("Loading two pools of Nodes, and generated Deployments with their history")
        for member in demo_fleet.FLEET:
            print(f"  {member.namespace + '/' + member.name:26}{member.story}")
        demo_fleet.load(cluster, prometheus)

        _say("Starting the operator on its ServiceAccount's token")
        (prices := cluster.kubeconfig.with_name("prices.json")).write_text(json.dumps(demo_fleet.PRICES))
        settings = "--follow-seconds", "2", "--prices", str(prices)
        with Operator(prometheus.url, cluster.service_account_kubeconfig(), *settings) as operator:
            operator.wait_ready()
            _say(f"$ kubectl apply -f {_RULE}")
            print(cluster.kubectl("apply", "-f", servers.ROOT / _RULE).stdout, end="")
            cluster.kubectl("wait", "--for=condition=Ready", "--timeout=120s", "recommendationrule/fleet")
            _merge(cluster, prometheus)
            _show_results(cluster)
            _sizewright(
                cluster, "recommend", "--all-namespaces", "--prometheus-url", prometheus.url, "--prices", str(prices)
            )
            _sizewright(cluster, "bill", "--group-by", "team")
            _sizewright(cluster, "verify", exits_with=3)
            _sizewright(cluster, "report", "--all-namespaces", "--to", str(REPORT))
            if keep:
                _stay_up(cluster, prometheus, operator, prices)
    _say("Stopped and cleaned up." + ("" if keep else " `make demo KEEP=1` leaves it running."))
    print(f"Open the report in a browser: {REPORT}")


def _merge(cluster: Cluster, prometheus: Prometheus) -> None:
    def status(name: str) -> Object:
        labels = f"analysis.crane.io/recommendation-target-name={name}"
        return dict(cluster.list("Recommendation", "default", labels=labels)[0]["status"])

    def regressed(name: str) -> str | None:
        return next((one["status"] for one in status(name)["conditions"] if one["type"] == "Regressed"), None)

    healthy, killed = demo_fleet.MERGED
    _say(f"Applying the advice for {healthy} and {killed}. A pod of {killed} is then killed for its memory")
    for name in demo_fleet.MERGED:
        cluster.kubectl("patch", "deployment", name, "--patch", status(name)["recommendedInfo"])
        life = Life(cluster, prometheus, cluster.get("Deployment", name, "default"))
        life.roll_out(time.time())
        demo_fleet.schedule(cluster)
    wait_for(lambda: regressed(healthy) and regressed(killed), 120, what="the operator to notice both merges")
    life.kill(time.time())
    wait_for(lambda: regressed(killed) == "True", 120, what="the operator to notice the kill")


def _show_results(cluster: Cluster) -> None:
    for args in (("get", "recommendationrules"), ("get", "recommend", "-A", "--sort-by=.status.costChange")):
        _say(f"$ kubectl {shlex.join(args)}")
        print(cluster.kubectl(*args).stdout.rstrip())


def _sizewright(cluster: Cluster, *args: str, exits_with: int = 0) -> None:
    _say(f"$ sizewright {shlex.join(args)}")
    command = [sys.executable, "-m", "sizewright", *args, "--kubeconfig", str(cluster.kubeconfig)]
    if (code := subprocess.run(command, env=isolated_env(), check=False).returncode) != exits_with:
        raise RuntimeError(f"sizewright {args[0]} exited with {code}.")


def _stay_up(cluster: Cluster, prometheus: Prometheus, operator: Operator, prices: Path) -> None:
    def templates() -> dict[str, Object]:
        return {one["metadata"]["name"]: one["spec"]["template"] for one in cluster.list("Deployment", "default")}

    known, programs = templates(), f"{Path(sys.executable).parent}:{Path(servers.binary('kubectl')).parent}"
    _say("Running until Ctrl-C. In another terminal, set these and follow docs/tutorial.md:")
    values = {
        "KUBECONFIG": cluster.kubeconfig,
        "SIZEWRIGHT_PROMETHEUS_URL": prometheus.url,
        "SIZEWRIGHT_PRICES": prices,
    }
    for name, value in values.items():
        print(f"  export {name}={shlex.quote(str(value))}")
    print(f'  export PATH={shlex.quote(programs)}:"$PATH"')
    _say(f"The operator's log is {operator.log_path}")
    with contextlib.suppress(KeyboardInterrupt):
        while True:
            time.sleep(0.5)
            # No Deployment controller runs, so an edited template is rolled out here.
            for name, template in templates().items():
                if known.setdefault(name, template) != template:
                    known[name] = template
                    Life(cluster, prometheus, cluster.get("Deployment", name, "default")).roll_out(time.time())
                    demo_fleet.schedule(cluster)


def _say(text: str) -> None:
    print(f"\n{text}", flush=True)


if __name__ == "__main__":
    main()
