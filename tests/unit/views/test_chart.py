import json

import numpy as np
import pytest

from sizewright.assess.charting import trace
from tests.unit.factories import NOW, series
from tests.unit.views.samples import document, recommendation


@pytest.mark.parametrize("length", [1, 83, 84, 85, 2016, 4033])
def test_a_spike_survives_in_the_span_of_its_time(length):
    values = np.ones(length)
    values[length // 3] = 50
    usage = series(values)
    drawn = trace(usage)
    percents = drawn.percents.split(",")
    begins = drawn.start.timestamp() + percents.index("100") * drawn.step_seconds
    assert drawn.peak == 50
    assert len(percents) <= 84
    assert begins < usage.times[length // 3] <= begins + drawn.step_seconds
    assert drawn.start.timestamp() + len(percents) * drawn.step_seconds == NOW


def test_a_gap_is_not_zero_and_a_little_is_not_nothing():
    assert trace(series([0, np.nan, 0.001, 7, 100])).percents == "0,,1,7,100"
    assert trace(series([0, 0])).percents == "0,0"
    assert trace(series([np.nan])) is None


@pytest.mark.parametrize(("type_", "limit"), [("Resource", 1000), ("Replicas", 2000), ("Combined", 3000)])
def test_a_stored_chart_is_small(type_, limit):
    assert len(json.dumps(document(type_=type_)["status"]["evidence"]["chart"], separators=",:")) < limit


def test_the_forecast_follows_the_summed_usage():
    chart = recommendation(type_="Combined").status.evidence.chart
    assert chart.containers[0].cpu.peak == pytest.approx(1.2)
    assert chart.load.usage.peak == pytest.approx(12)
    assert chart.load.forecast.start.timestamp() == NOW
    assert chart.load.upper.peak >= chart.load.forecast.peak
    assert chart.load.present_pod_request_cores == 2
