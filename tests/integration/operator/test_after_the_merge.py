"""Advice is followed from its merge to its revert, whatever becomes of the operator meanwhile."""

import time

import pytest
import yaml

from localcluster import Operator, objects, wait_for
from localcluster.life import Life
from localcluster.series import DAY, HOUR, GiB, MiB
from sizewright.base.units import parse_amounts
from tests.integration.support import amounts, notes

PRICES = {"cpu-price": "0.04", "mem-price": "0.005", "currency": "EUR", "mem-limit": "request", "max-step": "off"}
DAILY = {"completionStrategyType": "Periodical", "periodSeconds": DAY}
BEFORE = {"requests": {"cpu": "2", "memory": "8Gi"}, "limits": {"memory": "8Gi"}}
USAGE = {"cpu": 0.2, "memory": 900 * MiB}


@pytest.fixture
def manifest(site, tmp_path):
    path, container = tmp_path / "db.yaml", objects.container() | {"resources": BEFORE}
    path.write_text(yaml.safe_dump(objects.deployment(site.namespace, "db", replicas=3, containers=[container])))
    return path


@pytest.fixture
def life(site, manifest):
    """It has run for eight days, and was first advised a week and two hours ago."""
    site.cluster.kubectl("apply", "-f", manifest)
    life = Life(site.cluster, site.prometheus, site.cluster.get("Deployment", "db", site.namespace))
    site.advance(-7 * DAY - 2 * HOUR)
    life.roll_out(site.clock() - 8 * DAY)
    life.live(site.clock(), **USAGE)
    site.run("Resource", config=PRICES, completionStrategy=DAILY)
    return life


@pytest.fixture(autouse=True)
def _with_commands(site, command):
    site.command = command


def later(site, life, seconds, **usage):
    """By a reconciler that remembers nothing."""
    site.advance(seconds)
    life.live(site.clock(), **USAGE | usage)
    site.use(site.prometheus)
    site.rerun()
    return site.advice("db")


def merge(site, life, manifest, *flags):
    exported = site.command("export", "--edit", manifest.parent, *flags)
    assert exported.code == 0, exported.err
    site.cluster.kubectl("apply", "-f", manifest)
    life.roll_out(site.clock())
    return yaml.safe_load(manifest.read_text())["spec"]["template"]["spec"]["containers"][0]["resources"]


def test_from_advice_to_saving_to_regression_and_back(site, life, manifest, operator_kubeconfig):
    life.live(site.advance(HOUR) or site.clock(), **USAGE)
    merged_at, cut = site.clock(), merge(site, life, manifest)
    advice = later(site, life, HOUR)
    assert advice["applied"]["from"] == {
        "app.requests.cpu": "2",
        "app.requests.memory": "8Gi",
        "app.limits.memory": "8Gi",
    }
    assert advice["applied"]["to"]["app.limits.memory"] == cut["limits"]["memory"]
    assert site.state(advice, "Regressed") == ("False", "Watching")

    later(site, life, 3 * DAY)
    advice = later(site, life, 4 * DAY)
    new = parse_amounts(cut["requests"])
    hourly = 3 * ((2000 - new["cpu"]) / 1000 * 0.04 + (8 * GiB - new["memory"]) / GiB * 0.005)
    # The last ten minutes are not counted yet.
    hours = (site.clock() - 600 - merged_at) / HOUR
    assert advice["realised"]["total"] == pytest.approx(hourly * hours, rel=0.002)
    assert advice["realised"]["monthly"] == pytest.approx(hourly * 730, rel=0.002)
    assert site.status()["realised"]["total"] == round(advice["realised"]["total"], 2)
    assert site.state(advice, "Regressed") == ("False", "Healthy")
    verified = site.command("verify")
    assert verified.code == 0
    assert "EUR" in verified.out

    life.kill(time.time(), restarts=14)
    with Operator(site.prometheus.url, operator_kubeconfig) as operator:
        site.request()
        site.wait_handled()
        operator.kill()
        advice = site.advice("db")
        assert site.state(advice, "Regressed") == ("True", "OOMKills")
        assert "app was OOM-killed in 1 pod since the change, and never" in site.message(advice, "Regressed")
        assert "app restarted 14 times since the change, and never" in site.message(advice, "Regressed")
        assert amounts(advice, field="limits")["memory"] >= 8 * GiB
        assert site.command("verify").code == 3

        assert merge(site, life, manifest, "--revert") == BEFORE
        operator.start()
        site.request()
        site.wait_handled()
    advice = site.advice("db")
    assert site.state(advice, "Regressed") == ("False", "Reverted")
    assert amounts(advice) == parse_amounts(BEFORE["requests"])
    assert "is not cut before" in notes(advice)["Setback"]
    assert site.command("verify").code == 0

    advice = later(site, life, 8 * DAY)
    assert amounts(advice)["cpu"] < 2000
    assert amounts(advice, field="limits")["memory"] == 8 * GiB

    # The kill leaves the window, and a whole life of a pod shows its start.
    for days in (6, 1):
        life.roll_out(site.clock())
        advice = later(site, life, days * DAY)
    assert 1.2 * new["memory"] <= amounts(advice, field="limits")["memory"] < 8 * GiB


