"""History that earlier runs fetched."""

import threading
from collections import OrderedDict
from collections.abc import Hashable
from typing import Any


class HistoryCache:
    """Bounded in bytes and shared by all Analytics; the entry that was used longest ago goes first."""

    def __init__(self, limit_bytes: int) -> None:
        self._limit_bytes = limit_bytes
        self._entries: OrderedDict[Hashable, tuple[Any, int]] = OrderedDict()
        self._lock = threading.Lock()
        self.size_bytes = 0

    def get(self, key: Hashable) -> Any:
        with self._lock:
            return self._entries.get(key, (None, 0))[0]

    def put(self, key: Hashable, entry: object, size_bytes: int) -> None:
        with self._lock:
            self.size_bytes += size_bytes - self._entries.pop(key, (None, 0))[1]
            self._entries[key] = entry, size_bytes
            while self.size_bytes > self._limit_bytes:
                self.size_bytes -= self._entries.popitem(last=False)[1][1]
