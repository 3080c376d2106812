"""Recommendations as `recommend` prints them, and the command run on them."""

import json

from typer.testing import CliRunner

from sizewright.cli.main import app


def metrics(percent):
    target = {"type": "Utilization", "averageUtilization": percent}
    return [{"type": "Resource", "resource": {"name": "cpu", "target": target}}]


def advice(
    name="web",
    *,
    namespace="shop",
    type_="Resource",
    kind="apps/v1/Deployment",
    containers=("app",),
    sidecars=(),
    cpu="250m",
    limits=None,
    present=None,
    replicas=None,
    target=None,
    hpa=None,
    monthly=10,
    **conditions,
):
    api_version, _, kind = kind.rpartition("/")
    ref = {"apiVersion": api_version, "kind": kind, "name": name}
    requests = {"cpu": cpu, "memory": "256Mi"}
    resources = {"requests": requests, **({"limits": limits} if limits else {})}
    sections = {"containers": containers, "initContainers": sidecars}
    pod = {key: [{"name": one, "resources": resources} for one in names] for key, names in sections.items() if names}
    spec = {**({"replicas": replicas} if replicas else {}), **({"template": {"spec": pod}} if pod else {})}
    bounds = dict.fromkeys(("target", "lowerBound", "upperBound", "uncappedTarget"), requests)
    proposal = {"replicas": replicas, "containers": [{"containerName": one, **bounds} for one in containers]}
    if target:
        autoscaler = {"scaleTargetRef": ref, "minReplicas": 3, "maxReplicas": 9, "metrics": metrics(target)}
        proposal["effectiveHPA"] = autoscaler
    figures = ("cpuCores", "memoryGiB", "replicaHours", "averageReplicas", "proposedAverageReplicas")
    evidence = {
        "autoscaler": hpa and {"name": hpa, "settings": "2-50 at 80%"},
        "containers": [{"containerName": one, "origin": "containers", **(present or {})} for one in containers],
        "saving": {**dict.fromkeys((*figures, "cpuPrice", "memPrice"), 1), "monthly": monthly},
        "backtest": {"message": "2 days were replayed"},
    }
    return {
        "kind": "Recommendation",
        "metadata": {"name": f"{name}-{type_.lower()}", "namespace": namespace},
        "spec": {"type": type_, "targetRef": {**ref, "namespace": namespace}},
        "status": {
            "recommendedValue": "{}",
            "recommendedInfo": json.dumps({"spec": spec} if spec else {}),
            "proposal": proposal,
            "evidence": evidence,
            "conditions": [{"type": key, "status": value} for key, value in {"Ready": "True", **conditions}.items()],
        },
    }


def export(recommendations, *args):
    listing = json.dumps({"kind": "List", "items": recommendations})
    return CliRunner().invoke(app, ["export", "--from", "-", *map(str, args)], input=listing, catch_exceptions=False)
