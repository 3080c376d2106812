"""The ways from a checkout to an installed image: `make image`, and the release workflow."""

import os
import subprocess

import pytest

from localcluster import Cluster, servers
from localcluster.process import isolated_env
from tests.integration.install.rendering import tool

pytestmark = pytest.mark.usefixtures("needs_servers")


def make_image(tmp_path, *settings):
    """The builder only writes down what it is asked, since a real one needs a registry for the base image."""
    (builder := tmp_path / "builder").write_text(f'#!/bin/sh\necho "$@" >> {tmp_path / "asked"}\n')
    builder.chmod(0o755)
    command = ["make", "--silent", "image", f"BUILDER={builder}", *settings]
    return subprocess.run(command, cwd=servers.ROOT, env=isolated_env(), capture_output=True, text=True, check=False)


def test_the_command_that_it_prints_installs_what_it_pushed(tmp_path):
    url = "http://prometheus.monitoring:9090/a,b?c=d&e"
    done = make_image(tmp_path, "REGISTRY=registry.example.com:5000/platform/", f"PROMETHEUS_URL={url}")
    build, push = (tmp_path / "asked").read_text().splitlines()
    image = push.removeprefix("push ")
    assert image.startswith("registry.example.com:5000/platform/sizewright:")
    assert f"--tag {image} ." in build

    with Cluster() as cluster:
        path = f"{os.path.dirname(servers.binary('helm'))}:{os.environ['PATH']}"  # noqa: PTH120
        env = isolated_env({"KUBECONFIG": str(cluster.kubeconfig), "PATH": path})
        subprocess.run(["bash", "-c", done.stdout], cwd=servers.ROOT, env=env, check=True, capture_output=True)
        [container] = cluster.get("Deployment", "sizewright", "crane-system")["spec"]["template"]["spec"]["containers"]
        assert container["image"] == image
        assert url in [one.get("value") for one in container["env"]]


def test_without_a_registry_it_says_how_to_name_one(tmp_path):
    done = make_image(tmp_path, "REGISTRY=https://registry.example.com")
    assert done.returncode
    assert "without a scheme" in done.stderr
    assert not (tmp_path / "asked").exists()


def test_actionlint_accepts_the_release_workflow():
    done = tool("actionlint", "-", stdin=(servers.ROOT / ".github/workflows/release.yaml").read_text())
    assert done.returncode == 0, done.stdout + done.stderr
