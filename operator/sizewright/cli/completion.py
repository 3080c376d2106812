"""Completion for `kubectl sizewright`, which kubectl asks of a program named kubectl_complete-sizewright."""

import sys

import typer.main

from sizewright.cli.main import app

# kubectl's directives: offer file names, or do not.
_FILES, _NO_FILES = ":0", ":4"


def complete_for_kubectl() -> None:
    *before, typed = sys.argv[1:] or [""]
    commands = getattr(typer.main.get_command(app), "commands", {})
    candidates = [] if before else list(commands)
    if before and before[0] in commands and typed.startswith("-"):
        candidates = [
            flag for parameter in commands[before[0]].params for flag in parameter.opts if flag.startswith("--")
        ]
    print(*(one for one in candidates if one.startswith(typed)), _NO_FILES if candidates else _FILES, sep="\n")
