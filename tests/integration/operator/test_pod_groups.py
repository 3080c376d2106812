"""Runs under ever new names are one workload, and every requested core is accounted for."""

import json

import pytest
import yaml

from localcluster import objects, series, statuses
from localcluster.series import DAY, HOUR, GiB, MiB
from sizewright.api.objects import TargetRef
from sizewright.controller.record_keeper import sweep
from tests.integration.support import amounts, condition, notes

TASK = {"dag_id": "etl", "task_id": "load"}
BY_TASK = {"apiVersion": "v1", "kind": "Pod", "groupPodsBy": list(TASK)}


def past_run(site, name, days_ago, cpu=0.2, memory=500 * MiB, *, labels=TASK, hours=0.5, requests=None):
    start = site.clock() - days_ago * DAY
    window, own = (start, start + hours * HOUR), {"namespace": site.namespace, "pod": name}
    found = series.usage(site.namespace, name, "base", *window, cpu=cpu, memory=memory)
    found += [series.gauge("kube_pod_labels", own | {f"label_{k}": v for k, v in labels.items()}, *window)]
    for resource, value in (requests or {}).items():
        about = own | {"container": "base", "resource": resource}
        found.append(series.gauge("kube_pod_container_resource_requests", about, *window, value))
    site.prometheus.write(found)


def live_pod(site, name, labels=TASK, cpu="4", memory="8Gi", **container):
    spec = {"containers": [objects.container("base", cpu, memory, **container)], "restartPolicy": "Never"}
    metadata = {"name": name, "namespace": site.namespace, "labels": labels}
    status = statuses.running(name, spec, site.clock() - 60)
    return site.cluster.create(
        {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec, "status": status}
    )


@pytest.fixture
def fresh(site, command):
    def call(*flags, name="recommend"):
        done = command(name, "--prometheus-url", site.prometheus.url, *flags)
        assert not done.code, done.err
        return done

    return call


def test_runs_that_are_all_gone_give_one_recommendation_for_the_largest(site, command, tmp_path):
    for index in range(150):
        past_run(site, f"etl-load-{index:08x}", 0.2 + index / 25, requests={"cpu": 4, "memory": 8 * GiB})
    past_run(site, "etl-load-largest1", 3.01, cpu=1.5, memory=2 * GiB, hours=0.25)
    past_run(site, "etl-load-another1", 2, cpu=3, memory=6 * GiB, labels=TASK | {"task_id": "other"})
    site.run("Resource", BY_TASK)
    stored = {one["status"]["podLabels"]["task_id"]: one for one in site.recommendations().values()}
    assert sorted(stored) == ["load", "other"]
    status, target = stored["load"]["status"], stored["load"]["spec"]["targetRef"]
    assert amounts(status, "base") == {"cpu": 1725, "memory": 2356 * MiB}
    assert (status["present"], condition(status, "SafeToApply")["status"]) == ("base 4/8Gi", "True")
    # Half a pod runs on average.
    assert status["evidence"]["saving"]["cpuCores"] == pytest.approx(0.51 * (4 - 1.725), rel=0.1)
    assert "executor_config" in notes(status)["PodGroup"]
    assert "today's values are unknown" in condition(stored["other"]["status"], "SafeToApply")["message"]

    (values := tmp_path / "values.yaml").write_text("load:\n  resources: {requests: {cpu: 4, memory: 8Gi}}\n")
    assert "executor_config" in command("export", "--edit", tmp_path).err
    assert "executor_config" in command("export", "--to", tmp_path / "component").err
    marker = f"  # sizewright: {site.namespace}/PodGroup/{target['name']}/base\n"
    values.write_text(values.read_text().replace("  resources", f"{marker}  resources"))
    assert not command("export", "--edit", tmp_path).code
    assert yaml.safe_load(values.read_text())["load"]["resources"]["requests"] == {"cpu": "1725m", "memory": "2356Mi"}

    # The next run has the merged values, and the record notices that.
    site.advance(HOUR)
    live_pod(site, "etl-load-merged12", cpu="1725m", memory="2356Mi")
    site.rerun()
    assert site.advice(target["name"])["applied"]["to"]["base.requests.cpu"] == "1725m"
    sweep(site.services.kube, site.namespace, site.clock(), [TargetRef.model_validate(target)])
    records = site.cluster.list("WorkloadRecord", site.namespace)
    assert {one["spec"]["targetRef"]["name"][:8] for one in records if "goneSince" in one["status"]} == {"etl-othe"}


def test_without_the_labels_in_the_store_the_names_tell(site, fresh):
    live_pod(site, "etl-load-a1b2c3d4")
    past_run(site, "etl-load-zzzzzzzz", 5, memory=3 * GiB, labels={})
    past_run(site, "etl-load-0000aaaa", 1, labels={})
    past_run(site, "etl-other-a1b2c3d4", 2, memory=7 * GiB, labels={})
    [status] = fresh("--group-pods-by", "task_id, dag_id", "-o", "json").statuses.values()
    assert amounts(status, "base")["memory"] == 3533 * MiB
    assert "--metric-labels-allowlist=pods=[dag_id,task_id]" in condition(status, "SafeToApply")["message"]


