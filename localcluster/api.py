"""A small Kubernetes client, independent of the one under test and much faster than kubectl."""

import builtins
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import orjson
import urllib3

Object = dict[str, Any]

_THREADS = 8


class ApiError(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(f"{status}: {message}")
        self.status = status


class Api:
    """Objects are dicts. A kind is `Deployment`, or `apps/v1/Deployment` to name its version."""

    def __init__(self, url: str, ca_file: Path, token: str) -> None:
        self.url = url
        self._token = token
        self._http = urllib3.PoolManager(ca_certs=str(ca_file), maxsize=32, retries=False, timeout=60)
        self._kinds: dict[str, tuple[str, Object]] = {}

    def request(self, method: str, path: str, body: object = None, *, content_type: str = "application/json") -> Object:
        reply = self._http.request(
            method,
            self.url + path,
            body=None if body is None else orjson.dumps(body),
            headers={"Authorization": f"Bearer {self._token}", "Content-Type": content_type},
        )
        is_json = "json" in reply.headers.get("Content-Type", "")
        answer: Object = orjson.loads(reply.data) if is_json else {"message": reply.data.decode()}
        if reply.status >= 400:
            raise ApiError(reply.status, f"{method} {path}: {answer.get('message')}")
        return answer

    def create(self, obj: Object, *, dry_run: bool = False) -> Object:
        """Create it and return what is stored. No kubelet runs, so its `status` is written too."""
        kind = f"{obj['apiVersion']}/{obj['kind']}"
        namespace = obj["metadata"].get("namespace", "default")
        created = self.request("POST", self._path(kind, namespace) + ("?dryRun=All" if dry_run else ""), obj)
        if obj.get("status") and self._resource(kind)[1]["hasStatus"] and not dry_run:
            name = created["metadata"]["name"]
            return self.patch(kind, name, namespace, {"status": obj["status"]}, subresource="status")
        return created

    def create_all(self, objects: Iterable[Object]) -> builtins.list[Object]:
        """Create them concurrently, so none may depend on another. The result keeps their order."""
        with ThreadPoolExecutor(_THREADS) as pool:
            return builtins.list(pool.map(self.create, objects))

    def get(self, kind: str, name: str, namespace: str | None = None) -> Object:
        return self.request("GET", f"{self._path(kind, namespace)}/{name}")

    def find(self, kind: str, name: str, namespace: str | None = None) -> Object | None:
        """Like `get`, but None when it does not exist."""
        try:
            return self.get(kind, name, namespace)
        except ApiError as error:
            if error.status != 404:
                raise
            return None

    def list(self, kind: str, namespace: str | None = None, *, labels: str = "") -> builtins.list[Object]:
        listing = self.request("GET", f"{self._path(kind, namespace)}?{urlencode({'labelSelector': labels})}")
        # Items of built-in kinds come without their type.
        header = {"apiVersion": listing["apiVersion"], "kind": self._resource(kind)[1]["kind"]}
        return [header | item for item in listing["items"]]

    def patch(self, kind: str, name: str, namespace: str | None, changes: Object, *, subresource: str = "") -> Object:
        """Apply a JSON merge patch."""
        path = f"{self._path(kind, namespace)}/{name}/{subresource}".rstrip("/")
        return self.request("PATCH", path, changes, content_type="application/merge-patch+json")

    def delete(self, kind: str, name: str, namespace: str | None = None) -> None:
        # A grace period would wait for a kubelet forever.
        options = {"gracePeriodSeconds": 0, "propagationPolicy": "Background"}
        self.request("DELETE", f"{self._path(kind, namespace)}/{name}", options)

    def _path(self, kind: str, namespace: str | None) -> str:
        prefix, resource = self._resource(kind)
        scope = f"/namespaces/{namespace}" if namespace and resource["namespaced"] else ""
        return f"{prefix}{scope}/{resource['name']}"

    def _resource(self, kind: str) -> tuple[str, Object]:
        if kind not in self._kinds:
            self._kinds = self._discover()
        if kind not in self._kinds:
            raise ApiError(404, f"the server has no kind {kind}")
        return self._kinds[kind]

    def _discover(self) -> dict[str, tuple[str, Object]]:
        groups = self.request("GET", "/apis")["groups"]
        kinds: dict[str, tuple[str, Object]] = {}
        for version in ["v1", *(each["groupVersion"] for group in groups for each in group["versions"])]:
            prefix = "/api/v1" if version == "v1" else f"/apis/{version}"
            try:
                resources = {each["name"]: each for each in self.request("GET", prefix)["resources"]}
            except ApiError:
                continue  # A CRD that is just coming or going.
            for name, resource in resources.items():
                if "/" not in name:
                    entry = (prefix, resource | {"hasStatus": f"{name}/status" in resources})
                    kinds[f"{version}/{resource['kind']}"] = entry
                    kinds.setdefault(resource["kind"], entry)
        return kinds
