"""Sets values in one file, unless an anchor shares them with something that should not change."""

import json
import re
import warnings
from collections import Counter
from collections.abc import Mapping
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from sizewright.cli.export.change import Steps
from sizewright.cli.export.manifests import Source, UneditableError, parse
from sizewright.cli.export.settings import Settings
from sizewright.cli.export.splice import Splice, add_key, apply, set_scalar
from sizewright.model.errors import InputError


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
        for path, value in settings.items():
            at = expected
            for step in path[:-1]:
                at = at[step]
            at[path[-1]] = value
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
        entry = _entry(node, name, merged=False)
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
