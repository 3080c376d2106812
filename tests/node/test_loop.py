"""The operator runs as a pod from the shipped manifests, and follows its advice on real pods."""

import os
import socket

import orjson
import pytest
import yaml

from localcluster import MiB, servers, wait_for
from localcluster.node import Node, emulator, images, workloads
from localcluster.process import LOOPBACK
from sizewright.base.units import parse_amounts
from tests.integration import support

SYSTEM, SHOP = "crane-system", "shop"
# Only a broken test waits this long.
PATIENCE = 600
KEYS = workloads.SHORT_HISTORY_KEYS | {"mem-limit": "request", "max-step": "off"}


def eventually(predicate, what):
    return wait_for(predicate, PATIENCE, what=what, interval=2)


@pytest.fixture(scope="module")
def node():
    with Node([images.SIZEWRIGHT]) as running:
        yield running


@pytest.fixture(scope="module")
def operator_pod(node, tmp_path_factory):
    """Installed as the manual says, in a namespace that admits only restricted pods."""
    overlay, (repository, tag) = tmp_path_factory.mktemp("overlay"), images.SIZEWRIGHT.name.split(":")
    env = [{"name": "SIZEWRIGHT_PROMETHEUS_URL", "value": node.PROMETHEUS_URL_IN_PODS}]
    patches = [
        {
            "apiVersion": "apps/v1",
            "kind": "Deployment",
            "metadata": {"name": "sizewright", "namespace": SYSTEM},
            "spec": {"template": {"spec": {"containers": [{"name": "sizewright", "env": env}]}}},
        },
        {
            "apiVersion": "v1",
            "kind": "Namespace",
            "metadata": {"name": SYSTEM, "labels": {"pod-security.kubernetes.io/enforce": "restricted"}},
        },
    ]
    kustomization = {
        "resources": [os.path.relpath(servers.ROOT / "manifests", overlay)],
        "images": [{"name": "sizewright", "newName": repository, "newTag": tag}],
        "patches": [{"patch": yaml.safe_dump(patch)} for patch in patches],
    }
    (overlay / "kustomization.yaml").write_text(yaml.safe_dump(kustomization))
    node.cluster.kubectl("apply", "-k", overlay)
    pod = eventually(lambda: next(filter(workloads.is_ready, node.cluster.list("Pod", SYSTEM)), None), "the operator")
    return pod["metadata"]["name"]


def in_the_operator(node, pod, script):
    return node.cluster.kubectl("exec", "-n", SYSTEM, pod, "--", "/bin/sh", "-c", script, check=False)


def test_the_operator_runs_as_the_user_and_the_group_of_its_image(node, operator_pod):
    status = in_the_operator(node, operator_pod, 'while read -r line; do echo "$line"; done </proc/1/status').stdout
    fields = {name: set(values) for name, *values in map(str.split, status.splitlines())}

    assert fields["Uid:"] == fields["Gid:"] == fields["Groups:"] == {"65532"}
    assert fields["CapEff:"] == {"0000000000000000"}
    assert fields["NoNewPrivs:"] == {"1"}


def test_the_operator_can_write_only_to_tmp(node, operator_pod):
    assert "Read-only file system" in in_the_operator(node, operator_pod, ": >/probe").stderr
    assert in_the_operator(node, operator_pod, ": >/tmp/probe").returncode == 0


def test_the_operator_takes_the_lease_with_its_service_account(node, operator_pod):
    [lease] = eventually(lambda: node.cluster.list("Lease", SYSTEM), "the Lease")

    assert lease["spec"]["holderIdentity"].startswith(operator_pod)


def test_the_guest_reaches_our_prometheus_and_no_other_port_of_this_machine(node, operator_pod):
    def connects(address, port):
        code = f'import socket; socket.create_connection(("{address}", {port}), 10)'
        return in_the_operator(node, operator_pod, f"python3 -S -c '{code}'").returncode == 0

    with socket.create_server((LOOPBACK, 0)) as other:
        assert connects(*node.PROMETHEUS_URL_IN_PODS.removeprefix("http://").split(":"))
        assert not connects(emulator.HOST_ADDRESS, other.getsockname()[1])


