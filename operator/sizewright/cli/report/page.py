"""Puts content, style and script into one HTML document."""

import base64
import hashlib
from importlib.resources import files

import jinja2

from sizewright.model.api import Json

# In the order in which they depend on each other.
_SCRIPTS = ("dom.js", "chart.js", "detail.js", "table.js")


def render(content: Json) -> str:
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    style, script = _asset("report.css"), "\n".join(['"use strict";', *map(_asset, _SCRIPTS)])
    # Should text ever get through as markup, it could neither run nor fetch anything.
    policy = f"default-src 'none'; base-uri 'none'; style-src {_digest(style)}; script-src {_digest(script)}"
    return environment.from_string(_asset("report.html")).render(**content, style=style, script=script, policy=policy)


def _asset(name: str) -> str:
    return (files("sizewright.cli.report") / "assets" / name).read_text(encoding="utf-8")


def _digest(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
