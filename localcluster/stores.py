"""Real Prometheus and VictoriaMetrics servers that accept weeks of past samples."""

import shutil
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Self

import urllib3

from localcluster import remote_write, servers
from localcluster.process import LOOPBACK, Process, free_port
from localcluster.series import Series


class Store(ABC):
    """Runs for the length of a `with` block. `stop` and `start` keep its port and its data."""

    process: Process
    _ready_path: str

    def __init__(self, flags: Sequence[str] = ()) -> None:
        self._flags = flags
        self._address = f"{LOOPBACK}:{free_port()}"
        self._http = urllib3.PoolManager(maxsize=8, retries=False, timeout=300)
        self.url = f"http://{self._address}"

    def __enter__(self) -> Self:
        self.directory = Path(tempfile.mkdtemp(prefix="localcluster-"))
        try:
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        if hasattr(self, "process"):
            self.process.kill()
        self._http.clear()
        shutil.rmtree(self.directory, ignore_errors=True)

    def start(self) -> None:
        self.process = Process([*self._command(), *self._flags], self.directory / f"{type(self).__name__}.log")
        self.process.wait_until(self._ready)

    def stop(self) -> None:
        self.process.stop()
        self._http.clear()

    def write(self, series: Iterable[Series]) -> None:
        """Store the samples. Within one series, they must be newer than those written before."""
        for body in remote_write.bodies(series):
            self._request("POST", "/api/v1/write", body=body, headers=remote_write.HEADERS)

    def query(self, promql: str, at: float | None = None) -> list[dict[str, Any]]:
        """The `result` of an instant query."""
        fields = {"query": promql} | ({} if at is None else {"time": str(at)})
        reply = self._request("POST", "/api/v1/query", fields=fields, encode_multipart=False)
        result: list[dict[str, Any]] = reply.json()["data"]["result"]
        return result

    @abstractmethod
    def _command(self) -> list[str]: ...

    def _request(self, method: str, path: str, **options: Any) -> urllib3.BaseHTTPResponse:
        reply = self._http.request(method, self.url + path, **options)
        if reply.status >= 300:
            raise RuntimeError(f"{method} {path}: {reply.status}: {reply.data.decode(errors='replace')}")
        return reply

    def _ready(self) -> bool:
        try:
            return self._http.request("GET", self.url + self._ready_path).status == 200
        except urllib3.exceptions.HTTPError:
            return False


class Prometheus(Store):
    """Accepts samples up to 50 days older than the newest one that it holds."""

    _ready_path = "/-/ready"

    def __init__(self, flags: Sequence[str] = (), *, config: str = "{}") -> None:
        super().__init__(flags)
        self._config = config

    def _command(self) -> list[str]:
        config_file = self.directory / "prometheus.yml"
        config_file.write_text(self._config)
        defaults = {
            "--config.file": config_file,
            "--web.listen-address": self._address,
            "--storage.tsdb.path": self.directory / "data",
            "--storage.tsdb.retention.time": "365d",
            # The head takes samples as far back as half a block.
            "--storage.tsdb.min-block-duration": "100d",
            "--storage.tsdb.max-block-duration": "100d",
        }
        # Prometheus refuses a repeated flag.
        given = {flag.partition("=")[0] for flag in self._flags}
        flags = (f"{name}={value}" for name, value in defaults.items() if name not in given)
        return [servers.binary("prometheus"), "--web.enable-remote-write-receiver", *flags]


class VictoriaMetrics(Store):
    _ready_path = "/health"

    def write(self, series: Iterable[Series]) -> None:
        super().write(series)
        self._request("GET", "/internal/force_flush")

    def _command(self) -> list[str]:
        return [
            servers.victoria_metrics(),
            f"-httpListenAddr={self._address}",
            f"-storageDataPath={self.directory / 'data'}",
            "-retentionPeriod=1y",
            # Its cache assumes that the past does not change.
            "-search.disableCache",
        ]
