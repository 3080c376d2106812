"""Leader election on a Lease. The client library's own never releases it, and its calls have no timeout."""

import logging
import math
import secrets
import socket
import threading
import time
from datetime import UTC, datetime

from sizewright.api.objects import Json, short_hash
from sizewright.base.errors import SizewrightError
from sizewright.kube.client import KubeClient, KubeError, Resource

logger = logging.getLogger(__name__)

LEASES = Resource("coordination.k8s.io/v1", "leases")
LEASE_SECONDS = 15
# The leader gives up well before anyone else may take over.
_RENEW_DEADLINE_SECONDS = 10
_RETRY_SECONDS = 2
_RELEASE_WAIT_SECONDS = 5


def lease_name(shard_selector: str) -> str:
    return f"sizewright-{short_hash(''.join(shard_selector.split()))}" if shard_selector else "sizewright"


class Election:
    """Goes by this process's own clock alone, since the times in the Lease come from another machine."""

    def __init__(self, client: KubeClient, namespace: str, name: str) -> None:
        self._client = client
        self._namespace = namespace
        self._name = name
        self._path = LEASES.path(namespace, name)
        self._identity = f"{socket.gethostname()}_{secrets.token_hex(4)}"
        self._stopped = threading.Event()
        # A renewal in flight would make the release fail with a conflict.
        self._turn = threading.Lock()
        self._has_led = False
        self._leads_until = -math.inf
        # The other holder's last renewal, and when it was first seen.
        self._seen: tuple[object, float] = (None, 0)

    @property
    def is_leader(self) -> bool:
        return time.monotonic() < self._leads_until

    @property
    def is_lost(self) -> bool:
        return self._has_led and not self.is_leader

    def run(self) -> None:
        """Blocks until `release`."""
        while True:
            with self._turn:
                if self._stopped.is_set():
                    return
                self._try_to_lead()
            self._stopped.wait(_RETRY_SECONDS)

    def release(self) -> None:
        """Lets a standby take over at once. Only call it when nothing is being written."""
        self._stopped.set()
        if not self._turn.acquire(timeout=_RELEASE_WAIT_SECONDS):
            logger.warning("Cannot release the Lease, so it will expire: the API server does not answer")
            return
        try:
            lease = self._client.get(self._path) if self.is_leader else None
            if lease and lease["spec"].get("holderIdentity") == self._identity:
                self._client.replace(self._path, {**lease, "spec": {**lease["spec"], "holderIdentity": ""}})
        except SizewrightError as error:
            logger.warning("Cannot release the Lease, so it will expire: %s", error)
        finally:
            self._turn.release()

    def _try_to_lead(self) -> None:
        started = time.monotonic()
        try:
            if self._claim():
                self._leads_until = started + _RENEW_DEADLINE_SECONDS
                if not self._has_led:
                    logger.info("Leading, with Lease %s/%s", self._namespace, self._name)
                self._has_led = True
            else:
                self._leads_until = -math.inf
        except SizewrightError as error:
            if not (isinstance(error, KubeError) and error.status == 409):
                logger.warning("Cannot claim Lease %s/%s: %s", self._namespace, self._name, error)

    def _claim(self) -> bool:
        lease = self._client.get(self._path)
        spec: Json = (lease or {}).get("spec") or {}
        holder = spec.get("holderIdentity")
        if lease and holder and holder != self._identity:
            if self._seen[0] != spec:
                self._seen = spec, time.monotonic()
            if time.monotonic() - self._seen[1] < spec.get("leaseDurationSeconds", LEASE_SECONDS):
                return False
        now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        claim = {**spec, "holderIdentity": self._identity, "leaseDurationSeconds": LEASE_SECONDS, "renewTime": now}
        if holder != self._identity:
            claim |= {"acquireTime": now, "leaseTransitions": spec.get("leaseTransitions", -1) + 1}
        # The version in a Lease that was read makes the slower of two claims fail.
        if lease:
            self._client.replace(self._path, {**lease, "spec": claim})
        else:
            self._client.create(LEASES.path(self._namespace), {"metadata": {"name": self._name}, "spec": claim})
        return True
