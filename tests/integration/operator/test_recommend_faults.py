"""Bad input on the command line gives one line and a non-zero exit."""

import json

import pytest
import yaml

from tests.integration import support


def assert_one_line(finished, words):
    [line] = finished.stderr.splitlines()
    assert finished.failed
    assert words in line


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ({"resourceSelectors": [{"apiVersion": "apps/v1", "kind": "Nothing"}]}, "Nothing"),
        ({"resourceSelectors": [{"apiVersion": "apps/v1", "kind": "Deployment", "name": "wbe"}]}, "wbe"),
        ({"config": {"replicas.cpu-percentile": "high"}}, "replicas.cpu-percentile"),
        ({"type": "Replica"}, "spec.type"),
    ],
)
def test_a_faulty_analytics(site, recommend, tmp_path, spec, words):
    path = tmp_path / "analytics.yaml"
    path.write_text(yaml.safe_dump(site.manifest(**spec)))

    finished = recommend("-f", path)

    assert_one_line(finished, words)
    assert finished.stdout == ""


def test_what_did_work_is_still_printed(site, recommend, tmp_path):
    site.deploy("web")
    path = tmp_path / "analytics.yaml"
    path.write_text(yaml.safe_dump(site.manifest("Replicas", site.selector("Nothing"), site.selector())))

    finished = recommend("-f", path, "-o", "json")

    assert_one_line(finished, "Nothing")
    assert len(json.loads(finished.stdout)["items"]) == 1


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["-f", "absent.yaml"], "absent.yaml"),
        (["--context", "absent"], "absent"),
        (["--set", "cpu-request-percentile=high"], "cpu-request-percentile"),
        (["-l", "a in b"], "--selector"),
    ],
)
def test_a_faulty_flag(recommend, args, words):
    assert_one_line(recommend(*args), words)


def test_a_missing_kubeconfig(recommend, tmp_path):
    assert_one_line(recommend(kubeconfig=tmp_path / "absent"), "absent")


@pytest.mark.parametrize("fault", ["unreachable", "token"])
def test_an_api_server_that_does_not_serve_us(cluster, recommend, unreachable, tmp_path, fault):
    config = json.loads(cluster.kubeconfig.read_text())
    if fault == "token":
        config["users"][0]["user"]["token"] = "expired"
    else:
        config["clusters"][0]["cluster"]["server"] = unreachable.url
    path = tmp_path / "kubeconfig"
    path.write_text(json.dumps(config))

    assert_one_line(recommend(kubeconfig=path), "401" if fault == "token" else unreachable.url)


def test_an_unreachable_prometheus_in_a_real_process(site, unreachable):
    site.deploy("web", days=0)

    finished = support.recommend(site.cluster, unreachable, "-n", site.namespace)

    [line] = finished.stderr.splitlines()
    assert (finished.returncode, finished.stdout) == (1, "")
    assert unreachable.url in line
