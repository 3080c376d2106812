import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.typing import ArrayLike

from sizewright.api.analytics import AnalyticsType
from sizewright.base.units import CPU, GIB, MEMORY, MIB, round_up
from sizewright.config.keys import ResourceKeys
from sizewright.domain.decision import Decision
from sizewright.domain.history import Series, percentile
from sizewright.engine.decide import advise
from sizewright.recommenders.requests.formula import size_request
from sizewright.usage.samples import Usage
from tests.unit import factories

DAY = 288
usages = st.lists(st.floats(0.02, 64), min_size=1, max_size=300)


def keys(**settings: str) -> ResourceKeys:
    return ResourceKeys.model_validate({name.replace("_", "-"): value for name, value in settings.items()})


def size(resource: str, *pods: ArrayLike, **settings: str) -> Decision:
    series = {str(number): Series(0, 300, np.asarray(pod, dtype=np.float64)) for number, pod in enumerate(pods)}
    return size_request(Usage(resource, series, 0, 0), keys(**settings).of(resource))


def test_steady_usage_gets_the_margin() -> None:
    assert size(CPU, [0.2] * DAY).value == 230
    assert size(MEMORY, [400 * MIB] * DAY).value == 460 * MIB


def test_float32_noise_does_not_add_a_millicore() -> None:
    assert size(CPU, np.full(DAY, 0.2, np.float32)).value == 230


def test_the_keys_give_the_plain_formula() -> None:
    settings = {"cpu_request_percentile": "50", "cpu_request_margin_fraction": "0.2", "cpu_target_utilization": "0.5"}
    assert size(CPU, np.linspace(0, 1, 101), **settings).value == 1200


def test_a_bucket_lifts_the_percentile_to_its_upper_edge() -> None:
    assert size(CPU, [0.21] * DAY, cpu_histogram_bucket_size="0.1").value == 345


def test_one_spike_sets_memory_but_not_cpu() -> None:
    assert size(MEMORY, [450 * MIB] * DAY + [1.1 * GIB] + [450 * MIB] * 13 * DAY).value > 1.1 * GIB
    assert size(CPU, [0.2] * DAY + [4.0]).value == 230


def test_the_memory_limit_covers_the_peak_at_any_percentile() -> None:
    usage = factories.history([0.2] * DAY, memory=[100 * MIB] * 11 + [GIB + 1] + [100 * MIB] * 12)
    config = {"mem-request-percentile": "0.5", "mem-limit": "1.1x", "guards": "false"}
    app = factories.proposed(advise(AnalyticsType.RESOURCE, factories.case(factories.workload(), usage, config=config)))
    assert (app.requests[MEMORY], app.limits[MEMORY]) == (115 * MIB, GIB + MIB)


def test_the_floors_are_named() -> None:
    cpu, memory = size(CPU, [0.005] * DAY), size(MEMORY, [8 * MIB] * DAY)
    assert (cpu.value, cpu.rule) == (10, "cpu-min")
    assert (memory.value, memory.rule) == (32 * MIB, "mem-min")


def test_sunday_night_is_sized_for_monday() -> None:
    assert size(CPU, [1.0] * 5 * DAY + [0.1] * 2 * DAY).value == 1150


def test_the_leader_is_covered_beside_a_standby() -> None:
    assert size(CPU, [1.0] * DAY, [0.01] * DAY).value == 1150


def test_gaps_are_not_idle_time() -> None:
    assert size(CPU, [0.2, *[np.nan] * DAY, 0.2], cpu_request_percentile="0.5").value == 230


@given(usages, st.sampled_from([(CPU, 1), (MEMORY, 4 * GIB)]))
def test_the_evidence_explains_the_request(usage: list[float], kind: tuple[str, int]) -> None:
    resource, unit = kind
    sizing = size(resource, np.array(usage) * unit, cpu_target_utilization="0.8", mem_target_utilization="0.8")
    assert sizing.figures.at_percentile is not None
    by_hand = round_up(resource, sizing.figures.at_percentile * (1 + sizing.figures.margin) / 0.8)
    assert sizing.value == by_hand
    assert sizing.lower <= sizing.value <= sizing.upper


@given(usages)
def test_advice_scales_with_usage(usage: list[float]) -> None:
    assert size(CPU, np.array(usage) * 10).value == pytest.approx(10 * size(CPU, usage).value, abs=10)


@given(usages, st.floats(0.01, 1))
def test_percentiles_are_numpys(usage: list[float], share: float) -> None:
    assert percentile(np.array(usage), share) == pytest.approx(np.quantile(usage, share))


def test_the_smallest_specification_that_covers_both_is_chosen() -> None:
    def plan(sizes):
        config = {"specification": "true", "specification-config": sizes}
        usage = factories.history([0.6] * DAY, memory=GIB)
        return advise(AnalyticsType.RESOURCE, factories.case(factories.workload(), usage, config=config)).plan

    fitted = plan("4c8g,0.5c1g,1c2g").requests().values()
    assert [(one.value, one.rule) for one in fitted] == [(1000, "specification"), (2 * GIB, "specification")]
    assert [one.reason for one in plan("0.5c1g").notes] == ["NoSpecificationFits"]
