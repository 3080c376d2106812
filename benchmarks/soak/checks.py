"""What must hold at every moment of the soak."""

import statistics
import time
from collections import Counter

import urllib3
from prometheus_client.parser import text_string_to_metric_families

from benchmarks.soak.world import NAMESPACES, World
from localcluster import MiB, Operator
from sizewright.api.objects import ANALYTICS_NAME_LABEL

# A run that saw a workload's predecessor go may still prune its Recommendation.
_NEW_WORKLOAD_SECONDS = 30


class Ledger:
    """Advice may only go with its workload or its Analytics, or by hand."""

    def __init__(self, world: World) -> None:
        self._world = world
        # The UID of each Recommendation with advice, by those of its Analytics and its workload.
        self._advised: dict[tuple[str, str], tuple[str, str]] = {}
        self.checks = 0
        self.lost: list[str] = []
        self.duplicates: set[str] = set()

    def check(self) -> None:
        world = self._world
        stored = [one for one in world.cluster.list("Recommendation") if one["metadata"]["namespace"] in NAMESPACES]
        owners = {one["metadata"]["uid"] for one in world.cluster.list("Analytics")}
        workloads = {
            key: deployed.deployment["metadata"]["uid"]
            for key, deployed in world.workloads.items()
            if time.monotonic() - world.created_at[key] > _NEW_WORKLOAD_SECONDS
        }
        seen, advised = Counter[str](), {}
        for one in stored:
            metadata, target = one["metadata"], one["spec"]["targetRef"]["name"]
            title = f"{metadata['namespace']}/{metadata['labels'][ANALYTICS_NAME_LABEL]}/{target}"
            seen[title] += 1
            workload = workloads.get((metadata["namespace"], target))
            if workload and one.get("status", {}).get("recommendedValue"):
                advised[metadata["ownerReferences"][0]["uid"], workload] = metadata["uid"], title
        self.duplicates |= {title for title, count in seen.items() if count > 1}
        self.lost += [
            title
            for (owner, workload), (uid, title) in self._advised.items()
            if (owner, workload) not in advised
            and owner in owners
            and workload in workloads.values()
            and uid not in world.deleted_by_hand
        ]
        self._advised = advised
        self.checks += 1


def read_metrics(operator: Operator) -> Counter[str]:
    """Whole numbers, summed over all labels."""
    text = urllib3.request("GET", f"{operator.health_url}/metrics", timeout=30).data.decode()
    totals = Counter[str]()
    for family in text_string_to_metric_families(text):
        for sample in family.samples:
            totals[sample.name] += int(sample.value)
    return totals


def memory_trend(resident_bytes: list[int]) -> tuple[float, float]:
    """MiB over the first and the last third of the samples. Medians leave out the peaks of single runs."""
    third = max(1, len(resident_bytes) // 3)
    return statistics.median(resident_bytes[:third]) / MiB, statistics.median(resident_bytes[-third:]) / MiB
