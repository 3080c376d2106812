"""Sets values in YAML or JSON text at the parser's marks, so that every other character stays."""

import json
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import reduce
from operator import getitem
from typing import Any, NamedTuple

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from sizewright.base.documents import to_yaml
from sizewright.base.errors import InputError
from sizewright.base.paths import Steps
from sizewright.gitops.manifests import Source, UneditableError, parse

# An anchor or a tag, which a node's marks include.
_PROPERTIES = re.compile(r"(?:[&!]\S*\s*)*")
# Paths from the list of a file's documents. Each ends at a scalar, a null or the first absent key.
Settings = dict[Steps, Any]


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
    newline = _newline(text)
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


def _dash_of(text: str, item: Node) -> tuple[int, int]:
    """Its index and its column."""
    at = text.rindex("-", 0, item.start_mark.index)
    return at, at - max(text.rfind("\n", 0, at), text.rfind("\r", 0, at)) - 1


def _end_of_item(text: str, item: Node) -> int:
    at, column = _dash_of(text, item)
    return _end_of_entry(text, at, column, takes_dashes=False)


def _add_item(text: str, node: SequenceNode, value: Any, as_json: bool) -> Splice:
    if node.flow_style:
        at = node.value[-1].end_mark.index
        return Splice(at, at, f", {_flow(value, as_json)}")
    at, (_, column) = _end_of_item(text, node.value[-1]), _dash_of(text, node.value[-1])
    lines = to_yaml([value], sort_keys=False).splitlines()
    return Splice(at, at, "".join(_newline(text) + " " * column + line for line in lines), column)


def _remove_item(text: str, node: SequenceNode, index: int) -> Splice:
    return Splice(
        _end_of_line_before(text, _dash_of(text, node.value[index])[0]), _end_of_item(text, node.value[index]), ""
    )


def _newline(text: str) -> str:
    return found[0] if (found := re.search(r"\r\n?|\n", text)) else "\n"


def _end_of_line_before(text: str, at: int) -> int:
    """A removal begins there, so that the last line of a file needs no line end of its own."""
    return len(text[:at].rstrip(" ").removesuffix("\n").removesuffix("\r"))


def remove_key(text: str, node: MappingNode, key: Node, child: Node) -> Splice:
    start, end = key.start_mark.index, child.end_mark.index
    if node.flow_style:
        if following := re.compile(r"\s*,\s*").match(text, end):
            return Splice(start, following.end(), "")
        return Splice(len(text[:start].rstrip().removesuffix(",")) if len(node.value) > 1 else start, end, "")
    end = _end_of_entry(text, start, key.start_mark.column)
    return Splice(_end_of_line_before(text, start), end, "")


def _end_of_entry(text: str, start: int, column: int, *, takes_dashes: bool = True) -> int:
    """By indentation, since the marks of an alias are those of its anchor."""
    lines = re.compile(r"[^\r\n]+").finditer(text, start)
    end = next(lines).end()
    for line in lines:
        content = line[0].lstrip()
        indent = len(line[0]) - len(content)
        if content and (indent > column or (indent == column and takes_dashes and re.match(r"-(\s|$)", content))):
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


