"""YAML text in the style of kubectl."""

import re
from typing import Any

import yaml

_DUMPER = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
_NUMBER_LIKE = re.compile(r"[-+]?(\.?[0-9][0-9_.]*([eE][-+]?[0-9]+)?|0o[0-7]+)")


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
