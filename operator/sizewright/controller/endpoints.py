"""The operator's HTTP endpoints. They have threads of their own, so they answer while runs are busy."""

import socket
import threading
from collections.abc import Callable, Mapping
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from sizewright.base.errors import InputError, Reason

# Status, content type and body.
Route = Callable[[], tuple[int, str, bytes]]


def probe(check: Callable[[], bool]) -> Route:
    return lambda: (200, "text/plain", b"ok\n") if check() else (503, "text/plain", b"not ok\n")


def serve(address: str, routes: Mapping[str, Route], *, setting: str) -> None:
    """An address of `off` serves nothing, and one without a host serves IPv4 and, if the machine has it, IPv6."""
    if address == "off":
        return
    host, _, port = address.rpartition(":")

    class Handler(BaseHTTPRequestHandler):
        timeout = 10

        def do_GET(self) -> None:
            route = routes.get(self.path.partition("?")[0])
            status, content_type, body = route() if route else (404, "text/plain", b"not found\n")
            self.send_response(status)
            self.send_header("Content-Type", content_type)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_: Any, **__: Any) -> None:
            """Probes would flood the log."""

    is_dual = not host and socket.has_dualstack_ipv6()

    class Server(ThreadingHTTPServer):
        address_family = socket.AF_INET6 if is_dual or ":" in host else socket.AF_INET

        def server_bind(self) -> None:
            if is_dual:
                self.socket.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, 0)
            super().server_bind()

    try:
        server = Server((host.strip("[]"), int(port)), Handler)
    except (OSError, OverflowError, ValueError) as error:
        message = f"cannot listen on {address}; {setting} takes a free HOST:PORT, or off: {error}"
        raise InputError(Reason.INVALID_SETTING, message) from None
    threading.Thread(target=server.serve_forever, name="http", daemon=True).start()
