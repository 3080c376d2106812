"""Score requests by what they reserve and what they risk, beside the peers' formulas."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

import sizewright
from benchmarks.accuracy.peers import PEERS, Floats, daily_peaks
from benchmarks.accuracy.traces import Traces
from sizewright.base.units import CPU, MEMORY

Settings = Mapping[str, str]

LABELS = {CPU: "CPU", MEMORY: "memory"}
DEFAULT = "Sizewright"
UNGUARDED = "guards: false"
TRADES: dict[str, Settings] = {
    DEFAULT: {},
    UNGUARDED: {"guards": "false"},
    "lean": {"profile": "lean"},
    "safe": {"profile": "safe"},
    "mem-min 100Mi": {"mem-min": "100Mi"},
}
# Each curve holds these keys and varies the margin.
CURVES: dict[str, dict[str, Settings]] = {
    CPU: {
        **{f"P{share}": {"cpu-request-percentile": f"{share}%"} for share in (90, 95, 99, 99.9)},
        "P99.9, min 200m": {"cpu-request-percentile": "99.9%", "cpu-min": "200m"},
    },
    MEMORY: {
        "P99.9": {"mem-request-percentile": "99.9%"},
        "peak, min 256Mi": {"mem-min": "256Mi"},
        "peak": {},
    },
}
MARGIN_KEYS = {CPU: "cpu-request-margin-fraction", MEMORY: "mem-request-margin-fraction"}
MARGINS = (0, 0.025, 0.05, 0.075, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.75, 1)


@dataclass(frozen=True)
class Score:
    reserved: float  # the sum of requests over the sum of mean usage
    risk: float  # the share of time above the request for CPU, of workload-days for memory

    def __str__(self) -> str:
        return f"{self.reserved:.2f}, {self.risk:.2%}"


@dataclass(frozen=True)
class Comparison:
    """One resource on one set of traces."""

    source: str
    resource: str
    trades: dict[str, Score]
    peers: dict[str, Score]
    curves: dict[str, dict[float, Score]]  # by margin

    @property
    def title(self) -> str:
        return f"{self.source} {LABELS[self.resource]}"

    def leanest_within(self, risk: float) -> tuple[str, float, Score] | None:
        """The curve, margin and score that reserve least with no more than this risk."""
        points = [(name, *point) for name, curve in self.curves.items() for point in curve.items()]
        return min((one for one in points if one[2].risk <= risk), key=lambda one: one[2].reserved, default=None)


def score(resource: str, requests: ArrayLike, actual: Floats, step_seconds: int) -> Score:
    column = np.asarray(requests, dtype=np.float64)[:, None]
    trials = actual if resource == CPU else daily_peaks(actual, step_seconds)
    return Score(
        reserved=float(column.sum() / np.nanmean(actual, axis=1).sum()),
        risk=float(np.count_nonzero(trials > column) / np.count_nonzero(~np.isnan(trials))),
    )


def compare(traces: Traces, resource: str, usage: Floats) -> Comparison:
    fit, actual = traces.split(usage)
    scorable = np.isfinite(fit).any(axis=1) & np.isfinite(actual).any(axis=1)
    fit, actual, step = fit[scorable], actual[scorable], traces.step_seconds
    histories = [traces.as_series(history) for history in fit]

    def ours(settings: Settings) -> Score:
        requests = [
            sizewright.size_container(history, None, settings).cpu_cores
            if resource == CPU
            else sizewright.size_container(None, history, settings).memory_bytes
            for history in histories
        ]
        return score(resource, np.array(requests), actual, step)

    return Comparison(
        source=traces.source.name,
        resource=resource,
        trades={name: ours(settings) for name, settings in TRADES.items()},
        peers={
            name: score(resource, [formula(resource, history, step) for history in fit], actual, step)
            for name, formula in PEERS.items()
        },
        curves={
            name: {margin: ours({**settings, MARGIN_KEYS[resource]: str(margin)}) for margin in MARGINS}
            for name, settings in CURVES[resource].items()
        },
    )


def compare_all(sets: Sequence[Traces]) -> list[Comparison]:
    """The sets without memory hold rates, not a machine's usage."""
    return [
        compare(traces, resource, usage)
        for traces in sets
        if traces.memory is not None
        for resource, usage in ((CPU, traces.cpu), (MEMORY, traces.memory))
    ]


def targets(result: Comparison) -> dict[str, tuple[float, float]]:
    """For each target of the defaults, our figure over the peer's, and the most that it may be."""
    ours, peers = result.trades[DEFAULT], result.peers
    lean, most_reserved, safe, most_risk = (
        ("Crane", 0.85, "VPA", 0.4) if result.resource == CPU else ("KRR", 1, "KRR", 1)
    )
    return {
        f"reserved over {lean}'s": (ours.reserved / peers[lean].reserved, most_reserved),
        f"risk over {safe}'s": (_ratio(ours.risk, peers[safe].risk), most_risk),
    }


def report(results: Sequence[Comparison]) -> Iterator[str]:
    """Lines of Markdown."""
    header = f"{' | '.join(result.title for result in results)} |\n|{'---|' * (len(results) + 1)}"
    yield f"| Reserved, risk | {header}"
    for name in (*TRADES, *PEERS):
        yield f"| {name} | {' | '.join(str((result.trades | result.peers)[name]) for result in results)} |"
    yield "\n| Defaults on | Ratio | Measured | At most | Target |\n|---|---|---|---|---|"
    for result in results:
        for name, (ratio, most) in targets(result).items():
            yield f"| {result.title} | {name} | {ratio:.3f} | {most:g} | {'met' if ratio <= most else 'missed'} |"
    yield f"\n| Reserved at the risk of | {header}"
    for peer in PEERS:
        yield f"| {peer} | {' | '.join(_against(result, result.peers[peer]) for result in results)} |"


def _against(result: Comparison, peer: Score) -> str:
    if (best := result.leanest_within(peer.risk)) is None:
        return "not reached"
    curve, margin, ours = best
    return f"{ours.reserved / peer.reserved - 1:+.1%} ({curve}, margin {margin:g})"


def _ratio(ours: float, theirs: float) -> float:
    return ours / theirs if theirs else (np.inf if ours else 0.0)
