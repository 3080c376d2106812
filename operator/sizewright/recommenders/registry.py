"""The recommender of each type."""

from sizewright.api.analytics import AdviceType, AnalyticsType, IdleType
from sizewright.domain.idle import IdleRecommender
from sizewright.recommenders.combined import COMBINED
from sizewright.recommenders.idle_node import IDLE_NODE
from sizewright.recommenders.replicas import AUTOSCALER_ONLY, REPLICAS
from sizewright.recommenders.requests import RESOURCE
from sizewright.recommenders.service import SERVICE
from sizewright.recommenders.volume import VOLUME

RECOMMENDERS = {
    AnalyticsType.RESOURCE: RESOURCE,
    AnalyticsType.REPLICAS: REPLICAS,
    AnalyticsType.HPA: AUTOSCALER_ONLY,
    AnalyticsType.COMBINED: COMBINED,
}
# Those that judge the objects of one kind. IdleGPU judges workloads.
IDLE_RECOMMENDERS: dict[AdviceType, IdleRecommender] = {
    IdleType.NODE: IDLE_NODE,
    IdleType.VOLUME: VOLUME,
    IdleType.SERVICE: SERVICE,
}
