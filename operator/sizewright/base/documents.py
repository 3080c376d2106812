"""Reads YAML or JSON as people save it, and writes YAML in the style of kubectl."""

import codecs
import re
import sys
from pathlib import Path
from typing import Any

import orjson
import yaml

from sizewright.base.errors import InputError, Reason

MAX_FILE_BYTES = 8 * 2**20
MAX_DEPTH = 64
# Aliases let a small file stand for a huge one.
_MOST_ALIASED_NODES = 200_000
_TEXT_TAGS = ("timestamp", "value")
_DUMPER = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
_NUMBER_LIKE = re.compile(r"[-+]?(\.?[0-9][0-9_.]*([eE][-+]?[0-9]+)?|0o[0-7]+)")


class _LenientLoader(getattr(yaml, "CSafeLoader", yaml.SafeLoader)):  # type: ignore[misc]
    pass


class _Loader(_LenientLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        """A key that is given twice is ambiguous, so it is refused."""
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.value != "<<":
                if key.value in seen:
                    raise yaml.MarkedYAMLError(
                        problem=f"the key {key.value} is given twice", problem_mark=key.start_mark
                    )
                seen.add(key.value)
        return super().construct_mapping(node, deep)


class _Redefining(yaml.composer.Composer):
    """YAML lets an anchor be defined again, which PyYAML's own composers refuse."""

    def compose_node(self: Any, parent: Any, index: Any) -> Any:
        self.__dict__.setdefault("anchors", {})
        if not self.check_event(yaml.AliasEvent):
            self.anchors.pop(self.peek_event().anchor, None)
        return yaml.composer.Composer.compose_node(self, parent, index)


_REDEFINING = {
    one: type(one.__name__, (_Redefining, one), {"__init__": one.__init__}) for one in (_LenientLoader, _Loader)
}

# Kubernetes keeps dates as text.
for _tag in _TEXT_TAGS:
    _LenientLoader.add_constructor(f"tag:yaml.org,2002:{_tag}", _LenientLoader.construct_scalar)


def file_error(source: object, message: str) -> InputError:
    return InputError(Reason.INVALID_FILE, f"{source}: {message}")


def read_documents(path: Path) -> list[object]:
    """Those of a file, or of standard input for `-`."""
    return parse_documents(read_text(path), path)


def read_text(path: Path, *, max_bytes: int = MAX_FILE_BYTES) -> str:
    try:
        with sys.stdin.buffer if str(path) == "-" else path.open("rb") as file:
            content = file.read(max_bytes + 1)
    except OSError as error:
        raise file_error(path, error.strerror or "cannot be read") from None
    if len(content) > max_bytes:
        raise file_error(path, f"is larger than the limit of {max_bytes >> 20} MiB")
    # PowerShell's `>` writes UTF-16.
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return content.decode("utf-16", errors="replace")
    # Names and keys are ASCII, so text in a legacy encoding can only be in comments and annotations.
    return content.decode("utf-8-sig", errors="replace")


def parse_documents(text: str, source: object, *, is_lenient: bool = False) -> list[object]:
    """Lenient reading lets the last of two equal keys win, as Helm does."""
    try:
        return [orjson.loads(text)]
    except orjson.JSONDecodeError:
        return _yaml_documents(text, source, _LenientLoader if is_lenient else _Loader)


def unpack(documents: list[Any], source: object) -> list[dict[str, Any]]:
    """The mappings among the documents, with lists of any kind opened."""
    objects: list[dict[str, Any]] = []
    for number, document in enumerate(documents, start=1):
        items = document
        if isinstance(document, dict):
            items = (
                (document["items"] or [])
                if str(document.get("kind")).endswith("List") and "items" in document
                else [document]
            )
        if document is not None and not (isinstance(items, list) and all(isinstance(item, dict) for item in items)):
            raise file_error(source, f"document {number} is not a mapping of fields, or a list of them")
        objects += items or []
    return objects


def without_nulls(value: object, depth: int = 1) -> object:
    """The API server takes an empty field as an absent one."""
    if isinstance(value, dict) and depth:
        return {key: without_nulls(item, depth - 1) for key, item in value.items() if item is not None}
    return value


def _without_idle_tabs(text: str) -> str:
    """Tabs on a line that holds at most a comment, which PyYAML refuses."""
    return re.sub(r"(?m)^\t[ \t]*(?=#|\r?$)", lambda found: " " * len(found[0]), text) if "\t" in text else text


def _yaml_documents(text: str, source: object, loader: Any) -> list[Any]:
    # Files that were joined with `cat` have byte-order marks in the middle.
    text = text.replace("\ufeff", "")
    text = _without_idle_tabs(text)
    try:
        return list(yaml.load_all(text, Loader=_REDEFINING[loader] if _check_size(text, source) else loader))
    except yaml.MarkedYAMLError as error:
        line = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        raise file_error(source, f"{line}not valid YAML: {error.problem}") from None
    # A value that does not fit its tag, such as `!!bool x`, fails inside PyYAML's constructors.
    except (yaml.YAMLError, ValueError, LookupError, AttributeError, TypeError) as error:
        raise file_error(source, f"not valid YAML: {error}") from None


def compose(text: str) -> list[yaml.Node]:
    """The documents with the places of their parts. Raises yaml.YAMLError."""
    return list(yaml.compose_all(text, Loader=_REDEFINING[_Loader]))


def _check_size(text: str, source: object) -> bool:
    """Works on events, before anything is built. Returns whether there are anchors."""
    nodes, aliased, has_anchors = 0, 0, False
    anchored: dict[str, int] = {}
    open_collections: list[tuple[str | None, int]] = []
    for event in yaml.parse(text, Loader=_Loader):
        if isinstance(event, yaml.CollectionStartEvent):
            open_collections.append((event.anchor, nodes))
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = open_collections.pop()
            anchored[anchor or ""] = nodes - start
        elif isinstance(event, yaml.AliasEvent):
            if any(anchor == event.anchor for anchor, _ in open_collections):
                raise file_error(source, f"its anchor {event.anchor} holds itself")
            nodes += anchored.get(event.anchor or "", 1)
            aliased += anchored.get(event.anchor or "", 1)
        nodes, has_anchors = nodes + 1, has_anchors or bool(getattr(event, "anchor", None))
        if len(open_collections) > MAX_DEPTH:
            raise file_error(source, f"is nested deeper than the limit of {MAX_DEPTH} levels")
        if aliased > _MOST_ALIASED_NODES:
            raise file_error(source, f"has aliases that expand to more than {_MOST_ALIASED_NODES} values")
    return has_anchors


class _Dumper(_DUMPER):  # type: ignore[misc,valid-type]
    def ignore_aliases(self, data: object) -> bool:
        return True


def _represent_text(dumper: Any, text: str) -> Any:
    # Kubernetes reads these as booleans or numbers, although PyYAML would not.
    looks_typed = text in ("y", "Y", "n", "N") or _NUMBER_LIKE.fullmatch(text)
    return dumper.represent_scalar(
        "tag:yaml.org,2002:str", text, style="|" if "\n" in text else "'" if looks_typed else None
    )


_Dumper.add_representer(str, _represent_text)


def to_yaml(value: object, *, sort_keys: bool = True) -> str:
    """Two-space indent, and list dashes not indented."""
    return str(yaml.dump(value, Dumper=_Dumper, sort_keys=sort_keys, width=10_000, allow_unicode=True))
