"""Reads what kube-state-metrics remembers of pods that are gone: their labels, and what they requested."""

import re
from collections.abc import Collection, Sequence
from itertools import islice
from typing import NamedTuple

from sizewright.base.units import CPU, HOUR, SIZED
from sizewright.domain.podnames import NameRule, PodScope
from sizewright.domain.pods import Container, PodShape
from sizewright.prom.metrics import CONTAINER_INFO, POD_LABELS
from sizewright.prom.promql import Query
from sizewright.prom.reader import Reader
from sizewright.prom.replies import JOINED_LABELS

_PODS_A_REQUEST = 200
_AMOUNTS = 'max_over_time(kube_pod_container_resource_%s{$pods,resource=~"cpu|memory"}[$window])'


class PastPod(NamedTuple):
    labels: dict[str, str]
    # The end of the hour in which it was first seen.
    seen_at: int


def read_labelled(
    reader: Reader, namespaces: Collection[str], keys: Sequence[str], window: int
) -> dict[str, dict[str, PastPod]]:
    """By namespace and name, the pods that had all of these labels."""
    names = list(map(_as_exported, keys))
    # The joined label is empty before the join, so its value begins with a comma.
    sources = ", ".join(f'"{one}"' for one in (JOINED_LABELS, *names))
    query = Query(
        f'label_join(max_over_time({POD_LABELS}{{$pods}}[$window]), "{JOINED_LABELS}", ",", {sources})',
        HOUR,
        HOUR,
        is_peak=True,
        is_optional=True,
        containers=",".join(f'{one}!=""' for one in names),
    )
    scopes = [PodScope(one, (NameRule("", ".+"),)) for one in sorted(namespaces)]
    return {
        scope.namespace: {
            key.pod: PastPod(dict(zip(keys, values, strict=True)), series.start)
            for key, series in sorted(found.items(), key=lambda pair: pair[1].end)
            if len(values := key.part[-1].split(",")[1:]) == len(keys)
        }
        for scope, found in reader.read(query, scopes, window).items()
        if found
    }


def read_shapes(reader: Reader, pods: Collection[tuple[str, str]], window: int) -> dict[tuple[str, str], PodShape]:
    """By namespace and name. A pod that the store does not describe is left out."""
    found: dict[tuple[str, str], dict[str, dict[str, dict[str, int]]]] = {}
    scopes = iter([PodScope(namespace, (NameRule(name, ""),)) for namespace, name in sorted(pods)])
    expressions = {"": f"max_over_time({CONTAINER_INFO}{{$pods}}[$window])"}
    expressions |= {field: _AMOUNTS % field for field in ("requests", "limits")}
    while batch := list(islice(scopes, _PODS_A_REQUEST)):
        for field, expression in expressions.items():
            for scope, samples in reader.instant(Query(expression, HOUR, window), batch, at=reader.now, window=window):
                labels = samples.labels
                own = found.setdefault((scope.namespace, labels["pod"]), {}).setdefault(labels["container"], {})
                if (resource := labels.get("resource")) in SIZED and len(samples.values):
                    own.setdefault(field, {})[resource] = round(samples.values[-1] * (1000 if resource == CPU else 1))
    unread = "its settings from a spec that only a live pod shows"
    return {
        pod: PodShape(
            tuple(
                Container(name, requests=own.get("requests", {}), limits=own.get("limits", {}), unread_setting=unread)
                for name, own in sorted(containers.items())
            )
        )
        for pod, containers in found.items()
    }


def _as_exported(key: str) -> str:
    """tekton.dev/pipelineTask becomes label_tekton_dev_pipeline_task."""
    return "label_" + re.sub(r"([a-z0-9])([A-Z])", r"\1_\2", re.sub(r"[^A-Za-z0-9_]", "_", key)).lower()
