"""What a release stored opens whole. Each folder of tests/stored is a release's own output, and is never edited."""

from pathlib import Path

import pytest
import yaml

from sizewright.api.analytics import Analytics, AnalyticsType
from sizewright.api.recommendation import Recommendation
from sizewright.config.defaults import parse_defaults
from sizewright.config.layers import resolve_config
from sizewright.views.explanation import explanation

RELEASES = sorted((Path(__file__).parents[1] / "stored").iterdir())
FILES = [path for release in RELEASES for path in sorted(release.glob("*.yaml")) if path.stem != "defaults"]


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
    assert not resolve_config(analytics.spec.type, [analytics.spec.config]).unknown_keys
    assert "Backtest" in explanation(recommendation)


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_a_defaults_file_still_applies(release):
    defaults = parse_defaults((release / "defaults.yaml").read_text(), "defaults.yaml")

    config = resolve_config(AnalyticsType.COMBINED, defaults.layers(defaults.matching(None)))

    assert (config.replicas.default_min_replicas, config.resource.cpu_request_percentile) == (3, 0.95)
    assert not defaults.unknown_keys
