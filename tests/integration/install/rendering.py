"""The manifests as Kustomize and Helm render them."""

import json
import os
import subprocess

import yaml

from localcluster import servers
from localcluster.process import isolated_env

MANIFESTS = servers.ROOT / "manifests"
CHART = MANIFESTS / "chart"


def tool(name, *args, stdin=""):
    command = [servers.binary(name), *map(str, args)]
    return subprocess.run(
        command, input=stdin, env=isolated_env(), capture_output=True, text=True, timeout=60, check=False
    )


def _objects(result):
    assert result.returncode == 0, result.stderr
    listed = [one for one in yaml.load_all(result.stdout, yaml.CSafeLoader) if one]
    by_name = {(one["kind"], one["metadata"]["name"]): one for one in listed}
    assert len(by_name) == len(listed)
    return by_name


def kustomize(path):
    """By kind and name."""
    return _objects(tool("kustomize", "build", MANIFESTS / path))


def customized(directory, path, *, components=(), **fields):
    """Through a user's own kustomization."""

    def relative(target):
        return os.path.relpath(MANIFESTS / target, directory)

    own = {"resources": [relative(path)], "components": [relative(f"components/{name}") for name in components]}
    (directory / "kustomization.yaml").write_text(json.dumps(own | fields))
    return kustomize(directory)


def template(values, namespace="crane-system", *, chart=CHART, crds=True):
    options = ["--namespace", namespace, "--values", "-", *(["--include-crds"] if crds else [])]
    return tool("helm", "template", "sizewright", chart, *options, stdin=json.dumps(values))


def helm(*args, **options):
    return _objects(template(*args, **options))


def pod_spec(rendered):
    return rendered["Deployment", "sizewright"]["spec"]["template"]["spec"]


def settings(rendered):
    """The container's variables, resolved as the kubelet would."""
    [container] = pod_spec(rendered)["containers"]
    fields = {"metadata.namespace": rendered["Deployment", "sizewright"]["metadata"]["namespace"]}
    return {
        one["name"]: one.get("value") or fields[one["valueFrom"]["fieldRef"]["fieldPath"]] for one in container["env"]
    }