class Editor:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._as_json = bool(re.match(r'\ufeff?[\s\[]*\{\s*"', source.text))
        # Masked at equal length, so that the marks hold for the text itself.
        masked = re.sub("[\ud800-\udfff]", "?", source.text)
        if self._as_json:
            masked = masked.replace("\t", " ")
        self._uses: Counter[int] = Counter()
        try:
            with warnings.catch_warnings(action="ignore"):
                self._documents: list[Node] = list(YAML(typ="safe", pure=True).compose_all(masked))
            for document in self._documents:
                self._count(document)
        except (YAMLError, RecursionError) as error:
            raise UneditableError(f"{source.path} was not parsed: {' '.join(str(error).split())[:200]}") from None

    def _count(self, node: Node) -> None:
        self._uses[id(node)] += 1
        if isinstance(node, MappingNode):
            for _, child in node.value:
                self._count(child)
        elif isinstance(node, SequenceNode):
            for child in node.value:
                self._count(child)

    def shared(self, settings: Settings) -> dict[Steps, str]:
        """The settings that would also change another place, each with the reason."""
        located = {path: self._splice(path, value) for path, value in settings.items()}
        wanted = Counter(splice for _, splice in located.values())
        return {
            path: f"{self._source.path}, line {node.start_mark.line + 1}: an anchor shares {path[-1]} "
            "with a place that should not take the same value"
            for path, (node, splice) in located.items()
            if wanted[splice] < self._uses[id(node)]
        }

    def edited(self, settings: Settings) -> str:
        splices = list(dict.fromkeys(self._splice(path, value)[1] for path, value in settings.items()))
        text = apply(self._source.text, self._separated(splices))
        expected = _unshared(self._source.documents)
        # Removals come last, and from the end, so that no index moves before it is used.
        removals = sorted((path for path, value in settings.items() if value is None), key=repr, reverse=True)
        for path in (*(path for path in settings if path not in removals), *removals):
            at = reduce(getitem, path[:-1], expected)
            if settings[path] is None:
                del at[path[-1]]
            elif isinstance(at, list) and path[-1] == len(at):
                at.append(settings[path])
            else:
                at[path[-1]] = settings[path]
        try:
            if parse(text, self._source.path) == expected:
                return text
        except InputError:
            pass
        raise UneditableError(f"{self._source.path} is written in a form that cannot be edited safely")

    def _separated(self, splices: list[Splice]) -> list[Splice]:
        """Keys that go into one empty `{}` need commas between them."""
        last = {one.start: one for one in splices}
        return [
            one._replace(text=f"{one.text}, ")
            if self._source.text.startswith("}", one.start) and last[one.start] != one
            else one
            for one in splices
        ]

    def _splice(self, path: Steps, value: Any) -> tuple[Node, Splice]:
        node: Any = SequenceNode("", self._documents)
        step_width = 2
        for step in path[:-1]:
            if isinstance(step, int):
                node = node.value[step]
                continue
            entry = _entry(node, str(step), merged=True)
            if entry is None:
                raise UneditableError(f"{self._source.path} is written in a form that cannot be edited safely")
            key, node = entry
            if isinstance(node, MappingNode) and node.value and node.start_mark.index > key.start_mark.index:
                step_width = max(node.value[0][0].start_mark.column - key.start_mark.column, 1)
        text, name = self._source.text, str(path[-1])
        if isinstance(node, SequenceNode) and isinstance(index := path[-1], int):
            if node.flow_style and value is None:
                raise UneditableError(f"{self._source.path}: an item cannot be removed from a list in brackets")
            return node, _remove_item(text, node, index) if value is None else _add_item(
                text, node, value, self._as_json
            )
        entry = _entry(node, name, merged=False)
        if value is None:
            if entry is None:
                raise UneditableError(f"{self._source.path}: {name} comes from a merge key, and cannot be removed here")
            return node, remove_key(text, node, *entry)
        if entry is None:
            # A key of its own also overrides one that a merge key brings.
            return node, add_key(text, node, name, value, as_json=self._as_json, step=step_width)
        key, child = entry
        if not isinstance(child, ScalarNode):
            return child, Splice(child.start_mark.index, child.end_mark.index, json.dumps(value))
        return child, set_scalar(text, key, child, value, as_json=self._as_json)


def _entry(node: Node, name: str, *, merged: bool) -> tuple[Node, Node] | None:
    if not isinstance(node, MappingNode):
        return None
    entries: Mapping[str, tuple[Node, Node]] = {str(key.value): (key, child) for key, child in node.value}
    if name in entries or not merged or "<<" not in entries:
        return entries.get(name)
    base = entries["<<"][1]
    bases = base.value if isinstance(base, SequenceNode) else [base]
    return next(filter(None, (_entry(one, name, merged=True) for one in bases)), None)


def _unshared(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _unshared(child) for key, child in value.items()}
    return [_unshared(child) for child in value] if isinstance(value, list) else value
