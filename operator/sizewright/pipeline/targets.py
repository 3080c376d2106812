"""Joins each selected workload with its pods, its autoscaler and the rules that find its series."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from sizewright.analysis.attribution import Attribution, Controllers
from sizewright.kube.surroundings import Surroundings
from sizewright.model.podnames import PodScope
from sizewright.model.workload import Workload

# A week of five-minute steps for this many series is one request of moderate size.
_BATCH_SERIES = 150
_BATCH_WORKLOADS = 100


@dataclass(frozen=True, slots=True)
class Target:
    workload: Workload
    scope: PodScope
    attribution: Attribution


def build_targets(
    workloads: Sequence[Workload], surroundings: Mapping[str, Surroundings], recorded: Mapping[str, Controllers]
) -> list[Target]:
    by_namespace = defaultdict(list)
    for workload in sorted(workloads, key=lambda one: (one.ref.namespace, one.ref.name, one.ref.kind)):
        by_namespace[workload.ref.namespace].append(workload)
    targets = []
    for namespace, members in by_namespace.items():
        around = surroundings[namespace]
        attribution = Attribution(
            workloads=members, pods=around.pods, listed=around.owners, recorded=recorded.get(namespace, {})
        )
        for member in members:
            workload = replace(
                member, pods=attribution.live_pods(member), autoscaler=around.autoscalers.get(member.key)
            )
            targets.append(Target(workload, attribution.scope(workload), attribution))
    return targets


def batches(targets: Sequence[Target]) -> Iterator[list[Target]]:
    batch: list[Target] = []
    series = 0
    for target in targets:
        if batch and (series + target.scope.width > _BATCH_SERIES or len(batch) == _BATCH_WORKLOADS):
            yield batch
            batch, series = [], 0
        batch.append(target)
        series += target.scope.width
    if batch:
        yield batch
