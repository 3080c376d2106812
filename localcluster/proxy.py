"""A recording proxy that gives a local server TLS, a path prefix, limits or faults."""

import gzip
import json
import shutil
import ssl
import sys
import tempfile
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, Self
from urllib.parse import parse_qsl, urlsplit

import urllib3

from localcluster import certificates
from localcluster.process import LOOPBACK

_PER_CONNECTION = {"connection", "content-length", "host", "keep-alive", "transfer-encoding"}


@dataclass(frozen=True)
class Request:
    """`path` includes the prefix, `headers` ignores case, and `pairs` joins the URL's and the form's parameters."""

    method: str
    path: str
    query_string: str
    headers: urllib3.HTTPHeaderDict
    body: bytes

    @property
    def pairs(self) -> list[tuple[str, str]]:
        is_form = self.headers.get("Content-Type", "").startswith("application/x-www-form-urlencoded")
        return parse_qsl(f"{self.query_string}&{self.body.decode() if is_form else ''}", keep_blank_values=True)

    @property
    def params(self) -> dict[str, str]:
        return dict(self.pairs)


@dataclass(frozen=True)
class Reply:
    status: int = 200
    body: bytes = b""
    headers: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of_json(cls, value: object, status: int = 200) -> Self:
        return cls(status, json.dumps(value).encode(), {"Content-Type": "application/json"})

    def json(self) -> Any:
        return json.loads(gzip.decompress(self.body) if self.headers.get("Content-Encoding") == "gzip" else self.body)


# Returns the reply to send, or None to pass the request on. `Proxy.forward` gets the real reply to alter.
Hook = Callable[[Request], Reply | None]


class Proxy:
    """With TLS, trust `ca_file`, and present `client_cert` and `client_key` where they are required."""

    def __init__(
        self,
        upstream_url: str,
        *,
        hook: Hook | None = None,
        tls: bool = False,
        require_client_cert: bool = False,
        prefix: str = "",
        max_url_length: int | None = None,
        upstream_ca_file: Path | None = None,
    ) -> None:
        if urlsplit(upstream_url).hostname != LOOPBACK:
            raise ValueError(f"The upstream must be on {LOOPBACK}, not {upstream_url}")
        self.hook = hook
        self.requests: list[Request] = []
        self._upstream_url = upstream_url.rstrip("/")
        self._tls = tls or require_client_cert
        self._require_client_cert = require_client_cert
        self._prefix = f"/{prefix.strip('/')}".rstrip("/")
        self._max_url_length = max_url_length
        ca_certs = str(upstream_ca_file) if upstream_ca_file else None
        self._http = urllib3.PoolManager(maxsize=32, retries=False, timeout=300, ca_certs=ca_certs)

    def __enter__(self) -> Self:
        self._directory = Path(tempfile.mkdtemp(prefix="localcluster-"))
        self._server = _Server(self._answer)
        if self._tls:
            # A handshake in accept() would let one stalled client block the others.
            self._server.socket = self._tls_context().wrap_socket(
                self._server.socket, server_side=True, do_handshake_on_connect=False
            )
        self.url = f"{'https' if self._tls else 'http'}://{LOOPBACK}:{self._server.server_port}{self._prefix}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.closed = True
        self._server.shutdown()
        self._server.server_close()
        self._http.clear()
        shutil.rmtree(self._directory, ignore_errors=True)

    def forward(self, request: Request) -> Reply:
        target = f"{request.path.removeprefix(self._prefix)}?{request.query_string}".removesuffix("?")
        try:
            reply = self._http.request(
                request.method,
                self._upstream_url + target,
                body=request.body or None,
                headers=_end_to_end(request.headers),
                decode_content=False,
                redirect=False,
            )
        except urllib3.exceptions.HTTPError as error:
            return Reply(502, str(error).encode())
        return Reply(reply.status, reply.data, _end_to_end(reply.headers))

    def _answer(self, request: Request) -> Reply:
        self.requests.append(request)
        if self._max_url_length and len(f"{request.path}?{request.query_string}") > self._max_url_length:
            return Reply(414, b"URI too long")
        if not request.path.startswith(f"{self._prefix}/"):
            return Reply(404, b"404 page not found")
        return (self.hook(request) if self.hook else None) or self.forward(request)

    def _tls_context(self) -> ssl.SSLContext:
        authority = certificates.issue(self._directory, "ca")
        server = certificates.issue(self._directory, "server", authority)
        client = certificates.issue(self._directory, "client", authority)
        self.ca_file, self.client_cert, self.client_key = authority.cert, client.cert, client.key
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=authority.cert)
        context.load_cert_chain(server.cert, server.key)
        if self._require_client_cert:
            context.verify_mode = ssl.CERT_REQUIRED
        return context


class _Server(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, answer: Callable[[Request], Reply]) -> None:
        super().__init__((LOOPBACK, 0), _Handler)
        self.answer = answer
        self.closed = False

    def handle_error(self, request: Any, client_address: Any) -> None:
        # Refused handshakes and clients that hang up are what the tests provoke.
        if not isinstance(sys.exception(), OSError):
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: _Server

    def _serve(self) -> None:
        if self.server.closed:
            raise ConnectionAbortedError  # A kept-alive connection must not outlive the proxy.
        path, _, query_string = self.path.partition("?")
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = urllib3.HTTPHeaderDict(self.headers.items())
        reply = self.server.answer(Request(self.command, path, query_string, headers, body))
        self.send_response_only(reply.status)
        for name, value in {**reply.headers, "Content-Length": str(len(reply.body))}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(reply.body)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = _serve

    def log_message(self, format: str, *args: Any) -> None:
        """Requests are recorded, not printed."""


def _end_to_end(headers: urllib3.HTTPHeaderDict) -> dict[str, str]:
    return {name: value for name, value in headers.itermerged() if name.lower() not in _PER_CONNECTION}
