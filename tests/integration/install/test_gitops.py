"""The examples for Argo CD and Flux point at manifests that build with their patches."""

import pytest
import yaml

from localcluster.servers import ROOT
from tests.integration.install.rendering import MANIFESTS, customized, pod_spec, settings


def flux():
    _, install, _ = yaml.safe_load_all((MANIFESTS / "gitops/flux/sizewright.yaml").read_text())
    return install["spec"]["path"], install["spec"]["images"], install["spec"]["patches"]


def argo_cd():
    source = yaml.safe_load((MANIFESTS / "gitops/argocd/application.yaml").read_text())["spec"]["source"]
    name, image = source["kustomize"]["images"][0].split("=")
    new_name, tag = image.split(":")
    return source["path"], [{"name": name, "newName": new_name, "newTag": tag}], source["kustomize"]["patches"]


@pytest.mark.parametrize("example", [argo_cd, flux])
def test_the_example_sets_the_image_and_prometheus(example, needs_servers, tmp_path):
    path, images, patches = example()

    rendered = customized(tmp_path, ROOT / path, images=images, patches=patches)

    assert pod_spec(rendered)["containers"][0]["image"].startswith("registry.example.com/")
    assert settings(rendered)["SIZEWRIGHT_PROMETHEUS_URL"] == "http://prometheus.monitoring:9090"
    assert settings(rendered)["SIZEWRIGHT_ADOPTION_TYPE"] == "Status"
