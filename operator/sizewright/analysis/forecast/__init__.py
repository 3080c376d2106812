"""Forecast a usage series from its level and its daily or weekly cycle."""

from sizewright.analysis.forecast.prediction import Forecast, predict

__all__ = ["Forecast", "predict"]
