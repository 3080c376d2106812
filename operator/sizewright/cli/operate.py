"""`sizewright run`."""

import logging
import signal
import sys
from typing import Annotated, Literal

from sizewright.api.recommendation import AdoptionType
from sizewright.api.selectors import parse_selector
from sizewright.base.errors import InputError, Reason
from sizewright.cli.options import (
    DefaultsPath,
    KubeOptions,
    PricesPath,
    PromOptions,
    SystemNamespace,
    build_services,
    setting,
)
from sizewright.controller.operator_settings import OperatorSettings

_USUAL = OperatorSettings()


def run(
    *,
    kube: KubeOptions,
    prom: PromOptions,
    defaults_file: DefaultsPath = None,
    prices: PricesPath = None,
    system_namespace: SystemNamespace = _USUAL.system_namespace,
    watch_namespace: Annotated[str | None, setting("--watch-namespace", "Serve only this namespace.")] = None,
    shard_selector: Annotated[str, setting("--shard-selector", "Serve only the Analytics with these labels.")] = "",
    adoption_type: Annotated[
        AdoptionType, setting("--adoption-type", "Where else the advice of a new Recommendation is written.")
    ] = _USUAL.adoption_type,
    workers: Annotated[int, setting("--workers", "How many Analytics may run at once.", min=1)] = _USUAL.workers,
    follow_seconds: Annotated[
        int, setting("--follow-seconds", "How often to look for applied advice between runs; 0 is never.", min=0)
    ] = _USUAL.follow_seconds,
    cache_mib: Annotated[int, setting("--cache-mib", "Memory for history that later runs reuse.", min=0)] = 256,
    leader_elect: Annotated[bool, setting("--leader-elect", "Run Analytics only while holding a Lease.")] = False,
    leader_elect_namespace: Annotated[
        str | None, setting("--leader-elect-namespace", "Where the Lease is; by default, the pod's namespace.")
    ] = None,
    health_address: Annotated[
        str, setting("--health-address", "HOST:PORT for /healthz and /readyz, or off.")
    ] = _USUAL.health_address,
    metrics_address: Annotated[
        str, setting("--metrics-address", "HOST:PORT for /metrics, or off.")
    ] = _USUAL.metrics_address,
    log_level: Annotated[
        Literal["debug", "info", "warning", "error"],
        setting("--log-level", "Log only messages of this level or above."),
    ] = "info",
    log_format: Annotated[
        Literal["text", "json"], setting("--log-format", "With json, each line of the log is one object.")
    ] = "text",
) -> None:
    """Run the operator."""
    # Until kopf takes the signal over.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    from sizewright.config.defaults import DefaultsFile
    from sizewright.controller.process import run_operator

    try:
        parse_selector(shard_selector)
    except ValueError as error:
        raise InputError(Reason.INVALID_SETTING, f"--shard-selector: {error}") from None
    _configure_logging(log_level, log_format)
    settings = OperatorSettings(
        system_namespace=system_namespace,
        watch_namespace=watch_namespace,
        shard_selector=shard_selector,
        adoption_type=adoption_type,
        workers=workers,
        follow_seconds=follow_seconds,
        leader_elect=leader_elect,
        leader_elect_namespace=leader_elect_namespace,
        health_address=health_address,
        metrics_address=metrics_address,
    )
    run_operator(
        build_services(kube, prom, defaults=DefaultsFile(defaults_file, prices), cache_mib=cache_mib), settings
    )


def _configure_logging(level: str, form: str) -> None:
    from pythonjsonlogger.json import JsonFormatter

    handler = logging.StreamHandler()
    if form == "json":
        names = {"levelname": "level", "name": "logger"}
        handler.setFormatter(JsonFormatter("%(levelname)s %(name)s %(message)s", rename_fields=names, timestamp=True))
    logging.basicConfig(
        level=logging.WARNING, format="%(asctime)s %(levelname)s %(name)s: %(message)s", handlers=[handler]
    )
    logging.captureWarnings(True)
    # The libraries stay at warning: their debug lines can hold credentials.
    logging.getLogger("sizewright").setLevel(level.upper())
