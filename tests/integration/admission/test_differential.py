"""The API server judges pods built from our proposals, over seeded mixes of LimitRange, quota and pod shape."""

import random
import time
from collections import Counter

import orjson

from localcluster import ApiError, MiB, objects, series
from sizewright.engine.drafts import RunOptions
from sizewright.engine.run import run_rule
from sizewright.kube.store import parse_rule
from tests.integration.support import analytics, condition

CASES = 330
SCALES = {"cpu": (50, "m"), "memory": (64, "Mi")}


def quantity(resource, steps):
    size, suffix = SCALES[resource]
    return f"{int(steps * size)}{suffix}"


def random_container(dice, name, style):
    requests, limits = {}, {}
    for resource in SCALES:
        steps = dice.choice([1, 3, 8, 20, 40])
        if style == "guaranteed":
            requests[resource] = limits[resource] = quantity(resource, steps)
        elif style == "burstable":
            requests |= {resource: quantity(resource, steps)} if dice.random() < 0.8 else {}
            limits |= {resource: quantity(resource, steps * dice.choice([1, 2, 5]))} if dice.random() < 0.6 else {}
    return {"name": name, "image": "example.com/app:1", "resources": {"requests": requests, "limits": limits}}


def random_rule(dice, type_, fields):
    choices = {"min": [0.5, 1, 3], "max": [16, 40, 100], "default": [6, 12], "defaultRequest": [3, 5]}
    rule = {"type": type_}
    for resource in SCALES:
        for field in fields:
            if dice.random() < 0.4:
                scale = 2 if type_ == "Pod" else 1
                value = (
                    quantity(resource, scale * dice.choice(choices[field]))
                    if field in choices
                    else dice.choice(["1.1", "2", "4"])
                )
                rule.setdefault(field, {})[resource] = value
    return rule


def random_case(seed, namespace):
    dice = random.Random(seed)
    style = dice.choice(["guaranteed", "burstable", "burstable", "none"])
    containers = [random_container(dice, name, style) for name in ("app", "second")[: dice.randint(1, 2)]]
    spec = {"initContainers": []}
    if dice.random() < 0.3:
        spec["initContainers"].append(random_container(dice, "sidecar", style) | {"restartPolicy": "Always"})
    if dice.random() < 0.15:
        spec["initContainers"].append(random_container(dice, "init", style))
    if dice.random() < 0.1:
        whole = {resource: quantity(resource, dice.choice([10, 200])) for resource in SCALES}
        spec["resources"] = {"requests": whole, "limits": dice.choice([whole, {}])}
    # Only one rule gives defaults, since admission would pick among several at random.
    rules = [
        random_rule(dice, "Container", ["min", "max", "default", "defaultRequest"]),
        random_rule(dice, "Container", ["maxLimitRequestRatio"]),
        random_rule(dice, "Pod", ["min", "max", "maxLimitRequestRatio"]),
    ]
    policies = [
        {
            "apiVersion": "v1",
            "kind": "LimitRange",
            "metadata": {"name": f"rule-{index}", "namespace": namespace},
            "spec": {"limits": [rule]},
        }
        for index, rule in enumerate(rules)
        if dice.random() < 0.6
    ]
    if dice.random() < 0.4:
        hard = dict.fromkeys(dice.sample(["cpu", "requests.memory", "limits.cpu", "limits.memory"], 2), "1T")
        quota = {"hard": hard, "scopes": dice.choice([[], ["NotBestEffort"], ["Terminating"], ["NotTerminating"]])}
        status = {"hard": hard, "used": dict.fromkeys(hard, "0")}
        metadata = {"name": "quota", "namespace": namespace}
        policies.append(
            {"apiVersion": "v1", "kind": "ResourceQuota", "metadata": metadata, "spec": quota, "status": status}
        )
    now = time.time()
    history = [
        one
        for name in ("app", "second", "sidecar")
        for one in series.usage(
            namespace,
            objects.pod_name("web-456789bcdf"),
            name,
            now - 1800,
            now,
            cpu=10 ** dice.uniform(-2.3, 0.2),
            memory=10 ** dice.uniform(1, 3) * MiB,
        )
    ]
    return (
        objects.deployment(namespace, "web", containers=containers, pod_spec=spec, labels={"test": "admission"}),
        policies,
        history,
    )


def test_the_api_server_agrees(cluster, prometheus, namespace, through):
    names = [f"{namespace}-{seed}" for seed in range(CASES)]
    cases = [random_case(seed, name) for seed, name in enumerate(names)]
    cluster.create_all(map(objects.namespace, names))
    prometheus.write(one for _, _, history in cases for one in history)
    cluster.create_all(policy for _, policies, _ in cases for policy in policies)
    for deployment, _, _ in cases:
        try:
            cluster.create(deployment)
        except ApiError as error:
            # Random containers may not fit random pod-level resources.
            assert error.status == 422
    manifest = analytics("crane-system")
    manifest["spec"]["resourceSelectors"][0]["labelSelector"] = {"matchLabels": {"test": "admission"}}

    results = run_rule(parse_rule(manifest, None), through, RunOptions(now=int(time.time()))).drafts

    outcomes, disagreements = Counter(), []
    for result in results:
        status, home = result.recommendation.status.to_json(), result.workload.ref.namespace
        admissible, resize = condition(status, "Admissible"), status["evidence"]["resize"]
        path = f"/apis/apps/v1/namespaces/{home}/deployments/web"
        try:
            patch = orjson.loads(status["recommendedInfo"])
            patched = cluster.request(
                "PATCH", f"{path}?dryRun=All", patch, content_type="application/strategic-merge-patch+json"
            )
            pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web", "namespace": home}}
            verdict = cluster.create({**pod, "spec": patched["spec"]["template"]["spec"]}, dry_run=True)["status"][
                "qosClass"
            ]
        except ApiError as error:
            verdict = str(error)
        cluster.request("DELETE", path)
        expected = resize["proposedQosClass"] if admissible["status"] == "True" else None
        if verdict != expected if expected else verdict in ("Guaranteed", "Burstable", "BestEffort"):
            disagreements.append((home, admissible["message"], expected, verdict))
        if expected and resize["qosClass"] == "Guaranteed":
            assert expected == "Guaranteed", home
        outcomes[admissible["reason"]] += 1

    assert disagreements == []
    assert outcomes["Admissible"] + outcomes["Adjusted"] >= 200, outcomes
    assert outcomes["Adjusted"] >= 100, outcomes
