"""The calls to Prometheus. prometheus-api-client makes them, on a session that sees the warnings and the errors."""

import copy
import threading
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Self
from urllib.parse import quote, urlencode

import requests
from prometheus_api_client import PrometheusConnect
from requests.adapters import HTTPAdapter

from sizewright.api.objects import Json
from sizewright.base.errors import Reason, TransientError, retrying
from sizewright.base.units import to_datetime
from sizewright.domain.prices import NodePrices
from sizewright.prom.connection import PromSettings
from sizewright.prom.credentials import Credentials
from sizewright.prom.failures import PromError, TooLargeError, classify
from sizewright.prom.names import Names, restore
from sizewright.prom.replies import Samples, parse_reply
from sizewright.prom.tunnel import Tunnel, TunnelAdapter, check_no_secrets, refusal

MAX_REPLY_BYTES = 64 * 2**20
_CONNECT_TIMEOUT_SECONDS = 5
# Lets the server's own timeout, which names the cause, come first.
_TIMEOUT_SLACK_SECONDS = 2
# Some gateways allow only GET, so short queries use it.
LONGEST_QUERY_STRING = 1800


class PromSession(requests.Session):
    def __init__(self, settings: PromSettings, *, is_tunnelled: bool = False) -> None:
        super().__init__()
        self._is_tunnelled = is_tunnelled
        self._extras = {
            "timeout": f"{settings.timeout_seconds}s",
            # Thanos and VictoriaMetrics would otherwise answer from the stores that happen to be up.
            "partial_response": "false",
            "deny_partial_response": "1",
        }
        self._refuses_extras: set[str] = set()
        self._credentials = Credentials(settings)
        self._timeout = settings.timeout_seconds + _TIMEOUT_SLACK_SECONDS
        self.url = self._credentials.url
        self.auth = self._credentials
        self.verify = str(settings.ca_file) if settings.ca_file else True
        if settings.cert_file:
            self.cert = (str(settings.cert_file), str(settings.key_file or settings.cert_file))
        # Compressing a reply costs Prometheus more than computing it.
        self.headers["Accept-Encoding"] = "gzip" if settings.gzip else "identity"
        self.headers["User-Agent"] = "sizewright"
        self.headers.update(settings.headers)

    def prepare_request(self, request: requests.Request) -> requests.PreparedRequest:
        form = urlencode(request.params, doseq=True, quote_via=quote)
        # To the API server a POST is a write, which needs a further right.
        if self._is_tunnelled or len(form) <= LONGEST_QUERY_STRING:
            request.params = form
        else:
            request.method, request.params, request.data = "POST", {}, form
            request.headers = {"Content-Type": "application/x-www-form-urlencoded"}
        return super().prepare_request(request)

    def request(self, method: str, url: str, *, params: Json, **options: Any) -> requests.Response:  # type: ignore[override]
        # A redirect would carry the extra headers to another host.
        options |= {"allow_redirects": False, "stream": True, "timeout": (_CONNECT_TIMEOUT_SECONDS, self._timeout)}
        try:
            is_negotiated = url in self._refuses_extras
            response, body = self._read(method, url, params if is_negotiated else self._extras | params, options)
            if response.status_code == 400 and not is_negotiated:
                # Google answers so to a parameter that it does not know. A partial response still shows without them.
                response, body = self._read(method, url, params, options)
                self._refuses_extras |= {url} if response.ok else set()
        except requests.ReadTimeout:
            raise self._timed_out() from None
        except OSError as error:
            cause = self._credentials.redact(_root_cause(error))
            message = f"cannot reach Prometheus at {self.url}: {cause}"
            raise TransientError(PromError(Reason.PROMETHEUS_UNREACHABLE, message)) from None
        if response.status_code != 200:
            if self._is_tunnelled and (refused := refusal(response.status_code, body)):
                raise refused
            text = self._credentials.redact(body.decode(errors="replace"))
            raise classify(response.status_code, text, url=self.url, retry_after=response.headers.get("Retry-After"))
        # The server's own response, with a faster decoder for its body.
        response.json = partial(dict, self._checked(body))  # type: ignore[method-assign]
        return response

    def _read(self, method: str, url: str, params: Json, options: Json) -> tuple[requests.Response, bytes]:
        """The body is bounded in size and in time, which requests alone does not do."""
        deadline, chunks, size = time.monotonic() + self._timeout, [], 0
        with super().request(method, url, params=params, **options) as response:
            for chunk in response.iter_content(2**20):
                chunks.append(chunk)
                size += len(chunk)
                if size > MAX_REPLY_BYTES:
                    raise TooLargeError(f"a reply from Prometheus at {self.url} is over {MAX_REPLY_BYTES >> 20} MiB")
                if time.monotonic() > deadline:
                    raise self._timed_out()
        return response, b"".join(chunks)

    def _timed_out(self) -> TooLargeError:
        return TooLargeError(f"Prometheus at {self.url} timed out after {self._timeout} s", timed_out=True)

    def _checked(self, body: bytes) -> Json:
        try:
            document = parse_reply(body)
            if document.get("status") != "success":
                raise ValueError("no success")
        except ValueError:
            message = f"the reply from {self.url} is not one of the Prometheus API; check the URL and its path prefix"
            raise PromError(Reason.PROMETHEUS_ERROR, message, status=200) from None
        # Some versions put remarks on the query's style among the warnings.
        warnings = [str(text) for text in document.get("warnings") or () if not str(text).startswith("PromQL info")]
        if warnings or document.get("isPartial"):
            cause = self._credentials.redact("; ".join(warnings))[:300] or "isPartial is set"
            raise PromError(Reason.PARTIAL_RESPONSE, f"Prometheus at {self.url} gave a partial response: {cause}")
        return document


