"""What is known of a workload outlives every rule and Recommendation, and every reader has it."""

import copy
import random
import re
import time

import orjson
import pytest

from localcluster import Operator, objects, wait_for
from localcluster.series import DAY, HOUR, GiB
from sizewright.base.units import parse_amounts
from sizewright.controller.record_keeper import sweep
from tests.integration.operator.merging import BEFORE, DAILY, Merging
from tests.integration.support import amounts, notes

FLOOR = parse_amounts(BEFORE["requests"])
IGNORE = "analysis.crane.io/ignore"


@pytest.fixture
def db(site, tmp_path, command):
    site.advance(-DAY)
    keys = (f"config.analysis.crane.io/{one}" for one in ("mem-limit=request", "max-step=off"))
    site.cluster.kubectl("annotate", "namespace", site.namespace, *keys)
    merging = Merging(site, tmp_path, command)
    site.run("Resource", completionStrategy=DAILY)
    return merging


@pytest.fixture
def saved(db):
    """What the cut had saved by the time that it was taken back."""
    db.cut_kill_and_revert()
    total = db.site.advice("db")["realised"]["total"]
    assert total > 0
    return total


def check(status, saved):
    assert (amounts(status), "Setback" in notes(status)) == (FLOOR, True)
    assert status["realised"]["total"] == pytest.approx(saved, rel=0.02)


def as_release_0_2_0(site):
    """It kept no record, and named none."""
    site.cluster.request("DELETE", f"/apis/analysis.crane.io/v1alpha1/namespaces/{site.namespace}/workloadrecords")
    for one in site.cluster.list("Recommendation", site.namespace):
        patch = {"status": {"record": None, "basis": None}}
        site.cluster.patch("Recommendation", one["metadata"]["name"], site.namespace, patch)


def delete_all_advice(site, *names):
    for name in names:
        site.cluster.delete("Analytics", name, site.namespace)
    site.cluster.request("DELETE", f"/apis/analysis.crane.io/v1alpha1/namespaces/{site.namespace}/recommendations")


def test_the_floor_and_the_saving_hold_everywhere(site, db, saved, command, operator_kubeconfig):
    url = "--prometheus-url", site.prometheus.url
    check(db.fresh(), saved)
    assert "was put back to 8Gi" in command("explain", "deployment/db", *url).out
    assert "Files to change: 0" in command("export", "--edit", db.file, "--diff", *url).err

    site.run("Resource", name="second")
    check(site.advice("db", "second"), saved)

    site.cluster.kubectl("annotate", "deployment/db", "-n", site.namespace, f"{IGNORE}=true")
    site.rerun()
    assert not site.recommendations()
    site.cluster.kubectl("annotate", "deployment/db", "-n", site.namespace, f"{IGNORE}-")
    check(db.later(HOUR), saved)

    delete_all_advice(site, "test", "second")
    site.cluster.delete("Deployment", "db", site.namespace)
    wait_for(lambda: not db.life.pods, what="the pods to go")
    db.create(site.clock())
    db.wait(HOUR)
    site.run_rule()
    check(site.of_rule()["db"]["status"], saved)

    site.cluster.delete("RecommendationRule", site.namespace)
    delete_all_advice(site)
    db.wait(time.time() - site.clock())
    with Operator(site.prometheus.url, operator_kubeconfig) as operator:
        site.create("Resource")
        operator.kill()
        operator.start()
        site.wait_handled()
    check(site.advice("db"), saved)


def test_what_an_earlier_release_remembered_moves_into_the_record(site, db, saved):
    as_release_0_2_0(site)
    site.edit(suspend=True)
    check(db.fresh(), saved)

    site.run("Replicas", name="second")
    delete_all_advice(site, "test", "second")
    site.run("Resource", name="third")

    check(site.advice("db", "third"), saved)


