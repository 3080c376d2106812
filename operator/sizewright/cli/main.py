"""The `sizewright` command."""

import gc
import sys
from importlib.metadata import version
from pathlib import Path
from typing import Annotated

import typer

from sizewright.cli.doctor import doctor
from sizewright.cli.explain import explain
from sizewright.cli.export.command import export
from sizewright.cli.groups import with_groups
from sizewright.cli.recommend import recommend
from sizewright.cli.report.command import report
from sizewright.cli.run import run
from sizewright.model.errors import SizewrightError

app = typer.Typer(
    no_args_is_help=True, pretty_exceptions_enable=False, context_settings={"help_option_names": ["-h", "--help"]}
)
for command in (run, recommend, explain, export, report, doctor):
    app.command()(with_groups(command))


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
    tune_collector()
    try:
        app(prog_name="kubectl sizewright" if Path(sys.argv[0]).name == "kubectl-sizewright" else "sizewright")
    except SizewrightError as error:
        sys.exit(f"sizewright: {error}")