class Shop:
    """A repository with one Deployment, whose demand for memory is set apart from its template."""

    def __init__(self, node, directory):
        self._node, self.cluster, self.file = node, node.cluster, directory / "web.yaml"
        mount = {"volumeMounts": [{"name": "demand", "mountPath": "/etc/load"}]}
        app = workloads.container("cpu=20", "300m", "384Mi", limits={"memory": "384Mi"}) | mount
        volumes = [{"name": "demand", "configMap": {"name": "demand"}}]
        self.file.write_text(yaml.safe_dump(workloads.deployment(SHOP, "web", [app], volumes=volumes)))
        node.create_namespace(SHOP)

    def demand(self, mib):
        """For the containers that start from now on."""
        metadata, data = {"name": "demand", "namespace": SHOP}, {"settings": f"memory={mib}"}
        self.cluster.apply({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data})

    @property
    def resources(self):
        return workloads.pod_template(yaml.safe_load(self.file.read_text()))["spec"]["containers"][0]["resources"]

    def deploy(self):
        self.cluster.kubectl("apply", "-f", self.file)

    def pod(self, condition):
        """The one with the values of the repository, if it meets the condition."""
        pods = self.cluster.list("Pod", SHOP)
        current = [one for one in pods if one["spec"]["containers"][0]["resources"] == self.resources]
        return next(filter(condition, current), None)

    def wait_for_history(self, pod, minutes):
        own = f'container_memory_working_set_bytes{{pod="{pod["metadata"]["name"]}",container="app"}}'
        query = f"timestamp({own}) - min_over_time(timestamp({own})[1h:5s]) >= {minutes * 60}"
        eventually(lambda: self._node.prometheus.query(query), f"{minutes} minutes of history")

    def run(self, command, *args):
        return support.sizewright(command, "--kubeconfig", self.cluster.kubeconfig, "-n", SHOP, *args)

    def export(self, *flags):
        exported = self.run("export", "--edit", self.file.parent, "--strict", *flags)
        assert exported.returncode == 0, exported.stderr

    def wait_for_condition(self, type_, status, *reasons):
        def found():
            stored = [one["status"] for one in self.cluster.list("Recommendation", SHOP) if "status" in one]
            condition = stored and support.condition(stored[0], type_)
            return condition and condition["status"] == status and condition["reason"] in reasons and stored[0]

        return eventually(found, f"{type_}={status} with one of {reasons}")


@pytest.fixture(scope="module", autouse=True)
def shop(node, tmp_path_factory):
    """It gathers history while the operator starts."""
    shop = Shop(node, tmp_path_factory.mktemp("repository"))
    shop.demand(60)
    shop.deploy()
    return shop


def test_from_history_to_a_kill_and_back(node, operator_pod, shop):
    before = shop.resources
    shop.wait_for_history(eventually(lambda: shop.pod(workloads.is_ready), "the first pod"), minutes=3)

    keys = [f"--set={key}={value}" for key, value in KEYS.items()]
    printed = shop.run("recommend", "--prometheus-url", node.prometheus.url, "-o", "json", *keys)
    assert printed.returncode == 0, printed.stderr
    [fresh] = orjson.loads(printed.stdout)["items"]
    # Its own usage with the margin, and not also that of the pod's cgroup.
    need = support.amounts(fresh["status"], field="uncappedTarget")
    assert 69 * MiB <= need["memory"] <= 75 * MiB
    assert 20 <= need["cpu"] <= 60

    shop.cluster.create(support.analytics(SHOP, config=KEYS))
    stored = shop.wait_for_condition("SafeToApply", "True", "NoObjection")
    assert support.amounts(stored)["memory"] == support.amounts(fresh["status"])["memory"]
    shop.export()
    assert parse_amounts(shop.resources["requests"]) == support.amounts(stored)
    assert parse_amounts(shop.resources["limits"])["memory"] < 320 * MiB

    # No history could have told of this demand. It fits the old limit.
    shop.demand(320)
    shop.deploy()
    eventually(lambda: shop.pod(lambda one: any(end["exitCode"] == 137 for end in workloads.endings(one))), "a kill")
    # containerd sometimes reports a kill as a plain error, and then it counts as a restart.
    regressed = shop.wait_for_condition("Regressed", "True", "OOMKills", "Restarts")
    assert regressed["applied"]["from"]["app.limits.memory"] == "384Mi"
    assert shop.run("verify").returncode == 3

    shop.export("--revert")
    assert shop.resources == before
    shop.deploy()
    healthy = eventually(lambda: shop.pod(workloads.is_ready), "a pod with the old values")
    reverted = shop.wait_for_condition("Regressed", "False", "Reverted")
    assert support.amounts(reverted)["memory"] >= 384 * MiB
    assert shop.run("verify").returncode == 0
    shop.wait_for_history(healthy, minutes=1)
    assert not workloads.endings(shop.pod(workloads.is_ready))

    [operator] = node.cluster.list("Pod", SYSTEM)
    log = node.cluster.kubectl("logs", "-n", SYSTEM, operator_pod).stdout
    assert workloads.is_ready(operator)
    assert operator["status"]["containerStatuses"][0]["restartCount"] == 0
    assert not [line for line in map(orjson.loads, log.splitlines()) if "ERROR" in line.values()]
