"""`sizewright doctor`."""

import time
from functools import cache
from itertools import chain
from typing import Annotated

import typer

from sizewright.cli.options import KubeOptions, PromOptions

_COLOURS = {"ok": "green", "warn": "yellow", "fail": "red"}


def doctor(
    *,
    namespace: Annotated[str | None, typer.Option("--namespace", "-n", help="Check one namespace, not all.")] = None,
    kube: KubeOptions,
    prom: PromOptions,
) -> None:
    """Check access, CRDs, metrics, retention and scrape interval, and say what to fix. Exits 1 if a check fails."""
    from sizewright.engine.diagnosis import caught, check_kubernetes, check_prometheus
    from sizewright.prom.survey import Survey
    from sizewright.views.terminal import styled, wrapped

    failed, api = False, cache(kube.client)
    for verdict, subject, message in chain(
        caught("Kubernetes", lambda: check_kubernetes(api(), namespace)),
        caught("Prometheus", lambda: check_prometheus(Survey(prom.client(api), int(time.time()), namespace))),
    ):
        print(styled(f"{verdict:<4}", fg=_COLOURS[verdict]), wrapped(f"{subject}: {message}", " " * 5).lstrip())
        failed |= verdict == "fail"
    if failed:
        raise typer.Exit(1)
