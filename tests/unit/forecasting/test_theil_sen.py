import numpy as np
import pytest
from scipy.stats import theilslopes

from sizewright.forecasting.trend import theil_sen


def test_it_agrees_with_scipy_also_with_gaps_and_ties():
    generator = np.random.default_rng(0)
    for _ in range(200):
        at = np.sort(generator.choice(60, generator.integers(3, 40), replace=False))
        values = (0.1 * at + generator.normal(size=len(at))).round(generator.choice([0, 6]))
        expected = theilslopes(values, at, alpha=0.95)

        assert theil_sen(values, at) == pytest.approx((expected.slope, expected.low_slope))
