"""Sets values in YAML or JSON text at the parser's marks, so that every other character stays."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

from yaml import MappingNode, Node, ScalarNode, SequenceNode, YAMLError

from sizewright.base.documents import compose, to_yaml
from sizewright.base.errors import InputError
from sizewright.base.paths import Steps
from sizewright.gitops.manifests import ManifestFile, parse, shown
from sizewright.gitops.places import Embedded, Settings, UneditableError, Written, applied, closed, value_at

# An anchor or a tag, which a node's marks include.
_PROPERTIES = re.compile(r"(?:[&!]\S*\s*)*")
_CLOSING = re.compile(r"\s*}")
_REST_OF_LINE = re.compile(r"((?:[ \t]+[&!]\S*)*)([^\r\n]*)")
_PLAIN = re.compile(r"[0-9.]+[A-Za-z]+|(?!(?i:y|n|yes|no|on|off|true|false|null)$)[A-Za-z][\w./-]*", re.ASCII)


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
        if not one.text and _CLOSING.match(text, done):
            # What has become the last entry must lose its comma, which YAML would take, but not JSON.
            before = "".join(parts)
            parts = [before.rstrip()[:-1] if before.rstrip().endswith(",") else before]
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
    at = _end_of_entry(text, last.index, last.column, node.value[-1][1])
    lines = _block(key, value, last.column, step)
    return Splice(at, at, "".join(newline + line for line in lines), last.column)


def _dash_of(text: str, item: Node) -> tuple[int, int]:
    """Its index and its column."""
    at = text.rindex("-", 0, item.start_mark.index)
    return at, at - max(text.rfind("\n", 0, at), text.rfind("\r", 0, at)) - 1


def _end_of_item(text: str, item: Node) -> int:
    at, column = _dash_of(text, item)
    return _end_of_entry(text, at, column, item, takes_dashes=False)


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
    end = _end_of_entry(text, start, key.start_mark.column, child)
    return Splice(_end_of_line_before(text, start), end, "")


def _replace_block(text: str, key: Node, child: Node, value: Any) -> Splice:
    """An anchor and a comment on the key's line stay."""
    start = text.index(":", key.end_mark.index) + 1
    anchor, comment = _REST_OF_LINE.match(text, start).groups()  # type: ignore[union-attr]
    end = _end_of_entry(text, key.start_mark.index, key.start_mark.column, child)
    return Splice(start, end, f"{anchor} {_flow(value, False)}{comment}")


def _end_of_entry(text: str, start: int, column: int, value: Node, *, takes_dashes: bool = True) -> int:
    """By indentation, since the marks of an alias are those of its anchor. Brackets and quotes may close at any."""
    while isinstance(value, MappingNode | SequenceNode) and not value.flow_style:
        value = value.value[-1][1] if isinstance(value, MappingNode) else value.value[-1]
    is_enclosed = not isinstance(value, ScalarNode) or value.style in ("'", '"')
    lines = re.compile(r"[^\r\n]+").finditer(text, max(start, value.end_mark.index - 1) if is_enclosed else start)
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
    head = f"{' ' * column}{_flow(key, False)}:"
    if isinstance(value, dict) and value:
        return [head, *(line for name in value for line in _block(name, value[name], column + step, step))]
    if isinstance(value, list):
        return [head, *(" " * column + line for line in to_yaml(value, sort_keys=False).splitlines())]
    return [f"{head} {_flow(value, False)}"]


def _flow(value: Any, as_json: bool) -> str:
    value = closed(value)
    if isinstance(value, dict) and not as_json:
        return "{" + ", ".join(f"{_flow(key, False)}: {_flow(value[key], False)}" for key in value) + "}"
    # A bare number is a valid quantity too, but a string is what the API server stores.
    plain = isinstance(value, str) and _PLAIN.fullmatch(value)
    return str(value) if plain and not as_json else json.dumps(value)


class _Within(dict[Steps, Any]):
    """The settings inside a string of YAML."""


