"""The price file, as people write and save it."""

import pytest

from sizewright.base.errors import InputError
from sizewright.config.defaults import parse_defaults
from sizewright.config.prices import read_prices

FILE = "currency: EUR\ninstanceTypes:\n  big: {onDemand: 0.384, spot: 0.15}\n"


@pytest.mark.parametrize(
    "data", [FILE.encode("utf-8-sig"), FILE.replace("\n", "\r\n").encode(), f"---\n{FILE}".encode()]
)
def test_a_file_reads_alike_however_it_was_saved(tmp_path, data):
    (path := tmp_path / "prices.yaml").write_bytes(data)
    prices = read_prices(path)
    assert (prices.currency, prices.instance_types["big"].on_demand) == ("EUR", 0.384)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "expected one document"),
        ("- big", "expected a mapping"),
        ("currency: EUR", "instanceTypes"),
        (FILE.replace("onDemand", "ondemand"), "instanceTypes.big.ondemand"),
        (FILE.replace("0.384", "'0,384'"), "decimal point"),
        (FILE.replace("0.384", "0,384"), "instanceTypes.big"),
        (FILE.replace("0.384", "-1"), "above 0"),
        (FILE.replace("0.384", ".nan"), "above 0"),
        (FILE.replace("0.384", "true"), "above 0"),
        (FILE.replace("spot: 0.15", "cpu: 8"), "both cpu and memory"),
        (FILE.replace("spot: 0.15", "cpu: 8, memory: 32"), "such as 32Gi"),
        (f"{FILE}  big: {{onDemand: 1}}\n", "big"),
    ],
)
def test_a_bad_file_names_the_cause(tmp_path, text, cause):
    (path := tmp_path / "prices.yaml").write_text(text)
    with pytest.raises(InputError, match=f"prices.yaml.*{cause}"):
        read_prices(path)


def test_the_defaults_file_holds_the_prices_of_the_operator():
    defaults = parse_defaults("cpu-min: 20m\nprices: {instanceTypes: {big: {spot: 1}}}", "defaults")
    assert (defaults.prices.instance_types["big"].spot, defaults.unknown_keys) == (1, ())
