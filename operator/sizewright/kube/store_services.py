"""Finds the Service of a Prometheus, Thanos, Mimir or VictoriaMetrics by the labels that their charts give it."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from sizewright.api.objects import Json
from sizewright.api.selectors import parse_selector
from sizewright.base.errors import InputError, Reason
from sizewright.kube.client import KubeClient, KubeError, Resource

SERVICES = Resource("v1", "services")
_NAME, _PART = "app.kubernetes.io/name", "app.kubernetes.io/component"
_FLAGS = "--prometheus-service NAMESPACE/NAME[:PORT][/PREFIX], or --prometheus-url"
_WRITTEN = re.compile(r"([a-z0-9-]+)/(https:)?([a-z0-9-]+)(?::([a-z0-9-]+))?((?:/[\w:~-][\w.:~-]*)*)/?", re.ASCII)
_PORT_NAMES = ("http-web", "web", "http", "http-query", "http-metrics", "https")
_PORT_NUMBERS = (9090, 10902, 8428, 8429, 8481, 8080, 80)
_UNKNOWN_PORT = "PORT"


class _Sign(NamedTuple):
    product: str
    selector: str
    prefix: str = ""
    # Another Service of the product in its namespace leads to the same data, and is the one meant for clients.
    is_inner: bool = False


_PROMETHEUS_APPS = (
    "kube-prometheus-stack-prometheus,prometheus-operator-prometheus,rancher-monitoring-prometheus,"
    "prometheus-prometheus,stack-prometheus,prometheus-server"
)
_SIGNS = (
    _Sign("Prometheus", f"app in ({_PROMETHEUS_APPS})"),
    _Sign("Prometheus", "app=prometheus,component=server"),
    _Sign("Prometheus", f"{_NAME} in (prometheus,kube-prometheus),{_PART} in (server,prometheus)"),
    _Sign("Prometheus", "operated-prometheus=true", is_inner=True),
    _Sign("Thanos", f"{_NAME}=thanos,{_PART}=query"),
    _Sign("Thanos", f"{_NAME}=thanos-query"),
    _Sign("Thanos", "app in (thanos-query,thanos-querier)"),
    _Sign("Mimir", f"{_NAME}=mimir,{_PART} in (gateway,nginx)", "/prometheus"),
    _Sign("Mimir", f"{_NAME}=mimir,{_PART}=query-frontend", "/prometheus", is_inner=True),
    _Sign("VictoriaMetrics", f"{_NAME} in (vmsingle,victoria-metrics-single)"),
    *(_Sign("VictoriaMetrics", f"{label}=vmselect", "/select/0/prometheus") for label in (_NAME, _PART, "app")),
)
_SELECTORS = [(parse_selector(sign.selector), sign) for sign in _SIGNS]


class StoreService(NamedTuple):
    namespace: str
    name: str
    port: str
    prefix: str = ""
    is_https: bool = False
    product: str = "Prometheus"
    is_inner: bool = False
    # What a headless Service has in common with its twin. Empty where the sign alone shows it to be inner.
    kin: tuple[str, ...] = ()

    def stands_behind(self, other: "StoreService") -> bool:
        is_alike = (self.namespace, self.product) == (other.namespace, other.product)
        return self.is_inner and not other.is_inner and is_alike and self.kin in ((), other.kin)

    def __str__(self) -> str:
        """As --prometheus-service takes it."""
        return f"{self.namespace}/{self._target}{self.prefix}"

    @property
    def path(self) -> str:
        return f"{SERVICES.path(self.namespace)}/{self._target}/proxy{self.prefix}"

    @property
    def _target(self) -> str:
        return f"{'https:' * self.is_https}{self.name}:{self.port}"


def find_store(client: KubeClient) -> StoreService:
    """Raises InputError unless there is just one, since two stores may hold different clusters or spans."""
    try:
        found = list(filter(None, client.list(SERVICES.path(), _recognise)))
    except KubeError as error:
        if error.status != 403:
            raise
        raise _invalid(f"this user may not list Services to find Prometheus; give {_FLAGS}") from None
    found = [one for one in found if not any(map(one.stands_behind, found))]
    if not found:
        raise _invalid(f"no Service has the labels of Prometheus, Thanos, Mimir or VictoriaMetrics; give {_FLAGS}")
    if len(found) > 1:
        listed = ", ".join(f"{one} ({one.product})" for one in found)
        raise _invalid(f"there are several stores: {listed}; choose one with --prometheus-service, or --prometheus-url")
    if found[0].port == _UNKNOWN_PORT:
        raise _invalid(f"the store has several ports; name the one for queries in --prometheus-service {found[0]}")
    return found[0]


def named_store(client: KubeClient, written: str) -> StoreService:
    """What is not written is taken from the Service."""
    if not (match := _WRITTEN.fullmatch(written)):
        raise _invalid(
            "--prometheus-service takes auto or NAMESPACE/NAME[:PORT][/PREFIX], such as monitoring/prom:9090"
        )
    namespace, https, name, port, prefix = match.groups()
    try:
        raw = client.get(SERVICES.path(namespace, name))
    except KubeError as error:
        # The right to use the proxy does not include that to read the Service.
        if error.status != 403 or not port:
            raise
        return StoreService(namespace, name, port, prefix, bool(https))
    if raw is None:
        raise _invalid(f"--prometheus-service: there is no Service {name} in namespace {namespace}")
    ports = raw["spec"].get("ports") or ()
    chosen = next((one for one in ports if port in (one.get("name"), str(one["port"]))), None) if port else _http(ports)
    if chosen is None:
        offered = ", ".join(str(one["port"]) for one in ports) or "none"
        raise _invalid(f"--prometheus-service: add one of the ports of {namespace}/{name} after a colon ({offered})")
    found = _service(raw, chosen, _sign_of(raw) or _Sign("Prometheus", ""))
    return found._replace(prefix=prefix or found.prefix, is_https=found.is_https or bool(https))


def _recognise(raw: Json) -> StoreService | None:
    sign, ports = _sign_of(raw), _without_grpc(raw["spec"].get("ports") or ())
    return _service(raw, _http(ports) or {"port": _UNKNOWN_PORT}, sign) if sign and ports else None


def _sign_of(raw: Json) -> _Sign | None:
    labels = raw["metadata"].get("labels") or {}
    return next((sign for selector, sign in _SELECTORS if selector.matches(labels)), None)


def _service(raw: Json, port: Json, sign: _Sign) -> StoreService:
    labels = raw["metadata"].get("labels") or {}
    return StoreService(
        raw["metadata"]["namespace"],
        raw["metadata"]["name"],
        str(port["port"]),
        sign.prefix,
        is_https="https" in (port.get("name"), port.get("appProtocol")) or port["port"] == 443,
        product=sign.product,
        is_inner=sign.is_inner or raw["spec"].get("clusterIP") == "None",
        kin=()
        if sign.is_inner
        else (sign.selector, labels.get("app.kubernetes.io/instance") or labels.get("release", "")),
    )


def _without_grpc(ports: Sequence[Json]) -> list[Json]:
    return [one for one in ports if "grpc" not in one.get("name", "")]


def _http(ports: Sequence[Json]) -> Json | None:
    ports = _without_grpc(ports)
    named = (one for name in _PORT_NAMES for one in ports if one.get("name") == name)
    numbered = (one for number in _PORT_NUMBERS for one in ports if one["port"] == number)
    return next(named, None) or next(numbered, None) or (ports[0] if len(ports) == 1 else None)


def _invalid(message: str) -> InputError:
    return InputError(Reason.INVALID_SETTING, message)
