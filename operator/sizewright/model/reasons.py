"""Condition types and reasons. Users match on these strings, so they never change."""

from enum import StrEnum


class ConditionType(StrEnum):
    READY = "Ready"
    # Analytics
    RECONCILING = "Reconciling"
    STALLED = "Stalled"
    SUSPENDED = "Suspended"
    UNKNOWN_KEYS = "UnknownKeys"
    # Recommendation
    ELASTIC = "Elastic"
    LOW_CONFIDENCE = "LowConfidence"
    STALE = "Stale"
    ADOPTED = "Adopted"
    ADMISSIBLE = "Admissible"
    SCHEDULABLE = "Schedulable"


class Reason(StrEnum):
    # An Analytics
    ANALYTICS_READY = "AnalyticsReady"
    PROGRESSING = "Progressing"
    PROGRESSING_WITH_RETRY = "ProgressingWithRetry"
    SUSPENDED = "Suspended"
    INVALID_CONFIG = "InvalidConfig"
    UNKNOWN_KEY = "UnknownKey"
    UNKNOWN_KIND = "UnknownKind"
    NOT_SCALABLE = "NotScalable"
    TARGET_NOT_FOUND = "TargetNotFound"

    # The servers and the process
    INVALID_SETTING = "InvalidSetting"
    INVALID_FILE = "InvalidFile"
    FORBIDDEN = "Forbidden"
    KUBERNETES_ERROR = "KubernetesError"
    PROMETHEUS_UNREACHABLE = "PrometheusUnreachable"
    PROMETHEUS_UNAUTHORIZED = "PrometheusUnauthorized"
    PROMETHEUS_ERROR = "PrometheusError"
    PARTIAL_RESPONSE = "PartialResponse"
    INTERNAL_ERROR = "InternalError"

    # Ready, on a Recommendation
    RECOMMENDATION_READY = "RecommendationReady"
    TOO_FEW_REPLICAS = "TooFewReplicas"
    PODS_UNAVAILABLE = "PodsUnavailable"
    MISSING_REQUESTS = "MissingRequests"
    NO_METRICS = "NoMetrics"
    INSUFFICIENT_HISTORY = "InsufficientHistory"
    AMBIGUOUS_CLUSTER = "AmbiguousCluster"
    TOO_MUCH_HISTORY = "TooMuchHistory"
    INVALID_WORKLOAD = "InvalidWorkload"

    # Elastic
    LOAD_FLUCTUATES = "LoadFluctuates"
    LOW_USAGE = "LowUsage"
    LOW_FLUCTUATION = "LowFluctuation"
    UNPREDICTABLE = "Unpredictable"

    # LowConfidence
    ENOUGH_HISTORY = "EnoughHistory"
    SHORT_HISTORY = "ShortHistory"
    HISTORY_ENDS_EARLY = "HistoryEndsEarly"
    MISSING_METRIC = "MissingMetric"

    # Admissible
    ADMISSIBLE = "Admissible"
    ADJUSTED = "Adjusted"
    LIMIT_RANGE = "LimitRange"
    POD_LEVEL_RESOURCES = "PodLevelResources"
    QUOTA_EXCEEDED = "QuotaExceeded"
    QUOTA_NEEDS_VALUES = "QuotaNeedsValues"
    DISRUPTION_BUDGET = "DisruptionBudget"
    VPA_CONFLICT = "VpaConflict"

    # Schedulable
    FITS = "Fits"
    NEEDS_PREEMPTION = "NeedsPreemption"
    NEEDS_ANOTHER_NODE = "NeedsAnotherNode"
    FITS_NO_NODE = "FitsNoNode"
    NO_ELIGIBLE_NODE = "NoEligibleNode"
    NOT_MODELLED = "NotModelled"
    NO_NODES = "NoNodes"
    UNKNOWN_PRIORITY_CLASS = "UnknownPriorityClass"

    # Stale and Adopted
    CRD_NOT_INSTALLED = "CrdNotInstalled"
    FOREIGN_AUTOSCALER = "ForeignAutoscaler"
    UP_TO_DATE = "UpToDate"
    ADOPTED = "Adopted"
