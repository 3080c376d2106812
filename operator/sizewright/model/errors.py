"""Errors that a user can act on."""

from collections.abc import Sequence

from sizewright.model.reasons import Reason


class SizewrightError(Exception):
    """A failure with a condition reason and a one-line message that names its cause."""

    def __init__(self, reason: Reason, message: str) -> None:
        super().__init__(" ".join(message.split()))
        self.reason = reason


class InputError(SizewrightError, ValueError):
    """Input that no retry can mend: it stalls an Analytics until it is edited."""


class CancelledError(Exception):
    """The run is no longer wanted: the process is stopping, or its Analytics changed."""


def describe_errors(errors: Sequence[SizewrightError]) -> str:
    """One line for any number of errors, of which many are usually the same."""
    messages = list(dict.fromkeys(map(str, errors)))
    return "; ".join(messages[:5]) + (f"; and {len(messages) - 5} more" if len(messages) > 5 else "")
