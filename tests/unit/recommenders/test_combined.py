from dataclasses import replace

import numpy as np
from hypothesis import Phase, assume, example, given, settings
from hypothesis import strategies as st

from sizewright.api.analytics import AnalyticsType
from sizewright.domain.history import History
from sizewright.engine.decide import advise
from tests.unit.factories import case, container, daily, history, proposed, series, workload

COMBINED = AnalyticsType.COMBINED


def numbers(advice):
    return advice.plan.values


@settings(max_examples=40, derandomize=True, deadline=None, phases=[Phase.explicit, Phase.generate])
# The applied request fits its count so closely that another sample of the same load asks for one more pod.
@example(
    seed=530,
    peak=20.26396136451564,
    trough=0.05,
    spikes=0,
    replicas=1,
    request=5312,
    limit_factor=1,
    sidecar_share=0.3,
    threshold=10,
)
@given(
    seed=st.integers(0, 1000),
    peak=st.floats(0.001, 60),
    trough=st.floats(0.05, 1),
    spikes=st.sampled_from([0, 0.03]),
    replicas=st.integers(1, 20),
    request=st.integers(10, 8000),
    limit_factor=st.sampled_from([None, 1, 3]),
    sidecar_share=st.sampled_from([None, 0.0001, 0.3]),
    threshold=st.sampled_from([10, 1000]),
)
def test_an_applied_count_is_a_fixed_point(
    seed, peak, trough, spikes, replicas, request, limit_factor, sidecar_share, threshold
):
    random = np.random.default_rng(seed)
    load = daily(peak * trough, peak, days=3)
    load *= random.lognormal(0, 0.1, len(load)) * np.where(random.random(len(load)) < spikes, 5, 1)
    cores = {"app": load} | ({"proxy": load * sidecar_share} if sidecar_share else {})
    # No pod can have used more than its limit.
    limits = {"cpu": max(request * limit_factor, int(1200 * load.max() / replicas))} if limit_factor else {}
    before = workload(
        *(container(name, cpu=request, limits=limits) for name in cores),
        replicas=replicas,
    )
    config = {"min-cpu-usage-threshold": threshold, "change-stateful-replicas": True}

    first = advise(COMBINED, case(before, history(cores, replicas), COMBINED, config))
    assume(first.autoscaler is None)
    after = replace(before, template=first.shape, replicas=first.replicas)

    # On the old pods' series, and on the same load spread over the new count.
    for pods in {replicas, first.spread_over or replicas}:
        second = advise(COMBINED, case(after, history(cores, pods), COMBINED, config))
        assert numbers(second) == numbers(first)
    # The dead band may leave it 5% short.
    assert first.replicas * first.shape.reserved("cpu") / 1000 >= 2 * np.quantile(sum(cores.values()), 0.95) / 1.0501


def test_more_replicas_take_nothing_from_a_leader():
    pods = {"web-0": series(np.full(288, 1.0)), "web-1": series(np.full(288, 0.01))}

    advice = advise(
        COMBINED,
        case(
            workload(),
            History({"cpu": {"app": pods}}),
            COMBINED,
            {"default-min-replicas": 4, "change-stateful-replicas": True},
        ),
    )

    assert (advice.replicas, proposed(advice).requests["cpu"]) == (4, 1150)
