"""The ways in which Sizewright is run."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable

import orjson

from benchmarks.speed.fleet import Fleet
from benchmarks.speed.meter import peak_mib
from localcluster import HOUR, Cluster, Operator, Prometheus
from localcluster.api import Object
from localcluster.process import isolated_env
from sizewright.cli.main import tune_collector
from sizewright.cli.options import KubeOptions, PromOptions, build_services
from sizewright.controller.operator_settings import OperatorSettings
from sizewright.controller.reconcile import Reconciler

_HOME = "crane-system"


def recommend(cluster: Cluster, prometheus: Prometheus, fleet: Fleet, type_: str) -> str:
    """The whole process, cold."""
    command = [sys.executable, "-m", "sizewright", "recommend", "-A", "--type", type_, "-o", "json"]
    command += ["--kubeconfig", str(cluster.kubeconfig), "--prometheus-url", prometheus.url]
    with tempfile.TemporaryFile() as output:
        process = subprocess.Popen(command, stdout=output, env=isolated_env())
        peak = peak_mib(process.pid, lambda: process.poll() is not None)
        output.seek(0)
        _require_advice(output.read().count(b'"recommendedValue"'), fleet)
    return f"{peak} MiB"


def periodical(cluster: Cluster, prometheus: Prometheus, fleet: Fleet, *, hours_ago: int) -> Callable[[], str]:
    """Runs an Analytics once with its clock set back. Each call of the result runs it again, an hour later."""
    cluster.create(_analytics("hourly", {"completionStrategyType": "Periodical", "periodSeconds": HOUR - 60}))
    tune_collector()
    services = build_services(KubeOptions(cluster.kubeconfig), PromOptions(prometheus.url), cache_mib=256)
    now = time.time() - hours_ago * HOUR
    reconciler = Reconciler(services, OperatorSettings(), lambda: now)
    reconciler.reconcile(_HOME, "hourly")

    def run_again() -> str:
        nonlocal now
        now += HOUR
        mark = cluster.audit.mark()
        after = reconciler.reconcile(_HOME, "hourly")
        _require_advice(after.status.counts.ready if after and after.status.counts else 0, fleet)
        requests = cluster.audit.counts(cluster.ADMIN_USER, since=mark)
        return f"{requests['patch', 'recommendations']} Recommendations written"

    return run_again


def operator(cluster: Cluster, running: Operator, fleet: Fleet) -> str:
    """Waits for a run with all its writes, while liveness is probed. Each run follows the last after a second."""
    if not cluster.find("Analytics", "everything", _HOME):
        cluster.create(_analytics("everything", {"completionStrategyType": "Periodical", "periodSeconds": 1}))

    def ended_at() -> object:
        return cluster.get("Analytics", "everything", _HOME)["status"].get("lastUpdateTime")

    slowest, before = 0.0, ended_at()

    def is_done() -> bool:
        nonlocal slowest
        start = time.perf_counter()
        if running.probe() != 200:
            raise SystemExit("The operator's liveness probe failed.")
        slowest = max(slowest, time.perf_counter() - start)
        return ended_at() != before

    peak = peak_mib(running.process.pid, is_done, every=0.5)
    stored = cluster.get("Analytics", "everything", _HOME)
    _require_advice(stored["status"]["counts"]["ready"], fleet)
    return f"{peak} MiB; slowest probe {slowest:.2f} s; the Analytics is {len(orjson.dumps(stored)) // 1024} KiB"


def _analytics(name: str, strategy: Object) -> Object:
    selectors = [{"apiVersion": "apps/v1", "kind": "Deployment"}]
    return {
        "apiVersion": "analysis.crane.io/v1alpha1",
        "kind": "Analytics",
        "metadata": {"name": name, "namespace": _HOME},
        "spec": {"type": "Resource", "resourceSelectors": selectors, "completionStrategy": strategy},
    }


def _require_advice(count: int, fleet: Fleet) -> None:
    if count != fleet.workloads:
        raise SystemExit(f"Only {count} of {fleet.workloads} workloads got advice, so the time means nothing.")
