"""Pack workloads onto nodes by their requests, and replay the days that follow. This is how `lean` was chosen."""

from collections.abc import Iterator, Sequence

import numpy as np

import sizewright
from benchmarks.accuracy.peers import Floats
from benchmarks.accuracy.requests import Settings
from benchmarks.accuracy.traces import Traces
from sizewright.config.profiles import PROFILES

CHOICES: dict[str, Settings] = {
    **{f"P{share}, no margin": {"profile": "lean", "cpu-request-percentile": f"{share}%"} for share in (80, 90, 98)},
    **{f"`{name}`": {"profile": name} for name in PROFILES},
}
_PACKINGS = 20
# A node holds this many workloads of mean usage, and at least the largest.
_WORKLOADS_A_NODE = 40


def time_short(requests: Floats, actual: Floats, capacity: float, seed: int) -> float:
    """The share of their time in which pods wanted more than their request while their node had nothing to spare."""
    loads: list[float] = []
    nodes = np.empty(len(requests), dtype=np.int64)
    for index in np.random.default_rng(seed).permutation(len(requests)):
        nodes[index] = next((n for n, load in enumerate(loads) if load + requests[index] <= capacity), len(loads))
        loads += [0] * int(nodes[index] == len(loads))
        loads[nodes[index]] += requests[index]
    usage = np.nan_to_num(actual)
    is_full = np.array([usage[nodes == node].sum(axis=0) > capacity for node in range(len(loads))])
    return float(np.count_nonzero(is_full[nodes] & (usage > requests[:, None])) / np.isfinite(actual).sum())


def _cells(traces: Traces) -> Iterator[str]:
    fit, actual = traces.split(traces.cpu)
    scorable = np.isfinite(fit).any(axis=1) & np.isfinite(actual).any(axis=1)
    histories, actual = [traces.as_series(one) for one in fit[scorable]], actual[scorable]
    requests = {
        name: np.array([sizewright.size_container(one, None, keys).cpu_cores for one in histories])
        for name, keys in CHOICES.items()
    }
    capacity = max(_WORKLOADS_A_NODE * float(np.nanmean(actual)), *(float(one.max()) for one in requests.values()))
    for own in requests.values():
        short = np.mean([time_short(own, actual, capacity, seed) for seed in range(_PACKINGS)])
        yield f"{own.sum() / requests['`balanced`'].sum() - 1:+.0%}, {short:.3%}"


def report(sets: Sequence[Traces]) -> Iterator[str]:
    """Lines of Markdown."""
    machines = [one for one in sets if one.memory is not None]
    yield f"| CPU reserved, time short | {' | '.join(one.source.name for one in machines)} |"
    yield "|---" * (len(machines) + 1) + "|"
    for name, *cells in zip(CHOICES, *map(_cells, machines), strict=True):
        yield f"| {name} | {' | '.join(cells)} |"
