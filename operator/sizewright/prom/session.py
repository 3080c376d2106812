"""The calls to Prometheus, on a session of our own, since prometheus-api-client drops warnings and error bodies."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, urlencode

import requests
from prometheus_api_client import PrometheusConnect
from requests.adapters import HTTPAdapter

from sizewright.api.objects import Json
from sizewright.base.errors import Reason, TransientError, retrying
from sizewright.base.units import to_datetime
from sizewright.prom.connection import PromSettings
from sizewright.prom.credentials import Credentials
from sizewright.prom.failures import PromError, TooLargeError, classify
from sizewright.prom.replies import Samples, parse_reply

MAX_REPLY_BYTES = 64 * 2**20
_CONNECT_TIMEOUT_SECONDS = 5
# Lets the server's own timeout, which names the cause, come first.
_TIMEOUT_SLACK_SECONDS = 2
# Some gateways allow only GET, so short queries use it.
_LONGEST_QUERY_STRING = 1800


@dataclass(frozen=True)
class _Reply:
    document: Json
    status_code: int = 200

    def json(self) -> Json:
        return self.document


class PromSession(requests.Session):
    def __init__(self, settings: PromSettings) -> None:
        super().__init__()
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

    def request(self, method: str, url: str, *, params: Mapping[str, Any], **_: Any) -> _Reply:  # type: ignore[override]
        try:
            response, body = self._exchange(url, urlencode(params, doseq=True, quote_via=quote))
        except requests.ReadTimeout:
            raise self._timed_out() from None
        except OSError as error:
            cause = self._credentials.redact(_root_cause(error))
            message = f"cannot reach Prometheus at {self.url}: {cause}"
            raise TransientError(PromError(Reason.PROMETHEUS_UNREACHABLE, message)) from None
        if response.status_code != 200:
            text = self._credentials.redact(body.decode(errors="replace"))
            raise classify(response.status_code, text, url=self.url, retry_after=response.headers.get("Retry-After"))
        return _Reply(self._checked(body))

    def _exchange(self, url: str, form: str) -> tuple[requests.Response, bytes]:
        deadline = time.monotonic() + self._timeout
        short = len(form) <= _LONGEST_QUERY_STRING
        with super().request(
            "GET" if short else "POST",
            f"{url}?{form}" if short else url,
            data=None if short else form,
            headers=None if short else {"Content-Type": "application/x-www-form-urlencoded"},
            timeout=(_CONNECT_TIMEOUT_SECONDS, self._timeout),
            verify=self.verify,
            # A redirect would carry the extra headers to another host.
            allow_redirects=False,
            stream=True,
        ) as response:
            chunks, size = [], 0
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
            raise PromError(Reason.PROMETHEUS_ERROR, message) from None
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
