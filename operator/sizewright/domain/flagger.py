"""Flagger copies a workload to NAME-primary, which carries the load, and runs the original only during a release."""

from collections.abc import Iterable
from dataclasses import replace

from sizewright.api.objects import is_policy
from sizewright.api.owners import Manager
from sizewright.domain.workload import Workload

CANARY, PRIMARY = "Canary", "-primary"


def paired(workloads: Iterable[Workload]) -> list[Workload]:
    """Of one kind. The copy takes the owners, the labels and the keys of its original, which is what Git has."""
    by_name = {(one.ref.namespace, one.ref.name): one for one in workloads}
    for (namespace, name), copy in list(by_name.items()):
        is_copy = name.endswith(PRIMARY) and any(
            (one.manager, one.kind) == (Manager.OPERATOR, CANARY) for one in copy.owners
        )
        if is_copy and (original := by_name.get(place := (namespace, name.removesuffix(PRIMARY)))):
            by_name[place] = replace(original, copied_to=name)
            by_name[namespace, name] = replace(
                copy,
                original=original.ref.name,
                is_being_released=_images(original) != _images(copy),
                owners=original.owners,
                labels={**copy.labels, **original.labels},
                annotations={key: value for key, value in copy.annotations.items() if not is_policy(key)}
                | {key: value for key, value in original.annotations.items() if is_policy(key)},
            )
    return list(by_name.values())


def _images(workload: Workload) -> list[str]:
    return [one.image for one in workload.own_containers]
