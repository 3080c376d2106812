"""A cut of a request makes its pod the first to go when the node runs short."""

import orjson
import yaml

from localcluster import wait_for
from localcluster.node import Node, recording, workloads
from tests.integration import support

SHOP, PATIENCE = "shop", 600


def test_an_eviction_after_a_cut_is_a_regression(tmp_path):
    manifest, saved = tmp_path / "web.yaml", tmp_path / "advice.json"
    mount = {"volumeMounts": [{"name": "demand", "mountPath": "/etc/load"}]}
    # What the threshold for evictions leaves of the node.
    app = workloads.container("cpu=20", "100m", "1380Mi", limits={}) | mount
    volumes = [{"name": "demand", "configMap": {"name": "demand"}}]
    manifest.write_text(yaml.safe_dump(workloads.deployment(SHOP, "web", [app], volumes=volumes)))

    with Node(kubelet=recording.KUBELET) as node:

        def deploy(mib):
            metadata, data = {"name": "demand", "namespace": SHOP}, {"settings": f"memory={mib}"}
            node.cluster.apply({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data})
            node.cluster.kubectl("apply", "-f", manifest)

        def advice():
            keys = [f"--set={key}={value}" for key, value in workloads.SHORT_HISTORY_KEYS.items()]
            previous = ["--previous", saved] if saved.exists() else []
            printed = support.recommend(node.cluster, node.prometheus, "-n", SHOP, "-o", "json", *keys, *previous)
            saved.write_text(printed.stdout)
            return orjson.loads(printed.stdout)["items"][0]["status"]

        node.create_namespace(SHOP)
        deploy(60)
        history = 'count_over_time(container_memory_working_set_bytes{container="app"}[1h]) >= 12'
        wait_for(lambda: node.prometheus.query(history), PATIENCE, what="three minutes of history", interval=2)
        advice()
        assert "1 exported" in support.sizewright("export", "--from", saved, "--edit", manifest).stderr

        # It fits the old request.
        deploy(1350)
        wait_for(lambda: any(map(workloads.eviction, node.cluster.list("Pod", SHOP))), PATIENCE, interval=2)
        status = advice()

    regressed = support.condition(status, "Regressed")
    assert (regressed["status"], regressed["reason"]) == ("True", "Evictions")
    assert support.amounts(status)["memory"] >= 1380 * 2**20
