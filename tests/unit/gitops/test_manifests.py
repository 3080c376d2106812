"""The EffectiveHPA and VPA that `--to` writes, and the patches of a CronJob."""

from pathlib import Path

import pytest
import yaml

from tests.unit.gitops.advice import advice, export

STORED = Path(__file__).parents[2] / "stored" / "0.1.0"
PATCH, AUTOSCALER = "shop_deployment_web.patch.yaml", "shop_deployment_web.autoscaler.yaml"
CRON_JOB = """\
apiVersion: batch/v1
kind: CronJob
metadata: {name: web, namespace: shop}
spec:
  jobTemplate:
    spec:
      template:
        spec:
          containers:
          - name: app
            resources:
              requests: {cpu: 900m, memory: 1Gi}
"""


def stored(name):
    return list(yaml.safe_load_all((STORED / f"{name}.yaml").read_text()))[1]


def read(path):
    return yaml.safe_load(path.read_text())


def cron_job(**fields):
    return advice(kind="batch/v1/CronJob", **fields)


def test_an_effective_hpa_is_the_proposal_in_preview(tmp_path):
    one = stored("hpa")
    del one["status"]["evidence"]["autoscaler"]

    result = export([one], "--to", tmp_path, "--autoscaler", "ehpa")

    assert read(tmp_path / AUTOSCALER) == {
        "apiVersion": "autoscaling.crane.io/v1alpha1",
        "kind": "EffectiveHorizontalPodAutoscaler",
        "metadata": {"name": "web", "namespace": "shop"},
        "spec": {**one["status"]["proposal"]["effectiveHPA"], "scaleStrategy": "Preview"},
    }
    assert read(tmp_path / "kustomization.yaml")["resources"] == [AUTOSCALER]
    assert "Preview" in result.stderr


@pytest.mark.parametrize(("kind", "replicas"), [("ehpa", 8), ("hpa", None)])
def test_requests_keep_their_count_until_something_scales(tmp_path, kind, replicas):
    export([advice(type_="Combined", replicas=8, target=60)], "--to", tmp_path, "--autoscaler", kind)

    assert read(tmp_path / PATCH)["spec"].get("replicas") == replicas


def test_a_vpa_is_off_and_leaves_cpu_to_the_hpa(tmp_path):
    export([stored("resource")], "--to", tmp_path, "--autoscaler", "vpa")

    vpa, bound = read(tmp_path / AUTOSCALER), {"memory": "115Mi"}
    policy = {"containerName": "app", "controlledResources": ["memory"], "minAllowed": bound, "maxAllowed": bound}
    assert (vpa["apiVersion"], vpa["kind"]) == ("autoscaling.k8s.io/v1", "VerticalPodAutoscaler")
    assert vpa["spec"] == {
        "targetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"},
        "updatePolicy": {"updateMode": "Off"},
        "resourcePolicy": {"containerPolicies": [policy]},
    }
    assert (tmp_path / "shop_deployment_web.hpa-patch.yaml").exists()


def test_a_cron_job_is_patched_in_its_job_template(tmp_path):
    one = cron_job(sidecars=("proxy",))

    export([one], "--to", tmp_path)

    spec = read(tmp_path / "shop_cronjob_web.patch.yaml")["spec"]
    containers = [{"name": "app", "resources": {"requests": {"cpu": "250m", "memory": "256Mi"}}}]
    assert spec == {"jobTemplate": {"spec": {"template": {"spec": {"containers": containers}}}}}
    paths = [each["targets"][0]["fieldPaths"][0] for each in read(tmp_path / "kustomization.yaml")["replacements"]]
    assert [path.partition(".[")[0] for path in paths] == ["spec.jobTemplate.spec.template.spec.initContainers"] * 2
    assert export([one], "--to", tmp_path, "--check").exit_code == 0


def test_a_cron_job_is_edited_in_place(tmp_path):
    (tmp_path / "job.yaml").write_text(CRON_JOB)

    export([cron_job(present={"requests": {"cpu": "900m", "memory": "1Gi"}})], "--edit", tmp_path)

    assert (tmp_path / "job.yaml").read_text() == CRON_JOB.replace("900m", "250m").replace("1Gi", "256Mi")
