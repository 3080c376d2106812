"""Headless Chromium, driven through its DevTools pipe."""

import contextlib
import json
import os
import select
import signal
import subprocess

_FLAGS = (
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-dev-shm-usage",
    "--remote-debugging-pipe",
)
# Chromium reads commands from descriptor 3 and answers on 4.
_REWIRE = 'exec "$0" "$@" 3<&0 4>&1 </dev/null >&2'


class Browser:
    def __init__(self, program, directory):
        # Chromium refuses to start its sandbox as root.
        flags = [*_FLAGS, f"--user-data-dir={directory / 'profile'}", *(["--no-sandbox"] if os.geteuid() == 0 else [])]
        self._log = directory / "chromium.log"
        with self._log.open("wb") as log:
            self._process = subprocess.Popen(
                ["sh", "-c", _REWIRE, program, *flags],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                bufsize=0,
                start_new_session=True,
            )
        self._unread, self._calls, self._tab, self._events = b"", 0, {}, []

    def close(self):
        with self._process, contextlib.suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGKILL)

    def open(self, path):
        if not self._tab:
            target = self.call("Target.createTarget", url="about:blank")
            self._tab = self.call("Target.attachToTarget", **target, flatten=True)
            for domain in ("Page", "Runtime", "Log", "Network"):
                self.call(f"{domain}.enable")
            self.resize(1280)
        self._events.clear()
        self.call("Page.navigate", url=path.as_uri())
        while not self.events("Page.loadEventFired"):
            self._events.append(self._receive())

    def reload(self):
        loads = len(self.events("Page.loadEventFired"))
        self.call("Page.reload")
        while len(self.events("Page.loadEventFired")) == loads:
            self._events.append(self._receive())

    def back(self, steps):
        went = f"new Promise(done => {{ addEventListener('popstate', () => done()); history.go(-{steps}) }})"
        self.call("Runtime.evaluate", expression=went, awaitPromise=True)

    def resize(self, width):
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=900, deviceScaleFactor=1, mobile=False)

    def choose(self, selector, value):
        field = f"document.querySelector({json.dumps(selector)})"
        self.evaluate(f"{field}.value = {json.dumps(value)}; {field}.dispatchEvent(new Event('input'))")

    def call(self, method, **params):
        self._calls += 1
        command = {"id": self._calls, "method": method, "params": params, **self._tab}
        self._process.stdin.write(json.dumps(command).encode() + b"\0")
        while (message := self._receive()).get("id") != self._calls:
            self._events.append(message)
        assert "error" not in message, message
        return message["result"]

    def events(self, *methods):
        return [one["params"] for one in self._events if one.get("method") in methods]

    def evaluate(self, expression):
        reply = self.call("Runtime.evaluate", expression=expression, returnByValue=True)
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def texts(self, selector):
        return self.evaluate(f"[...document.querySelectorAll({json.dumps(selector)})].map(one => one.textContent)")

    def click(self, selector):
        self.evaluate(f"document.querySelector({json.dumps(selector)}).click()")

    def type(self, selector, text):
        self.evaluate(
            f"{{ const field = document.querySelector({json.dumps(selector)}); field.focus(); field.select() }}"
        )
        self.call("Input.insertText", text=text)

    def _receive(self):
        while b"\0" not in self._unread:
            pipe = self._process.stdout
            chunk = pipe.read(2**20) if select.select([pipe], [], [], 60)[0] else b""
            assert chunk, f"Chromium does not answer:\n{self._log.read_text()[-2000:]}"
            self._unread += chunk
        message, _, self._unread = self._unread.partition(b"\0")
        return json.loads(message)
