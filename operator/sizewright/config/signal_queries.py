"""The queries for a service's requests, errors and latency. The operator's defaults may add some; a tenant may not."""

from collections.abc import Mapping, Sequence
from typing import Literal

from pydantic import field_validator

from sizewright.api.objects import ApiModel

AUTO, OFF = "auto", "off"


class SignalQueries(ApiModel):
    """Each gives a rate a second, and `buckets` one for each `le` of a histogram."""

    requests: str
    errors: str | None = None
    buckets: str | None = None
    unit: Literal["seconds", "milliseconds"] = "seconds"

    @field_validator("requests", "errors", "buckets")
    @classmethod
    def _check(cls, query: str | None) -> str | None:
        if query is not None and not ("$namespace" in query and "$window" in query):
            raise ValueError("it must hold $namespace and $window")
        return query


def _of(
    total: str, failures: Sequence[str], histogram: str, labels: str, unit: str = "seconds", among: str = ""
) -> SignalQueries:
    def rate(metric: str, *matchers: str) -> str:
        return f"(rate({metric}{{{','.join((labels, *matchers))}$labels}}[$window]){among})"

    queries = {"requests": f"sum{rate(total)}", "errors": f"sum({' or '.join(rate(total, one) for one in failures)})"}
    return SignalQueries.model_validate(
        {**queries, "buckets": f"sum by (le) {rate(f'{histogram}_bucket')}", "unit": unit}
    )


def _of_http(labels: str, among: str = "") -> SignalQueries:
    name = "http_server_request_duration_seconds"
    return _of(f"{name}_count", ['http_response_status_code=~"5.*"'], name, labels, among=among)


# OpenTelemetry's SDK names its pod only here.
TARGETS = 'last_over_time(target_info{k8s_namespace_name="$namespace",k8s_pod_name=~"$pods"$labels}[$window])'

# What follows a slash is one of the ways in which a source labels its series.
BUILT_IN = {
    "istio": _of(
        "istio_requests_total",
        # A call of gRPC fails with 200, and these of its codes are the server's fault.
        ['response_code=~"5.*"', 'grpc_response_status=~"2|4|12|13|14|15"'],
        "istio_request_duration_milliseconds",
        'reporter="destination",destination_workload_namespace="$namespace",destination_workload="$name"',
        "milliseconds",
    ),
    "linkerd": _of(
        "response_total",
        ['classification="failure"'],
        "response_latency_ms",
        'direction="inbound",namespace="$namespace",$kind="$name"',
        "milliseconds",
    ),
    "opentelemetry/owner": _of_http('k8s_namespace_name="$namespace",k8s_$kind_name="$name"'),
    "opentelemetry/pod": _of_http('k8s_namespace_name="$namespace",k8s_pod_name=~"$pods"'),
    "opentelemetry/scraped": _of_http('namespace="$namespace",pod=~"$pods"'),
    "opentelemetry/target": _of_http('job=~"$jobs"', f" and on (job, instance) {TARGETS}"),
    "opentelemetry/spans": _of(
        "traces_span_metrics_calls_total",
        ['status_code="STATUS_CODE_ERROR"'],
        "traces_span_metrics_duration_milliseconds",
        'span_kind="SPAN_KIND_SERVER",k8s_namespace_name="$namespace",service_name="$name"',
        "milliseconds",
    ),
}


def family(source: str) -> str:
    return source.partition("/")[0]


def chosen_by(key: str, own: Mapping[str, SignalQueries]) -> dict[str, SignalQueries]:
    """In the order in which they are tried."""
    return {name: one for name, one in {**BUILT_IN, **own}.items() if key in (AUTO, family(name))}
