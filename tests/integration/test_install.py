"""What users install works: the package away from the checkout, and the manifests."""

import json
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from localcluster import deploy, wait_for
from localcluster.process import isolated_env
from localcluster.servers import ROOT


def run(*command, cwd):
    # GIT_DIR and its kin, set while a hook runs, would point git at the checkout.
    env = {name: value for name, value in isolated_env().items() if not name.startswith(("GIT_", "PYTHONPATH"))}
    result = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, timeout=300, check=False)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def built_wheel(directory):
    run(sys.executable, "-m", "build", "--wheel", "--outdir", directory, ROOT, cwd=directory)
    return next(directory.glob("*.whl"))


def git_url(directory):
    """A repository made from the working tree, so that uncommitted changes are tested."""
    repository = directory / "repository"
    shutil.copytree(ROOT / "operator", repository / "operator")
    for file in ROOT.iterdir():
        if file.is_file() and file.name != ".git":
            shutil.copy(file, repository)
    git = ("git", "-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false")
    for args in (("init",), ("add", "."), ("commit", "--message", "Snapshot")):
        run(*git, *args, cwd=repository)
    return f"git+{repository.as_uri()}"


def install(source, prefix):
    """Borrow this environment's dependencies, which keeps the test quick.

    Python does not read the .pth files of a directory added this way, so the editable install stays out of reach.
    """
    venv.create(prefix, symlinks=True)
    site_packages = next(prefix.glob("lib/python*/site-packages"))
    (site_packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    options = ("--disable-pip-version-check", "--no-deps", "--ignore-installed")
    run(prefix / "bin/python", "-m", "pip", "install", *options, source, cwd=prefix)


@pytest.mark.parametrize("source", [built_wheel, git_url])
def test_recommend_works_outside_the_checkout(source, cluster, prometheus, namespace, tmp_path):
    prefix = tmp_path / "venv"
    install(source(tmp_path), prefix)
    deploy(cluster, prometheus, namespace, "web", days=1)

    location = run(prefix / "bin/python", "-c", "import sizewright; print(sizewright.__file__)", cwd=tmp_path)
    options = ("-n", namespace, "--prometheus-url", prometheus.url, "--kubeconfig", cluster.kubeconfig, "-o", "json")
    listing = json.loads(run(prefix / "bin/sizewright", "recommend", *options, cwd=tmp_path))

    assert Path(location.strip()).is_relative_to(prefix)
    assert listing["kind"] == "List"
    [recommendation] = listing["items"]
    assert recommendation["kind"] == "Recommendation"
    assert recommendation["spec"]["type"] == "Resource"
    assert recommendation["spec"]["targetRef"]["name"] == "web"
    assert "containerName: app" in recommendation["status"]["recommendedValue"]


def test_the_pod_passes_the_restricted_security_level(cluster, namespace):
    enforce = {"pod-security.kubernetes.io/enforce": "restricted"}
    cluster.patch("Namespace", namespace, None, {"metadata": {"labels": enforce}})
    spec = cluster.get("Deployment", "sizewright", "crane-system")["spec"]["template"]["spec"]
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "operator", "namespace": namespace}, "spec": spec}

    def is_refused(candidate):
        result = cluster.kubectl("create", "--dry-run=server", "-f", "-", stdin=json.dumps(candidate), check=False)
        return "violates PodSecurity" in result.stderr

    wait_for(lambda: is_refused(pod | {"spec": spec | {"securityContext": {}}}), what="the level to be enforced")
    cluster.create(pod, dry_run=True)


def test_a_labelled_cluster_role_grants_another_kind(cluster, namespace):
    group = f"{namespace}.example.com"

    def is_allowed():
        review = {
            "user": cluster.OPERATOR_USER,
            "resourceAttributes": {"group": group, "resource": "apps", "verb": "list"},
        }
        answer = cluster.request("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", {"spec": review})
        return answer["status"]["allowed"]

    assert not is_allowed()
    cluster.create(
        {
            "apiVersion": "rbac.authorization.k8s.io/v1",
            "kind": "ClusterRole",
            "metadata": {"name": namespace, "labels": {"analysis.crane.io/aggregate-to-sizewright": "true"}},
            "rules": [{"apiGroups": [group], "resources": ["apps"], "verbs": ["list"]}],
        }
    )
    wait_for(is_allowed)
