"""How to reach Prometheus. These belong to whoever runs Sizewright, never to an Analytics."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class PromSettings:
    # It may hold a password.
    url: str = field(repr=False)
    bearer_token_file: Path | None = None
    username: str | None = None
    password_file: Path | None = None
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    ca_file: Path | None = None
    cert_file: Path | None = None
    key_file: Path | None = None
    sigv4_region: str | None = None
    # Added to every query, such as {"cluster": "eu-1"}.
    labels: Mapping[str, str] = field(default_factory=dict)
    # From the usual name to the store's. A label may be written FAMILY:NAME.
    metric_names: Mapping[str, str] = field(default_factory=dict)
    label_names: Mapping[str, str] = field(default_factory=dict)
    owners_by_query: bool = False
    timeout_seconds: int = 120
    concurrency: int = 2
    gzip: bool = False