def test_runs_from_before_the_store_had_labels_still_count(site, fresh):
    live_pod(site, "etl-load-a1b2c3d4")
    past_run(site, "etl-load-zzzzzzzz", 5.5, memory=6 * GiB, labels={})
    for days in (1, 2, 4):
        past_run(site, f"etl-load-0000aaa{days}", days)
    [status] = fresh("--group-pods-by", "dag_id,task_id", "-o", "json").statuses.values()
    assert (amounts(status, "base")["memory"], condition(status, "SafeToApply")["status"]) == (7066 * MiB, "True")


def test_names_keep_the_projects_of_a_runner_apart(site, fresh):
    live_pod(site, "runner-t1zx9abc-project-42-concurrent-0-a1b2c3d4", {"project.runner.gitlab.com/name": "web"})
    for project, memory in ((42, GiB), (77, 7 * GiB)):
        past_run(site, f"runner-t1zx9abc-project-{project}-concurrent-1-00000000", 4, memory=memory, labels={})
    [status] = fresh("--group-pods-by", "project.runner.gitlab.com/name", "-o", "json").statuses.values()
    assert amounts(status, "base")["memory"] == 1178 * MiB


@pytest.mark.parametrize(
    ("cores", "reason"),
    [("4441", "MixedPods"), ("14144", "MixedPods"), ("1144", "NoObjection"), ("4", "ShortHistory")],
    ids=["one override", "two sorts", "a lasting change", "one run"],
)
def test_a_cut_needs_several_runs_with_the_requests_of_today(site, fresh, cores, reason):
    for index, own in enumerate(cores):
        past_run(site, f"etl-load-{index:08x}", 5 - index, requests={"cpu": int(own), "memory": 8 * GiB})
    [status] = fresh("--group-pods-by", "dag_id,task_id", "-o", "json").statuses.values()
    verdicts = (condition(status, name) for name in ("LowConfidence", "SafeToApply"))
    assert reason in [one["reason"] for one in verdicts]


def test_spark_has_one_setting_for_the_memory_request_and_its_limit(site, fresh):
    labels = {"spark-app-name": "etl", "spark-role": "executor"}
    live_pod(site, "etl-4f2a-exec-1", labels, limits={"memory": "8Gi"})
    for days in (1, 5):
        past_run(site, f"etl-{days}b-exec-1", days, labels={key.replace("-", "_"): one for key, one in labels.items()})
    [status] = fresh("--group-pods-by", "spark-app-name,spark-role", "-o", "json").statuses.values()
    assert amounts(status, "base") == {"cpu": 230, "memory": 8 * GiB}
    assert "spark.executor.memory plus spark.executor.memoryOverhead" in notes(status)["PodGroup"]
    assert notes(status)["MemoryKept"].endswith("set mem-limit: request")


def test_the_covered_and_the_uncovered_add_up(site, fresh, tmp_path):
    site.deploy("web", days=4, interval=240)
    site.deploy("silent", days=0, replicas=1)
    for name in ("etl-load-a1b2c3d4", "etl-load-a1b2c3d5"):
        live_pod(site, name)
    live_pod(site, "debug", {}, cpu="1", memory="1Gi")
    past_run(site, "etl-load-0000aaaa", 4)

    def parts(*flags):
        coverage = json.loads(fresh("-o", "json", *flags).out)["coverage"]
        return [(coverage[part]["pods"], coverage[part]["cores"]) for part in ("covered", "notCovered")]

    assert parts() == [(2, 0.2), (4, 9.1)]
    # The Deployments' pods have the label app too, and stay with their owners.
    assert parts("--group-pods-by", "dag_id,task_id", "--group-pods-by", "app") == [(4, 8.2), (2, 1.1)]
    last = " ".join(fresh().out.rpartition("\n\n")[2].split())
    assert last.startswith("Not covered: 4 pods, 9.10 cores and 17.12 GiB.")
    assert (
        f"Airflow pods in {site.namespace}: 2 pods, 8.00 cores and 16.00 GiB. Add `--group-pods-by dag_id,task_id`"
        in last
    )
    fresh("--to", tmp_path / "report.html", name="report")
    assert "Not covered: 4 pods" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize(
    ("flags", "cause"),
    [(["--group-pods-by", 'a"}'], "keys of labels"), (["--group-pods-by", "a", "-t", "HPA"], "needs type Resource")],
)
def test_a_bad_grouping_names_its_cause(site, command, flags, cause):
    done = command("recommend", "--prometheus-url", site.prometheus.url, *flags)
    assert done.code
    assert cause in done.err
