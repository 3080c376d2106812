"""What one tenant stores must not cost another its advice."""

from localcluster import deploy, objects
from tests.integration.support import advise, condition, schemaless_crd


def test_absurd_objects_cost_no_advice(cluster, prometheus, namespace, through):
    schemaless_crd(cluster, "autoscaling.k8s.io/v1", "VerticalPodAutoscaler")
    deploy(cluster, prometheus, namespace, "web", days=0.1)
    huge = [objects.container(cpu="1e200", memory="9e18")]
    deploy(cluster, prometheus, namespace, "huge", containers=huge, pod_spec={"nodeName": namespace}, days=0.1)
    spec = {
        "targetRef": {"kind": "Deployment", "name": "x"},
        "resourcePolicy": {"containerPolicies": [{"minAllowed": {"cpu": "-1"}}]},
    }
    metadata = {"name": "odd", "namespace": namespace}
    cluster.create(
        {"apiVersion": "autoscaling.k8s.io/v1", "kind": "VerticalPodAutoscaler", "metadata": metadata, "spec": spec}
    )
    status = {"allocatable": {"cpu": "8", "memory": "8Gi", "pods": "10"}}
    cluster.create({"apiVersion": "v1", "kind": "Node", "metadata": {"name": namespace}, "status": status})
    try:
        results = [advise(through, namespace, type_) for type_ in ("Resource", "Combined")]
    finally:
        cluster.delete("Node", namespace)
        cluster.delete("VerticalPodAutoscaler", "odd", namespace)

    for statuses in results:
        assert condition(statuses["web"], "Ready")["status"] == "True"
        assert condition(statuses["huge"], "Ready")["reason"] != "InternalError"