def test_the_savings_that_an_earlier_release_kept_apart_add_up(site, db):
    site.run("Replicas", name="count")
    db.merge("--type", "Resource")
    site.cluster.patch("Deployment", "db", site.namespace, {"spec": {"replicas": 2}})
    db.life.roll_out(site.clock() + 1)
    db.later(HOUR)
    db.later(HOUR, "count")
    as_release_0_2_0(site)
    for name, total, is_own in (
        ("test", 3, lambda key: key != "replicas"),
        ("count", 4, lambda key: key == "replicas"),
    ):
        stored = site.recommendations(name)["db"]
        follow_up = stored["status"]["memory"]["followUp"]
        [change] = follow_up["changes"]
        follow_up["changes"] = [
            change
            | {
                "cause": cause,
                **{side: {k: v for k, v in change[side].items() if is_own(k) == own} for side in ("from", "to")},
            }
            for cause, own in (("Advice", True), ("Other", False))
        ]
        follow_up["realised"]["total"] = total
        site.cluster.patch("Recommendation", stored["metadata"]["name"], site.namespace, {"status": stored["status"]})

    status = db.later(1)

    assert status["realised"]["total"] == pytest.approx(7, abs=0.3)
    assert [one["cause"] for one in db.record["status"]["followUp"]["changes"]] == ["Advice", "Advice"]


