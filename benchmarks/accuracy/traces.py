"""The public usage traces, and how each is split into days to fit and days to test."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

DAY_SECONDS = 86400


@dataclass(frozen=True)
class Source:
    name: str
    fit_days: int
    test_days: int
    credit: str
    idle_cores: float = 0.0  # series that average no more than this have nothing to forecast


SOURCES = (
    Source(
        "bitbrains_rnd_2013_08",
        fit_days=14,
        test_days=7,
        credit="Bitbrains IT Services Inc., Grid Workloads Archive GWA-T-12 (Shen, van Beek and Iosup, CCGrid 2015)",
        idle_cores=0.05,
    ),
    Source(
        "google2011_jobs",
        fit_days=7,
        test_days=3,
        credit="Google clusterdata-2011 (Wilkes, Reiss; CC-BY 4.0), as extracted by HiPro-IT",
    ),
    Source("microsoft_rates", fit_days=7, test_days=3, credit="Microsoft Cloud Monitoring Dataset (MIT)"),
    Source("crane_dsp", fit_days=14, test_days=1, credit="the Crane project's forecast test series (Apache-2.0)"),
    Source("servegen", fit_days=10, test_days=4, credit="Alibaba's ServeGen (Apache-2.0)"),
)


@dataclass(frozen=True)
class Traces:
    """One set of traces. Usage is series x time, with NaN for gaps."""

    source: Source
    step_seconds: int
    names: list[str]
    cpu: NDArray[np.float64]
    memory: NDArray[np.float64] | None
    period_days: list[int] | None  # 0 where the source asserts no period

    def split(self, usage: NDArray[np.float64]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The samples to fit and those to test."""
        day = DAY_SECONDS // self.step_seconds
        cut = self.source.fit_days * day
        return usage[..., :cut], usage[..., cut : cut + self.source.test_days * day]

    def as_series(self, usage: NDArray[np.float64]) -> "pd.Series[float]":
        """One row, as the public functions take it. No score depends on the date."""
        return pd.Series(usage, pd.date_range("2024-01-01", periods=len(usage), freq=f"{self.step_seconds}s"))


def load(folder: Path, source: Source) -> Traces:
    with np.load(folder / f"{source.name}.npz") as stored:
        return Traces(
            source=source,
            step_seconds=int(stored["step"]),
            names=stored["names"].tolist(),
            cpu=stored["cpu"].astype(np.float64),
            memory=stored["memory"].astype(np.float64) if "memory" in stored else None,
            period_days=stored["period_days"].tolist() if "period_days" in stored else None,
        )
