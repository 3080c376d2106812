"""Expands the ApplicationSets of Argo CD whose generators need no cluster."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from sizewright.api.objects import Json
from sizewright.api.selectors import LabelSelector
from sizewright.gitops.helm.chart import evaluate, merged
from sizewright.gitops.helm.spec import listed
from sizewright.gitops.manifests import parse
from sizewright.gitops.places import UneditableError, closed, opened, value_at, walk
from sizewright.gitops.remotes import GitSource
from sizewright.gitops.workspace import Workspace

_TAG = re.compile(r"\{\{\s*([^{}]+?)\s*\}\}")
# Helm's functions are those of Argo CD, but for a few.
_EACH = (
    "{{ $all := list }}{{ range $p := .Values.each }}{{ range $.Values.texts }}"
    "{{ $all = append $all (tpl . $p) }}{{ end }}{{ end }}{{ toJson $all }}"
)


class Expansion:
    def __init__(self, work: Workspace, body: Json) -> None:
        self._work, self._spec = work, merged(closed(body.get("spec")))
        self._is_go = bool(self._spec.get("goTemplate"))

    def applications(self) -> list[Json]:
        """Raises UneditableError with the reason why they cannot be known."""
        found, head = [], {"apiVersion": "argoproj.io/v1alpha1", "kind": "Application"}
        for generator in map(merged, listed(self._spec.get("generators"))):
            own = next((one["template"] for one in generator.values() if value_at(one, ("template",))), None)
            parts = [merged(self._spec.get("template"), own), self._spec.get("templatePatch") or ""]
            for template, patch in self._rendered(parts, self._parameters(generator)):
                found.append(opened(merged(template, *parse(patch, "its templatePatch"), head)))
        return [one for one in found if isinstance(one.get("metadata"), dict)]

    def _rendered(self, template: Any, each: list[Json]) -> list[Any]:
        texts = list(dict.fromkeys(one for _, one in walk(template) if isinstance(one, str) and "{{" in one))
        if self._is_go and texts and each:
            # Only Argo CD has normalize, which leaves the usual names as they are.
            plain = [re.sub(r"\bnormalize\b", "lower", one) for one in texts]
            results = iter(evaluate(self._work.sandbox, _EACH, {"each": each, "texts": plain}))
        else:
            results = (_filled(text, _flat(one)) for one in each for text in texts)
        return [_replaced(template, {text: next(results) for text in texts}) for _ in each]

    def _parameters(self, generator: Json) -> list[Json]:
        kind = next((key for key in generator if key != "selector"), "")
        own = merged(generator.get(kind))
        parts = [merged(one) for one in listed(own.get("generators"))]
        if kind == "list":
            found = [
                merged(one)
                for one in (
                    *listed(own.get("elements")),
                    *listed(next(iter(parse(own.get("elementsYaml") or "", "elementsYaml")), None)),
                )
            ]
        elif kind == "git":
            found = list(self._of_git(own))
            values = self._rendered(merged(own.get("values")), found)
            found = [merged(one, {"values": more}) for one, more in zip(found, values, strict=True)]
        elif kind == "matrix" and len(parts) == 2:
            firsts = self._parameters(parts[0])
            seconds = zip(firsts, self._rendered(parts[1], firsts), strict=True)
            found = [merged(other, first) for first, second in seconds for other in self._parameters(second)]
        elif kind == "merge" and parts:
            found, *overrides = map(self._parameters, parts)
            keys = listed(own.get("mergeKeys"))
            for other in (one for each in overrides for one in each):
                found = [
                    merged(one, other) if all(_flat(one).get(key) == _flat(other).get(key) for key in keys) else one
                    for one in found
                ]
        else:
            raise UneditableError(f"its generator {kind} needs a cluster or a server")
        try:
            selector = LabelSelector.model_validate(merged(generator.get("selector")))
        except ValidationError:
            raise UneditableError("the selector of a generator cannot be read") from None
        return [one for one in found if selector.matches(_flat(one))]

    def _of_git(self, generator: Json) -> Iterator[Json]:
        work, prefix = self._work, generator.get("pathParamPrefix")
        source = GitSource(str(generator.get("repoURL") or ""), str(generator.get("revision") or ""))
        if objection := work.remotes.objection(source, "its generator"):
            raise objection
        top, of_files = work.files.top or work.files.root, "files" in generator
        entries = [merged(one) for one in listed(generator.get("files" if of_files else "directories"))]

        def matching(*, exclude: bool) -> set[Path]:
            patterns = [
                str(one.get("path")).removeprefix("./") for one in entries if bool(one.get("exclude")) == exclude
            ]
            if of_files:
                names = (one.relative_to(top) for one in work.files.paths)
                return {
                    one
                    for one in names
                    for own in patterns
                    if fnmatchcase(one.as_posix(), own) or fnmatchcase(one.as_posix(), own.replace("**/", ""))
                }
            paths = (
                one.relative_to(top)
                for own in patterns
                if own.strip("./")
                for one in top.glob(own.lstrip("/"))
                if one.is_dir()
            )
            return {one for one in paths if not any(part.startswith(".") for part in one.parts)}

        for path in sorted(matching(exclude=False) - matching(exclude=True)):
            directory, read = path.parent if of_files else path, work.files.read(top / path) if of_files else None
            facts: Json = {"path": directory.as_posix(), "basename": directory.name, "segments": list(directory.parts)}
            facts |= {"filename": path.name} if of_files else {}
            facts |= {
                f"{key}Normalized": re.sub(r"[^a-z0-9.-]", "-", facts[key].lower()).strip("-.")
                for key in facts.keys() & {"basename", "filename"}
            }
            content = closed(next(iter(read.documents), None)) if read else None
            for one in content if isinstance(content, list) else [content]:
                yield merged(one, {prefix: {"path": facts}} if prefix else {"path": facts})


def _flat(parameters: Json) -> dict[str, str]:
    """Under the names that they have without goTemplate."""
    flat = {}
    for path, value in walk(parameters):
        if not isinstance(value, dict | list):
            name = re.sub(r"\bpath\.segments\.(\d+)$", r"path[\1]", ".".join(map(str, path)))
            flat[re.sub(r"\bpath\.path$", "path", name)] = str(value).lower() if isinstance(value, bool) else str(value)
    return flat


def _filled(text: str, parameters: dict[str, str]) -> str:
    return _TAG.sub(lambda found: parameters.get(found[1], found[0]), text)


def _replaced(value: Any, texts: dict[str, str]) -> Any:
    if isinstance(value, dict):
        return {key: _replaced(child, texts) for key, child in value.items()}
    if isinstance(value, list):
        return [_replaced(child, texts) for child in value]
    return texts.get(value, value) if isinstance(value, str) else value
