"""Each adviser reads the node's history, and returns the manifests as they are once its advice is merged."""

import copy
import math
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import orjson
import yaml

from benchmarks.accuracy.peers import krr
from benchmarks.merge.subjects import NAMESPACE
from localcluster import MiB
from localcluster.api import Object
from localcluster.node import Node, workloads
from localcluster.process import isolated_env
from sizewright.api.recommendation import Recommendation
from sizewright.base.units import CPU, MEMORY

# In a week of history, a start is a negligible share of the CPU samples. Here it must lie before their window.
CPU_WINDOW_SECONDS = 300
Floats = np.typing.NDArray[np.float64]

# A step would wait for a day. Here it has run for the length of a phase.
_KEYS = workloads.SHORT_HISTORY_KEYS | {"cpu-model-history-length": f"{CPU_WINDOW_SECONDS}s", "step-wait": "2m"}


class Sizewright:
    """Each run follows the last, as the operator's do."""

    def __init__(self, node: Node, keys: Mapping[str, str] | None = None) -> None:
        self._flags = ["--kubeconfig", str(node.cluster.kubeconfig), "--prometheus-url", node.prometheus.url]
        self._flags += (f"--set={key}={value}" for key, value in {**_KEYS, **(keys or {})}.items())
        self._saved = Path(tempfile.mkdtemp(dir=node.cluster.directory), "advice.json")

    def merged(self, manifests: Sequence[Object]) -> list[Object]:
        """`export` takes the advice that is called safe, and no other."""
        self._recommend()
        repository = self._saved.with_name("workloads.yaml")
        repository.write_text(yaml.safe_dump_all(manifests))
        _run("export", "--from", str(self._saved), "--edit", str(repository))
        return list(yaml.safe_load_all(repository.read_text()))

    def regressed(self) -> set[str]:
        advice = map(Recommendation.model_validate, orjson.loads(self._recommend())["items"])
        return {one.spec.target_ref.name for one in advice if one.is_regressed}

    def _recommend(self) -> str:
        previous = ["--previous", str(self._saved)] if self._saved.exists() else []
        self._saved.write_text(advice := _run("recommend", "-n", NAMESPACE, "-o", "json", *self._flags, *previous))
        return advice


def used(node: Node, manifest: Object) -> dict[str, int]:
    """The highest samples of a pod's containers together, in millicores and bytes."""
    spec = workloads.pod_template(manifest)["spec"]
    each = [_usage(node, manifest, one) for one in (*spec["containers"], *spec.get("initContainers", ()))]
    cores, size = (sum(one.max(initial=0) for one in own) for own in zip(*each, strict=True))
    return {CPU: math.ceil(1000 * cores), MEMORY: int(size)}


def krr_formula(node: Node, manifests: Sequence[Object]) -> list[Object]:
    """Its default strategy also removes the CPU limit, and leaves init containers as they are."""
    merged = copy.deepcopy(list(manifests))
    for manifest in merged:
        for container in workloads.pod_template(manifest)["spec"]["containers"]:
            (cpu, memory), step = _usage(node, manifest, container), Node.SCRAPE_SECONDS
            if len(cpu) and len(memory):
                size = f"{math.ceil(krr(MEMORY, memory, step) / MiB)}Mi"
                requests = {CPU: f"{math.ceil(krr(CPU, cpu, step) * 1000)}m", MEMORY: size}
                container["resources"] = {"requests": requests, "limits": {MEMORY: size}}
    return merged


def _usage(node: Node, manifest: Object, container: Object) -> tuple[Floats, Floats]:
    own = f'{{pod=~"{manifest["metadata"]["name"]}-.*",container="{container["name"]}"}}'
    rates = f"rate(container_cpu_usage_seconds_total{own}[75s])[{CPU_WINDOW_SECONDS}s:{Node.SCRAPE_SECONDS}s]"
    return _samples(node, rates), _samples(node, f"container_memory_working_set_bytes{own}[1h]")


def _samples(node: Node, query: str) -> Floats:
    return np.array([float(value) for series in node.prometheus.query(query) for _, value in series["values"]])


def _run(*arguments: str) -> str:
    """Standard error is shown, since it says what was left out and why."""
    command = [sys.executable, "-m", "sizewright", *arguments]
    return subprocess.run(command, env=isolated_env(), stdout=subprocess.PIPE, text=True, check=True).stdout
