"""Shared by the integration tests."""

import subprocess
import sys
import time

from localcluster.process import isolated_env
from sizewright.api.analytics import Analytics
from sizewright.base.units import parse_amounts
from sizewright.domain.rule import Rule
from sizewright.engine.drafts import RunOptions, by_target
from sizewright.engine.run import Services, run_rule
from sizewright.kube.client import KubeClient
from sizewright.kube.kubeconfig import KubeSettings
from sizewright.prom.connection import PromSettings
from sizewright.prom.reader import HistoryCache
from sizewright.prom.session import PromClient

# With these set, a request is the percentile itself.
NO_MARGIN = {"cpu-request-margin-fraction": 0, "mem-request-margin-fraction": 0}


def sizewright(*args, env=None, stdin=None, cwd=None):
    """Run the command line as a process."""
    command = [sys.executable, "-m", "sizewright", *map(str, args)]
    return subprocess.run(
        command,
        env=isolated_env(env or {}),
        input=stdin,
        cwd=cwd,
        capture_output=True,
        text=True,
        timeout=300,
        check=False,
    )


def recommend(cluster, prometheus, *args, **process):
    return sizewright(
        "recommend", "--kubeconfig", cluster.kubeconfig, "--prometheus-url", prometheus.url, *args, **process
    )


def services(cluster, prometheus, *, cache_bytes=2**28, kubeconfig=None, **settings):
    prom = PromClient(PromSettings(url=prometheus.url, **settings))
    return Services(KubeClient(KubeSettings(kubeconfig or cluster.kubeconfig)), prom, HistoryCache(cache_bytes))


def analytics(namespace, type_="Resource", *, kinds=("apps/v1/Deployment",), target=None, config=None, name="test"):
    selectors = [
        {"apiVersion": kind.rpartition("/")[0], "kind": kind.rpartition("/")[2], **({"name": target} if target else {})}
        for kind in kinds
    ]
    return {
        "apiVersion": "analysis.crane.io/v1alpha1",
        "kind": "Analytics",
        "metadata": {"name": name, "namespace": namespace},
        "spec": {"type": type_, "resourceSelectors": selectors, "config": config or {}},
    }


def run(through, namespace, type_="Resource", *, now=None, previous=(), **spec):
    """One run of the engine in this process."""
    options = RunOptions(now=int(now or time.time()), previous=by_target(previous))
    return run_rule(Rule.of(Analytics.model_validate(analytics(namespace, type_, **spec)), namespace), through, options)


def advise(through, namespace, type_="Resource", **options):
    """The status of each Recommendation as it would be stored, by the name of its target."""
    drafts = run(through, namespace, type_, **options).drafts
    return {draft.workload.ref.name: draft.recommendation.status.to_json() for draft in drafts}


def condition(status, type_):
    return next((one for one in status["conditions"] if one["type"] == type_), None)


def amounts(status, container="app", field="target"):
    """In millicores and bytes."""
    [found] = [one for one in status["proposal"]["containers"] if one["containerName"] == container]
    return parse_amounts(found.get(field))


def notes(status):
    return {note["reason"]: note["message"] for note in status["evidence"].get("notes", ())}


def hpa(namespace, name, *, min_replicas=2, max_replicas=50, **percents):
    metrics = [
        {
            "type": "Resource",
            "resource": {"name": resource, "target": {"type": "Utilization", "averageUtilization": percent}},
        }
        for resource, percent in percents.items()
    ]
    target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": name}
    return {
        "apiVersion": "autoscaling/v2",
        "kind": "HorizontalPodAutoscaler",
        "metadata": {"name": name, "namespace": namespace},
        "spec": {
            "scaleTargetRef": target,
            "minReplicas": min_replicas,
            "maxReplicas": max_replicas,
            "metrics": metrics,
        },
    }


def schemaless_crd(cluster, api_version, kind):
    """Stands in for another project's CRD, once for each cluster."""
    group, _, version = api_version.partition("/")
    name = f"{kind.lower()}s.{group}"
    if not cluster.find("CustomResourceDefinition", name):
        schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
        extra = {"subresources": {"status": {}}} if kind == "VerticalPodAutoscaler" else {}
        spec = {
            "group": group,
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": f"{kind.lower()}s"},
            "versions": [{"name": version, "served": True, "storage": True, "schema": schema, **extra}],
        }
        metadata = {"name": name, "annotations": {"api-approved.kubernetes.io": "unapproved, for tests"}}
        cluster.create_crd(
            {
                "apiVersion": "apiextensions.k8s.io/v1",
                "kind": "CustomResourceDefinition",
                "metadata": metadata,
                "spec": spec,
            }
        )
