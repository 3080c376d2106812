"""The API server takes what the report offers to paste."""

import pytest
import yaml

from localcluster import deploy, objects
from localcluster.series import daily_cycle
from sizewright.gitops.snippets import snippets
from tests.integration.support import hpa, run


def test_a_block_keeps_its_claims(cluster, prometheus, through, namespace):
    app = objects.container("app", "2", "2Gi")
    app["resources"]["claims"] = [{"name": "gpu"}]
    pod_spec = {"resourceClaims": [{"name": "gpu", "resourceClaimName": "shared"}]}
    deploy(cluster, prometheus, namespace, "web", containers=[app], pod_spec=pod_spec, days=1)
    [draft] = run(through, namespace, "Resource").drafts
    block = next(text for _, text in snippets(draft.recommendation) if text)
    assert yaml.safe_load(block)["resources"]["claims"] == [{"name": "gpu"}]


@pytest.mark.parametrize("has_hpa", [False, True])
def test_the_block_the_patch_and_the_autoscaler_apply(cluster, prometheus, through, namespace, tmp_path, has_hpa):
    app = objects.container("app", "2", "2Gi", limits={"memory": "2Gi", "ephemeral-storage": "1Gi"})
    deploy(cluster, prometheus, namespace, "web", replicas=4, containers=[app], cpu=daily_cycle(0.1, 1), days=3)
    if has_hpa:
        cluster.create(hpa(namespace, "web", min_replicas=4, cpu=60))
    [draft] = run(through, namespace, "Combined", config={"min-cpu-usage-threshold": 0}).drafts
    proposal = draft.recommendation.status.proposal
    block, patch, autoscaler = ((title, text) for title, text in snippets(draft.recommendation) if text)

    for title, text in (patch, autoscaler):
        (path := tmp_path / "pasted.yaml").write_text(text)
        how = ("patch", "-f", path, "--patch-file", path) if "patch" in title else ("apply", "-f", path)
        cluster.kubectl(*how)

    [container] = cluster.get("Deployment", "web", namespace)["spec"]["template"]["spec"]["containers"]
    assert container["resources"]["requests"] == proposal.containers[0].target
    pasted = yaml.safe_load(block[1])["resources"]
    assert container["resources"]["requests"].items() <= pasted["requests"].items()
    assert container["resources"]["limits"] == pasted["limits"]
    assert cluster.get("HorizontalPodAutoscaler", "web", namespace)["spec"]["metrics"] == proposal.effective_hpa.metrics
