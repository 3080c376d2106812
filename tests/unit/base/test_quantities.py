import pytest

from sizewright.base.units import ceil, format_amount, parse_amount, round_up


@pytest.mark.parametrize(
    ("resource", "text", "amount"),
    [
        ("cpu", "0.1", 100),
        ("cpu", "1500u", 2),
        ("cpu", "1e1", 10_000),
        ("memory", "1.5Gi", 3 * 2**29),
        ("memory", "1288490188800m", 1288490189),
        ("memory", "1P", 10**15),
        ("cpu", "1e200", 2**50),
        ("memory", "129e6", 129_000_000),
    ],
)
def test_parsing(resource, text, amount):
    assert parse_amount(resource, text) == amount


@pytest.mark.parametrize("text", ["", "NaN", "Infinity", "1_0", "1K", "-1", "1e9999", "1 Gi"])
def test_what_kubernetes_refuses_is_refused(text):
    with pytest.raises(ValueError, match="not a Kubernetes quantity"):
        parse_amount("memory", text)


@pytest.mark.parametrize(
    ("resource", "text"),
    [("cpu", "2"), ("cpu", "1500m"), ("memory", "2Gi"), ("memory", "1000Mi"), ("memory", "512M"), ("memory", "0")],
)
def test_usual_spellings_survive(resource, text):
    assert format_amount(resource, parse_amount(resource, text)) == text


def test_noise_does_not_push_a_ceiling_up_but_a_byte_does():
    assert ceil(0.1 * 3 / 0.1) == 3
    assert ceil(3.001) == 4
    assert round_up("memory", 2**30 + 1) == 2**30 + 2**20
