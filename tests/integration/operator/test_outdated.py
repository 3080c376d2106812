"""Advice expires, and nobody is told that all is well where nothing has been watching."""

import time

import pytest

from localcluster import Operator, wait_for
from localcluster.series import DAY, HOUR, GiB
from tests.integration.operator.merging import BEFORE, DAILY, Merging
from tests.integration.support import amounts, schemaless_crd

KEY = "config.analysis.crane.io/cpu-min=500m"


def hotfix(db):
    db.life.set_resources({"requests": {"cpu": "2", "memory": "16Gi"}, "limits": {"memory": "16Gi"}})


def limit_range(db):
    spec = {"limits": [{"type": "Container", "min": {"cpu": "400m"}}]}
    metadata = {"name": "least", "namespace": db.site.namespace}
    db.site.cluster.create({"apiVersion": "v1", "kind": "LimitRange", "metadata": metadata, "spec": spec})


CHANGES = {
    "new values for app.limits.memory": hotfix,
    "other containers": lambda db: db.life.set_resources(BEFORE, name="server") or db.life.roll_out(db.site.clock()),
    "app was OOM-killed at 8Gi": lambda db: db.life.kill(db.site.clock() + 1),
    "keys on its Namespace": lambda db: db.site.cluster.kubectl("annotate", "namespace", db.site.namespace, KEY),
    "annotations of the workload": lambda db: db.site.cluster.kubectl(
        "annotate", "deploy/db", "-n", db.site.namespace, KEY
    ),
    "LimitRanges": limit_range,
    "keys of its rule": lambda db: db.site.edit(config={"cpu-min": "500m"}),
    "it expired at": lambda db: db.wait(7 * DAY + HOUR),
}


@pytest.fixture
def db(site, tmp_path, command):
    return Merging(site, tmp_path, command)


@pytest.mark.parametrize("why", CHANGES)
def test_outdated_advice_is_left_out_until_it_has_run_again(why, site, db, command, tmp_path):
    site.run("Resource")
    assert "1 exported" in command("export", "--summary", tmp_path / "out.md").err

    CHANGES[why](db)
    left_out = command("export", "--to", tmp_path / "component").err
    db.later(60)

    assert why in left_out
    assert "0 exported, 1 left out" in left_out
    assert "Outdated" not in command("export", "--to", tmp_path / "component").err


def test_a_crash_loop_does_not_outdate_its_own_fix(site, db, command, tmp_path):
    db.life.kill(site.clock() - 60)
    site.run("Resource")
    db.life.kill(site.clock() + 60, restarts=2)

    assert "1 exported" in command("export", "--to", tmp_path / "component").err


def test_the_operator_runs_only_the_workload_that_is_outdated(site, db, operator_kubeconfig):
    site.deploy("web")
    schemaless_crd(site.cluster, "keda.sh/v1alpha1", "ScaledObject")
    spec = {"scaleTargetRef": {"name": "web"}, "triggers": [{"type": "kafka", "metadata": {}}]}
    metadata = {"name": "web", "namespace": site.namespace}
    site.cluster.create({"apiVersion": "keda.sh/v1alpha1", "kind": "ScaledObject", "metadata": metadata, "spec": spec})
    ran_at = site.run("Resource")["lastUpdateTime"]
    other = site.recommendations()["web"]

    with Operator(site.prometheus.url, operator_kubeconfig, "--follow-seconds", "1"):
        CHANGES["annotations of the workload"](db)
        wait_for(lambda: amounts(site.advice("db"))["cpu"] == 500, what="the new key")
        db.life.kill(time.time() + 1)
        wait_for(lambda: amounts(site.advice("db"))["memory"] > 8 * GiB, what="the fix")

    assert site.recommendations()["web"] == other
    assert (site.status()["lastUpdateTime"], site.status()["counts"]["total"]) == (ran_at, 2)


def test_verify_cannot_tell_where_nothing_has_been_watching(site, db, command):
    site.run("Resource", completionStrategy=DAILY)
    assert command("verify").code == 0

    assert db.merge() != BEFORE
    unseen = command("verify")
    assert (unseen.code, "db: cannot tell" in unseen.out) == (1, True)
    assert "which the operator has not yet seen" in unseen.err

    db.later(60)
    assert command("verify").code == 0
    db.wait(2 * HOUR)
    assert "nothing has watched it since" in command("verify").err

    db.later(DAY)
    assert command("verify").code == 0
    site.edit(suspend=True)
    assert "its rule is suspended" in command("verify").err


def test_ignoring_a_workload_does_not_turn_the_gate_green(site, db, command):
    site.deploy("web")
    site.run("Resource")
    db.merge()
    db.life.kill(site.clock() + 60)
    db.later(HOUR)
    site.cluster.kubectl("annotate", "deploy/db", "-n", site.namespace, "analysis.crane.io/ignore=true")
    site.rerun()

    verified = command("verify")

    assert (verified.code, "no rule covers it any more, and its merge had regressed" in verified.err) == (1, True)


def test_only_the_workload_that_failed_is_tried_again(site):
    for name in ("web", "db"):
        site.deploy(name, days=4)
    denial = {"expression": "object.spec.targetRef.name != 'db'"}
    rule = {
        "apiGroups": ["analysis.crane.io"],
        "apiVersions": ["*"],
        "operations": ["*"],
        "resources": ["recommendations"],
    }
    constraints = {
        "resourceRules": [rule],
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": site.namespace}},
    }
    common = {"apiVersion": "admissionregistration.k8s.io/v1", "metadata": {"name": site.namespace}}
    site.cluster.create(
        common
        | {
            "kind": "ValidatingAdmissionPolicy",
            "spec": {"matchConstraints": constraints, "validations": [denial], "failurePolicy": "Ignore"},
        }
    )
    binding = {"policyName": site.namespace, "validationActions": ["Deny"]}
    site.cluster.create(common | {"kind": "ValidatingAdmissionPolicyBinding", "spec": binding})
    site.run("Resource", completionStrategy=DAILY)

    def has_failed():
        site.cluster.request("DELETE", f"/apis/analysis.crane.io/v1alpha1/namespaces/{site.namespace}/recommendations")
        return site.rerun().get("retryWorkloads")

    assert wait_for(has_failed) == [f"apps/Deployment/{site.namespace}/db"]
    first = site.status()
    site.cluster.kubectl("annotate", "deploy/web", "-n", site.namespace, KEY)
    site.advance(HOUR)
    again = site.reconcile()

    assert again["consecutiveFailures"] == first["consecutiveFailures"] + 1
    assert (again["counts"], again["lastUpdateTime"]) == (first["counts"], first["lastUpdateTime"])
    assert amounts(site.advice())["cpu"] < 500

    site.cluster.delete("ValidatingAdmissionPolicyBinding", site.namespace)
    wait_for(lambda: site.advance(600) or site.state(site.reconcile())[0] == "True")
    assert site.recommendations().keys() == {"web", "db"}
