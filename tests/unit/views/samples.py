"""Recommendations from the real analysis, without servers."""

from functools import cache

from sizewright.api.analytics import AnalyticsType
from sizewright.api.objects import ANALYTICS_NAME_LABEL, API_VERSION
from sizewright.api.recommendation import Recommendation
from tests.unit.factories import container, daily, history, status_of, workload


@cache
def _status(type_, cpu):
    """Ten pods, which each use between 0.2 and 1.2 cores."""
    return status_of(workload(container(cpu=cpu), replicas=10), history(daily(2, 12, days=14), pods=10), type_)


def document(name="web", type_="Resource", *, cpu=2000, monthly=None, **status):
    target = {"apiVersion": "apps/v1", "kind": "Deployment", "namespace": "shop", "name": name}
    stored = _status(AnalyticsType(type_), cpu).to_json() | status
    if monthly is not None:
        stored["evidence"]["saving"]["monthly"] = monthly
    return {
        "apiVersion": API_VERSION,
        "kind": "Recommendation",
        "metadata": {"name": f"{name}-{type_}", "namespace": "shop", "labels": {ANALYTICS_NAME_LABEL: "nightly"}},
        "spec": {"type": type_, "targetRef": target},
        "status": stored,
    }


def recommendation(*args, **fields):
    return Recommendation.model_validate(document(*args, **fields))
