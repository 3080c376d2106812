"""KEDA would undo a change to the HPA that it keeps, so advice goes to the ScaledObject."""

import orjson
import pytest
import yaml

from localcluster import deploy, objects
from tests.integration.export.overlay import build
from tests.integration.support import advise, hpa, notes, recommend, schemaless_crd, services, sizewright

QUEUE = {"type": "rabbitmq", "metadata": {"queueName": "orders", "mode": "QueueLength", "value": "20"}}
CONTAINERS = [objects.container(cpu="1", memory="1Gi")]


def scaled_object(namespace):
    cpu = {"type": "cpu", "metricType": "Utilization", "metadata": {"value": "60"}}
    spec = {"scaleTargetRef": {"name": "web"}, "minReplicaCount": 0, "maxReplicaCount": 50, "triggers": [QUEUE, cpu]}
    metadata = {"name": "orders", "namespace": namespace}
    return {"apiVersion": "keda.sh/v1alpha1", "kind": "ScaledObject", "metadata": metadata, "spec": spec}


@pytest.fixture(autouse=True)
def under_keda(cluster, prometheus, namespace):
    schemaless_crd(cluster, "keda.sh/v1alpha1", "ScaledObject")
    deploy(cluster, prometheus, namespace, "web", containers=CONTAINERS, cpu=0.1, days=0.2)
    owner = cluster.create(scaled_object(namespace))
    reference = {key: owner[key] for key in ("apiVersion", "kind")} | {"name": "orders", "controller": True}
    kept = hpa(namespace, "web", min_replicas=1, cpu=60)
    kept["metadata"] |= {"name": "keda-hpa-orders", "ownerReferences": [reference | {"uid": owner["metadata"]["uid"]}]}
    queue = {"metric": {"name": "s0-rabbitmq-orders"}, "target": {"type": "AverageValue", "averageValue": "20"}}
    kept["spec"]["metrics"].insert(0, {"type": "External", "external": queue})
    cluster.create(kept)


def test_the_operator_may_read_it_and_names_it(cluster, prometheus, namespace, operator_kubeconfig):
    status = advise(services(cluster, prometheus, kubeconfig=operator_kubeconfig), namespace)["web"]

    present = status["evidence"]["autoscaler"]
    assert (present["kind"], present["name"]) == ("ScaledObject", "orders")
    assert [one["type"] for one in present["triggers"]] == ["rabbitmq", "cpu"]
    assert "ScaledObject orders" in notes(status)["HpaTarget"]
    assert b"keda-hpa" not in orjson.dumps(status)


@pytest.mark.parametrize("how", ["component", "edit"])
def test_the_target_arrives_in_its_cpu_trigger(how, cluster, prometheus, namespace, tmp_path):
    base = [objects.deployment(namespace, "web", containers=CONTAINERS), scaled_object(namespace)]
    manifests = tmp_path / "web.yaml"
    if how == "edit":
        manifests.write_text(yaml.safe_dump_all(base))
    printed = recommend(cluster, prometheus, "-n", namespace, "-o", "json").stdout
    where = ("--edit", tmp_path) if how == "edit" else ("--to", tmp_path / "sized")

    result = sizewright("export", "--from", "-", *where, "--include-low-confidence", stdin=printed)
    assert result.returncode == 0, result.stderr
    if how == "component":
        built = build(tmp_path, base, namespace)
        assert built.returncode == 0, built.stderr
        manifests.write_text(built.stdout)
    cluster.kubectl("apply", "-f", manifests)

    proposal = orjson.loads(printed)["items"][0]["status"]["proposal"]
    [metric] = proposal["effectiveHPA"]["metrics"]
    percent = metric["resource"]["target"]["averageUtilization"]
    expected = scaled_object(namespace)["spec"]
    expected["triggers"][1]["metadata"]["value"] = str(percent)
    [container] = cluster.get("Deployment", "web", namespace)["spec"]["template"]["spec"]["containers"]
    assert percent != 60
    assert cluster.get("ScaledObject", "orders", namespace)["spec"] == expected
    assert container["resources"]["requests"] == proposal["containers"][0]["target"]
