import pytest

from sizewright.kube.store import parse_rule


@pytest.fixture
def analytics():
    """Builds the rule of an Analytics; by default a new one of type Once."""

    def build(*, period=None, suspend=None, requested_at=None, status=None, **metadata):
        strategy = {"completionStrategyType": "Periodical", "periodSeconds": period} if period else {}
        annotations = {"analysis.crane.io/requested-at": requested_at} if requested_at else None
        defaults = {"name": "test", "namespace": "shop", "uid": "1", "generation": 1, "annotations": annotations}
        spec = {
            "type": "Replicas",
            "resourceSelectors": [{"apiVersion": "apps/v1", "kind": "Deployment"}],
            "completionStrategy": strategy,
            "suspend": suspend,
        }
        return parse_rule({"metadata": defaults | metadata, "spec": spec, "status": status or {}}, "shop")

    return build