def _root_cause(error: BaseException) -> str:
    """The outer errors repeat the whole query."""
    while inner := error.__cause__ or error.__context__:
        error = inner
    return getattr(error, "strerror", None) or str(error)


@dataclass
class Learned:
    """What the store has shown of itself."""

    quotes_labels: bool = True
    # When it was asked for other sources of usage, and their titles.
    sources: tuple[int, set[str]] = (0, set())
    is_counter_checked: bool = False
    # When it was asked for a label that kube-state-metrics lacks, and that label.
    lacked_label: tuple[int, str | None] = (0, None)
    # When it was asked for the prices of nodes, and those.
    prices: tuple[int, NodePrices] = (0, NodePrices())
    lock: threading.Lock = field(default_factory=threading.Lock)


class PromClient:
    """Shared by all runs, so that its concurrency limit holds for the process.

    Callers use the usual names of metrics and labels, in queries and in replies. They are translated here alone.
    """

    def __init__(self, settings: PromSettings, tunnel: Tunnel | None = None) -> None:
        if tunnel:
            check_no_secrets(settings)
        self.settings = settings
        self.names = Names.of(settings.metric_names, settings.label_names)
        self.learned = Learned()
        session = PromSession(settings, is_tunnelled=tunnel is not None)
        self.url = session.url
        self._api = PrometheusConnect(url=session.url, session=session)
        # Replaces the library's adapter, which would send a query that timed out four times.
        adapter = TunnelAdapter(tunnel) if tunnel else HTTPAdapter(max_retries=0, pool_maxsize=settings.concurrency)
        # A prepared URL may be spelled otherwise than ours, and no request may miss the adapter.
        session.adapters.clear()
        session.mount("", adapter)
        self._slots = threading.BoundedSemaphore(settings.concurrency)
        self._counting = threading.Lock()
        self.requests = Counter[str]()

    def with_names(self, names: Names) -> Self:
        """The same connection and limits."""
        other = copy.copy(self)
        other.names = names
        return other

    def query(self, promql: str, at: float) -> list[Samples]:
        return self._samples(promql, lambda text: self._api.custom_query(text, {"time": int(at)}))

    def query_range(self, promql: str, first: int, last: int, step: int) -> list[Samples]:
        start, end = to_datetime(first), to_datetime(last)
        return self._samples(promql, lambda text: self._api.custom_query_range(text, start, end, str(step)))

    def series(self, selectors: Sequence[str], first: float, last: float) -> list[dict[str, str]]:
        """Label sets from the index alone, without reading a sample. The metrics must be of one family."""
        start, end = to_datetime(first), to_datetime(last)
        found: list[dict[str, str]] = self._translated(
            selectors, lambda texts: self._api.get_series(start, end, {"match[]": texts})
        )
        mapping = self.names.labels_in(selectors[0])
        usual = {own.lower(): name for name, own in self.names.metrics.items()}
        for labels in found:
            restore(labels, mapping)
            metric = labels.get("__name__", "").lower()
            labels["__name__"] = usual.get(metric, metric)
        return found

    def _samples(self, promql: str, request: Callable[[str], list[Any]]) -> list[Samples]:
        found: list[Samples] = self._translated([promql], lambda texts: request(texts[0]))
        mapping = self.names.labels_in(promql)
        for samples in found:
            restore(samples.labels, mapping)
            # Only a store that ignores case gives another value than was asked for, and that is no second cluster.
            samples.labels.update(
                {name: value for name, value in self.settings.labels.items() if name in samples.labels}
            )
        return found

    def _translated(self, queries: Sequence[str], request: Callable[[list[str]], list[Any]]) -> list[Any]:
        quotes = self.learned.quotes_labels
        texts = [self.names.outgoing(one, quotes_labels=quotes) for one in queries]
        try:
            return self._call(lambda: request(texts))
        except PromError as error:
            others = [self.names.outgoing(one, quotes_labels=not quotes) for one in queries]
            if not error.is_bad_query or others == texts:
                raise
        found = self._call(lambda: request(others))
        self.learned.quotes_labels = not quotes
        return found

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
