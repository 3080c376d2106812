"""Errors that a user can act on, their reasons, and the one retry policy for transient ones."""

from collections.abc import Callable, Sequence
from enum import StrEnum
from typing import TypeVar

import tenacity

T = TypeVar("T")

RETRY_STATUSES = frozenset({408, 429, 500, 502, 503, 504})
_ATTEMPTS = 4
_LONGEST_WAIT_SECONDS = 10
_BACKOFF = tenacity.wait_exponential(multiplier=0.1) + tenacity.wait_random(0, 0.2)


class Reason(StrEnum):
    """Users match on these strings, so they never change."""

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
    BAD_RUN_INTERVAL = "FailedParseRunInterval"

    # The servers and the process
    INVALID_SETTING = "InvalidSetting"
    INVALID_FILE = "InvalidFile"
    FORBIDDEN = "Forbidden"
    KUBERNETES_ERROR = "KubernetesError"
    PROMETHEUS_UNREACHABLE = "PrometheusUnreachable"
    PROMETHEUS_UNAUTHORIZED = "PrometheusUnauthorized"
    PROMETHEUS_ERROR = "PrometheusError"
    PARTIAL_RESPONSE = "PartialResponse"
    CRD_OUTDATED = "CrdOutdated"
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
    EXCLUDED = "Excluded"

    # Elastic
    SCALED_OTHERWISE = "ScaledOtherwise"
    LOAD_FLUCTUATES = "LoadFluctuates"
    LOW_USAGE = "LowUsage"
    LOW_FLUCTUATION = "LowFluctuation"
    UNPREDICTABLE = "Unpredictable"

    # LowConfidence
    ENOUGH_HISTORY = "EnoughHistory"
    SHORT_HISTORY = "ShortHistory"
    HISTORY_ENDS_EARLY = "HistoryEndsEarly"
    MISSING_METRIC = "MissingMetric"
    HISTORY_LOST = "HistoryLost"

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

    # SafeToApply
    NO_OBJECTION = "NoObjection"
    STALE = "Stale"
    NO_ADVICE = "NoAdvice"
    NOT_ADMISSIBLE = "NotAdmissible"
    NOT_SCHEDULABLE = "NotSchedulable"
    LOW_CONFIDENCE = "LowConfidence"
    REPLAY_FAILED = "ReplayFailed"
    CAP_UNDER_NEED = "CapUnderNeed"
    UNEVEN_NODES = "UnevenNodes"
    COUNT_IS_BOUND = "CountIsBound"
    MIXED_PODS = "MixedPods"
    PAST_WINDOW = "PastWindow"
    NEEDS_A_PERSON = "NeedsAPerson"

    # Idle
    IDLE = "Idle"
    IN_USE = "InUse"
    NOT_IDLE_LONG_ENOUGH = "NotIdleLongEnough"

    # Regressed
    OOM_KILLS = "OOMKills"
    RESTARTS = "Restarts"
    PENDING_PODS = "PendingPods"
    THROTTLING = "Throttling"
    CPU_ABOVE_REQUEST = "CpuAboveRequest"
    MEMORY_ABOVE_REQUEST = "MemoryAboveRequest"
    AT_MAX_REPLICAS = "AtMaxReplicas"
    WATCHING = "Watching"
    HEALTHY = "Healthy"
    NOT_ROLLED_OUT = "NotRolledOut"
    NO_HISTORY = "NoHistory"
    REVERTED = "Reverted"

    # FeedsVpa
    FED = "Fed"
    NOT_SAFE = "NotSafe"
    HELD_BY_LIMIT = "HeldByLimit"
    NOTHING_TO_FEED = "NothingToFeed"
    FED_BY_ANOTHER = "FedByAnother"

    # Stale and Adopted
    CRD_NOT_INSTALLED = "CrdNotInstalled"
    FOREIGN_AUTOSCALER = "ForeignAutoscaler"
    UP_TO_DATE = "UpToDate"
    ADOPTED = "Adopted"


class SizewrightError(Exception):
    """A failure with a condition reason and a one-line message that names its cause."""

    def __init__(self, reason: Reason, message: str) -> None:
        super().__init__(" ".join(message.split()))
        self.reason = reason

    def __reduce__(self) -> tuple[object, ...]:
        """Subclasses have constructors of their own, so a copy is made without one."""
        return type(self).__new__, (type(self), *self.args), self.__dict__


class InputError(SizewrightError, ValueError):
    """Input that no retry can mend: it stalls an Analytics until it is edited."""


class CancelledError(Exception):
    """The run is no longer wanted: the process is stopping, or its Analytics changed."""


def describe_errors(errors: Sequence[SizewrightError]) -> str:
    """One line for any number of errors, of which many are usually the same."""
    messages = list(dict.fromkeys(map(str, errors)))
    return "; ".join(messages[:5]) + (f"; and {len(messages) - 5} more" if len(messages) > 5 else "")


class TransientError(Exception):
    """Wraps the error to raise if no later attempt succeeds."""

    def __init__(self, error: SizewrightError, *, retry_after: str | None = None) -> None:
        self.error = error
        self.retry_after_seconds = int(retry_after) if retry_after and retry_after.isdecimal() else 0


def retrying(request: Callable[[], T]) -> T:
    """A few quick attempts. Longer outages are left to the backoff between runs."""
    policy = tenacity.Retrying(
        retry=tenacity.retry_if_exception_type(TransientError),
        stop=tenacity.stop_after_attempt(_ATTEMPTS),
        wait=_wait,
        reraise=True,
    )
    try:
        return policy(request)
    except TransientError as transient:
        raise transient.error from None


def _wait(state: tenacity.RetryCallState) -> float:
    error = state.outcome.exception() if state.outcome else None
    asked = error.retry_after_seconds if isinstance(error, TransientError) else 0
    return min(asked, _LONGEST_WAIT_SECONDS) + _BACKOFF(state)
