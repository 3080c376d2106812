"""Finds the heap size that a container's command line or environment sets."""

import re
from collections.abc import Iterable

from sizewright.model.pods import Heap

_SETTING = re.compile(
    r"(?<![\w-])(?:(?:-Xmx|-XX:MaxHeapSize=|GOMEMLIMIT=)(?P<number>[0-9]{1,15})(?P<unit>[kmgt]?)(?:i?B)?"
    r"|--max[-_]old[-_]space[-_]size=(?P<mib>[0-9]{1,9}))(?!\w)",
    re.IGNORECASE,
)


def find_heap(texts: Iterable[str]) -> Heap | None:
    """The largest, since which of several settings wins depends on the image's start script."""
    return max(map(_heap, _SETTING.finditer(" ".join(texts))), default=None)


def _heap(match: re.Match[str]) -> Heap:
    number, unit = (match["mib"], "m") if match["mib"] else (match["number"], match["unit"].lower() or "b")
    return Heap(int(number) * 1024 ** "bkmgt".index(unit), match[0])
