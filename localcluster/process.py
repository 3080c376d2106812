"""Child processes that never outlive their parent, free ports, and waiting."""

import os
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")

LOOPBACK = "127.0.0.1"

_ports_given: set[int] = set()


def free_port() -> int:
    """Never the same port twice: its first taker may not be listening yet."""
    while True:
        with socket.socket() as probe:
            probe.bind((LOOPBACK, 0))
            port: int = probe.getsockname()[1]
        if port not in _ports_given:
            _ports_given.add(port)
            return port


def wait_for(predicate: Callable[[], T | None], timeout: float = 60, *, what: str = "", interval: float = 0.1) -> T:
    """Return the predicate's first true value, or raise TimeoutError."""
    deadline = time.monotonic() + timeout
    while not (value := predicate()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Waited {timeout:g} s for {what or getattr(predicate, '__name__', 'a condition')}")
        time.sleep(interval)
    return value


class Process:
    """A running child whose output is appended to a file."""

    def __init__(self, command: Sequence[str], log_path: Path, env: Mapping[str, str] | None = None) -> None:
        self.name = log_path.stem
        self.log_path = log_path
        with log_path.open("ab") as log:
            # Its own process group keeps Ctrl-C away, so that the parent stops things in order.
            self._child = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, env=env, start_new_session=True
            )
        self.pid = self._child.pid
        # The pipe closes however the parent dies, SIGKILL included. Unlike PR_SET_PDEATHSIG,
        # this works on macOS and does not fire when the starting thread ends.
        self._guard = subprocess.Popen(
            ["/bin/sh", "-c", f"read -r _ || kill -KILL {self.pid}"],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    @property
    def log(self) -> str:
        return self.log_path.read_text(errors="replace")

    def poll(self) -> int | None:
        """The exit code, or None while it runs."""
        code = self._child.poll()
        if code is not None and self._guard.returncode is None:
            self._guard.communicate(b"\n")
        return code

    def wait_until(self, ready: Callable[[], bool], timeout: float = 120) -> None:
        """Wait for it to start, and show the end of its log if it does not."""
        try:
            wait_for(lambda: self.poll() is not None or ready(), timeout)
        except TimeoutError:
            self.kill()
            raise RuntimeError(f"{self.name} was not ready in {timeout:g} seconds:\n{self.log[-3000:]}") from None
        if (code := self.poll()) is not None:
            raise RuntimeError(f"{self.name} did not start (exit code {code}):\n{self.log[-3000:]}")

    def stop(self, timeout: float = 20) -> int:
        """Send SIGTERM and return the exit code, which is -9 if it had to be killed."""
        self._child.terminate()
        try:
            self._child.wait(timeout)
        except subprocess.TimeoutExpired:
            self._child.kill()
        return self._reap()

    def kill(self) -> int:
        self._child.kill()
        return self._reap()

    def _reap(self) -> int:
        code = self._child.wait()
        self.poll()
        return code


def interrupt_on_termination() -> None:
    """So that `with` blocks stop their servers and remove their folders."""
    for stop_signal in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop_signal, signal.default_int_handler)


def isolated_env(extra: Mapping[str, str] | None = None) -> dict[str, str]:
    """The environment, less what could point a child at someone's real cluster or Prometheus."""
    foreign = ("SIZEWRIGHT_", "KUBERNETES_", "KUBECONFIG")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(foreign)}
    return {**kept, "NO_PROXY": LOOPBACK, "no_proxy": LOOPBACK, **(extra or {})}
