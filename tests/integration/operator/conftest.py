"""A namespace with a reconciler in this process, for tests in which a separate process is not the point."""

import secrets
import socket
import sys
import time
from dataclasses import dataclass
from time import time as real_time
from types import SimpleNamespace

import pytest

from localcluster import Cluster, Operator, deploy, wait_for
from localcluster.process import LOOPBACK
from sizewright.cli.main import main
from sizewright.controller.operator_settings import OperatorSettings
from sizewright.controller.reconcile import Reconciler
from tests.integration import support
from tests.integration.operator.merging import Printed

GROUP = "analysis.crane.io"


class Site:
    """Its reconciler has the ServiceAccount's token, so every test also tests the shipped RBAC."""

    def __init__(self, cluster, prometheus, kubeconfig, namespace):
        self.cluster, self.prometheus, self.namespace = cluster, prometheus, namespace
        self.settings = OperatorSettings()
        self._kubeconfig = kubeconfig
        self._skipped_seconds = 0
        self.use(prometheus)

    def use(self, prometheus):
        self.services = support.services(self.cluster, prometheus, kubeconfig=self._kubeconfig)

    def clock(self):
        return real_time() + self._skipped_seconds

    def advance(self, seconds):
        self._skipped_seconds += seconds

    def deploy(self, name, *, namespace=None, days=0.25, **options):
        return deploy(self.cluster, self.prometheus, namespace or self.namespace, name, days=days, **options)

    @staticmethod
    def selector(kind="Deployment", api_version="apps/v1", **fields):
        return {"apiVersion": api_version, "kind": kind, **fields}

    def manifest(self, type_="Replicas", *selectors, name="test", **spec):
        manifest = support.analytics(self.namespace, type_, name=name)
        manifest["spec"] |= {"resourceSelectors": list(selectors) or [self.selector()], **spec}
        return manifest

    def create(self, *args, **options):
        return self.cluster.create(self.manifest(*args, **options))

    def edit(self, name="test", **spec):
        self.cluster.patch("Analytics", name, self.namespace, {"spec": spec})

    def request(self, name="test"):
        annotations = {f"{GROUP}/requested-at": secrets.token_hex(4)}
        self.cluster.patch("Analytics", name, self.namespace, {"metadata": {"annotations": annotations}})

    def reconcile(self, name="test", checkpoint=lambda: None):
        """One turn, which runs it only if it is due. Returns the stored status."""
        Reconciler(self.services, self.settings, self.clock).reconcile(self.namespace, name, checkpoint)
        return self.status(name)

    def run(self, *args, name="test", **spec):
        self.create(*args, name=name, **spec)
        return self.reconcile(name)

    def rule(self, *recommenders, kinds=("Deployment",), **spec):
        """A manifest for this namespace, and named after it. A recommender is its name, or its name and its keys."""
        pairs = [(one, {}) if isinstance(one, str) else one for one in recommenders or ["Resource"]]
        usual = {
            "namespaceSelector": {"matchNames": [self.namespace]},
            "resourceSelectors": [{"kind": kind} for kind in kinds],
            "recommenders": [{"name": name, "config": config} for name, config in pairs],
        }
        metadata = {"name": self.namespace}
        return {
            "apiVersion": f"{GROUP}/v1alpha1",
            "kind": "RecommendationRule",
            "metadata": metadata,
            "spec": usual | spec,
        }

    def run_rule(self, *recommenders, **spec):
        """Creates the rule if there is none yet. Returns its status."""
        if not self.cluster.find("RecommendationRule", self.namespace):
            self.cluster.create(self.rule(*recommenders, **spec))
        elif spec:
            self.cluster.patch("RecommendationRule", self.namespace, None, {"spec": spec})
        Reconciler(self.services, self.settings, self.clock).reconcile("", self.namespace, repair=True)
        return self.cluster.get("RecommendationRule", self.namespace)["status"]

    def of_rule(self, type_="Resource", namespace=None):
        """Its Recommendations in one namespace or all, by the name of their target."""
        labels = f"{GROUP}/recommendation-rule-name={self.namespace},{GROUP}/recommendation-rule-recommender={type_}"
        return {
            one["spec"]["targetRef"]["name"]: one
            for one in self.cluster.list("Recommendation", namespace, labels=labels)
        }

    def rerun(self, name="test", **spec):
        """After an edit, or on request where there is none."""
        if spec:
            self.edit(name, **spec)
        else:
            self.request(name)
        return self.reconcile(name)

    def status(self, name="test"):
        return self.cluster.get("Analytics", name, self.namespace)["status"]

    def wait_handled(self, name="test"):
        """For tests with an operator process."""

        def handled():
            stored = self.cluster.get("Analytics", name, self.namespace)
            metadata, status = stored["metadata"], stored["status"]
            requested = metadata.get("annotations", {}).get(f"{GROUP}/requested-at")
            wanted = (metadata["generation"], requested)
            return (status["observedGeneration"], status.get("lastHandledRequestedAt")) == wanted

        wait_for(handled, what=f"a run of {name}")
        return self.status(name)

    def recommendations(self, name="test"):
        """By the name of their target."""
        listed = self.cluster.list("Recommendation", self.namespace, labels=f"{GROUP}/analytics-name={name}")
        by_target = {one["spec"]["targetRef"]["name"]: one for one in listed}
        assert len(by_target) == len(listed)
        return by_target

    def advice(self, target="web", name="test"):
        return self.recommendations(name)[target]["status"]

    def events(self):
        listed = sorted(self.cluster.list("v1/Event", self.namespace), key=_version)
        return [event for event in listed if event["involvedObject"]["kind"] == "Analytics"]

    def writes(self, since):
        counts = self.cluster.audit.counts(Cluster.OPERATOR_USER, since=since, namespace=self.namespace)
        return {resource for verb, resource in counts if verb not in ("get", "list", "watch")}

    @staticmethod
    def state(status, type_="Ready"):
        """A condition's status and reason."""
        found = support.condition(status, type_)
        return found and (found["status"], found["reason"])

    @staticmethod
    def message(status, type_="Ready"):
        return support.condition(status, type_)["message"]


