import pytest

from sizewright.api.analytics import AnalyticsType
from sizewright.base.errors import InputError
from sizewright.base.units import GIB, MIB
from sizewright.config.layers import resolve_config


def resolve(*layers, type_=AnalyticsType.RESOURCE):
    return resolve_config(type_, layers)


@pytest.mark.parametrize("value", [0.95, "0.95", 95, "95", "95%", " 95 % ", "9.5e-1"])
def test_percentile_spellings(value):
    assert resolve({"cpu-percentile": value}).replicas.cpu_percentile == 0.95


@pytest.mark.parametrize(("value", "seconds"), [("168h", 604800), ("7d", 604800), ("1h30m", 5400), ("1.5h", 5400)])
def test_duration_spellings(value, seconds):
    assert resolve({"cpu-model-history-length": value}).resource.cpu_model_history_length == seconds


def test_one_is_the_whole_and_one_percent_is_not():
    assert resolve({"mem-request-percentile": 1}).resource.mem_request_percentile == 1
    assert resolve({"mem-request-percentile": "1%"}).resource.mem_request_percentile == 0.01


def test_later_layers_win_under_any_spelling():
    config = resolve({"ehpa.default-min-replicas": 3, "mem-min": "64Mi"}, {"replicas.default-min-replicas": "4"})

    assert (config.replicas.default_min_replicas, config.resource.mem_min) == (4, 64 * MIB)


def test_a_bare_key_of_both_tables_belongs_to_the_type():
    layer = {"cpu-target-utilization": 80}

    for type_, expected in ((AnalyticsType.RESOURCE, (0.5, 0.8)), (AnalyticsType.HPA, (0.8, 1))):
        config = resolve(layer, type_=type_)
        assert (config.replicas.cpu_target_utilization, config.resource.cpu_target_utilization) == expected


def test_two_spellings_may_agree_but_not_disagree():
    assert resolve({"cpu-percentile": 90, "ehpa.cpu-percentile": "0.9"}).replicas.cpu_percentile == 0.9
    with pytest.raises(InputError, match=r"cpu-percentile and ehpa\.cpu-percentile"):
        resolve({"cpu-percentile": 90, "ehpa.cpu-percentile": 95})


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("cpu-percentile", "101"),
        ("cpu-percentile", "nan"),
        ("cpu-percentile", "0,95"),
        ("cpu-percentile", True),
        ("cpu-percentile", None),
        ("cpu-percentile", [95]),
        ("cpu-request-margin-fraction", 15),
        ("resource.cpu-target-utilization", 0),
        ("default-min-replicas", "2.5"),
        ("default-min-replicas", 0),
        ("cpu-model-history-length", 7),
        ("cpu-model-history-length", "10y"),
        ("cpu-sample-interval", "1s"),
        ("mem-min", "64m"),
        ("mem-min", "64MB"),
        ("oom-protection", "maybe"),
        ("specification-config", "2x4"),
        ("min-cpu-target-utilization", 80),
    ],
)
def test_a_bad_value_names_its_key(key, value):
    with pytest.raises(InputError, match=key):
        resolve({key: value})


def test_an_unknown_key_is_reported_with_the_nearest():
    [warning] = resolve({"resource.cpu-request-percentil": 90}).unknown_keys

    assert "'resource.cpu-request-percentile'" in warning


def test_sizes_are_sorted():
    assert resolve({"specification-config": "2c4g, 0.5c1g"}).resource.specification_config == (
        (500, GIB),
        (2000, 4 * GIB),
    )


def test_the_digest_follows_values_not_spellings():
    assert resolve({"cpu-percentile": 90}).digest == resolve({"ehpa.cpu-percentile": "0.9"}).digest != resolve().digest
