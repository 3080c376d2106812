"""Sends a session's requests through the API server's service proxy."""

from collections.abc import Mapping
from typing import Any, Protocol

import orjson
import requests
import urllib3
from requests.adapters import HTTPAdapter

from sizewright.base.errors import RETRY_STATUSES, InputError, Reason, SizewrightError, TransientError
from sizewright.prom.connection import PromSettings
from sizewright.prom.failures import PromError

_TENANT_HEADERS = ("x-scope-orgid", "thanos-tenant")


class Tunnel(Protocol):
    """Adds the Kubernetes credentials, which this layer never sees."""

    def __call__(self, url: str, headers: Mapping[str, str], timeout: tuple[float, float]) -> urllib3.HTTPResponse: ...


class TunnelAdapter(HTTPAdapter):
    def __init__(self, tunnel: Tunnel) -> None:
        super().__init__()
        self._tunnel = tunnel

    def send(self, request: requests.PreparedRequest, *_: Any, **options: Any) -> requests.Response:
        headers = {name: str(value) for name, value in request.headers.items()}
        try:
            return self.build_response(request, self._tunnel(str(request.url), headers, options["timeout"]))
        except urllib3.exceptions.ReadTimeoutError as error:
            raise requests.ReadTimeout from error
        except (urllib3.exceptions.HTTPError, SizewrightError) as error:
            raise requests.ConnectionError from error


def check_no_secrets(settings: PromSettings) -> None:
    """Whatever is sent through the tunnel, the API server reads first."""
    given = {
        "bearer-token-file": settings.bearer_token_file,
        "username": settings.username,
        "password-file": settings.password_file,
        "ca-file": settings.ca_file,
        "cert-file": settings.cert_file,
        "key-file": settings.key_file,
        "sigv4-region": settings.sigv4_region,
        "header": any(name.lower() not in _TENANT_HEADERS for name in settings.headers),
    }
    if flag := next((flag for flag, value in given.items() if value), None):
        raise InputError(
            Reason.INVALID_SETTING,
            f"--prometheus-{flag} needs --prometheus-url: a Service is reached through the API server, which is sent "
            "no Prometheus credentials, and no header but X-Scope-OrgID and THANOS-TENANT",
        )


def refusal(status: int, body: bytes) -> Exception | None:
    """The error for a reply that is the API server's own, and not the store's."""
    try:
        document = orjson.loads(body)
    except orjson.JSONDecodeError:
        return None
    if not isinstance(document, dict) or document.get("kind") != "Status":
        return None
    is_denied = status in (401, 403)
    error = PromError(
        Reason.FORBIDDEN if is_denied else Reason.PROMETHEUS_UNREACHABLE,
        f"the API server's service proxy answered {status}: {document.get('message')}; "
        f"{'grant get on services/proxy' if is_denied else 'check the Service and its port'}, or give --prometheus-url",
    )
    return TransientError(error) if status in RETRY_STATUSES else error
