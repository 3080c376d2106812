"""The operator process: starts its parts, and ends when any of them does."""

import logging
import os
import threading
import time

from sizewright.controller import endpoints
from sizewright.controller.reconcile import Reconciler
from sizewright.controller.scheduler import Scheduler
from sizewright.controller.settings import OperatorSettings
from sizewright.controller.watch import watch
from sizewright.kube.discovery import Discovery
from sizewright.kube.store import ANALYTICS, RECOMMENDATIONS
from sizewright.model.errors import SizewrightError
from sizewright.model.reasons import Reason
from sizewright.pipeline.services import Services

logger = logging.getLogger(__name__)

_GRACE_SECONDS = 2


def run_operator(services: Services, settings: OperatorSettings) -> None:
    discovery = Discovery(services.kube)
    if not all(map(discovery.serves, (ANALYTICS, RECOMMENDATIONS))):
        raise SizewrightError(Reason.UNKNOWN_KIND, "the CRDs are not installed; run kubectl apply -k crds")
    scheduler = Scheduler(Reconciler(services, settings, time.time))
    stop, ready, scheduler_ended = threading.Event(), threading.Event(), threading.Event()
    probes = {"/healthz": endpoints.probe(lambda: scheduler.is_alive), "/readyz": endpoints.probe(ready.is_set)}
    endpoints.serve(settings.health_address, probes, setting="--health-address")

    def schedule() -> None:
        try:
            scheduler.run()
        finally:
            scheduler_ended.set()
            stop.set()

    threading.Thread(target=schedule, name="scheduler", daemon=True).start()
    logger.info("Reading history from %s", services.prom.url)
    failure = None
    try:
        watch(services.kube, scheduler, stop=stop, ready=ready)
        if scheduler_ended.is_set():
            failure = "the scheduler ended"
    except Exception as error:
        failure = f"the watch on Analytics failed: {error!r}"
    if not scheduler.stop(wait_seconds=_GRACE_SECONDS):
        # A thread that waits for a server cannot be interrupted, and a run is safe to kill.
        logger.log(
            logging.ERROR if failure else logging.INFO, "Exiting with runs in flight: %s", failure or "told to stop"
        )
        os._exit(1 if failure else 0)
    if failure:
        raise SizewrightError(Reason.INTERNAL_ERROR, failure)
