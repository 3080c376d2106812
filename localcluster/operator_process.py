"""The operator as a real process."""

import shutil
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Self

import urllib3

from localcluster.process import LOOPBACK, Process, free_port, isolated_env


class Operator:
    """Runs `sizewright run` for the length of a `with` block. An error in the block carries the end of its log."""

    process: Process

    def __init__(
        self, prometheus_url: str, kubeconfig: Path | str, *args: str, env: Mapping[str, str] | None = None
    ) -> None:
        health_address = f"{LOOPBACK}:{free_port()}"
        self.health_url = f"http://{health_address}"
        self._env = isolated_env({"PYTHONUNBUFFERED": "1", **(env or {})})
        self._command = [
            *(sys.executable, "-m", "sizewright", "run"),
            *("--prometheus-url", prometheus_url),
            *("--kubeconfig", str(kubeconfig)),
            *("--health-address", health_address),
            *("--metrics-address", health_address),
            *args,
        ]

    def __enter__(self) -> Self:
        self.log_path = Path(tempfile.mkdtemp(prefix="localcluster-")) / "operator.log"
        self.start()
        return self

    def __exit__(self, _type: object, error: BaseException | None, _traceback: object) -> None:
        self.stop()
        if error:
            error.add_note(f"The operator's log ends:\n{self.log[-6000:]}")
        shutil.rmtree(self.log_path.parent, ignore_errors=True)

    @property
    def log(self) -> str:
        return self.process.log

    def start(self) -> None:
        """Start it without waiting for it, also after `stop` or `kill`."""
        self.process = Process(self._command, self.log_path, self._env)

    def wait_ready(self, timeout: float = 60) -> None:
        self.process.wait_until(lambda: self.probe("/readyz") == 200, timeout)

    def probe(self, path: str = "/healthz") -> int | None:
        """The HTTP status, or None when nothing answers."""
        try:
            return urllib3.request("GET", self.health_url + path, retries=False, timeout=5).status
        except urllib3.exceptions.HTTPError:
            return None

    def metrics(self) -> str:
        return urllib3.request("GET", f"{self.health_url}/metrics", retries=False, timeout=5).data.decode()

    def stop(self) -> int:
        """Send SIGTERM and return the exit code."""
        return self.process.stop()

    def kill(self) -> int:
        return self.process.kill()
