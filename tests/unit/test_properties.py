"""Seeded properties of the parsers and of all advice."""

from contextlib import suppress

import numpy as np
import orjson
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from sizewright.api.analytics import AnalyticsType
from sizewright.api.selectors import parse_selector
from sizewright.base.errors import InputError
from sizewright.base.units import MIB, format_amount, format_duration, parse_amount, parse_amounts, parse_duration
from sizewright.config.keys import CommonKeys, ReplicaKeys, ResourceKeys
from sizewright.config.layers import resolve_config
from sizewright.engine.decide import advise
from tests.unit.factories import autoscaler, case, container, daily, history, proposed, status_of, workload

quick = settings(max_examples=200, derandomize=True, deadline=None, database=None)
# Shrinking would repeat a whole analysis hundreds of times.
slow = settings(quick, max_examples=40, phases=[Phase.generate])
NEAR_MISSES = st.text("0123456789.eE+-%mKMGihdsw ,cg_\u0663", max_size=8) | st.text(max_size=20)
KEYS = sorted(
    {field.alias for table in (CommonKeys, ReplicaKeys, ResourceKeys) for field in table.model_fields.values()}
)
WORDS = st.from_regex(r"[a-c][a-c0-9.-]{0,2}[a-c]", fullmatch=True)


@quick
@given(st.sampled_from(["cpu", "memory"]), st.integers(0, 2**30), st.sampled_from([1, 1000, 1024, MIB]))
def test_an_amount_survives_its_spelling(resource, number, unit):
    assert parse_amount(resource, format_amount(resource, number * unit)) == number * unit


@quick
@given(st.integers(0, 10**9))
def test_a_duration_survives_its_spelling(seconds):
    assert parse_duration(format_duration(seconds)) == seconds


@quick
@given(NEAR_MISSES)
def test_any_text_is_parsed_or_refused(text):
    for parse in (parse_duration, lambda value: parse_amount("memory", value)):
        with suppress(ValueError):
            assert parse(text) >= 0
    with suppress(ValueError):
        assert parse_selector(text).matches({}) in (True, False)


@settings(quick, max_examples=600)
@given(st.sampled_from(KEYS), NEAR_MISSES | st.floats() | st.integers() | st.booleans() | st.none())
def test_any_value_is_taken_or_refused_by_the_name_of_its_key(key, value):
    try:
        outcome = repr(resolve_config(AnalyticsType.RESOURCE, [{key: value}]))
    except InputError as error:
        outcome = None
        assert key in str(error)
    assert outcome is None or ("=nan" not in outcome and "=inf" not in outcome)


@quick
@given(st.dictionaries(WORDS, WORDS, max_size=3), WORDS, WORDS)
def test_a_selector_and_its_negation_never_agree(labels, key, value):
    for plain, negated in (
        (f"{key}={value}", f"{key}!={value}"),
        (f"{key} in ({value})", f"{key} notin ({value})"),
        (key, f"!{key}"),
    ):
        assert parse_selector(plain).matches(labels) != parse_selector(negated).matches(labels)
    assert parse_selector(f"{key}={value}").matches(labels) == (labels.get(key) == value)


@slow
@given(
    type_=st.sampled_from(AnalyticsType),
    seed=st.integers(0, 1000),
    cores=st.sampled_from([0, 1e-9, 0.05, 3, 400]),
    hours=st.sampled_from([1, 30, 72]),
    gaps=st.sampled_from([0, 0.4]),
    limit=st.sampled_from([None, 1000, 4000]),
    under_hpa=st.booleans(),
)
def test_invariants(type_, seed, cores, hours, gaps, limit, under_hpa):
    random = np.random.default_rng(seed)
    load = daily(cores / 3, cores, days=3)[: hours * 12] * random.lognormal(0, 0.3, hours * 12)
    load[1:-4][random.random(len(load) - 5) < gaps] = np.nan
    memory = random.uniform(1, 3000, hours).round() * MIB
    limits = {"cpu": limit, "memory": limit * MIB} if limit else {}
    of = workload(container(limits=limits), autoscaler=autoscaler() if under_hpa else None)
    status = status_of(
        of, history(load, memory=memory), type_, {"min-cpu-usage-threshold": 0, "fluctuation-threshold": 0}
    )

    # orjson writes NaN and infinity as null.
    assert b"null" not in orjson.dumps([status.evidence.to_json(), status.proposal.to_json()])
    if scaler := status.proposal.effective_hpa:
        assert 1 <= scaler.min_replicas <= scaler.max_replicas
    for one in status.proposal.containers or ():
        lower, target, upper, proposed_limits = map(
            parse_amounts, (one.lower_bound, one.target, one.upper_bound, one.limits)
        )
        assert proposed_limits.keys() <= limits.keys()
        assert all(lower[r] <= target[r] <= min(upper[r], proposed_limits.get(r, upper[r])) for r in target)
        assert proposed_limits.get("memory", np.inf) >= memory.max()


@slow
@given(st.integers(0, 1000), st.sampled_from([2, 3, 10]))
def test_scaling_the_usage_scales_the_advice(seed, factor):
    random = np.random.default_rng(seed)
    load, memory = daily(20, 60, days=3) * random.lognormal(0, 0.1, 864), random.uniform(500, 900, 72).round() * MIB

    def figures(scale):
        usage = history(load * scale, memory=memory * scale)
        requests = proposed(advise(AnalyticsType.RESOURCE, case(workload(), usage))).requests
        counts = advise(AnalyticsType.REPLICAS, case(workload(), usage, AnalyticsType.REPLICAS))
        return np.array([requests["cpu"], requests["memory"] // MIB, counts.replicas, counts.autoscaler.max_replicas])

    # Each is rounded up once.
    assert figures(factor) == pytest.approx(figures(1) * factor, abs=factor)
