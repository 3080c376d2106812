"""Finds what a container's command line and environment say of the memory that it may take.

No reading of a spec finds every budget. What is found here can only hold a limit, and never speaks for a cut.
"""

import re
from collections.abc import Iterator
from itertools import pairwise

from sizewright.api.objects import Json
from sizewright.base.units import MIB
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

_ABOUT_MEMORY = re.compile(r"mem(?!ber)|heap|cache|buffer|space[-_]size|xm[sx]|^-m$", re.IGNORECASE)
_NO_SIZE = re.compile(r"port|ttl|time|sec|host|server|url|addr|dir(?!ectmem)|path|pass|user", re.IGNORECASE)
_OPTIONS = re.compile(r"opt|args|flags", re.IGNORECASE)
_SIZE = re.compile(r"(?P<number>[0-9]{1,15}(?:\.[0-9]{1,6})?)(?:(?P<unit>[kmgt])i?b?)?|0x(?P<hex>[0-9a-f]{1,14})")
_UNIT_IN_NAME = re.compile(r"([kmgt])i?b$", re.IGNORECASE)
_REFERENCE = re.compile(r"\$\((\w+)\)|\$\{(\w+)\}|\$(\w+)")
# A number without a unit is taken for bytes from here on, and else for MiB.
_LEAST_BYTES = 16 * MIB


def parse_runtime(container: Json) -> Json:
    """The fields of a Container."""
    if not any(map(container.get, ("command", "args", "env", "envFrom"))):
        return {}
    text = _text(container)
    # The largest, since which of several settings wins depends on the image's start script.
    heap = max(map(_heap, _SETTING.finditer(text)), default=None)
    settings = list(_memory_settings(text))
    return {
        "heap": heap,
        "sized_by_limit": _limit_reader(container, "" if heap else text),
        "budget": _total(settings),
        "unread_setting": next(_unread(container, settings), None),
    }


def _heap(match: re.Match[str]) -> Heap:
    number, unit = (match["mib"], "m") if match["mib"] else (match["number"], match["unit"].lower() or "b")
    return Heap(int(number) * 1024 ** "bkmgt".index(unit), match[0])


def _limit_reader(container: Json, text: str) -> str | None:
    """The setting by which the heap follows the memory limit, so that a lower limit is a smaller heap."""
    for variable in container.get("env") or ():
        if ((variable.get("valueFrom") or {}).get("resourceFieldRef") or {}).get("resource") == "limits.memory":
            return f"{variable['name']} from limits.memory"
    if share := _SHARE_OF_LIMIT.search(text):
        return share[0]
    return "no -Xmx for its JVM" if _JVM.search(text) else None


def _memory_settings(text: str) -> Iterator[tuple[str, str]]:
    """Names and values, as in `--maxmemory 4gb`, `CACHE_MB=512` or `-Xms4g`."""
    words = re.sub(r"(-Xm[sx])", r" \1=", re.sub("[\"']", " ", text)).split()
    for word, following in pairwise([*words, ""]):
        *names, value = word.split("=") if "=" in word else (word, following) if word.startswith("-") else ("", "")
        if _ABOUT_MEMORY.search(name := names[-1]) and not _NO_SIZE.search(name):
            yield name, value


def _total(settings: list[tuple[str, str]]) -> Heap | None:
    """A heap, a cache and a second process may each fill up. Counting one twice can only hold the limit higher."""
    has_ceiling = any(name == "-Xmx" for name, _ in settings)
    found = list(filter(None, (_budget(*one) for one in settings if not (has_ceiling and one[0] == "-Xms"))))
    words = " and ".join(one.setting for one in sorted(found, reverse=True)[:3])
    return Heap(sum(one.size_bytes for one in found), words) if found else None


def _budget(name: str, value: str) -> Heap | None:
    if not (size := _SIZE.fullmatch(value.lower())):
        return None
    number = int(size["hex"], 16) if size["hex"] else float(size["number"])
    if unit := size["unit"] or next(iter(_UNIT_IN_NAME.findall(name)), "").lower():
        number *= 1024 ** "bkmgt".index(unit)
    elif not (name.startswith("-") or name[:1].isupper()):
        # Neither a flag nor a variable, so a bare number could be anything.
        return None
    elif number < _LEAST_BYTES:
        number *= MIB
    return Heap(int(number), f"{name[:60]} to {value}")


def _unread(container: Json, settings: list[tuple[str, str]]) -> Iterator[str]:
    """Secrets and ConfigMaps are never read."""
    yield from (f"{name[:60]} from a variable" for name, value in settings if "$" in value)
    for variable in container.get("env") or ():
        name, source = variable["name"], variable.get("valueFrom") or {}
        is_telling = (_ABOUT_MEMORY.search(name) and not _NO_SIZE.search(name)) or _OPTIONS.search(name)
        if is_telling and source.keys() - {"fieldRef", "resourceFieldRef"}:
            yield f"{name} from another object"
    yield from ("its environment from another object" for _ in container.get("envFrom") or ())


def _text(container: Json) -> str:
    known = {one["name"]: str(one["value"]) for one in container.get("env") or () if "value" in one}
    variables = (f"{one['name']}={known.get(one['name'], '')}" for one in container.get("env") or ())
    text = " ".join([*(container.get("command") or ()), *(container.get("args") or ()), *variables])
    # Only short values can be sizes, and long ones could multiply the text.
    short = {name: value for name, value in known.items() if len(value) <= 20}
    return _REFERENCE.sub(lambda match: short.get(match[match.lastindex or 0], match[0]), text)
