"""What the managed stores do differently, played by a proxy in front of a real Prometheus."""

import time

import pytest

from localcluster import DAY, HOUR, Reply, deploy, objects, series
from sizewright.engine.diagnosis import check_prometheus
from sizewright.prom.survey import StoreProbe
from tests.integration.support import NO_MARGIN, advise, amounts, run, services


@pytest.fixture
def web(cluster, prometheus, namespace):
    """It needs 920m, which only a pod shows that is gone, and that only its owner series ties to it."""
    now = time.time()
    deploy(cluster, prometheus, namespace, "web", days=0.2, cpu=0.23, owner_series=True)
    past, old = (now - DAY - 5 * HOUR, now - DAY + HOUR), "web-456789bcdf"
    prometheus.write(
        [
            *series.usage(namespace, "odd", "app", *past, cpu=0.92),
            series.owner("Pod", namespace, "odd", "ReplicaSet", old, *past),
            series.owner("ReplicaSet", namespace, old, "Deployment", "web", *past),
        ]
    )


def cpu(through, namespace):
    return amounts(advise(through, namespace, config=NO_MARGIN)["web"])["cpu"]


def diagnosis(through, namespace):
    return [" ".join(one) for one in check_prometheus(StoreProbe(through.prom, int(time.time()), namespace))]


def is_index(request):
    return request.path.endswith("/series")


def without_the_old_pod(proxy, request):
    """An index that is cut to 12 hours. The real one knows times only by the block, so a later start would not do."""
    reply = proxy.forward(request)
    if not is_index(request):
        return reply
    return Reply.of_json(reply.json() | {"data": [one for one in reply.json()["data"] if one.get("pod") != "odd"]})


def recased(reply, change):
    document = reply.json()
    if data := document.get("data"):
        for labels in data if isinstance(data, list) else (one["metric"] for one in data["result"]):
            labels.update({name: change(value) for name, value in labels.items()})
    return Reply.of_json(document, reply.status)


def test_unknown_parameters_are_left_out_once_they_are_refused(cluster, namespace, proxy, web):
    refused = []

    def google(request):
        known = (
            {"start", "end", "match[]"} if is_index(request) else {"query", "time", "start", "end", "step", "timeout"}
        )
        if unknown := set(request.params) - known:
            refused.append(request.path)
            return Reply.of_json({"error": {"code": 400, "message": f'Unknown name "{min(unknown)}"'}}, 400)
        return None

    proxy.hook = google

    assert cpu(services(cluster, proxy), namespace) == 920
    assert len(refused) == len(set(refused)) == 3


@pytest.mark.parametrize("change", [str.lower, str.upper])
def test_values_in_another_case_change_nothing(change, cluster, namespace, proxy, web):
    proxy.hook = lambda request: recased(proxy.forward(request), change)

    assert cpu(services(cluster, proxy), namespace) == 920


def test_the_chosen_cluster_in_two_cases_is_one(cluster, prometheus, namespace, proxy):
    deploy(cluster, prometheus, namespace, "web", days=0.1, cpu=0.2, series_labels={"cluster": "Prod"})
    proxy.hook = lambda request: recased(proxy.forward(request), str.lower if "rate" in request.query_string else str)

    assert cpu(services(cluster, proxy, labels={"cluster": "Prod"}), namespace) == 200


def test_an_index_of_12_hours_is_not_trusted(cluster, namespace, proxy, web):
    proxy.hook = lambda request: recased(without_the_old_pod(proxy, request), str.lower)

    assert cpu(services(cluster, proxy), namespace) == 920


def test_doctor_finds_an_index_that_is_cut_without_a_sign(cluster, namespace, proxy, web):
    assert "ok Owner series are read from /api/v1/series" in diagnosis(services(cluster, proxy), namespace)
    proxy.hook = lambda request: without_the_old_pod(proxy, request)
    mended = services(cluster, proxy, owners_by_query=True)

    [failure] = [one for one in diagnosis(services(cluster, proxy), namespace) if one.startswith("fail")]
    assert "set --prometheus-owners-by-query" in failure
    assert cpu(mended, namespace) == 920
    assert not any(one.startswith("fail") for one in diagnosis(mended, namespace))


