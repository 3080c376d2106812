"""A corporate proxy, speaking CONNECT and SOCKS5, that leads every name to one port on loopback."""

import select
import socket
import threading
from contextlib import suppress
from socketserver import StreamRequestHandler, ThreadingTCPServer
from typing import Self

from localcluster.process import LOOPBACK

_SOCKS_VERSION, _SOCKS_NAME = b"\x05", 3


class ForwardProxy(ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, upstream_port: int) -> None:
        super().__init__((LOOPBACK, 0), _Handler)
        self.upstream_port = upstream_port
        self.address = f"{LOOPBACK}:{self.server_address[1]}"
        # All that each client told the proxy itself.
        self.greetings: list[str] = []

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()


class _Handler(StreamRequestHandler):
    rbufsize = 0
    server: ForwardProxy

    def handle(self) -> None:
        with suppress(OSError), socket.create_connection((LOOPBACK, self.server.upstream_port)) as upstream:
            if (first := self.rfile.read(1)) == _SOCKS_VERSION:
                self._socks()
            else:
                self._connect(first)
            peers = {self.connection: upstream, upstream: self.connection}
            while data := (ready := select.select(list(peers), [], [])[0][0]).recv(2**16):
                peers[ready].sendall(data)

    def _connect(self, head: bytes) -> None:
        while (line := self.rfile.readline()).strip():
            head += line
        self.server.greetings.append(head.decode())
        self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")

    def _socks(self) -> None:
        self.rfile.read(self.rfile.read(1)[0])
        self.wfile.write(b"\x05\x00")
        is_name = self.rfile.read(4)[3] == _SOCKS_NAME
        host = self.rfile.read(self.rfile.read(1)[0]).decode() if is_name else socket.inet_ntoa(self.rfile.read(4))
        self.rfile.read(2)
        self.server.greetings.append(f"SOCKS {host}")
        self.wfile.write(b"\x05\x00\x00\x01" + bytes(6))
