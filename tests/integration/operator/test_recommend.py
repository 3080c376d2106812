"""`sizewright recommend`: its input and its output formats."""

import csv
import json

import pytest
import yaml

from localcluster import MiB, objects
from tests.integration.support import NO_MARGIN

PLAIN = {"cpu-request-percentile": 0.99, "mem-request-percentile": 1, **NO_MARGIN}
SET_PLAIN = [f"--set={key}={value}" for key, value in PLAIN.items()]


@pytest.fixture(autouse=True)
def fleet(site):
    containers = [objects.container("app", "1", "1Gi")]
    site.deploy("web", containers=containers, cpu=0.12, memory=256 * MiB, labels={"test": site.namespace})
    site.deploy("unseen", days=0)


def items(finished):
    assert not finished.failed, finished.stderr
    listing = yaml.safe_load(finished.stdout)
    assert (listing["apiVersion"], listing["kind"]) == ("v1", "List")
    return {one["spec"]["targetRef"]["name"]: one for one in listing["items"]}


def test_the_table_sets_present_against_proposed(site, recommend):
    finished = recommend("-n", site.namespace, *SET_PLAIN)

    rows = [line.removeprefix(f"{site.namespace}/web").split()[:4] for line in finished.stdout.splitlines()]
    assert (finished.failed, finished.stderr) == (False, "")
    assert ["app", "cpu", "1", "120m"] in rows
    assert ["app", "memory", "1Gi", "256Mi"] in rows
    assert "NoMetrics" in finished.stdout
    assert "1 of 2 workloads have advice" in finished.stdout


def test_csv_has_a_row_for_each_setting_and_for_a_workload_without_advice(site, recommend):
    rows = csv.DictReader(recommend("-n", site.namespace, "-o", "csv", *SET_PLAIN).stdout.splitlines())

    assert [(row["name"], row["setting"], row["present"], row["proposed"], row["ready"]) for row in rows] == [
        ("unseen", "", "", "", "False"),
        ("web", "cpu", "1", "120m", "True"),
        ("web", "memory", "1Gi", "256Mi", "True"),
    ]


@pytest.mark.parametrize("output", ["json", "yaml"])
@pytest.mark.parametrize("type_", ["Replicas", "Resource"])
def test_a_file_gives_what_the_operator_stores(site, recommend, tmp_path, type_, output):
    path = tmp_path / "analytics.yaml"
    path.write_text(yaml.safe_dump_all([objects.namespace(site.namespace), site.manifest(type_, config=PLAIN)]))

    finished = recommend("-f", path, "-o", output)
    site.run(type_, config=PLAIN)

    def essence(one):
        advice = [one["status"].get(key) for key in ("recommendedValue", "recommendedInfo", "proposal")]
        return one["metadata"]["name"], one["spec"], advice, site.state(one["status"])

    printed, stored = items(finished), site.recommendations()
    assert {name: essence(one) for name, one in printed.items()} == {name: essence(one) for name, one in stored.items()}
    assert finished.stdout.startswith("{") == (output == "json")


def test_the_list_is_valid_for_the_api_server(site, recommend):
    listing = recommend("-n", site.namespace, "-o", "yaml").stdout

    accepted = site.cluster.kubectl("create", "--dry-run=server", "-f", "-", "-o", "name", stdin=listing)

    assert len(accepted.stdout.splitlines()) == 2


def test_flags_choose_the_type_and_the_workloads_in_all_namespaces(site, recommend):
    found = items(recommend("-A", "-l", f"test={site.namespace}", "--type", "replicas", "-o", "json"))

    assert {name: one["status"]["proposal"] for name, one in found.items()} == {"web": {"replicas": 2}}


def test_the_namespace_comes_from_the_chosen_context(site, recommend, tmp_path):
    config = json.loads(site.cluster.kubeconfig.read_text())
    config["contexts"].append(
        {"name": "ours", "context": {**config["contexts"][0]["context"], "namespace": site.namespace}}
    )
    path = tmp_path / "kubeconfig"
    path.write_text(json.dumps(config))

    assert set(items(recommend("--context", "ours", "-o", "json", kubeconfig=path))) == {"web", "unseen"}


def test_kubectl_sorts_savings_of_which_some_are_whole(site):
    for name, cpu, memory in (("exact", "58m", "115Mi"), ("large", "2", "1Gi"), ("small", "200m", "200Mi")):
        site.deploy(name, containers=[objects.container("app", cpu, memory)])
    site.run("Resource")

    order = ("--sort-by=.status.monthlySaving", "-o", "jsonpath={.items[*].spec.targetRef.name}")

    listed = site.cluster.kubectl("get", "recommend", "-n", site.namespace, *order).stdout
    assert listed == "unseen exact small web large"