def test_a_reader_that_may_not_read_the_record_says_so(site, db, saved, command):
    def allow(*resources):
        rules = [{"apiGroups": ["*"], "resources": list(resources), "verbs": ["get", "list"]}]
        role = {"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "Role", "rules": rules}
        site.cluster.apply(role | {"metadata": {"name": "reader", "namespace": site.namespace}})

    allow("namespaces", "recommendations", "deployments", "replicasets", "pods", "horizontalpodautoscalers")
    for arguments in (
        ["serviceaccount"],
        ["rolebinding", "--role=reader", f"--serviceaccount={site.namespace}:reader"],
    ):
        site.cluster.kubectl("create", arguments[0], "reader", *arguments[1:], "-n", site.namespace)
    kubeconfig = site.cluster.service_account_kubeconfig(site.namespace, "reader")

    url = "--prometheus-url", site.prometheus.url
    printed = wait_for(lambda: (one := command("explain", "deploy/db", *url, kubeconfig=kubeconfig)).out and one)

    assert "WorkloadRecords cannot be used" in printed.err
    assert "was put back to 8Gi" in printed.out


def test_a_record_goes_90_days_after_its_workload(site, db):
    def swept(days):
        sweep(site.services.kube, site.namespace, time.time() + days * DAY)
        return site.cluster.find("WorkloadRecord", "deployment.db", site.namespace)

    assert "goneSince" not in swept(200)["status"]
    site.cluster.delete("Deployment", "db", site.namespace)
    assert "goneSince" in swept(0)["status"]
    assert swept(89)
    assert not swept(91)


def test_a_record_that_is_edited_harms_no_other_workload(site, db, saved, command):
    site.deploy("web", days=4, end=site.clock())
    site.rerun()
    expected, whole, rng = site.advice()["summary"], db.record, random.Random(1)

    def leaves(node, path=()):
        children = node.items() if isinstance(node, dict) else enumerate(node) if isinstance(node, list) else None
        yield from (
            [path] if children is None else (one for key, child in children for one in leaves(child, (*path, key)))
        )

    for _ in range(25):
        edited = copy.deepcopy(whole["status"])
        for *parents, last in rng.sample(list(leaves(edited)), 2):
            node = edited
            for step in parents:
                node = node[step]
            is_time = re.match(r"20..-", str(node[last]))
            texts = ("9999-01-01T00:00:00Z", "0001-01-01T00:00:00Z") if is_time else ("none", "0", "900Ti", "app.x")
            node[last] = rng.choice(texts if isinstance(node[last], str) else (0, 2**40))
        body = {**whole, "spec": {"targetRef": {**whole["spec"]["targetRef"], "name": "web"}}, "status": edited}
        body["metadata"] = db.record["metadata"]
        path = f"/apis/analysis.crane.io/v1alpha1/namespaces/{site.namespace}/workloadrecords/deployment.db"
        if site.cluster.kubectl("replace", "--raw", path, "-f", _written(db, body), check=False).returncode:
            continue

        site.rerun()

        assert (site.advice()["summary"], site.state(site.advice(), "Stale")[0]) == (expected, "False")
        assert "web" in command("explain", "deployment/web").out


def _written(db, body):
    path = db.file.with_suffix(".json")
    path.write_bytes(orjson.dumps(body))
    return path


def test_a_run_that_began_before_a_regression_was_found_loses_nothing(site, db):
    site.run("Resource", name="slow")
    db.merge("--analytics", "test")
    db.later(HOUR)
    db.wait(HOUR)
    calls = []

    def meanwhile():
        calls.append(1)
        # By then it has read the record and the pods.
        if len(calls) == 3:
            db.life.kill(site.clock())
            db.later(60)

    site.request("slow")
    status = site.reconcile("slow", meanwhile)

    assert db.record["status"]["followUp"]["setbacks"]
    assert "another rule found harm" in site.message(status)
    assert amounts(db.later(60, "slow"))["memory"] >= 8 * GiB


@pytest.mark.parametrize("seed", range(2))
def test_all_six_readers_give_the_same_answer(seed, site, tmp_path, command):
    rng, url = random.Random(seed), ("--prometheus-url", site.prometheus.url)
    site.advance(-DAY)
    sizes = ({"requests": {"cpu": str(rng.randint(1, 4)), "memory": f"{rng.randint(2, 9)}Gi"}} for _ in range(4))
    fleet = [Merging(site, tmp_path, command, f"app-{index}", one) for index, one in enumerate(sizes)]
    site.run("Resource", completionStrategy=DAILY)
    fates = dict(zip(rng.sample(fleet, 4), ("open", "Watching", "REGRESSED", "Reverted"), strict=True))

    def runs():
        for one in fleet:
            one.life.live(site.clock() + HOUR, cpu=rng.uniform(0.19, 0.21), memory=900 * 2**20)
        site.advance(HOUR)
        site.rerun()

    for one in (one for one, fate in fates.items() if fate != "open"):
        one.merge()
    runs()
    site.run("Resource", name="newer")
    site.run_rule("Resource", "Replicas")
    for one in (one for one, fate in fates.items() if fate in ("REGRESSED", "Reverted")):
        one.life.kill(site.clock())
    runs()
    next(one for one, fate in fates.items() if fate == "Reverted").merge("--revert")
    runs()
    site.rerun("newer")
    site.run_rule()

    stored, verified = site.recommendations(), command("verify")
    command("report", "--to", tmp_path / "report.html")
    page = re.search(r'type="application/json"[^>]*>(.*?)</script>', (tmp_path / "report.html").read_text(), re.S)
    reported = {one["name"]: one for one in orjson.loads(page[1])}
    assert verified.code == 3
    for one, fate in fates.items():
        status = stored[one.name]["status"]
        others = one.fresh(), site.advice(one.name, "newer"), site.of_rule()[one.name]["status"]
        assert {(each["summary"], site.state(each, "Regressed")) for each in others} == {
            (status["summary"], site.state(status, "Regressed"))
        }
        assert (f"{one.name}: {fate}" in verified.out) == (fate != "open")
        assert ("Regressed" in [label for _, label, _ in reported[one.name]["risks"]]) == (fate == "REGRESSED")
        assert reported[one.name]["advice"][0]["summary"] == status["summary"]
        assert "not our advice" not in str(reported[one.name]) + verified.out
        [target] = (each["target"] for each in status["proposal"]["containers"])
        for source in ((), url):
            explained = command("explain", f"deployment/{one.name}", "-t", "Resource", *source).out
            assert f"-> {target['memory']}\n" in explained
            assert ("Regressed=True" in explained) == (fate == "REGRESSED")
            assert ("is fresh" if source else "stored in the cluster, and is") in explained
            before = one.file.read_text()
            command("export", "-t", "Resource", "--edit", one.file, *source)
            assert parse_amounts(one.resources["requests"]) == parse_amounts(target)
            one.file.write_text(before)
    assert "stored in the cluster, at" in command("export", "-t", "Resource", "--summary", "-").out


def test_the_operator_says_where_it_can_keep_no_record(site, operator_kubeconfig):
    quota = {"hard": {"count/workloadrecords.analysis.crane.io": "0"}}
    metadata = {"name": "none", "namespace": site.namespace}
    site.cluster.create({"apiVersion": "v1", "kind": "ResourceQuota", "metadata": metadata, "spec": quota})
    used = {"status": quota | {"used": quota["hard"]}}
    site.cluster.patch("ResourceQuota", "none", site.namespace, used, subresource="status")
    site.deploy("web", containers=[objects.container()])
    site.run("Resource")

    def unrecorded():
        site.cluster.request("DELETE", f"/apis/analysis.crane.io/v1alpha1/namespaces/{site.namespace}/workloadrecords")
        return site.state(site.rerun(), "Unrecorded")

    assert wait_for(unrecorded) == ("True", "Forbidden")
    assert site.state(site.status())[0] == "True"
    assert "record" not in site.advice()