@pytest.mark.parametrize(
    "error",
    [
        "expanding series: the query hit the max number of series limit (limit: 1 series)",
        "the query hit the max number of chunks limit (limit: 9 chunks)",
        "the query hit the aggregated chunks size limit (limit: 9 bytes)",
        "the query hit the aggregated data size limit (limit: 9 bytes)",
    ],
)
def test_the_limits_of_cortex_split_a_query(error, cluster, prometheus, namespace, proxy):
    for name, cores in (("api", 0.3), ("web", 0.2)):
        deploy(cluster, prometheus, namespace, name, days=0.1, cpu=cores)
    refusal = Reply.of_json({"status": "error", "errorType": "execution", "error": error}, 422)
    proxy.hook = lambda request: refusal if "api-|web-" in request.params.get("query", "") else None

    assert cpu(services(cluster, proxy), namespace) == 200
    assert any("api-|web-" in one.params.get("query", "") for one in proxy.requests)


def test_a_truncated_index_gives_way_to_queries(cluster, namespace, proxy, web):
    truncated = {"status": "success", "data": [], "warnings": ["results may be truncated due to limit"]}
    proxy.hook = lambda request: Reply.of_json(truncated) if is_index(request) else None
    through = services(cluster, proxy)

    assert cpu(through, namespace) == 920
    assert any(one.startswith("ok Owner series are read by queries") for one in diagnosis(through, namespace))


@pytest.mark.parametrize(
    ("subject", "is_refused"),
    [
        ("Range queries", lambda request: request.path.endswith("query_range")),
        ("Long queries", lambda request: request.method == "POST"),
        ("Owner series", is_index),
    ],
)
def test_doctor_makes_each_kind_of_request(subject, is_refused, cluster, namespace, proxy, web):
    proxy.hook = lambda request: Reply(418) if is_refused(request) else None

    assert any(one.startswith(f"fail {subject}") for one in diagnosis(services(cluster, proxy), namespace))


def test_doctor_does_not_fail_on_a_limit_that_only_it_would_reach(cluster, namespace, proxy, web):
    refusal = Reply.of_json({"error": "the query hit the max number of series limit (limit: 9 series)"}, 422)
    proxy.hook = lambda request: refusal if request.params.get("query", "").startswith(("count", "topk")) else None
    through = services(cluster, proxy)

    assert run(through, namespace).errors == []
    assert {one.split()[0] for one in diagnosis(through, namespace)} == {"ok", "warn"}


def test_doctor_says_what_an_allow_list_has_dropped(namespace, through, prometheus, web):
    kept, now = "kube_pod_container_status_last_terminated_reason", time.time()
    prometheus.write([series.gauge(kept, {"namespace": namespace, "pod": "odd"}, now - 600, now)])

    text = "\n".join(diagnosis(through, namespace))

    assert f"ok Metrics {kept} has 1 series" in text
    assert "no kube_pod_container_status_terminated_reason series; OOM kills of containers that were never" in text
    assert "warn Idle advice no kube_endpoint_address series" in text


@pytest.mark.parametrize(
    ("labels", "cause", "innocent"),
    [({}, "k3s", "honor_labels"), ({"exported_pod": "web"}, "honor_labels", "k3s")],
)
def test_doctor_tells_why_there_is_no_container(labels, cause, innocent, namespace, through, prometheus):
    prometheus.write(series.usage(namespace, objects.pod_name("x"), "", time.time() - 600, time.time(), labels=labels))

    text = "\n".join(diagnosis(through, namespace))

    assert cause in text
    assert innocent not in text


def test_doctor_sees_nodes_whose_pods_have_no_containers(namespace, through, prometheus, web):
    prometheus.write(series.usage(namespace, "on-docker", "", time.time() - 600, time.time()))

    assert any(one.startswith("warn Metrics 1 of 3 pods have no usable") for one in diagnosis(through, namespace))


@pytest.mark.parametrize("document", [{"status": "success", "data": None}, {"status": "success"}])
def test_an_index_that_gives_no_list_is_replaced_by_queries(document, web, cluster, namespace, proxy):
    proxy.hook = lambda request: Reply.of_json(document) if is_index(request) else None

    assert cpu(services(cluster, proxy), namespace) == 920
