"""A Recommendation says where its workload comes from, so that an export needs no cluster."""

from localcluster import deploy
from tests.integration.support import advise, services


def test_the_marks_of_each_tool_are_read(cluster, prometheus, namespace):
    deploy(cluster, prometheus, namespace, "web", cpu=0.1, days=0.2)
    cluster.kubectl("label", "-n", namespace, "deployment/web", "helm.toolkit.fluxcd.io/name=front")
    marks = ("meta.helm.sh/release-name=r", f"argocd.argoproj.io/tracking-id=team_app:apps/Deployment:{namespace}/web")
    cluster.kubectl("annotate", "-n", namespace, "deployment/web", *marks)

    assert advise(services(cluster, prometheus), namespace)["web"]["evidence"]["owners"] == [
        {"manager": "Helm", "kind": "Release", "name": "r"},
        {"manager": "Flux", "kind": "HelmRelease", "name": "front"},
        {"manager": "ArgoCD", "kind": "Application", "name": "app", "namespace": "team"},
    ]
