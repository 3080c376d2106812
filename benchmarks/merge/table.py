"""The trial's results as Markdown."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from benchmarks.merge.outcomes import HARMS, Outcome
from benchmarks.merge.subjects import Subject
from benchmarks.merge.trial import TODAY, USUAL
from localcluster import MiB
from localcluster.node import workloads
from sizewright.base.units import CPU, MEMORY, RESOURCES, parse_amounts

Outcomes = Mapping[str, Mapping[str, Outcome]]


def lines(subjects: Sequence[Subject], outcomes: Outcomes) -> Iterator[str]:
    today = outcomes[TODAY]
    yield from _header("Workload", *outcomes)
    for subject in subjects:
        cells = (_cell(one[subject.name], today[subject.name]) for one in outcomes.values())
        yield _row(f"`{subject.name}`: {subject.description}", *cells)
    yield ""
    yield from _header("", "Workloads harmed", *(f"Pods {harm}" for harm in HARMS), "CPU saved", "Memory saved")
    before = _total(today)
    for adviser, results in outcomes.items():
        harmed = sum(one.is_worse_than(today[name]) for name, one in results.items())
        pods, after = sum((one.pods for one in results.values()), Counter[str]()), _total(results)
        saved = (f"{1 - after[resource] / before[resource]:.0%}" for resource in (CPU, MEMORY))
        yield _row(adviser, f"{harmed} of {len(results)}", *(str(pods[harm]) for harm in HARMS), *saved)
    freed = (f"{_freed(today, outcomes[USUAL], one):.0%} of the {RESOURCES[one].label}" for one in (CPU, MEMORY))
    yield f"\nOf what the Burstable pods requested beyond their usage, {USUAL} freed {' and '.join(freed)}."


def _freed(today: Mapping[str, Outcome], after: Mapping[str, Outcome], resource: str) -> float:
    excess = freed = 0
    for name, one in today.items():
        requests = _amounts(one, "requests")
        if requests != _amounts(one, "limits") and requests[resource] > one.used[resource]:
            excess += requests[resource] - one.used[resource]
            freed += requests[resource] - _amounts(after[name], "requests")[resource]
    return freed / excess if excess else 0


def _cell(outcome: Outcome, today: Outcome) -> str:
    requests, limits, pods = _amounts(outcome, "requests"), _amounts(outcome, "limits"), outcome.pods
    size = f"{requests[CPU]}m, {requests[MEMORY] // MiB}Mi"
    if limits[MEMORY] != requests[MEMORY]:
        size += f" (limit {limits[MEMORY] // MiB}Mi)"
    harms = [f"{pods[harm]} {harm}" for harm in HARMS if pods[harm]]
    if outcome.children_killed:
        harms.append(f"{outcome.children_killed} of {outcome.children} children killed")
    if outcome.caught_after is not None:
        harms.append(f"caught after {outcome.caught_after:.0f} s")
    mark = "**" if outcome.is_worse_than(today) else ""
    return f"{size}: {mark}{', '.join(harms)}{mark}" if harms else size


def _amounts(outcome: Outcome, field: str) -> Counter[str]:
    """Of the containers that run side by side."""
    spec = workloads.pod_template(outcome.manifest)["spec"]
    sidecars = [one for one in spec.get("initContainers", ()) if one.get("restartPolicy") == "Always"]
    each = (Counter(parse_amounts(one["resources"].get(field))) for one in (*spec["containers"], *sidecars))
    return sum(each, Counter[str]())


def _total(outcomes: Mapping[str, Outcome]) -> Counter[str]:
    return sum((_amounts(one, "requests") for one in outcomes.values()), Counter[str]())


def _header(*names: str) -> Iterator[str]:
    yield _row(*names)
    yield "|---" * len(names) + "|"


def _row(*cells: str) -> str:
    return f"| {' | '.join(cells)} |"
