"""Flux's postBuild variables, as far as the repository has their values."""

import re
from collections.abc import Mapping
from typing import Any

_USE = re.compile(r"\$(\$)(?=\{)|\$\{(\w+)(?::?[=-]([^{}]*))?\}")
_SWITCH = "kustomize.toolkit.fluxcd.io/substitute"


def uses(text: str) -> list[str]:
    return [found[2] for found in _USE.finditer(text) if found[2]]


def substituted(body: Any, variables: Mapping[str, str]) -> Any:
    """One without a known value or a default stays as it is written."""
    metadata = body["metadata"]
    if any((metadata.get(key) or {}).get(_SWITCH) == "disabled" for key in ("labels", "annotations")):
        return body
    return _within(body, variables)


def _within(value: Any, variables: Mapping[str, str]) -> Any:
    if isinstance(value, dict):
        return {
            _text(key, variables) if isinstance(key, str) else key: _within(one, variables)
            for key, one in value.items()
        }
    if isinstance(value, list):
        return type(value)(_within(one, variables) for one in value)
    if not isinstance(value, str) or (text := _text(value, variables)) == value:
        return value
    # Flux substitutes in the text of the manifest, so a bare number becomes one.
    return int(text) if re.fullmatch(r"0|[1-9]\d*", text, re.ASCII) else {"true": True, "false": False}.get(text, text)


def _text(text: str, variables: Mapping[str, str]) -> str:
    def value(found: re.Match[str]) -> str:
        default = found[0] if found[3] is None else found[3]
        return found[1] or variables.get(found[2]) or variables.get(found[2], default) or found[3] or ""

    return _USE.sub(value, text) if "${" in text else text
