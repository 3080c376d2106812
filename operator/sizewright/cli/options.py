"""The options that reach the two servers. Each can also be set as a SIZEWRIGHT_* variable."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from sizewright.base.errors import InputError, Reason
from sizewright.base.units import MIB
from sizewright.prom.connection import PromSettings

if TYPE_CHECKING:
    from sizewright.engine.run import Services
    from sizewright.kube.client import KubeClient

_HEADER = re.compile(r"([\w-]+)\s*[:=]\s*([ -~]+)", re.ASCII)
_LABEL = re.compile(r'([A-Za-z_]\w*)=(?![~=])"?([^"]*)"?', re.ASCII)


def setting(flag: str, help_: str, *, panel: str | None = None, **extra: Any) -> Any:
    variable = f"SIZEWRIGHT_{flag.removeprefix('--').replace('-', '_').upper()}"
    return typer.Option(flag, help=help_, envvar=variable, show_envvar=False, rich_help_panel=panel, **extra)


def _prom(name: str, help_: str, **extra: Any) -> Any:
    return setting(f"--prometheus-{name}", help_, panel="Prometheus", **extra)


@dataclass(frozen=True)
class KubeOptions:
    kubeconfig: Annotated[Path | None, setting("--kubeconfig", "As in kubectl.", panel="Kubernetes")] = None
    context: Annotated[str | None, setting("--context", "As in kubectl.", panel="Kubernetes")] = None

    def client(self) -> "KubeClient":
        from sizewright.kube.client import KubeClient
        from sizewright.kube.kubeconfig import KubeSettings

        return KubeClient(KubeSettings(self.kubeconfig, self.context))


@dataclass(frozen=True)
class PromOptions:
    url: Annotated[str | None, _prom("url", "Its address, with any path prefix.")] = None
    label: Annotated[list[str] | None, _prom("label", "NAME=VALUE that every series must have. Repeatable.")] = None
    header: Annotated[
        list[str] | None,
        # A variable for a list would be split at spaces, so `settings` reads this one by lines.
        typer.Option("--prometheus-header", help="'Name: value' to send. Repeatable.", rich_help_panel="Prometheus"),
    ] = None
    bearer_token_file: Annotated[Path | None, _prom("bearer-token-file", "Read at every request.")] = None
    username: Annotated[str | None, _prom("username", "For basic auth.")] = None
    password_file: Annotated[Path | None, _prom("password-file", "For basic auth.")] = None
    ca_file: Annotated[Path | None, _prom("ca-file", "The CA to trust.")] = None
    cert_file: Annotated[Path | None, _prom("cert-file", "A client certificate.")] = None
    key_file: Annotated[Path | None, _prom("key-file", "The key of the client certificate.")] = None
    sigv4_region: Annotated[str | None, _prom("sigv4-region", "Sign for Amazon Managed Prometheus.")] = None
    timeout: Annotated[int, _prom("timeout", "Seconds for one query.", min=1)] = PromSettings.timeout_seconds
    concurrency: Annotated[int, _prom("concurrency", "Queries in flight.", min=1, max=64)] = PromSettings.concurrency
    gzip: Annotated[bool, _prom("gzip", "Compress replies: less traffic, more load on Prometheus.")] = False

    def settings(self) -> PromSettings:
        if not self.url:
            raise InputError(Reason.INVALID_SETTING, "set --prometheus-url or SIZEWRIGHT_PROMETHEUS_URL")
        headers = self.header or os.environ.get("SIZEWRIGHT_PROMETHEUS_HEADER", "").strip().splitlines()
        return PromSettings(
            url=self.url,
            bearer_token_file=self.bearer_token_file,
            username=self.username,
            password_file=self.password_file,
            headers=_pairs(headers, _HEADER, "--prometheus-header takes 'Name: value'"),
            ca_file=self.ca_file,
            cert_file=self.cert_file,
            key_file=self.key_file,
            sigv4_region=self.sigv4_region,
            labels=_pairs(self.label, _LABEL, "--prometheus-label takes NAME=VALUE, such as cluster=eu-1"),
            timeout_seconds=self.timeout,
            concurrency=self.concurrency,
            gzip=self.gzip,
        )


SystemNamespace = Annotated[str, setting("--system-namespace", "An Analytics here reaches all namespaces.")]
DefaultsPath = Annotated[Path | None, setting("--defaults-file", "Configuration keys that spec.config overrides.")]


def build_services(
    kube: KubeOptions, prom: PromOptions, *, defaults_file: Path | None = None, cache_mib: int = 0
) -> "Services":
    # Imported late, here and in the commands, so that --help and completion answer at once.
    from sizewright.config.defaults import DefaultsFile
    from sizewright.engine.run import Services
    from sizewright.prom.reader import HistoryCache
    from sizewright.prom.session import PromClient

    prometheus, defaults = PromClient(prom.settings()), DefaultsFile(defaults_file)
    return Services(kube.client(), prometheus, HistoryCache(cache_mib * MIB), defaults)


def _pairs(texts: list[str] | None, pattern: re.Pattern[str], usage: str) -> dict[str, str]:
    matches = [pattern.fullmatch(text.strip()) for text in texts or ()]
    if not all(matches):
        # The text is not repeated, since a header may be a secret.
        raise InputError(Reason.INVALID_SETTING, usage)
    return {match[1]: match[2] for match in matches if match}
