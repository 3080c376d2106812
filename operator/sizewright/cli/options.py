"""The options that reach the two servers. Each can also be set as a SIZEWRIGHT_* variable."""

import os
import re
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any
from urllib.parse import quote

import typer

from sizewright.base.errors import InputError, Reason
from sizewright.base.units import MIB, parse_duration
from sizewright.prom.connection import PromSettings

if TYPE_CHECKING:
    from sizewright.config.defaults import DefaultsFile
    from sizewright.engine.run import Services
    from sizewright.kube.client import KubeClient
    from sizewright.prom.session import PromClient

_FIRST_KUBERNETES = datetime(2014, 1, 1, tzinfo=UTC).timestamp()
_CONTEXT = "$context"
_HEADER = re.compile(r"([\w-]+)\s*[:=]\s*([ -~]+)", re.ASCII)
_LABEL = re.compile(r'"?([A-Za-z_][\w./-]*)"?=(?![~=])"?([^"]*)"?', re.ASCII)
_METRIC_NAME = re.compile(r"(\w+)=([A-Za-z_:][\w.:/-]*)", re.ASCII)
_LABEL_NAME = re.compile(r"((?:[\w*]+:)?\w+)=([A-Za-z_][\w./-]*)", re.ASCII)


def setting(flag: str, help_: str, *, panel: str | None = None, **extra: Any) -> Any:
    variable = f"SIZEWRIGHT_{flag.removeprefix('--').replace('-', '_').upper()}"
    return typer.Option(flag, help=help_, envvar=variable, show_envvar=False, rich_help_panel=panel, **extra)


def _prom(name: str, help_: str, **extra: Any) -> Any:
    return setting(f"--prometheus-{name}", help_, panel="Prometheus", **extra)


@dataclass(frozen=True)
class KubeOptions:
    kubeconfig: Annotated[
        Path | None, setting("--kubeconfig", "The kubeconfig to use, as in kubectl.", panel="Kubernetes")
    ] = None
    context: Annotated[
        list[str] | None,
        setting("--context", "The context to use. Repeatable for recommend, bill and report.", panel="Kubernetes"),
    ] = None

    @property
    def each(self) -> list["KubeOptions"]:
        # The variable holds one name, although it arrives split at its spaces.
        whole = os.environ.get("SIZEWRIGHT_CONTEXT", "")
        names = self.context if self.context and self.context != whole.split() else [whole]
        return [replace(self, context=[name]) for name in dict.fromkeys(names)]

    @property
    def name(self) -> str | None:
        if len(self.each) > 1:
            raise InputError(Reason.INVALID_SETTING, "this command works on one cluster; give --context once")
        return "".join(self.each[0].context or ()) or None

    def client(self) -> "KubeClient":
        from sizewright.kube.client import KubeClient
        from sizewright.kube.kubeconfig import KubeSettings

        return KubeClient(KubeSettings(self.kubeconfig, self.name))


