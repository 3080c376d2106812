"""The HTTP session under prometheus-api-client, which on its own drops warnings, error bodies and POST bodies."""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, urlencode

import requests

from sizewright.model.api import Json
from sizewright.model.reasons import Reason
from sizewright.model.retries import TransientError
from sizewright.prom.credentials import Credentials
from sizewright.prom.errors import PromError, TooLargeError, classify
from sizewright.prom.replies import parse_reply
from sizewright.prom.settings import PromSettings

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
