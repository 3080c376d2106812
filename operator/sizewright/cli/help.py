"""The text of --help. Typer's own shows Python's types, and cuts long flags to fit its boxes."""

from enum import EnumType
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import typer.core

# What a flag takes, where its type does not say.
_TAKES = {
    **dict.fromkeys(("--edit", "--chart"), "DIR"),
    **dict.fromkeys(("--selector", "--shard-selector"), "SELECTOR"),
    **dict.fromkeys(("--health-address", "--metrics-address"), "ADDRESS"),
    **dict.fromkeys(("--set", "--prometheus-label"), "KEY=VALUE"),
    **dict.fromkeys(("--prometheus-metric-name", "--prometheus-label-name"), "USUAL=YOURS"),
    "--prometheus-service": "SERVICE",
    "--prometheus-url": "URL",
    "--prometheus-header": "HEADER",
    "--min-saving": "AMOUNT",
    "--min-change": "SIZES",
    "--until": "TIME",
}


# Flags that a command shares with the others, and has no use for.
_UNUSED = {"verify": ("--stored", "--until", "--filename", "--set", "--defaults-file")}


class Command(typer.core.TyperCommand):
    def format_help(self, ctx: Any, formatter: Any) -> None:
        self.format_usage(ctx, formatter)
        self.format_help_text(ctx, formatter)
        for title, rows in self.sections(self.get_params(ctx)).items():
            with formatter.section(title):
                formatter.write_dl(rows, col_max=28)

    def sections(self, parameters: list[Any]) -> dict[str, list[tuple[str, str]]]:
        sections: dict[str, list[tuple[str, str]]] = {}
        for one in parameters:
            if any(flag in one.opts for flag in _UNUSED.get(self.name or "", ())):
                continue
            is_option = one.param_type_name == "option"
            title = getattr(one, "rich_help_panel", None) or ("Options" if is_option else "Arguments")
            name = f"{', '.join(sorted(one.opts, key=len))} {_takes(one)}".strip() if is_option else one.metavar or ""
            shows_default = is_option and one.default and not isinstance(one.default, bool)
            default = f" The default is {one.default}." if shows_default else ""
            sections.setdefault(title, []).append((name, f"{getattr(one, 'help', None) or ''}{default}"))
        return sections


def _takes(option: Any) -> str:
    kind = option.type_descriptor.annotation
    kinds = (kind, *get_args(kind))
    if option.is_flag:
        return ""
    if isinstance(kind, EnumType) or get_origin(kind) is Literal:
        return "|".join(get_args(kind) or kind)
    by_type = "FILE" if Path in kinds else "N" if int in kinds else "NAME"
    return str(option.metavar or next((_TAKES[flag] for flag in option.opts if flag in _TAKES), by_type))
