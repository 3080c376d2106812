"""Reads one service's requests, errors and latency."""

import math
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from sizewright.api.objects import TargetRef
from sizewright.base.paths import escape_pattern
from sizewright.base.units import HOUR, WEEK
from sizewright.config.signal_queries import TARGETS, SignalQueries
from sizewright.domain.podnames import PodScope
from sizewright.domain.traffic import STEP, Traffic
from sizewright.prom.promql import label_matchers, pod_pattern, quote
from sizewright.prom.replies import Samples
from sizewright.prom.session import PromClient

_PLACEHOLDER = re.compile(r"\$(namespace|name|kind|pods|jobs|labels|window)")
_SECONDS = {"seconds": 1, "milliseconds": 0.001}


@dataclass(frozen=True)
class ServiceReader:
    client: PromClient
    ref: TargetRef
    scope: PodScope

    def find(self, sources: Mapping[str, SignalQueries], at: float) -> str | None:
        """The first that had series of this workload in the hours before."""
        asked = ((name, self._text(one.requests, 6 * HOUR, at)) for name, one in sources.items())
        return next((name for name, text in asked if text and self.client.query(text, at)), None)

    def read(self, source: str, queries: SignalQueries, start: float, end: float) -> Traffic:
        first, last = (int(one) // STEP * STEP for one in (start, end))
        times = np.arange(first, last + 1, STEP)

        def asked(template: str | None) -> list[Samples]:
            text = template and self._text(template, STEP, end)
            return self.client.query_range(text, first, last, STEP) if text else []

        def counts(found: list[Samples]) -> np.ndarray:
            summed = np.zeros(len(times))
            for one in found:
                summed[np.rint((one.times - first) / STEP).astype(int).clip(0, len(times) - 1)] += one.values * STEP
            return summed

        # A store may write one bound in two ways, such as 1 and 1.0.
        by_bound: dict[float, list[Samples]] = {}
        for one in asked(queries.buckets):
            with suppress(KeyError, ValueError):
                by_bound.setdefault(float(one.labels["le"]) * _SECONDS[queries.unit], []).append(one)
        buckets = {bound: counts(own) for bound, own in by_bound.items()} if math.inf in by_bound else {}
        errors = counts(asked(queries.errors)) if queries.errors else None
        return Traffic(source, times, counts(asked(queries.requests)), errors, buckets)

    def _text(self, template: str, window: int, at: float) -> str | None:
        """None where it is known to find nothing."""
        names = {"namespace": self.ref.namespace, "name": self.ref.name, "kind": self.ref.kind.lower()}
        names["pods"] = pod_pattern([self.scope])
        if "$jobs" in template:
            found = self.client.query(self._text(f"count by (job) ({TARGETS})", WEEK, at) or "", at)
            if not (jobs := sorted(one.labels["job"] for one in found if "job" in one.labels)):
                return None
            names["jobs"] = "|".join(map(escape_pattern, jobs))
        texts = {name: quote(text)[1:-1] for name, text in names.items()} | {
            "window": f"{window}s",
            "labels": "".join(f",{one}" for one in label_matchers(self.client.settings.labels)),
        }
        return _PLACEHOLDER.sub(lambda match: texts[match[1]], template)
