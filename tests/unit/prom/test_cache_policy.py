"""A full cache stays useful."""

from sizewright.base.units import DAY
from sizewright.prom.reader import HistoryCache


def scan(cache, keys):
    hits = 0
    for key in keys:
        hits += cache.get(key) is not None
        cache.put(key, "history", 10)
    return hits


def test_a_fleet_larger_than_the_cache_is_still_mostly_warm():
    cache = HistoryCache(800)
    assert [scan(cache, range(100)) for _ in range(3)] == [0, 80, 80]
    assert cache.size_bytes == 800


def test_what_has_not_been_used_for_days_makes_room():
    now = 0
    cache = HistoryCache(800, lambda: now)
    scan(cache, range(100))
    now += 2 * DAY
    assert [scan(cache, range(100, 150)) for _ in range(2)] == [0, 50]
