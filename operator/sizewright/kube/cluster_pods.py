"""The pods of the whole cluster, kept between runs, so that a rule of one namespace need not list them each time."""

import threading
import time

from sizewright.base.units import HOUR
from sizewright.domain.cluster import ClusterPod
from sizewright.kube.client import KubeClient
from sizewright.kube.cluster_view import PODS
from sizewright.kube.mirror import Mirror
from sizewright.kube.parse_nodes import PodReducer

# Longer than the usual period.
_UNUSED_SECONDS = 26 * HOUR


class ClusterPods:
    def __init__(self, client: KubeClient) -> None:
        self._client, self._lock = client, threading.Lock()
        self._mirror: Mirror[ClusterPod | None] | None = None
        self._reducer, self._used_at = PodReducer(), 0.0

    def current(self) -> list[ClusterPod]:
        with self._lock:
            self._used_at = time.monotonic()
            self._mirror = self._mirror or Mirror(self._client, PODS.path(), lambda raw: self._reducer(raw))
            return self._refreshed(self._mirror)

    def keep_warm(self) -> None:
        """The API server tells of changes only for a few minutes back."""
        with self._lock:
            if time.monotonic() - self._used_at > _UNUSED_SECONDS:
                self._mirror = None
            if self._mirror:
                try:
                    self._refreshed(self._mirror)
                finally:
                    # Where it cannot follow, each look would be a listing of all pods.
                    self._mirror = self._mirror if self._mirror.has_caught_up else None

    def _refreshed(self, mirror: Mirror[ClusterPod | None]) -> list[ClusterPod]:
        # What a reducer remembers would grow with every rollout.
        self._reducer = PodReducer()
        return [pod for pod in mirror.refreshed().values() if pod]
