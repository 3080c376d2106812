"""The three calls that Sizewright makes to Prometheus."""

import threading
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from prometheus_api_client import PrometheusConnect
from requests.adapters import HTTPAdapter

from sizewright.model.durations import to_datetime
from sizewright.model.retries import retrying
from sizewright.prom.replies import Samples
from sizewright.prom.session import PromSession
from sizewright.prom.settings import PromSettings


class PromClient:
    """Shared by all runs, so that its concurrency limit holds for the process."""

    def __init__(self, settings: PromSettings) -> None:
        self.settings = settings
        session = PromSession(settings)
        self.url = session.url
        self._api = PrometheusConnect(url=session.url, session=session)
        # Replaces the library's adapter, which would send a query that timed out four times.
        session.mount(session.url, HTTPAdapter(max_retries=0, pool_maxsize=settings.concurrency))
        self._slots = threading.BoundedSemaphore(settings.concurrency)
        self._counting = threading.Lock()
        self.requests = Counter[str]()
        self._params = {
            "timeout": f"{settings.timeout_seconds}s",
            # Thanos and VictoriaMetrics would otherwise answer from the stores that happen to be up.
            "partial_response": "false",
            "deny_partial_response": "1",
        }

    def query(self, promql: str, at: float) -> list[Samples]:
        return self._call(lambda: self._api.custom_query(promql, {**self._params, "time": int(at)}))

    def query_range(self, promql: str, first: int, last: int, step: int) -> list[Samples]:
        start, end = to_datetime(first), to_datetime(last)
        return self._call(lambda: self._api.custom_query_range(promql, start, end, str(step), dict(self._params)))

    def series(self, selectors: Sequence[str], first: float, last: float) -> list[dict[str, str]]:
        """Label sets from the index alone, without reading a sample."""
        start, end = to_datetime(first), to_datetime(last)
        return self._call(lambda: self._api.get_series(start, end, {**self._params, "match[]": list(selectors)}))

    def _call(self, request: Callable[[], list[Any]]) -> list[Any]:
        def attempt() -> list[Any]:
            with self._slots:
                result = "failure"
                try:
                    reply, result = request(), "success"
                    return reply
                finally:
                    with self._counting:
                        self.requests[result] += 1

        return retrying(attempt)
