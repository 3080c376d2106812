import numpy as np
import pytest

from sizewright.api.analytics import AnalyticsType
from sizewright.api.recommendation import RecommendationStatus
from sizewright.engine.decide import advise
from sizewright.engine.render import render_status
from tests.unit.closed_loop import lived, merged
from tests.unit.factories import autoscaler, case, container, daily, workload

FOUND = {"a count": None, "a count, then an HPA": None, "a busy HPA": autoscaler(40), "an idle HPA": autoscaler(80, 60)}


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("found", FOUND)
@pytest.mark.parametrize("type_", AnalyticsType)
def test_five_rounds_settle(type_, found, seed):
    random = np.random.default_rng(seed)
    load = daily(random.uniform(1, 6), random.uniform(11, 25), days=4)
    load *= random.lognormal(0, 0.05, len(load))
    cores = {"app": load} | ({"proxy": load * 0.2} if seed % 2 else {})
    of = workload(
        *(container(name, cpu=int(random.integers(500, 3000))) for name in cores), replicas=12, autoscaler=FOUND[found]
    )
    status, states = RecommendationStatus(), []

    for _ in range(5):
        subject = case(of, lived(of, cores), type_, previous=status)
        advice = advise(type_, subject, status)
        status, of = render_status(type_, subject, advice, status), merged(of, advice, adds_hpa="then" in found)
        states.append((of.template, of.autoscaler or of.replicas))

    # Combined decides at once, but for a step of a new target. The others see their own effect in the next history.
    settled = states[int("then" in found) if type_ is AnalyticsType.COMBINED else 2 :]
    assert settled == [states[-1]] * len(settled)
