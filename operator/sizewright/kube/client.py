"""JSON requests to the API server, with timeouts, retries and paging."""

import builtins
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar
from urllib.parse import quote, urlencode

import kubernetes
import orjson
import urllib3

from sizewright.api.objects import Json
from sizewright.base.errors import RETRY_STATUSES, Reason, SizewrightError, TransientError, retrying
from sizewright.kube.kubeconfig import Connection, KubeSettings, PluginError, connect

T = TypeVar("T")

FIELD_MANAGER = "sizewright"
_PAGE_SIZE = 500
_LIST_ATTEMPTS = 3
_TIMEOUT_SECONDS = (10, 60)
_POOL_SIZE = 16
_METADATA_ONLY = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json"


@dataclass(frozen=True)
class Resource:
    api_version: str
    plural: str

    def path(self, namespace: str | None = None, name: str | None = None, subresource: str | None = None) -> str:
        parts = [*(("namespaces", namespace) if namespace else ()), self.plural, name, subresource]
        return "/".join([group_path(self.api_version), *(quote(part, safe="") for part in parts if part)])


def group_path(api_version: str) -> str:
    return f"/apis/{api_version}" if "/" in api_version else f"/api/{api_version}"


class KubeError(SizewrightError):
    """A status of 0 means that no reply came."""

    def __init__(self, status: int, message: str, fields: Collection[str] = ()) -> None:
        super().__init__(Reason.FORBIDDEN if status == 403 else Reason.KUBERNETES_ERROR, message)
        self.status = status
        # Those that the server found invalid.
        self.fields = fields

    @property
    def is_transient(self) -> bool:
        """Whether the server was in trouble, as opposed to refusing this request."""
        return self.status in (0, 401, *RETRY_STATUSES)


@contextmanager
def suppress_missing() -> Iterator[None]:
    try:
        yield
    except KubeError as error:
        if error.status != 404:
            raise


@contextmanager
def _as_unauthorized() -> Iterator[None]:
    try:
        yield
    except PluginError as error:
        raise KubeError(401, str(error)) from None


def _lines(content: bytes) -> Json:
    return {"items": [orjson.loads(line) for line in content.splitlines()]}


