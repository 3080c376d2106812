"""`sizewright doctor`."""

import time
from collections.abc import Iterator
from functools import cache
from itertools import chain
from typing import Annotated

import typer

from sizewright.cli.options import KubeOptions, PromOptions

_COLOURS = {"ok": "green", "warn": "yellow", "fail": "red"}


def doctor(
    *,
    namespaces: Annotated[
        list[str] | None, typer.Option("--namespace", "-n", help="Check this namespace, not all. Repeatable.")
    ] = None,
    kube: KubeOptions,
    prom: PromOptions,
) -> None:
    """Check access, CRDs, metrics, retention and scrape interval, and say what to fix. Exits 1 if a check fails."""
    from sizewright.engine.diagnosis import caught, check_kubernetes, check_prometheus
    from sizewright.prom.survey import StoreProbe
    from sizewright.views.terminal import styled, wrapped

    failed, api = False, cache(kube.client)

    def checks(namespace: str | None) -> Iterator[tuple[str, str, str]]:
        yield from caught("Kubernetes", lambda: check_kubernetes(api(), namespace, time.time()))
        yield from caught(
            "Prometheus", lambda: check_prometheus(StoreProbe(prom.client(api), int(time.time()), namespace))
        )

    for verdict, subject, message in chain.from_iterable(map(checks, namespaces) if namespaces else [checks(None)]):
        print(styled(f"{verdict:<4}", fg=_COLOURS[verdict]), wrapped(f"{subject}: {message}", " " * 5).lstrip())
        failed |= verdict == "fail"
    if failed:
        raise typer.Exit(1)