def test_a_release_that_doubles_the_load_is_no_regression(site, life, manifest):
    cut = merge(site, life, manifest)
    later(site, life, 3 * DAY)
    life.set_resources(cut, image="example.com/app:2")
    life.roll_out(site.clock())
    advice = later(site, life, DAY, cpu=0.4)
    assert site.state(advice, "Regressed") == ("False", "Healthy")
    assert amounts(advice)["cpu"] >= 400


def test_a_change_that_is_not_ours_is_recorded_and_earns_nothing(site, life):
    life.set_resources({"requests": {"cpu": "1", "memory": "4Gi"}, "limits": {"memory": "4Gi"}})
    life.roll_out(site.clock())
    life.kill(site.clock() + HOUR)
    advice = later(site, life, DAY, cpu=1.5)
    assert [one["cause"] for one in advice["memory"]["followUp"]["changes"]] == ["Other"]
    assert not {"applied", "realised"} & advice.keys()
    assert site.state(advice, "Regressed") is None


def test_a_merge_that_goes_wrong_is_told_without_waiting_for_the_next_run(site, life, manifest, operator_kubeconfig):
    later(site, life, 6 * DAY)
    life.roll_out(site.clock())
    later(site, life, DAY + 2 * HOUR)
    with Operator(site.prometheus.url, operator_kubeconfig, "--follow-seconds", "1") as operator:
        operator.wait_ready()
        merge(site, life, manifest)
        wait_for(lambda: "applied" in site.advice("db"), what="the merge to be noticed")
        life.kill(time.time())
        wait_for(lambda: site.state(site.advice("db"), "Regressed")[0] == "True", what="the kill to be noticed")

        def reasons():
            events = site.cluster.list("v1/Event", site.namespace)
            return {(one["type"], one["reason"]) for one in events if one["involvedObject"]["kind"] == "Recommendation"}

        wait_for(lambda: reasons() == {("Normal", "Applied"), ("Warning", "Regressed")}, what="both Events")
        wait_for(lambda: "sizewright_workload_regressed{" in operator.metrics(), what="the metric")


def test_verify_does_not_pass_what_it_cannot_know(site, life, manifest, tmp_path):
    fresh = tmp_path / "fresh.json"
    fresh.write_text(site.command("recommend", "--prometheus-url", site.prometheus.url, "-o", "json").out)
    refused = site.command("verify", "--from", fresh)
    assert refused.code == 1
    assert "not from a cluster" in refused.err
    fresh.unlink()

    merge(site, life, manifest)
    site.advance(2 * DAY)
    site.rerun()
    assert site.state(site.advice("db"), "Regressed") == ("False", "NoHistory")
    assert site.command("verify").code == 1
    later(site, life, HOUR)
    assert site.command("verify").code == 0


def test_a_change_that_two_analytics_follow_is_shown_and_counted_once(site, life, manifest):
    site.run("Resource", name="twin", config=PRICES)
    merge(site, life, manifest, "--analytics", "test")
    life.kill(site.clock() + HOUR)
    own = later(site, life, DAY)["realised"]["total"]
    site.rerun("twin")
    printed = site.command("verify").out
    assert printed.count("REGRESSED") == 1
    assert f"Saved: {own:.2f}" in printed


def test_the_advice_of_two_analytics_is_one_saving(site, life, manifest):
    site.run("Replicas", name="count", config={"default-min-replicas": "2"})
    merge(site, life, manifest, "--type", "Resource")
    site.cluster.patch("Deployment", "db", site.namespace, {"spec": {"replicas": 2}})
    life.roll_out(site.clock() + 1)
    own = later(site, life, 2 * DAY)["realised"]
    site.rerun("count")
    other = site.advice("db", name="count")["realised"]
    printed = site.command("verify").out
    assert printed.count("db: Healthy") == 1
    assert "replicas from 3 to 2" in printed
    assert (other["total"], other["currency"]) == (pytest.approx(own["total"], abs=0.01), "EUR")
    assert f"Saved: {other['total']:.2f}" in printed
