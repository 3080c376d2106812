"""Sorts failed replies into those to split, to repeat and to give up on."""

import re

import orjson

from sizewright.model.errors import SizewrightError
from sizewright.model.reasons import Reason
from sizewright.model.retries import RETRY_STATUSES, TransientError

# The wording of Prometheus, Thanos, Mimir and VictoriaMetrics for a query that asks too much.
_TOO_LARGE = re.compile(r"too many|too much|exceed|more than|-search\.max|not enough memory|resource.?exhausted", re.I)
_TIMED_OUT = re.compile(r"timeout|timed out|deadline", re.I)


class PromError(SizewrightError):
    def __init__(self, reason: Reason, message: str, *, status: int = 0) -> None:
        super().__init__(reason, message)
        self.status = status


class TooLargeError(PromError):
    """A smaller query may succeed."""

    def __init__(self, message: str, *, timed_out: bool = False) -> None:
        super().__init__(Reason.PROMETHEUS_ERROR, message)
        self.timed_out = timed_out


def classify(status: int, body: str, *, url: str, retry_after: str | None) -> Exception:
    answered = f"Prometheus at {url} answered {status}"
    if status in (401, 403):
        # The body is left out: a gateway may echo credentials in forms that redaction does not know.
        return PromError(
            Reason.PROMETHEUS_UNAUTHORIZED, f"{answered}; check the credentials and the tenant header", status=status
        )
    if status < 400 or status == 404:
        return PromError(Reason.PROMETHEUS_ERROR, f"{answered}; check the URL and its path prefix", status=status)
    cause = _cause(body)
    message = f"{answered}: {cause[:300]}" if cause else answered
    if status != 429 and (status in (499, 504) or _TIMED_OUT.search(cause)):
        return TooLargeError(message, timed_out=True)
    if status != 429 and (status in (413, 414, 431) or _TOO_LARGE.search(cause)):
        return TooLargeError(message)
    error = PromError(Reason.PROMETHEUS_ERROR, message, status=status)
    return TransientError(error, retry_after=retry_after) if status in RETRY_STATUSES else error


def _cause(body: str) -> str:
    try:
        return str(orjson.loads(body)["error"])
    except (ValueError, KeyError, TypeError):
        return "" if body.lstrip().startswith("<") else body.strip()
