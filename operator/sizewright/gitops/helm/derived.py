"""What a chart derives from a container's resources, such as GOMEMLIMIT from its limit."""

import re
from collections.abc import Iterator, Sequence

from sizewright.api.objects import Json
from sizewright.base.paths import Named, Steps
from sizewright.gitops.places import value_at
from sizewright.gitops.sites import Wanted

_NUMBER = re.compile(r"\d+(?:\.\d+)?")


def derived(
    places: Sequence[Steps], before: list[Json], after: list[Json], wanted: Wanted
) -> Iterator[tuple[int, Steps, str]]:
    """The workload, the place and a sentence. A budget that would fall with a mere request is not among them."""
    for place in places:
        depth = next((n + 1 for n, step in enumerate(place) if isinstance(step, Named)), 0)
        if not depth or place[depth : depth + 1] not in (("env",), ("args",), ("command",)):
            continue
        old, new = value_at(before, place), value_at(after, place)
        if not (isinstance(old, str) and isinstance(new, str)):
            continue
        numbers = zip(_NUMBER.findall(old), _NUMBER.findall(new), strict=False)
        rises = _NUMBER.sub("", old) == _NUMBER.sub("", new) and all(float(a) <= float(b) for a, b in numbers)
        name = value_at(before, (*place[:-1], "name")) if place[depth] == "env" else "an argument"
        for key, own in wanted.items():
            fields = {path[depth + 1] for path in own if path[: depth + 1] == (*place[:depth], "resources")}
            if fields and (rises or "limits" in fields):
                yield key, place, f"the chart also changes {name} from {old} to {new}"
