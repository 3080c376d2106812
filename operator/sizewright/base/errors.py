"""Errors that a user can act on, and the one retry policy for transient ones."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import tenacity

from sizewright.base.reasons import Reason as Reason

T = TypeVar("T")

RETRY_STATUSES = frozenset({408, 429, 500, 502, 503, 504})
_ATTEMPTS = 4
_LONGEST_WAIT_SECONDS = 10
_BACKOFF = tenacity.wait_exponential(multiplier=0.1) + tenacity.wait_random(0, 0.2)


class SizewrightError(Exception):
    """A failure with a condition reason and a one-line message that names its cause."""

    def __init__(self, reason: Reason, message: str) -> None:
        super().__init__(" ".join(message.split()))
        self.reason = reason

    def __reduce__(self) -> tuple[object, ...]:
        """Subclasses have constructors of their own, so a copy is made without one."""
        return type(self).__new__, (type(self), *self.args), self.__dict__


class InputError(SizewrightError, ValueError):
    """Input that no retry can mend: it stalls an Analytics until it is edited."""


class CancelledError(Exception):
    """The run is no longer wanted: the process is stopping, or its Analytics changed."""


def describe_errors(errors: Sequence[SizewrightError]) -> str:
    """One line for any number of errors, of which many are usually the same."""
    messages = list(dict.fromkeys(map(str, errors)))
    return "; ".join(messages[:5]) + (f"; and {len(messages) - 5} more" if len(messages) > 5 else "")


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
