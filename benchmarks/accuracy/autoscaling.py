"""Score Combined advice on real service loads, by a replay of the days after those that it was made from."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sizewright.api.analytics import AnalyticsType
from sizewright.api.hpa_metrics import ResourceTarget
from sizewright.api.objects import TargetRef
from sizewright.base.units import CPU, DAY, GIB, HOUR, MEMORY, MINUTE
from sizewright.config.layers import resolve_config
from sizewright.domain.advice import Case
from sizewright.domain.history import Floats, History, Series
from sizewright.domain.pods import Container, PodShape
from sizewright.domain.workload import Autoscaler, Workload
from sizewright.engine.decide import advise
from sizewright.usage.demand import Scaling
from sizewright.usage.profile import Profile

# Each load is scaled to this mean over the days of its fit, in cores.
MEAN_CORES = 20
STEP_SECONDS = 300
STEADY_CLIENTS = 17
MOST_OVERLOADED = 0.002
PLAIN_PERCENTS = (50, 70, 80)
_NOW = 20_000 * DAY
_REF = TargetRef(api_version="apps/v1", kind="Deployment", namespace="", name="")
CREDITS = {
    "servegen": "Alibaba's ServeGen (Apache-2.0)",
    "worldcup98": (
        "the 1998 World Cup web site (Arlitt and Jin, Internet Traffic Archive), as aggregated by Nima Mahmoudi (MIT)"
    ),
}


class Service(NamedTuple):
    """Cores by the minute."""

    fit: Floats
    test: Floats


class Setup(NamedTuple):
    request: int
    replicas: int
    hpa: Autoscaler | None = None

    @property
    def shape(self) -> PodShape:
        return PodShape((Container("app", requests={CPU: self.request, MEMORY: GIB}),))


def plain_hpa(percent: int, least: int = 2) -> Autoscaler:
    return Autoscaler("", least, 10_000, (ResourceTarget(CPU, None, percent).to_metric(),), None)


def _for_peak(service: Service, request: int, headroom: float) -> int:
    return math.ceil(headroom * 1000 * service.fit.max() / request)


# How a service is found, and the most that it may reserve afterwards.
FOUND_AS: dict[str, tuple[Callable[[Service], Setup], float]] = {
    "a fixed count": (lambda one: Setup(1000, _for_peak(one, 1000, 1.25)), 1.6),
    "an HPA at 40%": (lambda one: Setup(1000, 2, plain_hpa(40)), 1.6),
    "an HPA that idles at minReplicas": (lambda one: Setup(4000, 2, plain_hpa(70, _for_peak(one, 4000, 4))), 1.8),
}


def load_services(folder: Path) -> dict[str, list[Service]]:
    """The choice of clients rests on the days of the fit alone."""
    with np.load(folder / "servegen.npz") as stored:
        rows = {
            str(name): _service(row, int(stored["step"]), 10, 4)
            for name, row in zip(stored["names"], stored["cpu"], strict=True)
            if np.nansum(row[: len(row) // 2]) > 0
        }
    totals = [one for name, one in rows.items() if name.endswith("/total")]
    clients = sorted((one for name, one in rows.items() if not name.endswith("/total")), key=_roughness)
    with np.load(folder / "worldcup98.npz") as stored:
        cup, step = stored["cpu"][0], int(stored["step"])
    weeks = [
        _service(cup[start:], step, 14, 7) for start in range(0, len(cup) - 21 * DAY // step + 1, 21 * DAY // step)
    ]
    return {"steady": [*totals, *clients[:STEADY_CLIENTS], *weeks], "rough": clients[STEADY_CLIENTS:]}


def _service(row: Floats, step: int, fit_days: int, test_days: int) -> Service:
    known = np.flatnonzero(np.isfinite(row))
    minutes = np.interp(np.arange((fit_days + test_days) * DAY // MINUTE) * MINUTE, known * step, row[known])
    cut = fit_days * DAY // MINUTE
    minutes *= MEAN_CORES / minutes[:cut].mean()
    return Service(minutes[:cut], minutes[cut:])


def _roughness(service: Service) -> float:
    return float(np.abs(np.diff(service.fit)).max())


def run(setup: Setup, cores: Floats) -> Scaling:
    history = History({CPU: {"app": {"": Series(_NOW, MINUTE, cores)}}})
    demand = Profile(
        Case(Workload(_REF, template=setup.shape), history, resolve_config(AnalyticsType.COMBINED, []), _NOW)
    ).demand
    assert demand is not None
    return demand.under(setup.hpa, setup.shape) if setup.hpa else demand.fixed(setup.replicas, setup.shape)


def advised(type_: AnalyticsType, service: Service, found: Setup) -> Setup:
    """From the history that the pods of that setup would have left."""
    counts = run(found, service.fit).replicas.reshape(len(service.fit) * MINUTE // STEP_SECONDS, -1)[:, -1]
    each = service.fit.reshape(len(counts), -1).mean(axis=1) / counts
    start = _NOW - (len(counts) - 1) * STEP_SECONDS
    # The pods are alike, so each series can stand for every pod that had its place.
    cpu = {
        f"{index}": one
        for index in range(counts.max())
        if (one := Series(start, STEP_SECONDS, np.where(counts > index, each, np.nan)).between(0, _NOW))
    }
    hours = len(counts) * STEP_SECONDS // HOUR
    memory = {"0": Series(_NOW - (hours - 1) * HOUR, HOUR, np.full(hours, GIB / 1.15))}
    workload = Workload(_REF, replicas=int(counts[-1]), template=found.shape, autoscaler=found.hpa)
    case = Case(workload, History({CPU: {"app": cpu}, MEMORY: {"app": memory}}), resolve_config(type_, []), _NOW)
    advice = advise(type_, case, in_full=False)
    return Setup(advice.shape.reserved(CPU), advice.replicas or found.replicas, advice.autoscaler or found.hpa)


def score(services: Sequence[Service], setup_of: Callable[[Service], Setup]) -> tuple[float, float]:
    """Cores reserved over cores used, and the share of the time overloaded."""
    runs = [(setup := setup_of(one), run(setup, one.test)) for one in services]
    reserved = sum(scaling.average_replicas * setup.request / 1000 for setup, scaling in runs)
    return reserved / sum(one.test.mean() for one in services), float(
        np.mean([scaling.time_overloaded for _, scaling in runs])
    )


def report(groups: Mapping[str, Sequence[Service]]) -> Iterator[str]:
    for name, services in groups.items():
        if not services:
            continue
        yield (
            f"| {len(services)} {name} loads, found as | Before | The formulas of Replicas | Combined | Reach "
            "|\n|---|---|---|---|---|"
        )
        for found_as, (found, most) in FOUND_AS.items():
            setups = (
                found,
                *(
                    lambda one, type_=type_, found=found: advised(type_, one, found(one))
                    for type_ in (AnalyticsType.REPLICAS, AnalyticsType.COMBINED)
                ),
            )
            *_, (reserved, overloaded) = scores = [score(services, one) for one in setups]
            verdict = "met" if reserved <= most and overloaded <= MOST_OVERLOADED else "missed"
            yield (
                f"| {found_as} | {' | '.join(map(_cell, scores))} | "
                f"{f'{most}, {MOST_OVERLOADED:.1%}: {verdict}' if name == 'steady' else ''} |"
            )
        plain = (
            f"{_cell(score(services, lambda _, percent=percent: Setup(1000, 2, plain_hpa(percent))))} at {percent}%"
            for percent in PLAIN_PERCENTS
        )
        yield f"\nA plain HPA on pods of one core: {'; '.join(plain)}.\n"


def _cell(result: tuple[float, float]) -> str:
    return "{:.2f}, {:.2%}".format(*result)
