"""The shipped Grafana dashboard, against a Prometheus that scrapes the operator."""

import json
import math

from localcluster import Operator, Prometheus, servers, wait_for

DASHBOARD = json.loads((servers.ROOT / "manifests/dashboard.json").read_text())
VARIABLES = {"$job": "sizewright", "$namespace": ".+", "$__rate_interval": "5m"}


def queries(*, of_bill=False):
    """Those of the bill need nodes, and so a cluster of their own."""
    for panel in (one for one in DASHBOARD["panels"] if one["title"].startswith("The bill") == of_bill):
        for target in panel["targets"]:
            query = target["expr"]
            for name, text in VARIABLES.items():
                query = query.replace(name, text)
            yield query


def test_every_query_has_data(site, operator_kubeconfig):
    site.deploy("web")
    with Operator(site.prometheus.url, operator_kubeconfig, "--watch-namespace", site.namespace) as operator:
        operator.wait_ready()
        targets = [{"targets": [operator.health_url.removeprefix("http://")]}]
        job = {"job_name": "sizewright", "scrape_interval": "2s", "honor_labels": True, "static_configs": targets}
        with Prometheus(config=json.dumps({"scrape_configs": [job]})) as scraper:

            def has_data(query):
                return any(math.isfinite(float(one["value"][1])) for one in scraper.query(query))

            site.create("Combined", completionStrategy={"completionStrategyType": "Periodical", "periodSeconds": 2})
            site.create(name="broken", config={"cpu-percentile": "high"})
            checked = [wait_for(lambda query=query: has_data(query), what=query) for query in queries()]
            assert len(checked) > 15

            for variable in DASHBOARD["templating"]["list"]:
                if variable["type"] == "query":
                    selector, _, label = variable["query"].removeprefix("label_values(")[:-1].rpartition(", ")
                    found = scraper.query(selector.replace("$job", VARIABLES["$job"]))
                    assert {one["metric"][label] for one in found} in ({"sizewright"}, {site.namespace})
