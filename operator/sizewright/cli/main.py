"""The `sizewright` command."""

import dataclasses
import functools
import gc
import inspect
import os
import sys
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Any

import typer
import typer.main

from sizewright.base.errors import SizewrightError
from sizewright.cli.bill import bill
from sizewright.cli.doctor import doctor
from sizewright.cli.explain import explain
from sizewright.cli.export import export
from sizewright.cli.help import Command
from sizewright.cli.operate import run
from sizewright.cli.recommend import recommend
from sizewright.cli.report import report
from sizewright.cli.verify import verify

app = typer.Typer(
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

# kubectl's directives: offer file names, or do not.
_FILES, _NO_FILES = ":0", ":4"


def _print_version(wanted: bool) -> None:
    if wanted:
        print(version("sizewright"))
        raise typer.Exit


@app.callback()
def _root(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Recommends requests, replicas and autoscalers from Prometheus history.

    Settings can also be given as variables: --prometheus-url is SIZEWRIGHT_PROMETHEUS_URL.
    """


def tune_collector() -> None:
    """Replies become many short-lived containers, which the default threshold would rescan constantly."""
    gc.set_threshold(50_000)


def main() -> None:
    # Our arrays are small, so BLAS's further threads would only spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    tune_collector()
    try:
        app(prog_name="kubectl sizewright" if Path(sys.argv[0]).name == "kubectl-sizewright" else "sizewright")
    except SizewrightError as error:
        sys.exit(f"sizewright: {error}")
    finally:
        # Python would search everything for cycles once more, only to end.
        gc.freeze()


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Lets commands share options: a parameter whose type is a dataclass stands for that class's fields."""
    groups: dict[str, Any] = {}
    parameters: list[inspect.Parameter] = []
    for parameter in inspect.signature(command).parameters.values():
        if dataclasses.is_dataclass(parameter.annotation):
            groups[parameter.name] = parameter.annotation
            parameters += inspect.signature(groups[parameter.name]).parameters.values()
        else:
            parameters.append(parameter)

    @functools.wraps(command)
    def expanded(**values: Any) -> None:
        for name, group in groups.items():
            values[name] = group(**{field.name: values.pop(field.name) for field in dataclasses.fields(group)})
        command(**values)

    keyword_only = [parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY) for parameter in parameters]
    expanded.__signature__ = inspect.Signature(keyword_only)  # type: ignore[attr-defined]
    expanded.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return expanded


def complete_for_kubectl() -> None:
    """kubectl asks a program named kubectl_complete-sizewright."""
    *before, typed = sys.argv[1:] or [""]
    commands = getattr(typer.main.get_command(app), "commands", {})
    candidates = [] if before else list(commands)
    if before and before[0] in commands and typed.startswith("-"):
        candidates = [
            flag for parameter in commands[before[0]].params for flag in parameter.opts if flag.startswith("--")
        ]
    print(*(one for one in candidates if one.startswith(typed)), _NO_FILES if candidates else _FILES, sep="\n")


for command in (run, recommend, bill, explain, export, verify, report, doctor):
    app.command(cls=Command)(with_groups(command))
