"""Sizewright. Only the names in this module are a public Python API; every submodule is internal."""

from typing import TYPE_CHECKING

__all__ = ["ContainerSize", "Forecast", "forecast", "size_container"]

if TYPE_CHECKING:
    from sizewright.engine.python_api import ContainerSize, forecast, size_container
    from sizewright.forecasting.prediction import Forecast
else:
    # Every command imports this module, and should not wait for pandas and scipy.
    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from sizewright.engine import python_api

        return getattr(python_api, name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
