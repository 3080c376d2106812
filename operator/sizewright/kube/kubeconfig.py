"""Finds the cluster and its credentials, as kubectl does."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import kubernetes

from sizewright.base.errors import InputError, Reason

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


def connect(settings: KubeSettings) -> Connection:
    configuration = kubernetes.client.Configuration()
    source = str(settings.kubeconfig or os.environ.get("KUBECONFIG") or "")
    home_config = Path.home() / ".kube" / "config"
    try:
        if not source and not home_config.exists() and "KUBERNETES_SERVICE_HOST" in os.environ:
            source = "the pod's service account"
            kubernetes.config.load_incluster_config(client_configuration=configuration)
            return Connection(configuration, _POD_NAMESPACE_FILE.read_text().strip())
        source = source or str(home_config)
        if not any(Path(path).expanduser().is_file() for path in source.split(os.pathsep) if path):
            raise FileNotFoundError("no such file; set --kubeconfig or KUBECONFIG")
        kubernetes.config.load_kube_config(source, settings.context, configuration, persist_config=False)
        merged = kubernetes.config.kube_config.KubeConfigMerger(source).config
        current = kubernetes.config.kube_config.KubeConfigLoader(merged, settings.context).current_context
    # The loader raises whatever its YAML parser, a missing key or a credential plugin raises.
    except Exception as error:
        raise InputError(Reason.INVALID_SETTING, f"cannot load the kubeconfig from {source}: {_cause(error)}") from None
    return Connection(configuration, current["context"].get("namespace") or "default")


def _cause(error: Exception) -> str:
    # A YAML error quotes the line at fault, which may hold a token.
    mark = getattr(error, "problem_mark", None)
    return f"line {mark.line + 1} is not valid YAML" if mark else str(error)