class Editor:
    """Its settings are anchored: each path ends at a scalar, a null, the first absent key or a new index."""

    def __init__(self, source: ManifestFile) -> None:
        self._source = source
        self._as_json = bool(re.match(r'\ufeff?[\s\[]*\{\s*"', source.text))
        # Masked at equal length, so that the marks hold for the text itself.
        masked = re.sub("[\ud800-\udfff]", "?", source.text)
        # This parser takes a tab only within a scalar, and those that it changes there are never read.
        masked = masked.replace("\t", " ").replace("\ufeff", "\n")
        self._uses: Counter[int] = Counter()
        # The last result, which is asked for twice and takes as long as reading the file.
        self._edited: dict[str, str] = {}
        try:
            self._documents = compose(masked)
            for document in self._documents:
                self._count(document)
        except (YAMLError, RecursionError) as error:
            raise UneditableError(
                f"{shown(source.path)} was not parsed: {' '.join(str(error).split())[:200]}"
            ) from None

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
        grouped, moved = self._grouped(settings)
        splices = {path: self._splice(path, value) for path, value in grouped.items()}
        located, wanted = {path: splices[moved[path]] for path in settings}, Counter(one for _, one in splices.values())
        return {
            path: f"{shown(self._source.path)}, line {node.start_mark.line + 1}: an anchor shares {path[-1]} "
            "with a place that should not take the same value"
            for path, (node, splice) in located.items()
            if wanted[splice] < self._uses[id(node)]
        }

    def edited(self, settings: Settings) -> str:
        if (key := repr(settings)) not in self._edited:
            self._edited = {key: self._checked(settings)}
        return self._edited[key]

    def _checked(self, settings: Settings) -> str:
        splices = list(
            dict.fromkeys(self._splice(path, value)[1] for path, value in self._grouped(settings)[0].items())
        )
        text = apply(self._source.text, self._separated(splices))
        with suppress(InputError):
            # A document that loses its last key is no document any more.
            found, expected = parse(text, self._source.path), applied(self._source.documents, settings)
            if list(filter(None, found)) == list(filter(None, expected)):
                return text
        raise UneditableError(f"{shown(self._source.path)} is written in a form that cannot be edited safely")

    def _separated(self, splices: list[Splice]) -> list[Splice]:
        """Keys that go into one empty `{}` need commas between them."""
        last = {one.start: one for one in splices}
        return [
            one._replace(text=f"{one.text}, ")
            if self._source.text.startswith("}", one.start) and last[one.start] != one
            else one
            for one in splices
        ]

    def _grouped(self, settings: Settings) -> tuple[Settings, dict[Steps, Steps]]:
        """Settings within one string become one setting of that string. Also the new path of each."""
        grouped: Settings = {}
        moved = {}
        for path, value in settings.items():
            depth = next(
                (n for n in range(1, len(path)) if isinstance(value_at(self._source.documents, path[:n]), Embedded)),
                None,
            )
            moved[path] = path[:depth]
            if depth:
                grouped.setdefault(path[:depth], _Within())[path[depth:]] = value
            else:
                grouped[path] = value
        return grouped, moved

    def _inner(self, path: Steps, node: Node) -> tuple[int | None, "Editor"]:
        """A literal block is YAML as it stands, so it is edited in place from the offset. Other strings have none."""
        text, start = node.value, None
        if isinstance(node, ScalarNode) and node.style == "|":
            header = re.compile(r"[^\r\n]*(\r\n?|\n)").match(self._source.text, node.start_mark.index)
            start = header.end() if header else node.end_mark.index
            text = self._source.text[start : node.end_mark.index]
        return start, Editor(replace(self._source, text=text, documents=list(value_at(self._source.documents, path))))

    def _embedded(self, path: Steps, node: Node, settings: Settings) -> tuple[Node, Splice]:
        start, inner = self._inner(path, node)
        text = inner.edited(settings)
        if start is not None:
            return node, Splice(start, node.end_mark.index, text)
        own = self._source.text[node.start_mark.index : node.end_mark.index]
        is_single = own.startswith("'") and "\n" not in text
        written = "'" + text.replace("'", "''") + "'" if is_single else json.dumps(text)
        return node, Splice(node.start_mark.index, node.start_mark.index + len(own.rstrip()), written)

    def keys(self) -> Iterator[tuple[int, Steps]]:
        """Every key of a mapping with its offset, also within literal blocks of YAML."""
        pending: list[tuple[Steps, Node]] = [((index,), one) for index, one in enumerate(self._documents)]
        while pending:
            path, node = pending.pop()
            if isinstance(node, MappingNode):
                own = [(key, child) for key, child in node.value if key.value != "<<"]
                yield from ((key.start_mark.index, (*path, str(key.value))) for key, _ in own)
                pending += [
                    ((*path, str(key.value)), child)
                    for key, child in own
                    if child.start_mark.index > key.start_mark.index
                ]
            elif isinstance(node, SequenceNode):
                pending += [((*path, index), child) for index, child in enumerate(node.value)]
            elif isinstance(value_at(self._source.documents, path), Embedded):
                start, inner = self._inner(path, node)
                if start is not None:
                    yield from ((start + at, (*path, *steps)) for at, steps in inner.keys())  # noqa: SIM118

    def _splice(self, path: Steps, value: Any) -> tuple[Node, Splice]:
        node: Any = SequenceNode("", self._documents)
        step_width = 2
        for step in path[:-1]:
            if isinstance(step, int):
                node = node.value[step]
                continue
            entry = _entry(node, str(step), merged=True)
            if entry is None:
                raise UneditableError(f"{shown(self._source.path)} is written in a form that cannot be edited safely")
            key, node = entry
            if isinstance(node, MappingNode) and node.value and node.start_mark.index > key.start_mark.index:
                step_width = max(node.value[0][0].start_mark.column - key.start_mark.column, 1)
        text, name = self._source.text, str(path[-1])
        if isinstance(value, _Within):
            return self._embedded(path, _child(node, path[-1]), value)
        value = closed(value) if value is not Written.NULL else value
        if isinstance(node, SequenceNode) and isinstance(index := path[-1], int):
            if node.flow_style and value is None:
                raise UneditableError(f"{shown(self._source.path)}: an item cannot be removed from a list in brackets")
            return node, _remove_item(text, node, index) if value is None else _add_item(
                text, node, value, self._as_json
            )
        entry = _entry(node, name, merged=False)
        if value is None:
            if entry is None:
                raise UneditableError(
                    f"{shown(self._source.path)}: {name} comes from a merge key, and cannot be removed here"
                )
            return node, remove_key(text, node, *entry)
        if entry is None:
            # A key of its own also overrides one that a merge key brings.
            return node, add_key(text, node, name, value, as_json=self._as_json, step=step_width)
        key, child = entry
        if isinstance(child, MappingNode) and not child.flow_style:
            return child, _replace_block(text, key, child, value)
        if not isinstance(child, ScalarNode):
            return child, Splice(child.start_mark.index, child.end_mark.index, json.dumps(value))
        return child, set_scalar(text, key, child, value, as_json=self._as_json)


def _child(node: Any, step: object) -> Node:
    entry = (None, node.value[step]) if isinstance(step, int) else _entry(node, str(step), merged=True)
    assert entry is not None
    return entry[1]


def _entry(node: Node, name: str, *, merged: bool) -> tuple[Node, Node] | None:
    if not isinstance(node, MappingNode):
        return None
    entries: Mapping[str, tuple[Node, Node]] = {str(key.value): (key, child) for key, child in node.value}
    if name in entries or not merged or "<<" not in entries:
        return entries.get(name)
    base = entries["<<"][1]
    bases = base.value if isinstance(base, SequenceNode) else [base]
    return next(filter(None, (_entry(one, name, merged=True) for one in bases)), None)
