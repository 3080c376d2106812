"""`sizewright run`."""

import logging
from typing import Annotated, Literal

from sizewright.cli.options import KubeOptions, PromOptions, SystemNamespace, build_services, setting
from sizewright.controller.settings import OperatorSettings
from sizewright.model.recommendation import AdoptionType

_DEFAULTS = OperatorSettings()


def run(
    *,
    kube: KubeOptions,
    prom: PromOptions,
    system_namespace: SystemNamespace = _DEFAULTS.system_namespace,
    adoption_type: Annotated[
        AdoptionType, setting("--adoption-type", "For new Recommendations.")
    ] = _DEFAULTS.adoption_type,
    workers: Annotated[int, setting("--workers", "Analytics that run at once.", min=1)] = _DEFAULTS.workers,
    cache_mib: Annotated[int, setting("--cache-mib", "Memory for history that later runs reuse.", min=0)] = 256,
    health_address: Annotated[
        str, setting("--health-address", "HOST:PORT for /healthz and /readyz, or off.")
    ] = _DEFAULTS.health_address,
    log_level: Annotated[
        Literal["debug", "info", "warning", "error"], setting("--log-level", "The least level.")
    ] = "info",
) -> None:
    """Run the operator."""
    from sizewright.controller.process import run_operator

    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    # The libraries stay at warning: their debug lines can hold credentials.
    logging.getLogger("sizewright").setLevel(log_level.upper())
    settings = OperatorSettings(system_namespace, adoption_type, workers, health_address)
    run_operator(build_services(kube, prom, cache_mib=cache_mib), settings)
