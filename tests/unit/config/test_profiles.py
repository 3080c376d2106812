"""One key sets the trade between cost and risk, in any layer, and single keys override it."""

import pytest

from sizewright.api.analytics import AnalyticsType
from sizewright.base.errors import InputError
from sizewright.config.layers import resolve_config
from sizewright.config.profiles import PROFILES


def formula(*layers):
    keys = resolve_config(AnalyticsType.RESOURCE, list(layers)).resource
    return keys.cpu_request_percentile, keys.cpu_request_margin_fraction, keys.mem_request_margin_fraction


def test_balanced_is_the_default():
    assert formula({"profile": "balanced"}) == formula({}) == (0.99, 0.15, 0.15)


@pytest.mark.parametrize("order", [1, -1])
def test_a_single_key_overrides_a_profile_of_any_layer(order):
    assert formula(*[{"profile": "lean"}, {"cpu-request-margin-fraction": "0.1"}][::order]) == (0.95, 0.1, 0.15)


def test_one_profile_replaces_the_other_whole():
    both = {formula(*[{"profile": "lean"}, {"profile": "safe"}][::order]) for order in (1, -1)}
    assert both == {formula({"profile": "lean"}), formula({"profile": "safe"})}


def test_no_profile_touches_a_guard_or_lowers_the_memory():
    assert all(key.endswith(("-request-percentile", "-margin-fraction")) for own in PROFILES.values() for key in own)
    assert min(formula({"profile": name})[2] for name in PROFILES) == formula({})[2]


def test_an_unknown_profile_names_the_three():
    with pytest.raises(InputError, match=r"lean.*balanced.*safe"):
        formula({"profile": "cheap"})
