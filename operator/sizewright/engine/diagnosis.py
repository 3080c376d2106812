"""The checks of `sizewright doctor`."""

from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

from sizewright.api.objects import api_group
from sizewright.base.errors import SizewrightError
from sizewright.base.units import DAY, format_duration
from sizewright.domain.history import METRIC_NAMES, RSS, THROTTLED_PERIODS
from sizewright.kube.client import KubeClient, Resource
from sizewright.kube.cluster_view import BUDGETS, HPAS, LIMIT_RANGES, NODES, OWNER_KINDS, PODS, PRIORITY_CLASSES, QUOTAS
from sizewright.kube.discovery import Discovery
from sizewright.kube.installed_crds import InstalledCrds
from sizewright.kube.store import ANALYTICS, EVENTS, RECOMMENDATIONS
from sizewright.prom.survey import Survey

_REVIEWS = Resource("authorization.k8s.io/v1", "selfsubjectaccessreviews")
_LONGEST_GOOD_INTERVAL_SECONDS = 120
_READS = [("list", resource, "") for resource in (PODS, HPAS, *OWNER_KINDS.values())]
_POLICY_READS = [("list", resource, "") for resource in (LIMIT_RANGES, QUOTAS, BUDGETS)]
_NODE_READS = [("list", resource, "") for resource in (NODES, PODS, PRIORITY_CLASSES)]
_OPERATOR_NEEDS = [
    ("watch", ANALYTICS, ""),
    ("patch", ANALYTICS, "status"),
    *((verb, RECOMMENDATIONS, "") for verb in ("list", "create", "patch", "delete")),
    ("create", EVENTS, ""),
]


class Check(NamedTuple):
    verdict: Literal["ok", "warn", "fail"]
    subject: str
    message: str


def caught(subject: str, checks: Callable[[], Iterator[Check]]) -> Iterator[Check]:
    """An error ends the checks of one server, not those of the other."""
    try:
        yield from checks()
    except SizewrightError as error:
        yield Check("fail", subject, str(error))


def check_kubernetes(client: KubeClient, namespace: str | None) -> Iterator[Check]:
    version = (client.get("/version") or {}).get("gitVersion", "of an unknown version")
    yield Check("ok", "Kubernetes", f"{client.connection.configuration.host} is {version}")
    place = f"in namespace {namespace}" if namespace else "in all namespaces"
    if denied := _denied(client, _READS, namespace):
        yield Check("fail", "Access", f"this user may not {denied} {place}; grant that, or check one namespace with -n")
    else:
        yield Check("ok", "Access", f"this user may read workloads, pods and HPAs {place}")
    if denied := _denied(client, _POLICY_READS, namespace) or _denied(client, _NODE_READS, None):
        yield Check("warn", "Access", f"this user may not {denied}, so Admissible or Schedulable will be Unknown")
    if not all(map(Discovery(client).serves, (ANALYTICS, RECOMMENDATIONS))):
        yield Check("warn", "CRDs", "not installed; `recommend` needs none, the operator needs `kubectl apply -k crds`")
        return
    crds = InstalledCrds()
    crds.check(client)
    if crds.outdated or (lack := None if namespace else crds.why_no_rules(client)) is None:
        yield Check("fail" if crds.outdated else "ok", "CRDs", crds.outdated or "installed")
    else:
        yield Check("warn", "CRDs", f"RecommendationRules cannot be served: {lack}")
    if denied := _denied(client, _OPERATOR_NEEDS, namespace):
        yield Check("warn", "Operator access", f"this user may not {denied}, which only `sizewright run` needs")


def check_prometheus(survey: Survey) -> Iterator[Check]:
    survey.ping()
    yield Check("ok", "Prometheus", f"{survey.client.url} answers queries")
    metrics = [_check_usage_metric(survey, metric) for metric in METRIC_NAMES.values()]
    yield from metrics
    if all(check.verdict == "fail" for check in metrics):
        return
    if len(clusters := survey.clusters()) > 1:
        yield Check(
            "fail", "Cluster", f"the store holds {' and '.join(clusters[:5])}; choose one with --prometheus-label"
        )
    for metric, loss in _OPTIONAL_METRICS.items():
        if count := survey.series_count(metric):
            yield Check("ok", "Metrics", f"{metric} has {count} series")
        else:
            yield Check("warn", "Metrics", f"no {metric} series; {loss}")
    yield _check_interval(survey.scrape_interval())
    yield _check_retention(survey.history_seconds())


_OPTIONAL_METRICS = {
    "kube_pod_owner": "past pods are found by their names alone; install kube-state-metrics",
    "kube_pod_container_resource_limits": "the limits that deleted pods were OOM-killed at are unknown",
    RSS: "file cache cannot be told from memory in use",
    THROTTLED_PERIODS: "throttling shows only where usage is at the limit; this is normal if no pod has a CPU limit",
}


def _denied(client: KubeClient, needs: list[tuple[str, Resource, str]], namespace: str | None) -> str:
    denied = []
    for verb, resource, subresource in needs:
        group = api_group(resource.api_version)
        attributes = {"verb": verb, "group": group, "resource": resource.plural, "subresource": subresource}
        review = client.create(
            _REVIEWS.path(), {"spec": {"resourceAttributes": {**attributes, "namespace": namespace or ""}}}
        )
        if not review["status"]["allowed"]:
            denied.append(f"{verb} {resource.plural}/{subresource}".rstrip("/"))
    return ", ".join(denied)


def _check_usage_metric(survey: Survey, metric: str) -> Check:
    if count := survey.series_count(metric, of_containers=True):
        return Check("ok", "Metrics", f"{metric} has {count} container series")
    if survey.series_count(metric):
        fix = "its series lack a namespace, pod or container label; scrape with honor_labels: true and keep those"
    elif survey.series_count(metric, anywhere=True):
        fix = "it has series, but none for this namespace and --prometheus-label"
    else:
        fix = "scrape the kubelets' /metrics/cadvisor, and check the tenant header"
    return Check("fail", "Metrics", f"no usable {metric} series in the last 15 minutes: {fix}")


def _check_interval(seconds: int | None) -> Check:
    if seconds is None:
        return Check("warn", "Scrape interval", "too few CPU samples in the last 30 minutes to measure it")
    if seconds > _LONGEST_GOOD_INTERVAL_SECONDS:
        return Check(
            "warn", "Scrape interval", f"{format_duration(seconds)} hides short peaks; scrape every 60s or less"
        )
    return Check("ok", "Scrape interval", format_duration(seconds))


def _check_retention(seconds: int) -> Check:
    found = f"history reaches back {f'at least {format_duration(seconds)}' if seconds else 'less than 1h'}"
    if seconds >= 14 * DAY:
        return Check("ok", "Retention", found)
    return Check(
        "warn", "Retention", f"{found}, but not the 14d that memory peaks and weekly cycles need; keep at least 15d"
    )
