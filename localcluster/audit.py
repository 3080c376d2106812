"""The API server's own record of who asked for what."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import orjson

from localcluster.api import Object


class AuditLog:
    def __init__(self, directory: Path) -> None:
        self._path = directory / "audit.log"
        self._policy = directory / "audit-policy.json"

    def configure(self, ignored_users: Sequence[str]) -> list[str]:
        """Write the policy and return the API server's flags."""
        rules = [{"level": "None", "users": ignored_users}, {"level": "Metadata", "omitStages": ["RequestReceived"]}]
        self._policy.write_bytes(orjson.dumps({"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": rules}))
        # Rotation would invalidate marks.
        return [f"--audit-policy-file={self._policy}", f"--audit-log-path={self._path}", "--audit-log-maxsize=100000"]

    def mark(self) -> int:
        """The present position, to pass as `since`."""
        return self._path.read_bytes().rfind(b"\n") + 1

    def events(self, user: str, *, since: int = 0, namespace: str | None = None) -> list[Object]:
        """One audit event for each request. A watch counts when it starts."""
        with self._path.open("rb") as log:
            log.seek(since)
            events = [orjson.loads(line) for line in log if line.endswith(b"\n")]
        return [
            event
            for event in events
            if event["user"].get("username") == user
            and event["stage"] == ("ResponseStarted" if event["verb"] == "watch" else "ResponseComplete")
            and namespace in (None, event.get("objectRef", {}).get("namespace"))
        ]

    def counts(self, user: str, *, since: int = 0, namespace: str | None = None) -> Counter[tuple[str, str]]:
        """Requests by verb and resource, such as `("patch", "analytics/status")`. Discovery is left out."""
        return Counter(
            (event["verb"], "/".join(filter(None, (target.get("resource"), target.get("subresource")))))
            for event in self.events(user, since=since, namespace=namespace)
            if (target := event.get("objectRef"))
        )
