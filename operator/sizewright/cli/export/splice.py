"""Changes to YAML or JSON text at the parser's marks, so that every other character stays."""

import json
import re
from collections.abc import Iterable
from typing import Any, NamedTuple

from ruamel.yaml.nodes import MappingNode, Node, ScalarNode

from sizewright.model.yamltext import to_yaml

# An anchor or a tag, which a node's marks include.
_PROPERTIES = re.compile(r"(?:[&!]\S*\s*)*")


class Splice(NamedTuple):
    start: int
    end: int
    text: str
    # Of two insertions at one place, that of the inner mapping comes first.
    indent: int = 0


def apply(text: str, splices: Iterable[Splice]) -> str:
    parts, done = [], 0
    for one in sorted(dict.fromkeys(splices), key=lambda one: (one.start, one.end, -one.indent)):
        parts += [text[done : one.start], one.text]
        done = one.end
    return "".join([*parts, text[done:]])


def set_scalar(text: str, key: Node, node: ScalarNode, value: Any, *, as_json: bool) -> Splice:
    start, end = node.start_mark.index, node.end_mark.index
    if start == end:
        # The marks of an empty value may lie beyond a comment, so it goes right after the colon.
        start = text.index(":", key.end_mark.index) + 1
        return Splice(start, start, f" {_flow(value, as_json)}")
    properties = _PROPERTIES.match(text, start, end)
    start = properties.end() if properties else start
    quote = node.style if node.style in ("'", '"') and isinstance(value, str) else None
    return Splice(start, end, f"{quote}{value}{quote}" if quote else _flow(value, as_json))


def add_key(text: str, node: MappingNode, key: str, value: Any, *, as_json: bool, step: int) -> Splice:
    newline = found[0] if (found := re.search(r"\r\n?|\n", text)) else "\n"
    if node.flow_style:
        entry = f"{_flow(key, as_json)}: {_flow(value, as_json)}"
        if not node.value:
            return Splice(node.end_mark.index - 1, node.end_mark.index - 1, entry)
        at = node.value[0][0].start_mark.index
        before = text[text.rfind(newline[-1], 0, at) + 1 : at]
        return Splice(at, at, entry + (", " if before.strip() else f",{newline}{before}"))
    last = node.value[-1][0].start_mark
    at = _end_of_entry(text, last.index, last.column)
    lines = _block(key, value, last.column, step)
    return Splice(at, at, "".join(newline + line for line in lines), last.column)


def _end_of_entry(text: str, start: int, column: int) -> int:
    """By indentation, since the marks of an alias are those of its anchor."""
    lines = re.compile(r"[^\r\n]+").finditer(text, start)
    end = next(lines).end()
    for line in lines:
        content = line[0].lstrip()
        indent = len(line[0]) - len(content)
        if content and (indent > column or (indent == column and re.match(r"-(\s|$)", content))):
            end = line.end()
        elif content and not content.startswith("#"):
            break
    return end


def _block(key: str, value: Any, column: int, step: int) -> list[str]:
    head = f"{' ' * column}{key}:"
    if isinstance(value, dict):
        return [head, *(line for name in value for line in _block(name, value[name], column + step, step))]
    if isinstance(value, list):
        return [head, *(" " * column + line for line in to_yaml(value).splitlines())]
    return [f"{head} {_flow(value, False)}"]


def _flow(value: Any, as_json: bool) -> str:
    if isinstance(value, dict) and not as_json:
        return "{" + ", ".join(f"{_flow(key, False)}: {_flow(value[key], False)}" for key in value) + "}"
    # A bare number is a valid quantity too, but a string is what the API server stores.
    plain = isinstance(value, str) and re.fullmatch(r"[0-9.]+[A-Za-z]+|[A-Za-z]{3,}", value)
    return str(value) if plain and not as_json else json.dumps(value)