@dataclass(frozen=True)
class PromOptions:
    url: Annotated[str | None, _prom("url", "The address of Prometheus, with any path prefix.")] = None
    service: Annotated[
        str | None,
        _prom(
            "service",
            "Reach Prometheus through the API server, at NAMESPACE/NAME[:PORT][/PREFIX]. "
            "The word auto finds the Service. The operator cannot use this.",
        ),
    ] = None
    label: Annotated[
        list[str] | None, _prom("label", "Read only the series with this label, such as cluster=eu-1. Repeatable.")
    ] = None
    metric_name: Annotated[
        list[str] | None, _prom("metric-name", "Read a metric under the name that it has in your store. Repeatable.")
    ] = None
    label_name: Annotated[
        list[str] | None, _prom("label-name", "Read a label under another name, such as pod=pod_name. Repeatable.")
    ] = None
    owners_by_query: Annotated[
        bool, _prom("owners-by-query", "Find the owners of past pods by queries. Set it if `doctor` says so.")
    ] = False
    header: Annotated[
        list[str] | None,
        # A variable for a list would be split at spaces, so `settings` reads this one by lines.
        typer.Option(
            "--prometheus-header",
            help="Send this header, written as 'Name: value'. Repeatable.",
            rich_help_panel="Prometheus",
        ),
    ] = None
    bearer_token_file: Annotated[
        Path | None, _prom("bearer-token-file", "A file with a bearer token. It is read at every request.")
    ] = None
    username: Annotated[str | None, _prom("username", "The user for basic auth.")] = None
    password_file: Annotated[Path | None, _prom("password-file", "A file with the password for basic auth.")] = None
    ca_file: Annotated[Path | None, _prom("ca-file", "The CA to trust.")] = None
    cert_file: Annotated[Path | None, _prom("cert-file", "A client certificate.")] = None
    key_file: Annotated[Path | None, _prom("key-file", "The key of the client certificate.")] = None
    sigv4_region: Annotated[
        str | None, _prom("sigv4-region", "Sign requests for Amazon Managed Prometheus in this region.")
    ] = None
    timeout: Annotated[int, _prom("timeout", "The seconds that one query may take.", min=1)] = (
        PromSettings.timeout_seconds
    )
    concurrency: Annotated[int, _prom("concurrency", "How many queries may run at once.", min=1, max=64)] = (
        PromSettings.concurrency
    )
    gzip: Annotated[bool, _prom("gzip", "Compress replies: less traffic, more load on Prometheus.")] = False

    def of_cluster(self, name: str | None, *, is_alone: bool) -> "PromOptions":
        if not (is_alone or self.url is None or any(_CONTEXT in one for one in (self.url, *(self.label or ())))):
            message = (
                f"several clusters would read the same series; put {_CONTEXT} into --prometheus-url or "
                f"--prometheus-label, as in 'cluster={_CONTEXT}', or give --prometheus-service auto"
            )
            raise InputError(Reason.INVALID_SETTING, message)
        url = self.url and self.url.replace(_CONTEXT, quote(name or _CONTEXT, safe=""))
        return replace(self, url=url, label=[one.replace(_CONTEXT, name or _CONTEXT) for one in self.label or ()])

    def client(self, kube: "Callable[[], KubeClient] | None") -> "PromClient":
        """Without a URL it goes through the API server, unless `kube` is None."""
        from sizewright.kube.store_services import find_store, named_store
        from sizewright.prom.session import PromClient
        from sizewright.prom.tunnel import check_no_secrets

        if self.service and (self.url or kube is None):
            why = "cannot be used with --prometheus-url" if kube else "is not for the operator; set --prometheus-url"
            raise InputError(Reason.INVALID_SETTING, f"--prometheus-service {why}")
        if self.url or kube is None:
            return PromClient(self.settings())
        check_no_secrets(settings := replace(self, url="-").settings())
        api = kube()
        store = named_store(api, self.service) if self.service and self.service != "auto" else find_store(api)
        print(f"sizewright: reading {store.product} at Service {store}, through the API server", file=sys.stderr)
        return PromClient(replace(settings, url=api.connection.configuration.host + store.path), api.stream)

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
            metric_names=_pairs(self.metric_name, _METRIC_NAME, "--prometheus-metric-name takes USUAL=YOURS"),
            label_names=_pairs(
                self.label_name, _LABEL_NAME, "--prometheus-label-name takes USUAL=YOURS, such as pod=pod_name"
            ),
            owners_by_query=self.owners_by_query,
            timeout_seconds=self.timeout,
            concurrency=self.concurrency,
            gzip=self.gzip,
        )


SystemNamespace = Annotated[str, setting("--system-namespace", "The namespace whose Analytics may see all others.")]
DefaultsPath = Annotated[
    Path | None, setting("--defaults-file", "A file with your defaults for the configuration keys.")
]
PricesPath = Annotated[Path | None, setting("--prices", "A file with the prices of your instance types.")]
Until = Annotated[
    str | None,
    typer.Option(
        metavar="TIME", help="Analyse the history up to this time: 2026-03-01T12:00Z, a date, or an age such as 2d."
    ),
]


def parse_until(text: str | None, flag: str = "--until") -> int | None:
    """A time without a zone is in UTC, as all that Sizewright prints is."""
    if text is None:
        return None
    now = time.time()
    try:
        moment = datetime.fromisoformat(text)
        until = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except ValueError:
        try:
            until = now - parse_duration(text)
        except ValueError:
            message = f"{flag} takes a time such as 2026-03-01T12:00Z, a date, or an age such as 2d, not {text!r}"
            raise InputError(Reason.INVALID_SETTING, message) from None
    if not _FIRST_KUBERNETES < until <= now:
        raise InputError(Reason.INVALID_SETTING, f"{flag} {text} is {'in the future' if until > now else 'too early'}")
    return int(until)


def build_services(
    kube: KubeOptions,
    prom: PromOptions,
    *,
    defaults: "DefaultsFile | None" = None,
    cache_mib: int = 0,
    finds_store: bool = False,
) -> "Services":
    # Imported late, here and in the commands, so that --help and completion answer at once.
    from sizewright.config.defaults import DefaultsFile
    from sizewright.engine.run import Services
    from sizewright.prom.reader import HistoryCache

    api, defaults = cache(kube.client), defaults or DefaultsFile()
    prometheus = prom.client(api if finds_store else None)
    return Services(api(), prometheus, HistoryCache(cache_mib * MIB), defaults)


def _pairs(texts: list[str] | None, pattern: re.Pattern[str], usage: str) -> dict[str, str]:
    matches = [pattern.fullmatch(text.strip()) for text in texts or ()]
    if not all(matches):
        # The text is not repeated, since a header may be a secret.
        raise InputError(Reason.INVALID_SETTING, usage)
    return {match[1]: match[2] for match in matches if match}
