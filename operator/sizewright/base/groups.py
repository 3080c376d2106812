"""Sorting things into lists by a key."""

from collections.abc import Callable, Iterable
from typing import TypeVar

K = TypeVar("K")
T = TypeVar("T")


def grouped(pairs: Iterable[tuple[K, T]]) -> dict[K, list[T]]:
    """Keys and members keep their order."""
    groups: dict[K, list[T]] = {}
    for key, item in pairs:
        groups.setdefault(key, []).append(item)
    return groups


def grouped_by(items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    return grouped((key(item), item) for item in items)
