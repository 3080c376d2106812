"""Keeps each request within bounds, and halves one that the server refuses."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

from sizewright.prom.errors import TooLargeError

Item = TypeVar("Item")
Result = TypeVar("Result")

MAX_POINTS = 400_000
# Prometheus refuses more than 11,000.
MAX_STEPS = 10_500
# Each timeout takes minutes, so a server that is slow for everything is given up on sooner.
_MOST_TIMEOUT_SPLITS = 4
_MOST_SPLITS = 16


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
