"""A tenant can neither see nor change another namespace, starve it, or ask for more than the limits allow."""

import pytest

from localcluster import ApiError, Operator, Proxy, Reply, objects
from sizewright.prom.session import MAX_REPLY_BYTES
from tests.integration.operator.faults import READY, advice, advised, eventually, held, hooked, wait_state
from tests.integration.support import schemaless_crd

VPA = "autoscaling.k8s.io/v1/VerticalPodAutoscaler"


@pytest.fixture(scope="module")
def gateway(cluster, prometheus, operator_kubeconfig):
    schemaless_crd(cluster, *VPA.rsplit("/", 1))
    # More queries than a tenant's share of the workers can hold.
    flags = ("--adoption-type", "Auto", "--workers", "2", "--prometheus-concurrency", "8")
    with Proxy(prometheus.url) as proxy, Operator(proxy.url, operator_kubeconfig, *flags) as operator:
        yield proxy
        assert "Traceback" not in operator.log


@pytest.fixture
def other(site):
    neighbour = type(site)(site.cluster, site.prometheus, site.cluster.kubeconfig, f"other-{site.namespace[5:]}")
    site.cluster.create(objects.namespace(neighbour.namespace))
    yield neighbour
    site.cluster.request("DELETE", f"/apis/analysis.crane.io/v1alpha1/namespaces/{neighbour.namespace}/analytics")
    site.cluster.delete("Namespace", neighbour.namespace)


def requests_in(site, since):
    return site.cluster.audit.counts(site.cluster.OPERATOR_USER, since=since, namespace=site.namespace)


def test_no_selector_or_config_value_reaches_another_namespace(site, other, gateway):
    other.deploy("private", labels={"team": "other"})
    other.deploy("web", cpu=30)
    site.deploy("web")
    mark, seen = site.cluster.audit.mark(), len(gateway.requests)
    matcher = f'"}} or {{namespace="{other.namespace}'

    site.create("Replicas", site.selector(labelSelector={"matchLabels": {"team": "other"}}), name="labels")
    site.create("Replicas", site.selector(name="private", namespace=other.namespace), name="named")
    site.create("Resource", config={"cpu-sample-interval": f"5m{matcher}"}, name="value")
    site.create(config={"namespace": other.namespace, "prometheus-labels": matcher}, name="keys")

    assert site.wait_handled("labels")["counts"]["total"] == 0
    assert site.message(site.wait_handled("named")).endswith(f"private was not found in namespace {site.namespace}")
    assert site.state(site.wait_handled("value")) == ("False", "InvalidConfig")
    assert site.state(site.wait_handled("keys"), "UnknownKeys") == ("True", "UnknownKey")
    assert site.advice(name="keys")["proposal"]["replicas"] == 2
    assert not requests_in(other, mark)
    assert not any(other.namespace in str(request.pairs) for request in gateway.requests[seen:])
    with pytest.raises(ApiError, match="422"):
        site.create("Replicas", site.selector(name=f"../../{other.namespace}/deployments/private"))


def test_hand_made_recommendations_change_nothing_in_another_namespace(site, other, gateway):
    other.deploy("private")
    other.create("Resource")
    eventually(other.events, "the end of their run")
    advised(site, "web", type_="Resource")
    theirs, mine = other.recommendations()["private"], site.recommendations()["web"]

    def their_objects():
        return [site.cluster.list(kind, other.namespace) for kind in (VPA, "Deployment", "Recommendation")]

    before, mark = their_objects(), site.cluster.audit.mark()
    assert all(before)
    for name, labels, owner in (("their-owner", theirs, theirs), ("my-owner", mine, mine), ("no-owner", theirs, None)):
        metadata = {
            "name": name,
            "namespace": site.namespace,
            "labels": labels["metadata"]["labels"],
            "ownerReferences": owner and owner["metadata"]["ownerReferences"],
        }
        site.cluster.create(theirs | {"metadata": metadata})
    site.cluster.patch("Recommendation", mine["metadata"]["name"], site.namespace, {"spec": theirs["spec"]})
    site.request()

    assert site.state(site.wait_handled()) == READY
    assert site.cluster.get("Recommendation", mine["metadata"]["name"], site.namespace)["spec"] == mine["spec"]
    assert not site.cluster.find("Recommendation", "my-owner", site.namespace)
    assert not requests_in(other, mark)
    assert their_objects() == before


def test_long_runs_of_one_tenant_leave_a_worker_for_another(site, other, gateway):
    site.deploy("web")
    other.deploy("web")
    with held(gateway) as wait_caught:
        hold = gateway.hook
        with hooked(gateway, lambda request: hold(request) if other.namespace in str(request.pairs) else None):
            for index in range(4):
                other.create(name=f"huge-{index}")
            wait_caught()
            site.create()

            assert wait_state(site, READY)["counts"]["ready"] == 1
            assert not site.cluster.list("Recommendation", other.namespace)


def test_very_frequent_runs_do_not_starve_another_tenant(site, other, gateway):
    other.deploy("web")
    often = {"completionStrategyType": "Periodical", "periodSeconds": 1}
    for index in range(10):
        other.create(name=f"often-{index}", completionStrategy=often)
    eventually(lambda: other.recommendations("often-0"), "the frequent runs")

    assert list(advised(site, "web")) == ["web"]


def test_too_many_selectors_or_config_entries_are_refused_on_creation(site):
    with pytest.raises(ApiError, match=r"resourceSelectors.*at most 200"):
        site.create("Replicas", *(site.selector(name=f"web-{index}") for index in range(201)))
    with pytest.raises(ApiError, match=r"config.*at most 200"):
        site.create(config={f"key-{index}": 1 for index in range(201)})


@pytest.mark.parametrize(
    ("config", "limit"),
    [
        ({"cpu-model-history-length": "91d"}, "90d"),
        ({"cpu-sample-interval": "14s"}, "15s"),
        ({"cpu-sample-interval": "15s", "cpu-model-history-length": "90d"}, "150,000"),
    ],
    ids=["history length", "least step", "steps"],
)
def test_a_key_beyond_its_limit_is_refused_before_any_query(site, gateway, config, limit):
    site.deploy("web", days=0)
    site.create("Resource", config=config)

    status = site.wait_handled()

    assert site.state(status, "Stalled") == ("True", "InvalidConfig")
    assert next(iter(config)) in site.message(status) and limit in site.message(status)
    assert not any(site.namespace in str(request.pairs) for request in gateway.requests)


def test_a_workload_with_too_much_history_is_refused_alone(site, gateway):
    site.deploy("huge", days=0, replicas=20, containers=[objects.container(f"part-{index}") for index in range(10)])
    site.deploy("web")
    longest = {"model-history-length": "25d", "sample-interval": "15s"}
    site.create("Resource", config={f"{kind}-{key}": longest[key] for kind in ("cpu", "mem") for key in longest})

    assert site.wait_handled()["counts"]["byReason"] == {"TooMuchHistory": 1, "RecommendationReady": 1}
    assert "50,000,000" in site.message(site.advice("huge"))


def test_a_reply_beyond_the_limit_is_refused(site, gateway):
    before = advised(site, "web")
    huge = Reply(200, b'{"status":"success","data":[]}'.ljust(MAX_REPLY_BYTES + 1))

    with hooked(gateway, lambda _: huge):
        site.request()
        assert "over 64 MiB" in site.message(wait_state(site, ("False", "PrometheusError")))

    assert advice(site) == before
