"""The checks of `sizewright doctor`."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Literal, NamedTuple

from sizewright.api.conditions import ConditionType, find
from sizewright.api.objects import api_group, qualified
from sizewright.api.totals import abridge
from sizewright.base.errors import SizewrightError
from sizewright.base.units import DAY, HOUR, MEMORY, format_duration
from sizewright.domain.history import METRIC_NAMES
from sizewright.domain.rule import Rule
from sizewright.engine.records import lack_of
from sizewright.kube.client import KubeClient, KubeError, Resource
from sizewright.kube.cluster_view import BUDGETS, HPAS, LIMIT_RANGES, NODES, OWNER_KINDS, PODS, PRIORITY_CLASSES, QUOTAS
from sizewright.kube.discovery import Discovery
from sizewright.kube.installed_crds import InstalledCrds
from sizewright.kube.store import ANALYTICS, EVENTS, RECOMMENDATIONS, RECORDS, RULES, parse_rule
from sizewright.prom.failures import PromError, TooLargeError
from sizewright.prom.metrics import IDLE_LOSSES, LOSSES
from sizewright.prom.other_sources import sources_in
from sizewright.prom.setting_checks import check_counter
from sizewright.prom.survey import NAMED_CONTAINERS, NAMED_PODS, StoreProbe

_REVIEWS = Resource("authorization.k8s.io/v1", "selfsubjectaccessreviews")
_LONGEST_GOOD_INTERVAL_SECONDS = 120
_LONGEST_RUN_SECONDS = HOUR
# A pod has its own cgroup before any of its containers runs.
_MOST_STARTING_PODS = 0.1
_EMPTY_CONTAINER = (
    "the series name their pod but no container. cAdvisor does that where it cannot ask the runtime, as on k3s and "
    "Rancher with Docker; see the kubelet's /metrics/cadvisor, and if that has the label, the scrape's relabelling. "
    "If it has another name, set --prometheus-label-name"
)
_READS = [("list", resource, "") for resource in (PODS, HPAS, *OWNER_KINDS.values())]
_POLICY_READS = [("list", resource, "") for resource in (LIMIT_RANGES, QUOTAS, BUDGETS)]
_NODE_READS = [("list", resource, "") for resource in (NODES, PODS, PRIORITY_CLASSES)]
_OPERATOR_NEEDS = [
    ("watch", ANALYTICS, ""),
    ("patch", ANALYTICS, "status"),
    *((verb, RECOMMENDATIONS, "") for verb in ("list", "create", "patch", "delete")),
    *((verb, RECORDS, "") for verb in ("create", "update")),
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


def check_kubernetes(client: KubeClient, namespace: str | None, now: float) -> Iterator[Check]:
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
    if not Discovery(client).serves(RECORDS):
        yield Check("warn", "Records", f"{lack_of(KubeError(404, ''))}; run `kubectl apply -k crds`")
    elif denied := _denied(client, [("list", RECORDS, "")], namespace):
        yield Check("warn", "Records", str(lack_of(KubeError(403, f"this user may not {denied}"))))
    if denied := _denied(client, _OPERATOR_NEEDS, namespace):
        yield Check("warn", "Operator access", f"this user may not {denied}, which only `sizewright run` needs")
    yield from _check_operator(client, namespace, now)


def _check_operator(client: KubeClient, namespace: str | None, now: float) -> Iterator[Check]:
    """It may run anywhere, so its rules are all that shows it."""
    rules: list[Rule] = []
    for path in (ANALYTICS.path(namespace), RULES.path()):
        with suppress(KubeError):
            rules += client.list(path, lambda raw: parse_rule(raw, None))
    named = {f"{one.kind} {qualified(*one.key)}": one for one in rules if not one.is_suspended}
    if waiting := [name for name, one in named.items() if _is_waiting(one, now)]:
        fix = "check that the operator is installed and running, and read its log"
        yield Check("warn", "Operator", f"a run is outstanding for {abridge(waiting, len(waiting))}; {fix}")
    elif named:
        yield Check("ok", "Operator", "no rule is waiting for a run")
    for name, one in named.items():
        if (stalled := find(one.status.conditions, ConditionType.STALLED)) and stalled.status == "True":
            yield Check("warn", "Operator", f"{name} cannot run: {stalled.message}")


def _is_waiting(rule: Rule, now: float) -> bool:
    is_seen = any(one.observed_generation == rule.metadata.generation for one in rule.status.conditions or ())
    due = rule.status.next_run_time
    return not is_seen or (due is not None and due.timestamp() < now - _LONGEST_RUN_SECONDS)


def check_prometheus(survey: StoreProbe) -> Iterator[Check]:
    survey.ping()
    yield Check("ok", "Prometheus", f"{survey.client.url} answers queries")
    check_counter(survey.client, survey.now)
    usual, others = list(_check_usage(survey)), []
    for source in sources_in(survey.client, survey.now):
        other = replace(survey, client=source.client(survey.client))
        if all(other.series_count(metric, *NAMED_CONTAINERS) != 0 for metric in METRIC_NAMES.values()):
            others.append(other)
            yield Check("ok", "Metrics", f"workloads without the usual series are read from {source.title}")
    if any(check.verdict != "fail" for check in usual):
        yield from usual
    elif others:
        survey = others[0]
        yield from _check_usage(survey)
    else:
        yield from usual
        return
    checks: dict[str, Callable[[StoreProbe], Iterator[Check]]] = {
        "Cluster": _check_clusters,
        "Range queries": partial(_check_range, is_long=False),
        "Long queries": partial(_check_range, is_long=True),
        "Owner series": _check_index,
        "Metrics": partial(_check_optional, subject="Metrics", losses=LOSSES),
        "Pod series": _check_pod_series,
        "Idle advice": partial(_check_optional, subject="Idle advice", losses=IDLE_LOSSES),
        "Scrape interval": lambda survey: iter([_check_interval(survey.scrape_interval())]),
        "Retention": lambda survey: iter([_check_retention(survey.history_seconds())]),
    }
    for subject, check in checks.items():
        try:
            yield from check(survey)
        except TooLargeError as error:
            yield Check("warn", subject, f"not checked, so try one namespace with -n; a run asks for less: {error}")
        except PromError as error:
            yield Check("fail", subject, str(error))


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


def _check_usage(survey: StoreProbe) -> Iterator[Check]:
    for metric in METRIC_NAMES.values():
        name = survey.client.names.metric(metric)
        if (count := survey.series_count(metric, *NAMED_CONTAINERS)) == 0:
            yield Check("fail", "Metrics", f"no usable {name} series in the last 15 minutes: {_fix(survey, metric)}")
            continue
        yield Check("ok", "Metrics", f"{name} has {count or 'many'} container series")
        bare, every = survey.pods_without_containers(metric)
        if bare > _MOST_STARTING_PODS * every:
            yield Check("warn", "Metrics", f"{bare} of {every} pods have no usable {name} series: {_EMPTY_CONTAINER}")


def _fix(survey: StoreProbe, metric: str) -> str:
    if survey.series_count(metric, 'exported_pod!=""') != 0:
        return "the scrape has moved its labels to exported_pod and the like; scrape with honor_labels: true"
    if survey.series_count(metric, *NAMED_PODS) != 0:
        return _EMPTY_CONTAINER
    if survey.series_count(metric) != 0:
        return "its series lack a namespace, pod or container label; keep those, or set --prometheus-label-name"
    if survey.series_count(metric, anywhere=True) != 0:
        return "it has series, but none for this namespace and --prometheus-label"
    return "scrape the kubelets' /metrics/cadvisor, and check the tenant header, or set --prometheus-metric-name"


def _check_clusters(survey: StoreProbe) -> Iterator[Check]:
    if len(clusters := survey.clusters()) > 1:
        yield Check(
            "fail", "Cluster", f"the store holds {' and '.join(clusters[:5])}; choose one with --prometheus-label"
        )


def _check_range(survey: StoreProbe, *, is_long: bool) -> Iterator[Check]:
    subject = "Long queries" if is_long else "Range queries"
    try:
        survey.read_range(is_long=is_long)
    except TooLargeError as error:
        yield Check("warn", subject, f"runs will split them, and so take longer: {error}")
    except PromError as error:
        loss = "a run of many workloads fails, since it needs POST" if is_long else "no run can read history"
        yield Check("fail", subject, f"{loss}: {error}")
    else:
        yield Check("ok", subject, "are answered")


def _check_index(survey: StoreProbe) -> Iterator[Check]:
    state = survey.index()
    if state == "cut":
        yield Check(
            "fail",
            "Owner series",
            "/api/v1/series leaves out older pods, whose usage may then be missed; set --prometheus-owners-by-query",
        )
    elif state == "unused":
        yield Check("ok", "Owner series", "are read by queries, which cost more than /api/v1/series would")
    else:
        yield Check("ok", "Owner series", "are read from /api/v1/series")


def _check_optional(survey: StoreProbe, *, subject: str, losses: Mapping[str, str]) -> Iterator[Check]:
    missing = 0
    for metric, loss in losses.items():
        name = survey.client.names.metric(metric)
        if (count := survey.series_count(metric, 'namespace!=""')) == 0:
            if label := survey.lacked_label(metric):
                yield Check("fail", subject, f"{name} lacks the label {label}, so --prometheus-label hides it; {loss}")
                continue
            missing += 1
            yield Check("warn", subject, f"no {name} series; {loss}")
        else:
            yield Check("ok", subject, f"{name} has {count or 'many'} series")
    if 0 < missing < len(losses):
        yield Check("warn", subject, "if the scrape has an allow-list, as Grafana Cloud's and Azure's do, add those")


def _check_pod_series(survey: StoreProbe) -> Iterator[Check]:
    name = survey.client.names.metric(METRIC_NAMES[MEMORY])
    if survey.series_count(METRIC_NAMES[MEMORY], *NAMED_PODS, 'container=""') == 0:
        loss = "memory that no container is charged for, as in a volume, is unseen; do not drop them in the scrape"
        yield Check("warn", "Pod series", f"no {name} series of whole pods; {loss}")
    else:
        yield Check("ok", "Pod series", f"{name} has series of whole pods")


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
