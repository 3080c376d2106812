"""The recommender of each type."""

from sizewright.api.analytics import AnalyticsType
from sizewright.recommenders.combined import COMBINED
from sizewright.recommenders.replicas import AUTOSCALER_ONLY, REPLICAS
from sizewright.recommenders.requests import RESOURCE

RECOMMENDERS = {
    AnalyticsType.RESOURCE: RESOURCE,
    AnalyticsType.REPLICAS: REPLICAS,
    AnalyticsType.HPA: AUTOSCALER_ONLY,
    AnalyticsType.COMBINED: COMBINED,
}
