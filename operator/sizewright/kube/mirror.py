"""The objects of one kind, kept current by asking only for what has changed."""

from collections.abc import Callable
from contextlib import suppress
from typing import Generic, TypeVar

from sizewright.api.objects import Json
from sizewright.kube.client import KubeClient, KubeError

T = TypeVar("T")
# Namespace and name.
Key = tuple[str, str]


class Mirror(Generic[T]):
    def __init__(self, client: KubeClient, path: str, reduce: Callable[[Json], T]) -> None:
        self._client, self._path, self._reduce = client, path, reduce
        self._objects: dict[Key, T | None] = {}
        self._version = ""
        # Whether the last refresh needed no listing.
        self.has_caught_up = False

    def refreshed(self) -> dict[Key, T]:
        """Without the right to watch, or after too long a pause, it lists them again."""
        self.has_caught_up = bool(self._version) and self._catch_up()
        if not self.has_caught_up:
            listed, self._version = self._client.versioned_list(self._path, self._entry)
            self._objects = dict(listed)
        return {key: one for key, one in self._objects.items() if one is not None}

    def _catch_up(self) -> bool:
        try:
            events = self._client.events(self._path, self._version)
        except KubeError as error:
            if error.is_transient:
                raise
            return False
        for event in events:
            if event["type"] == "ERROR":
                return False
            self._version = event["object"]["metadata"]["resourceVersion"]
            if event["type"] != "BOOKMARK":
                key, self._objects[key] = self._entry(event["object"])
                if event["type"] == "DELETED":
                    del self._objects[key]
        return True

    def _entry(self, raw: Json) -> tuple[Key, T | None]:
        key = raw["metadata"].get("namespace", ""), raw["metadata"]["name"]
        # One odd object must not hide the others.
        with suppress(ValueError):
            return key, self._reduce(raw)
        return key, None
