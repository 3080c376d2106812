"""What a release stored opens whole. Each folder of tests/stored is a release's own output, and is never edited."""

from pathlib import Path

import pytest
import yaml

from sizewright.api.analytics import Analytics, AnalyticsType
from sizewright.api.recommendation import Recommendation
from sizewright.api.recommendation_rule import RecommendationRule
from sizewright.api.record import WorkloadRecord
from sizewright.config.defaults import parse_defaults
from sizewright.config.layers import resolve_config
from sizewright.config.prices import read_prices
from sizewright.controller.seals import is_intact
from sizewright.gitops.repo_file import read_repo_file
from sizewright.views.explanation import explanation
from tests.integration.support import sizewright

RELEASES = sorted((Path(__file__).parents[1] / "stored").iterdir())
FILES = [
    path for release in RELEASES for path in sorted(release.glob("*.yaml")) if path.stem not in ("defaults", "prices")
]


def stored_as(pattern):
    found = [one for release in RELEASES for one in sorted(release.glob(pattern))]
    return pytest.mark.parametrize("path", found, ids=lambda path: str(path.relative_to(RELEASES[0].parent)))


def body(stored):
    return {key: stored[key] for key in ("spec", "status")}


def test_every_type_has_been_stored():
    assert {path.stem for path in FILES} == {type_.lower() for type_ in AnalyticsType}


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_the_models_and_the_crds_lose_nothing(path, cluster, namespace):
    documents = list(yaml.safe_load_all(path.read_text()))
    analytics, recommendation = Analytics.model_validate(documents[0]), Recommendation.model_validate(documents[1])

    for stored, parsed in zip(documents, (analytics, recommendation), strict=True):
        assert body(parsed.to_json()) == body(stored)
        assert body(cluster.create({**stored, "metadata": {"name": "old", "namespace": namespace}})) == body(stored)
    assert not resolve_config(analytics.spec.type, [analytics.spec.config or {}]).unknown_keys
    assert "Backtest" in explanation(recommendation)


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_a_defaults_file_still_applies(release):
    defaults = parse_defaults((release / "defaults.yaml").read_text(), "defaults.yaml")

    config = resolve_config(AnalyticsType.COMBINED, defaults.layers(defaults.matching(None)))

    assert (config.replicas.default_min_replicas, config.resource.cpu_request_percentile) == (3, 0.95)
    assert not defaults.unknown_keys


@stored_as("rules/*")
def test_a_rule_opens_whole_and_its_seals_hold(path, cluster, namespace):
    documents = list(yaml.safe_load_all(path.read_text()))
    rule, recommendation = RecommendationRule.model_validate(documents[0]), Recommendation.model_validate(documents[1])

    assert rule.to_json()["status"] == documents[0]["status"]
    assert body(recommendation.to_json()) == body(documents[1])
    assert body(cluster.create({**documents[1], "metadata": {"name": "old", "namespace": namespace}})) == body(
        documents[1]
    )
    assert cluster.create({**documents[0], "metadata": {"name": "old"}}, dry_run=True)["spec"] == documents[0]["spec"]
    assert is_intact(recommendation, rule.status.seal_key)


@stored_as("saved.json")
def test_saved_results_still_give_their_component(path):
    # Saved advice stops being safe with age.
    flags = "--check", "--strict", "--include-unsafe"
    checked = sizewright("export", "--from", path, "--to", path.parent / "component", *flags)

    assert checked.returncode == 0, checked.stderr


@stored_as("records/*")
def test_a_record_opens_whole(path, cluster, namespace):
    stored = yaml.safe_load(path.read_text())

    assert body(WorkloadRecord.model_validate(stored).to_json()) == body(stored)
    assert body(cluster.create({**stored, "metadata": {"name": "old", "namespace": namespace}})) == body(stored)


@stored_as("prices.yaml")
def test_a_price_file_still_gives_its_prices(path):
    assert read_prices(path).instance_types["general-8"].on_demand == 0.4


@stored_as("repository/.sizewright.yaml")
def test_the_file_of_a_repository_opens_whole(path):
    assert read_repo_file(path).to_json().items() >= yaml.safe_load(path.read_text()).items()
