"""Finds how a container's command line and environment size its runtime's heap."""

import re

from sizewright.api.objects import Json
from sizewright.domain.pods import Heap

_SETTING = re.compile(
    r"(?<![\w-])(?:(?:-Xmx|-XX:MaxHeapSize=|GOMEMLIMIT=)(?P<number>[0-9]{1,15})(?P<unit>[kmgt]?)(?:i?B)?"
    r"|--max[-_]old[-_]space[-_]size=(?P<mib>[0-9]{1,9}))(?!\w)",
    re.IGNORECASE,
)


_SHARE_OF_LIMIT = re.compile(
    r"(?:-XX:(?:Max|Min|Initial)RAM(?:Percentage|Fraction)|--max[-_]old[-_]space[-_]size[-_]percentage"
    r"|\b(?:DOTNET|COMPlus)_GCHeapHardLimitPercent|\bAUTOMEMLIMIT|\bJAVA_MAX_MEM_RATIO)=(?:0x)?[0-9A-Fa-f.]{1,12}(?!\w)"
)
_JVM = re.compile(r"(?:^|[\s/])java(?:\s|$)|\b(?:JAVA_TOOL_OPTIONS|JDK_JAVA_OPTIONS|JAVA_OPTS)=")


def find_heap(container: Json) -> Heap | None:
    """The largest, since which of several settings wins depends on the image's start script."""
    return max(map(_heap, _SETTING.finditer(_text(container))), default=None)


def _heap(match: re.Match[str]) -> Heap:
    number, unit = (match["mib"], "m") if match["mib"] else (match["number"], match["unit"].lower() or "b")
    return Heap(int(number) * 1024 ** "bkmgt".index(unit), match[0])


def find_limit_reader(container: Json) -> str | None:
    """The setting by which the heap follows the memory limit, so that a lower limit is a smaller heap."""
    for variable in container.get("env") or ():
        if ((variable.get("valueFrom") or {}).get("resourceFieldRef") or {}).get("resource") == "limits.memory":
            return f"{variable['name']} from limits.memory"
    if find_heap(container):
        return None
    text = _text(container)
    if share := _SHARE_OF_LIMIT.search(text):
        return share[0]
    return "no -Xmx for its JVM" if _JVM.search(text) else None


def _text(container: Json) -> str:
    variables = (f"{variable['name']}={variable.get('value', '')}" for variable in container.get("env") or ())
    return " ".join([*(container.get("command") or ()), *(container.get("args") or ()), *variables])
