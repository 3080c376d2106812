"""Tells the scheduler about Analytics, through kopf.

Only event handlers are used. Any other kind would make kopf put a finalizer or annotations on objects that Git owns.
"""

import asyncio
import logging
import threading
from typing import Any

import kopf
from pydantic import ValidationError

from sizewright.controller.scheduler import Scheduler
from sizewright.kube.client import KubeClient
from sizewright.kube.store import ANALYTICS
from sizewright.model.analytics import Analytics, describe_invalid
from sizewright.model.api import GROUP, VERSION

logger = logging.getLogger(__name__)


def watch(client: KubeClient, scheduler: Scheduler, *, stop: threading.Event, ready: threading.Event) -> None:
    """Blocks until SIGTERM or `stop`, and raises if the watch fails for good. It sets `stop` as it ends."""
    registry = kopf.OperatorRegistry()

    @kopf.on.login(registry=registry)
    def login(**_: Any) -> kopf.ConnectionInfo:
        return _connection_info(client.reconnect().configuration)

    @kopf.on.event(GROUP, VERSION, ANALYTICS.plural, registry=registry)
    async def analytics_changed(event: kopf.RawEvent, **_: Any) -> None:
        raw = event["object"]
        key = (raw["metadata"]["namespace"], raw["metadata"]["name"])
        if event["type"] == "DELETED":
            scheduler.forget(key)
            return
        try:
            scheduler.observe(Analytics.model_validate(raw))
        except ValidationError as error:
            logger.error("%s/%s does not fit this version's CRD: %s", *key, describe_invalid(error))

    @kopf.on.cleanup(registry=registry)
    async def cleanup(**_: Any) -> None:
        # Otherwise kopf would give its own wait for the flag five seconds to end.
        stop.set()

    async def operate() -> None:
        try:
            await kopf.operator(
                registry=registry,
                settings=_settings(),
                standalone=True,
                clusterwide=True,
                stop_flag=stop,
                ready_flag=ready,
            )
        finally:
            # kopf waits for the flag on a thread, and the event loop cannot close before that thread ends.
            stop.set()

    asyncio.run(operate())


def _settings() -> kopf.OperatorSettings:
    settings = kopf.OperatorSettings()
    # Scanning would need the right to watch CRDs and namespaces.
    settings.scanning.disabled = True
    settings.posting.enabled = False
    settings.watching.server_timeout = 300
    settings.watching.client_timeout = 330
    settings.watching.connect_timeout = 10
    settings.watching.chunk_size = 500
    settings.networking.request_timeout = 60
    return settings


def _connection_info(configuration: Any) -> kopf.ConnectionInfo:
    scheme, _, token = (configuration.get_api_key_with_prefix("BearerToken", alias="authorization") or "").partition(
        " "
    )
    return kopf.ConnectionInfo(
        server=configuration.host,
        ca_path=configuration.ssl_ca_cert,
        insecure=not configuration.verify_ssl,
        scheme=scheme or None,
        token=token or None,
        certificate_path=configuration.cert_file,
        private_key_path=configuration.key_file,
        proxy_url=configuration.proxy,
    )