def _version(stored):
    return int(stored["metadata"]["resourceVersion"])


@pytest.fixture
def site(cluster, prometheus, operator_kubeconfig, namespace):
    return Site(cluster, prometheus, operator_kubeconfig, namespace)


@pytest.fixture(scope="module")
def operator(prometheus, operator_kubeconfig):
    """It watches all namespaces, so a module that uses it cannot also reconcile in this process."""
    with Operator(prometheus.url, operator_kubeconfig) as running:
        running.wait_ready()
        yield running


@pytest.fixture
def unreachable():
    """A port that refuses connections, and is held so that nothing else can take it."""
    with socket.socket() as held:
        held.bind((LOOPBACK, 0))
        yield SimpleNamespace(url=f"http://{LOOPBACK}:{held.getsockname()[1]}")


@dataclass(frozen=True)
class Finished:
    failed: bool
    stdout: str
    stderr: str


@pytest.fixture
def recommend(cluster, prometheus, capsys, monkeypatch):
    """The command in this process, which saves the seconds of its imports. A traceback fails the test."""

    def call(*args, kubeconfig=cluster.kubeconfig, url=prometheus.url):
        servers = ["--kubeconfig", kubeconfig, "--prometheus-url", url]
        monkeypatch.setattr(sys, "argv", ["sizewright", "recommend", *map(str, [*servers, *args])])
        with pytest.raises(SystemExit) as ending:
            main()
        code, (stdout, stderr) = ending.value.code, capsys.readouterr()
        return Finished(bool(code), stdout, stderr + (f"{code}\n" if isinstance(code, str) else ""))

    return call


@pytest.fixture
def command(site, capfd, monkeypatch):
    """Any command, in this process and at the site's time."""

    def call(*args, kubeconfig=site.cluster.kubeconfig):
        capfd.readouterr()
        with monkeypatch.context() as patched, pytest.raises(SystemExit) as ending:
            patched.setattr(
                sys, "argv", ["sizewright", *map(str, [*args, "--kubeconfig", kubeconfig, "-n", site.namespace])]
            )
            patched.setattr(time, "time", site.clock)
            main()
        code, (out, err) = ending.value.code, capfd.readouterr()
        return Printed(1, out, f"{err}{code}\n") if isinstance(code, str) else Printed(code or 0, out, err)

    return call
