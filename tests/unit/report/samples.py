"""Recommendations from the real analysis, without servers."""

from functools import cache

from sizewright.model.analytics import AnalyticsType
from sizewright.model.api import ANALYTICS_NAME_LABEL, API_VERSION
from sizewright.model.recommendation import Recommendation, RecommendationStatus
from sizewright.pipeline.advise import advise
from sizewright.pipeline.render import advised_status
from tests.unit.factories import NOW, case, container, daily, history, workload


@cache
def _status(type_, cpu):
    """Ten pods, which each use between 0.2 and 1.2 cores."""
    of = case(workload(container(cpu=cpu), replicas=10), history(daily(2, 12, days=14), pods=10), type_)
    return advised_status(type_, of.workload, advise(type_, of), of.config, RecommendationStatus(), now=NOW)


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
