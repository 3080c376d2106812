"""Builds an overlay on the component in `sized`."""

import subprocess

import yaml

from localcluster import servers


def build(directory, manifests, namespace):
    (directory / "base.yaml").write_text(yaml.safe_dump_all(manifests))
    overlay = {"namespace": namespace, "resources": ["base.yaml"], "components": ["sized"]}
    (directory / "kustomization.yaml").write_text(yaml.safe_dump(overlay))
    command = [servers.binary("kustomize"), "build", directory]
    return subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)