class KubeClient:
    def __init__(self, settings: KubeSettings) -> None:
        self._settings = settings
        self.reconnect()

    def reconnect(self) -> Connection:
        """Read the credentials again, since a token in a kubeconfig can be replaced."""
        connection = connect(self._settings)
        configuration = connection.configuration
        configuration.retries = False
        configuration.keep_alive = True
        configuration.connection_pool_maxsize = _POOL_SIZE
        api = kubernetes.client.ApiClient(configuration)
        api.user_agent = FIELD_MANAGER
        api.default_headers.update(connection.impersonation)
        # The library has no setting for a context. This one holds the client certificate already.
        api.rest_client.pool_manager.connection_pool_kw.update(
            ssl_context=connection.tls, cert_file=None, key_file=None
        )
        self.connection, self._api = connection, api
        return connection

    def stream(self, url: str, headers: Mapping[str, str], timeout: tuple[float, float]) -> urllib3.HTTPResponse:
        """One GET of a whole URL of this API server, with the body still unread."""
        connection = self.connection
        asked, own = (urllib3.util.parse_url(one) for one in (url, connection.configuration.host))
        if (asked.scheme, asked.host, asked.port) != (own.scheme, own.host, own.port):
            raise KubeError(0, f"{asked.host} is not the API server")
        authorization = connection.authorization()
        reply: urllib3.HTTPResponse = self._api.rest_client.pool_manager.request(
            "GET",
            url,
            headers={
                **headers,
                **connection.impersonation,
                **({"Authorization": authorization} if authorization else {}),
            },
            timeout=urllib3.Timeout(connect=timeout[0], read=timeout[1]),
            redirect=False,
            preload_content=False,
            decode_content=False,
        )
        return reply

    def get(self, path: str) -> Json | None:
        with suppress_missing():
            return self._request("GET", path)
        return None

    def delete(self, path: str, *, uid: str) -> None:
        with suppress_missing():
            self._request("DELETE", path, {"preconditions": {"uid": uid}})

    def create(self, path: str, body: Json) -> Json:
        return self._request("POST", path, body, query={"fieldManager": FIELD_MANAGER})

    def replace(self, path: str, body: Json) -> Json:
        return self._request("PUT", path, body, query={"fieldManager": FIELD_MANAGER})

    def apply(self, path: str, body: Json) -> Json:
        query = {"fieldManager": FIELD_MANAGER, "force": "true"}
        return self._request("PATCH", path, body, query=query, content_type="application/apply-patch+yaml")

    def merge(self, path: str, patch: Json) -> Json:
        query = {"fieldManager": FIELD_MANAGER}
        return self._request("PATCH", path, patch, query=query, content_type="application/merge-patch+json")

    def list(
        self, path: str, reduce: Callable[[Json], T], *, labels: str | None = None, metadata_only: bool = False
    ) -> list[T]:
        return self.versioned_list(path, reduce, labels=labels, metadata_only=metadata_only)[0]

    def events(self, path: str, version: str) -> Sequence[Json]:
        """What a watch has to tell since that version. It takes a second."""
        query = urlencode({"watch": 1, "resourceVersion": version, "timeoutSeconds": 1, "allowWatchBookmarks": 1})
        events: Sequence[Json] = retrying(lambda: self._send("GET", f"{path}?{query}", {}, None, _lines))["items"]
        return events

    def versioned_list(
        self, path: str, reduce: Callable[[Json], T], *, labels: str | None = None, metadata_only: bool = False
    ) -> tuple[builtins.list[T], str]:
        """A complete listing from one snapshot. Each page is reduced at once, so raw objects never pile up."""
        first_page = {"limit": str(_PAGE_SIZE), **({"labelSelector": labels} if labels else {})}
        query, items, attempts = first_page, list[T](), 1
        while True:
            try:
                page = self._request("GET", path, query=query, accept=_METADATA_ONLY if metadata_only else None)
            except KubeError as error:
                if error.status != 410 or attempts == _LIST_ATTEMPTS:
                    raise
                query, items, attempts = first_page, [], attempts + 1
                continue
            if "items" not in page:
                raise KubeError(0, f"the API server's reply to {path} is not a list")
            items.extend(map(reduce, page["items"] or ()))
            if not (token := page.get("metadata", {}).get("continue")):
                return items, page.get("metadata", {}).get("resourceVersion", "")
            query = {**first_page, "continue": token}

    def _request(
        self,
        method: str,
        path: str,
        body: Json | None = None,
        *,
        query: Mapping[str, str] | None = None,
        content_type: str = "application/json",
        accept: str | None = None,
    ) -> Json:
        headers = {"Content-Type": content_type, "Accept": accept or "application/json"}
        url = f"{path}?{urlencode(query)}" if query else path
        return retrying(lambda: self._send(method, url, headers, body))

    def _send(
        self,
        method: str,
        url: str,
        headers: Mapping[str, str],
        body: Json | None,
        parse: Callable[[bytes], Any] = orjson.loads,
    ) -> Json:
        with _as_unauthorized():
            method, url, all_headers, _, _ = self._api.param_serialize(
                method, url, header_params=dict(headers), auth_settings=["BearerToken"]
            )
        try:
            reply = self._api.call_api(method, url, all_headers, body, _request_timeout=_TIMEOUT_SECONDS)
            content = reply.read()
        except (urllib3.exceptions.HTTPError, kubernetes.client.ApiException) as error:
            cause = getattr(error, "reason", None) or error.__cause__ or error
            raise TransientError(
                KubeError(0, f"cannot reach the API server at {self.connection.route}: {cause}")
            ) from None
        try:
            document = (parse if reply.status < 300 else orjson.loads)(content)
        except orjson.JSONDecodeError:
            document = None
        if reply.status < 300 and isinstance(document, dict):
            return document
        status = document if isinstance(document, dict) else {"message": content[:200].decode(errors="replace")}
        fields = [cause.get("field") for cause in (status.get("details") or {}).get("causes") or ()]
        failure = KubeError(reply.status, f"the API server answered {reply.status}: {status.get('message')}", fields)
        if "field not declared in schema" in str(failure):
            raise KubeError(422, f"{failure}; the CRDs are older than the operator, so run kubectl apply -k crds")
        if reply.status == 401:
            with _as_unauthorized():
                self.reconnect()
        if reply.status == 401 or reply.status in RETRY_STATUSES:
            raise TransientError(failure, retry_after=reply.response.headers.get("Retry-After"))
        raise failure
