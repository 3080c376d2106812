"""Each adviser reads the node's history, and returns the manifests as they are once its advice is merged."""

import copy
import math
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import yaml

from benchmarks.accuracy.peers import krr
from benchmarks.merge.subjects import NAMESPACE
from localcluster import MiB
from localcluster.api import Object
from localcluster.node import Node, workloads
from localcluster.process import isolated_env
from sizewright.base.units import CPU, MEMORY

# In a week of history, a start is a negligible share of the CPU samples. Here it must lie before their window.
CPU_WINDOW_SECONDS = 300

Adviser = Callable[[Node, Sequence[Object]], list[Object]]


def sizewright(node: Node, manifests: Sequence[Object], mem_limit: str | None = None) -> list[Object]:
    """`export` takes the advice that is called safe, and no other."""
    keys = workloads.SHORT_HISTORY_KEYS | {"cpu-model-history-length": f"{CPU_WINDOW_SECONDS}s"}
    keys |= {"mem-limit": mem_limit} if mem_limit else {}
    servers = ["--kubeconfig", str(node.cluster.kubeconfig), "--prometheus-url", node.prometheus.url]
    advice = _run("recommend", *servers, "-n", NAMESPACE, "-o", "json", *(f"--set={k}={v}" for k, v in keys.items()))
    with tempfile.TemporaryDirectory() as directory:
        saved, repository = Path(directory, "advice.json"), Path(directory, "workloads.yaml")
        saved.write_text(advice)
        repository.write_text(yaml.safe_dump_all(manifests))
        _run("export", "--from", str(saved), "--edit", str(repository))
        return list(yaml.safe_load_all(repository.read_text()))


def krr_formula(node: Node, manifests: Sequence[Object]) -> list[Object]:
    """Its default strategy also removes the CPU limit, and leaves init containers as they are."""
    merged = copy.deepcopy(list(manifests))
    for manifest in merged:
        for container in workloads.pod_template(manifest)["spec"]["containers"]:
            own = f'{{pod=~"{manifest["metadata"]["name"]}-.*",container="{container["name"]}"}}'
            step = Node.SCRAPE_SECONDS
            cpu = _samples(node, f"rate(container_cpu_usage_seconds_total{own}[75s])[{CPU_WINDOW_SECONDS}s:{step}s]")
            memory = _samples(node, f"container_memory_working_set_bytes{own}[1h]")
            if len(cpu) and len(memory):
                size = f"{math.ceil(krr(MEMORY, memory, step) / MiB)}Mi"
                requests = {CPU: f"{math.ceil(krr(CPU, cpu, step) * 1000)}m", MEMORY: size}
                container["resources"] = {"requests": requests, "limits": {MEMORY: size}}
    return merged


def _samples(node: Node, query: str) -> np.typing.NDArray[np.float64]:
    return np.array([float(value) for series in node.prometheus.query(query) for _, value in series["values"]])


def _run(*arguments: str) -> str:
    """Standard error is shown, since it says what was left out and why."""
    command = [sys.executable, "-m", "sizewright", *arguments]
    return subprocess.run(command, env=isolated_env(), stdout=subprocess.PIPE, text=True, check=True).stdout


ADVISERS: dict[str, Adviser] = {
    "Sizewright": sizewright,
    "With `mem-limit: request`": partial(sizewright, mem_limit="request"),
    "KRR's formula": krr_formula,
}
