"""What the code assumes of Kubernetes and Prometheus, asked of the real ones."""

import time

from localcluster import DAY, Cluster, objects, series, wait_for
from sizewright.domain.podnames import name_rules
from sizewright.domain.pods import ObjectKey
from sizewright.prom.connection import PromSettings
from sizewright.prom.session import PromClient


def test_real_controllers_name_pods_by_our_rules(needs_servers):
    workloads = [objects.deployment("default", "d" * length) for length in (5, 46, 47, 48, 56, 57, 58, 63)]
    workloads += [objects.job("default", "j" * length) for length in (5, 57, 63)]
    for length in (5, 55, 56, 60):
        indexed = objects.job("default", "i" * length)
        indexed["spec"] |= {"completionMode": "Indexed", "completions": 1}
        workloads.append(indexed)
    numbered = objects.stateful_set("default", "db")
    numbered["spec"]["ordinals"] = {"start": 12}
    workloads.append(numbered)

    with Cluster(controllers=("deployment", "replicaset", "job", "statefulset")) as cluster:
        cluster.create_all(workloads)
        wait_for(lambda: len(cluster.list("Pod", "default")) == len(workloads), what="a pod of each workload")
        pods = {pod["metadata"]["labels"]["app"]: pod["metadata"]["name"] for pod in cluster.list("Pod", "default")}

    for workload in workloads:
        key = ObjectKey(workload["kind"], workload["metadata"]["name"])
        assert any(rule.matches(pods[key.name]) for rule in name_rules(key)), pods[key.name]
    assert pods["db"] == "db-12"


def test_a_range_has_both_its_ends_no_points_in_a_gap_and_may_begin_before_the_data(prometheus, namespace):
    end = int(time.time()) // 600 * 600
    spans = ((end - 3600, end - 3000), (end - 600, end))
    prometheus.write(series.gauge("assumption", {"namespace": namespace}, *span) for span in spans)
    client, query = PromClient(PromSettings(url=prometheus.url)), f'assumption{{namespace="{namespace}"}}'

    for first in (end - 3600, end - 60 * DAY):
        [found] = client.query_range(query, first, end, 600)
        assert (end - found.times).tolist() == [3600, 3000, 600, 0]
