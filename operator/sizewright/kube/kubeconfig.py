"""Finds the cluster and its credentials, as kubectl does."""

import os
import re
import ssl
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import kubernetes
from kubernetes.config import kube_config

from sizewright.base.errors import InputError, Reason, SizewrightError
from sizewright.kube.routes import settle_proxy, tls_context

_POD_NAMESPACE_FILE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")


@dataclass(frozen=True)
class KubeSettings:
    kubeconfig: Path | None = None
    context: str | None = None


@dataclass(frozen=True)
class Connection:
    # A kubernetes.client.Configuration, which renews its own token.
    configuration: Any
    default_namespace: str
    # It may hold a password.
    proxy: str | None = field(repr=False)
    tls: ssl.SSLContext
    # The headers for a kubeconfig that acts as another user.
    impersonation: dict[str, str] = field(default_factory=dict)
    # That of its context.
    name: str = ""

    @property
    def route(self) -> str:
        """In words, without the proxy's password."""
        proxy = urlsplit(self.proxy or "").netloc.rpartition("@")[2]
        return f"{self.configuration.host} through the proxy {proxy}" if proxy else str(self.configuration.host)

    def authorization(self) -> str | None:
        """May run the credential plugin."""
        header: str | None = self.configuration.get_api_key_with_prefix("BearerToken", alias="authorization")
        return header


class PluginError(SizewrightError):
    """The next attempt may succeed, as after a new login."""


class _Loader(kube_config.KubeConfigLoader):  # type: ignore[misc]
    def _load_from_exec_plugin(self) -> bool:
        """The library logs a failure and goes on, so that the user gets the 403 of an anonymous one."""
        if "exec" not in self._user:
            return False
        plugin = self._user["exec"]
        try:
            status = kube_config.ExecProvider(plugin, self._get_base_path(self._cluster.path), self._cluster).run()
            if status.get("token"):
                self.token = _bearer(status["token"])
            elif status.get("clientCertificateData") and status.get("clientKeyData"):
                self.cert_file, self.key_file = (
                    kube_config.FileOrData(status, None, data_key_name=key, base64_file_content=False).as_file()
                    for key in ("clientCertificateData", "clientKeyData")
                )
            else:
                raise ValueError("it gave neither a token nor a certificate with its key")
            if status.get("expirationTimestamp"):
                self.expiry = kube_config.parse_rfc3339(status["expirationTimestamp"])
        except Exception as error:
            hint = plugin.safe_get("installHint") if isinstance(error, FileNotFoundError) else None
            # The last line often says how to log in.
            cause = text if len(text := str(error)) <= 400 else f"{text[:150]} ... {text[-250:]}"
            message = f"the kubeconfig's credential plugin {plugin.safe_get('command')} failed: {cause}"
            raise PluginError(Reason.KUBERNETES_ERROR, f"{message}; {hint}" if hint else message) from None
        return True

    def _load_user_token(self) -> bool:
        if is_found := bool(super()._load_user_token()):
            self.token = _bearer(self.token.removeprefix("Bearer "))
        return is_found

    @property
    def impersonation(self) -> dict[str, str]:
        """The library ignores it, and so would act with the rights of the user behind it."""
        user = self._user.value if self._user else {}
        if len(groups := user.get("as-groups") or [None]) > 1 or user.get("as-user-extra"):
            raise ValueError("as-user-extra and more than one of as-groups are not supported")
        named = {"User": user.get("as"), "Uid": user.get("as-uid"), "Group": groups[0]}
        return {f"Impersonate-{name}": str(value) for name, value in named.items() if value}

    @property
    def has_proxy_url(self) -> bool:
        return bool(self._cluster.safe_get("proxy-url"))


def _bearer(token: str) -> str:
    """A file ends in a newline. Anything worse is refused here, since the HTTP library would quote the token."""
    if not re.fullmatch(r"[ -~]+", token := token.strip()):
        raise ValueError("the token is not one line of plain text")
    return f"Bearer {token}"


def connect(settings: KubeSettings) -> Connection:
    configuration = kubernetes.client.Configuration()
    source = str(settings.kubeconfig or os.environ.get("KUBECONFIG") or "")
    home_config = Path.home() / ".kube" / "config"
    try:
        if not source and not home_config.exists() and "KUBERNETES_SERVICE_HOST" in os.environ:
            source = "the pod's service account"
            kubernetes.config.load_incluster_config(client_configuration=configuration)
            return _connection(configuration, _POD_NAMESPACE_FILE.read_text().strip(), has_proxy_url=False)
        source = source or str(home_config)
        if not any(Path(path).expanduser().is_file() for path in source.split(os.pathsep) if path):
            raise FileNotFoundError("no such file; set --kubeconfig or KUBECONFIG")
        if (merged := kube_config.KubeConfigMerger(source).config) is None:
            raise ValueError("it is empty")
        loader = _Loader(merged, settings.context, config_base_path=None)
        loader.load_and_set(configuration)
        namespace = loader.current_context["context"].get("namespace") or "default"
        connection = _connection(configuration, namespace, has_proxy_url=loader.has_proxy_url)
        return replace(connection, impersonation=loader.impersonation, name=loader.current_context["name"])
    except PluginError:
        raise
    # The loader raises whatever its YAML parser or a missing key raises.
    except Exception as error:
        raise InputError(Reason.INVALID_SETTING, f"cannot load the kubeconfig from {source}: {_cause(error)}") from None


def _connection(configuration: Any, namespace: str, *, has_proxy_url: bool) -> Connection:
    proxy = settle_proxy(configuration, is_from_kubeconfig=has_proxy_url)
    try:
        return Connection(configuration, namespace, proxy, tls_context(configuration))
    except ssl.SSLError as error:
        raise ValueError(f"its CA, certificate or key is not valid: {error}") from None


def _cause(error: Exception) -> str:
    # A YAML error quotes the line at fault, which may hold a token.
    mark = getattr(error, "problem_mark", None)
    return f"line {mark.line + 1} is not valid YAML" if mark else str(error)
