"""Tells the dispatcher about rules and their Recommendations, through kopf.

Only event handlers are used. Any other kind would make kopf put a finalizer or annotations on objects that Git owns.
"""

import asyncio
import logging
import signal
import threading
import time
from contextlib import suppress
from typing import Any

import kopf
from pydantic import ValidationError

from sizewright.api.analytics import describe_invalid
from sizewright.api.objects import GROUP, VERSION, Json, qualified
from sizewright.api.selectors import parse_selector
from sizewright.base.errors import SizewrightError
from sizewright.controller.dispatcher import Dispatcher
from sizewright.controller.inventory import Inventory, owner_of, summarize
from sizewright.controller.login import Login, log_in
from sizewright.controller.operator_settings import OperatorSettings
from sizewright.kube.client import KubeClient
from sizewright.kube.store import ANALYTICS, RECOMMENDATIONS, RULES, list_names, parse_rule

logger = logging.getLogger(__name__)

_SWEEP_SECONDS = 600
_SWEEP_RETRY_SECONDS = 30
_LISTING_PAUSE_SECONDS = 2


class Watch:
    def __init__(
        self,
        client: KubeClient,
        settings: OperatorSettings,
        dispatcher: Dispatcher,
        inventory: Inventory,
        *,
        with_rules: bool = False,
    ) -> None:
        self._client, self._with_rules = client, with_rules
        self._settings = settings
        self._shard = parse_selector(settings.shard_selector)
        self._dispatcher = dispatcher
        self._inventory = inventory
        self.ready = threading.Event()
        # Set as soon as the watch begins to end.
        self.stop = threading.Event()
        self._was_told_to_stop = False
        self._sweep_at = time.monotonic() + _SWEEP_SECONDS

    @property
    def has_failed(self) -> bool:
        """It is known from the moment that the watch begins to end, since kopf may hang before it gives the cause."""
        return self.stop.is_set() and not self._was_told_to_stop

    def run(self) -> None:
        """Blocks until SIGTERM, or until the watch fails for good."""
        registry = kopf.OperatorRegistry()

        @kopf.on.login(registry=registry)
        async def login(**_: Any) -> Login:
            connection = await asyncio.to_thread(self._client.reconnect)
            return log_in(connection, await asyncio.to_thread(connection.authorization))

        async def rule_changed(event: kopf.RawEvent, **_: Any) -> None:
            self._note(event)
            self._rule_changed(dict(event["object"]), deleted=event["type"] == "DELETED")

        for resource in (ANALYTICS, RULES) if self._with_rules else (ANALYTICS,):
            kopf.on.event(GROUP, VERSION, resource.plural, id=resource.plural, registry=registry)(rule_changed)

        @kopf.on.event(GROUP, VERSION, RECOMMENDATIONS.plural, registry=registry)
        async def recommendation_changed(event: kopf.RawEvent, **_: Any) -> None:
            self._note(event)
            self._recommendation_changed(dict(event["object"]), deleted=event["type"] == "DELETED")

        @kopf.on.cleanup(registry=registry)
        async def cleanup(**_: Any) -> None:
            # Otherwise kopf would give its own wait for the flag five seconds to end.
            self.stop.set()

        asyncio.run(self._operate(registry))

    def sweep(self) -> None:
        """Finds deletions that a watch missed, since one that starts again only lists what is left. Blocks.

        A listing of nothing leaves no sign, so it also looks from time to time.
        """
        while not self.stop.wait(0.5):
            if time.monotonic() < self._sweep_at:
                continue
            self._sweep_at = time.monotonic() + _SWEEP_SECONDS
            try:
                self._drop_missing()
            except SizewrightError as error:
                logger.warning("Cannot look for missed deletions: %s", error)
                self._sweep_at = min(self._sweep_at, time.monotonic() + _SWEEP_RETRY_SECONDS)

    def _note(self, event: kopf.RawEvent) -> None:
        if event["type"] is None:
            self._inventory.note_listing()
            self._sweep_at = time.monotonic() + _LISTING_PAUSE_SECONDS

    def _drop_missing(self) -> None:
        # Taken before the listings, so that a new object does not count as missing.
        known = {one.key for one in self._dispatcher.rules()}
        recommendations = self._inventory.names()
        only = self._settings.watch_namespace
        rules = list_names(self._client, RULES, None) if any(not namespace for namespace, _ in known) else set()
        for key in known - rules - list_names(self._client, ANALYTICS, only):
            self._dispatcher.recheck(key)
        stored = {qualified(*key) for key in list_names(self._client, RECOMMENDATIONS, only)}
        for owner, name in recommendations:
            if name not in stored:
                self._inventory.remove(owner, name)

    async def _operate(self, registry: kopf.OperatorRegistry) -> None:
        only = self._settings.watch_namespace
        try:
            tasks = await kopf.spawn_tasks(
                registry=registry,
                settings=_settings(),
                standalone=True,
                clusterwide=not only,
                namespaces=[only] if only else (),
                stop_flag=self.stop,
                ready_flag=self.ready,
            )
            # These replace kopf's own handlers, which do not tell that they were called.
            for number in (signal.SIGINT, signal.SIGTERM):
                with suppress(NotImplementedError):  # On Windows.
                    asyncio.get_running_loop().add_signal_handler(number, self._stop_on_signal)
            await kopf.run_tasks(tasks)
        except Exception as error:
            logger.error("The watch failed: %r", error)
        finally:
            # kopf waits for the flag on a thread, and the event loop cannot close before that thread ends.
            self.stop.set()

    def _stop_on_signal(self) -> None:
        if not self.stop.is_set():
            self._was_told_to_stop = True
            self.stop.set()

    def poll_rules(self) -> None:
        """For a CRD that was installed after the start, since kopf looks for its resources only then."""
        listed = self._client.list(RULES.path(), dict)
        for raw in listed:
            self._rule_changed(raw, deleted=False)
        for namespace, name in (one.key for one in self._dispatcher.rules()):
            if not namespace and not any(raw["metadata"]["name"] == name for raw in listed):
                self._dispatcher.forget((namespace, name))

    def _rule_changed(self, raw: Json, *, deleted: bool) -> None:
        key, settings = (raw["metadata"].get("namespace", ""), raw["metadata"]["name"]), self._settings
        if deleted or not self._shard.matches(raw["metadata"].get("labels") or {}):
            self._dispatcher.forget(key)
            return
        try:
            self._dispatcher.observe(parse_rule(raw, settings.reach_of(key[0]), settings.system_namespace))
        except ValidationError as error:
            logger.error("%s does not fit this version's CRD: %s", qualified(*key), describe_invalid(error))

    def _recommendation_changed(self, raw: Json, *, deleted: bool) -> None:
        if not (found := owner_of(raw)):
            return
        (owner, owner_name), home = found, raw["metadata"]["namespace"]
        name = qualified(home, raw["metadata"]["name"])
        try:
            summary = None if deleted else summarize(raw)
        except (KeyError, ValueError):
            summary = None
        # One that reaches beyond its own namespace was made by hand, unless it is in the system namespace.
        if summary is None or self._settings.reach_of(home) not in (None, summary.target.namespace):
            self._inventory.remove(owner, name)
            return
        earlier = self._inventory.get(owner, name)
        self._inventory.put(owner, name, summary)
        # Crane's way to ask for a run.
        is_triggered = summary.run_number < (earlier.run_number if earlier else 1)
        if is_triggered or (raw.get("status") or {}).get("observedAdoptionType") != raw["spec"].get("adoptionType"):
            self._dispatcher.repair((owner[0], owner_name))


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
