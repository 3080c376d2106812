"""The one retry policy for requests to either server."""

from collections.abc import Callable
from typing import TypeVar

import tenacity

from sizewright.model.errors import SizewrightError

T = TypeVar("T")

RETRY_STATUSES = frozenset({408, 429, 500, 502, 503, 504})
_ATTEMPTS = 4
_LONGEST_WAIT_SECONDS = 10
_BACKOFF = tenacity.wait_exponential(multiplier=0.1) + tenacity.wait_random(0, 0.2)


class TransientError(Exception):
    """Wraps the error to raise if no later attempt succeeds."""

    def __init__(self, error: SizewrightError, *, retry_after: str | None = None) -> None:
        self.error = error
        self.retry_after_seconds = int(retry_after) if retry_after and retry_after.isdecimal() else 0


def retrying(request: Callable[[], T]) -> T:
    """A few quick attempts. Longer outages are left to the backoff between runs."""
    policy = tenacity.Retrying(
        retry=tenacity.retry_if_exception_type(TransientError),
        stop=tenacity.stop_after_attempt(_ATTEMPTS),
        wait=_wait,
        reraise=True,
    )
    try:
        return policy(request)
    except TransientError as transient:
        raise transient.error from None


def _wait(state: tenacity.RetryCallState) -> float:
    error = state.outcome.exception() if state.outcome else None
    asked = error.retry_after_seconds if isinstance(error, TransientError) else 0
    return min(asked, _LONGEST_WAIT_SECONDS) + _BACKOFF(state)
