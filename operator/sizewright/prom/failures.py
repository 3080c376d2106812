"""Sorts failed replies into those to repeat, to give up on and to split, and keeps requests within bounds."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

import orjson

from sizewright.base.errors import RETRY_STATUSES, Reason, SizewrightError, TransientError

# The wording of Prometheus, Thanos, Cortex, Mimir and VictoriaMetrics for a query that asks too much.
_TOO_LARGE = re.compile(
    r"too (many|much|large|big)|exceed|(more|larger) than|-search\.max|not enough memory|resource.?exhausted"
    r"|\b(hit|reached)\b.*\b(limit|max)|\blimit\b.*\b(hit|reached|violated)\b",
    re.I,
)
_TIMED_OUT = re.compile(r"timeout|timed out|deadline", re.I)
Item = TypeVar("Item")
Result = TypeVar("Result")

MAX_POINTS = 400_000
# Prometheus refuses more than 11,000.
MAX_STEPS = 10_500
# Each timeout takes minutes, so a server that is slow for everything is given up on sooner.
_MOST_TIMEOUT_SPLITS = 4
_MOST_SPLITS = 16


class PromError(SizewrightError):
    def __init__(self, reason: Reason, message: str, *, status: int = 0) -> None:
        super().__init__(reason, message)
        self.status = status

    @property
    def is_bad_query(self) -> bool:
        """Whether the store could not parse or evaluate it."""
        return self.status in (400, 422)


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
        error = orjson.loads(body)["error"]
        # Google and Azure wrap it once more.
        return str(error.get("message", error) if isinstance(error, dict) else error)
    except (ValueError, KeyError, TypeError):
        return "" if body.lstrip().startswith("<") else body.strip()


@dataclass(frozen=True)
class Piece(Generic[Item]):
    """Some items, over the grid points from `first` to `last`."""

    items: Sequence[Item]
    first: int
    last: int
    step: int

    @property
    def steps(self) -> int:
        return (self.last - self.first) // self.step + 1

    def by_time(self, parts: int) -> list["Piece[Item]"]:
        span = math.ceil(self.steps / parts) * self.step
        return [
            replace(self, first=first, last=min(self.last, first + span - self.step))
            for first in range(self.first, self.last + 1, span)
        ]

    def by_items(self) -> list["Piece[Item]"]:
        middle = len(self.items) // 2
        return [replace(self, items=self.items[:middle]), replace(self, items=self.items[middle:])]


def bounded(piece: Piece[Item], *, series: int) -> list[Piece[Item]]:
    return piece.by_time(max(math.ceil(series * piece.steps / MAX_POINTS), math.ceil(piece.steps / MAX_STEPS)))


def answers(
    piece: Piece[Item], request: Callable[[Piece[Item]], Result], depth: int = 0
) -> Iterator[tuple[Piece[Item], Result]]:
    try:
        result = request(piece)
    except TooLargeError as error:
        if depth >= (_MOST_TIMEOUT_SPLITS if error.timed_out else _MOST_SPLITS):
            raise
        # Limits apply to series, to samples or to the range, so the two ways of halving take turns.
        if len(piece.items) > 1 and (depth % 2 or piece.steps == 1):
            halves = piece.by_items()
        elif piece.steps > 1:
            halves = piece.by_time(2)
        else:
            raise
    else:
        yield piece, result
        return
    for half in halves:
        yield from answers(half, request, depth + 1)
