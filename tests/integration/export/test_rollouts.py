"""A Rollout with workloadRef has the pods, and the Deployment that it refers to has their template."""

import orjson
import yaml

from localcluster import deploy, objects
from tests.integration.export.overlay import build
from tests.integration.support import analytics, recommend, schemaless_crd
from tests.unit.gitops.advice import export

API_VERSION = "argoproj.io/v1alpha1"
CONTAINERS = [objects.container(cpu="1", memory="1Gi")]


def test_the_advice_of_the_rollout_arrives_in_the_deployment(cluster, prometheus, namespace, tmp_path):
    schemaless_crd(cluster, API_VERSION, "Rollout")
    [version] = cluster.get("CustomResourceDefinition", "rollouts.argoproj.io")["spec"]["versions"]
    version["subresources"] = {
        "scale": {"specReplicasPath": ".spec.replicas", "statusReplicasPath": ".status.replicas"}
    }
    cluster.patch("CustomResourceDefinition", "rollouts.argoproj.io", None, {"spec": {"versions": [version]}})
    deployed = deploy(cluster, prometheus, namespace, "web", containers=CONTAINERS, cpu=0.1, days=0.2)
    template = objects.deployment(namespace, "web", containers=CONTAINERS, replicas=0)
    spec = {"replicas": 2, "workloadRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}}
    head = {"apiVersion": API_VERSION, "kind": "Rollout"}
    rollout = head | {"metadata": {"name": "web", "namespace": namespace}, "spec": spec}
    owner = head | {"name": "web", "controller": True, "uid": cluster.create(rollout)["metadata"]["uid"]}
    replica_set = deployed.replica_set["metadata"]["name"]
    cluster.patch("ReplicaSet", replica_set, namespace, {"metadata": {"ownerReferences": [owner]}})
    cluster.patch("Deployment", "web", namespace, {"spec": {"replicas": 0}})
    rule, manifests = tmp_path / "analytics.yaml", tmp_path / "web.yaml"
    rule.write_text(yaml.safe_dump(analytics(namespace, kinds=("apps/v1/Deployment", f"{API_VERSION}/Rollout"))))
    manifests.write_text(yaml.safe_dump_all([template, rollout]))
    printed = recommend(cluster, prometheus, "-f", rule, "-o", "json")
    assert printed.returncode == 0, printed.stderr
    items = orjson.loads(printed.stdout)["items"]

    for where in (("--edit", manifests), ("--to", tmp_path / "sized")):
        export(items, *where, "--include-low-confidence", "--strict")

    built = build(tmp_path, [template, rollout], namespace)
    [proposal] = [one["status"]["proposal"] for one in items if one["spec"]["targetRef"]["kind"] == "Rollout"]
    assert proposal["containers"][0]["target"]["cpu"] != "1"
    template = yaml.safe_load(yaml.safe_dump(template))
    template["spec"]["template"]["spec"]["containers"][0]["resources"]["requests"] = proposal["containers"][0]["target"]
    for text in (manifests.read_text(), built.stdout):
        assert [one["spec"] for one in yaml.safe_load_all(text)] == [template["spec"], spec]
