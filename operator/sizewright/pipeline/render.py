"""Makes a Recommendation out of a workload's advice, or out of the reason that there is none."""

import orjson

from sizewright.model.advice import Advice, ContainerAdvice, NoAdviceError
from sizewright.model.analytics import AnalyticsType
from sizewright.model.autoscaler import Autoscaler
from sizewright.model.conditions import Finding, amend, stamp
from sizewright.model.config import Config
from sizewright.model.durations import to_datetime
from sizewright.model.errors import SizewrightError
from sizewright.model.evidence import AutoscalerEvidence, ContainerEvidence, Evidence
from sizewright.model.proposal import describe_autoscaler
from sizewright.model.quantities import CPU, MEMORY, format_amounts
from sizewright.model.reasons import ConditionType, Reason
from sizewright.model.recommendation import RecommendationStatus
from sizewright.model.workload import Workload
from sizewright.model.yamltext import to_yaml
from sizewright.pipeline.patches import build_patches, origin
from sizewright.pipeline.proposal import build_proposal, recommended_parts, summarize

# These say that the history failed us, not that the earlier advice was wrong.
_HISTORY_REASONS = (Reason.NO_METRICS, Reason.INSUFFICIENT_HISTORY, Reason.AMBIGUOUS_CLUSTER)
_READY = Finding(ConditionType.READY, True, Reason.RECOMMENDATION_READY, "Recommendation is ready")
_CURRENT = Finding(ConditionType.STALE, False, Reason.UP_TO_DATE, "The last run completed")


def advised_status(
    type_: AnalyticsType,
    workload: Workload,
    advice: Advice,
    config: Config,
    previous: RecommendationStatus,
    *,
    now: int,
) -> RecommendationStatus:
    proposal = build_proposal(workload, advice)
    parts = recommended_parts(type_, proposal)
    evidence = _evidence(workload, advice, config)
    if not parts:
        # Type HPA, on a load that is not elastic.
        elastic = next(finding for finding in advice.findings if finding.type is ConditionType.ELASTIC)
        findings = [Finding(ConditionType.READY, False, elastic.reason, elastic.message), *advice.findings, _CURRENT]
        conditions = stamp(findings, previous.conditions, now=now)
        return RecommendationStatus(
            action="None", evidence=evidence, conditions=conditions, last_update_time=to_datetime(now)
        )
    patches = build_patches(workload, advice)
    return RecommendationStatus(
        recommended_value=to_yaml(parts),
        recommended_info=orjson.dumps(patches.proposed).decode(),
        current_info=orjson.dumps(patches.present).decode(),
        action="None" if patches.proposed == patches.present else "Patch",
        summary=summarize(proposal),
        proposal=proposal,
        evidence=evidence,
        conditions=stamp([_READY, *advice.findings, _CURRENT], previous.conditions, now=now),
        last_update_time=to_datetime(now),
    )


def failed_status(error: SizewrightError, previous: RecommendationStatus, *, now: int) -> RecommendationStatus:
    not_ready = Finding(ConditionType.READY, False, error.reason, str(error))
    is_verdict = isinstance(error, NoAdviceError)
    if previous.recommended_value and (not is_verdict or error.reason in _HISTORY_REASONS):
        findings = [Finding(ConditionType.STALE, True, error.reason, str(error)), *([not_ready] if is_verdict else [])]
        return previous.model_copy(update={"conditions": amend(previous.conditions, findings, now=now)})
    conditions = stamp([not_ready, *([_CURRENT] if is_verdict else [])], previous.conditions, now=now)
    return RecommendationStatus(action="None", conditions=conditions, last_update_time=to_datetime(now))


def _evidence(workload: Workload, advice: Advice, config: Config) -> Evidence:
    notes = [*(note for container in advice.containers for note in container.notes), *(advice.evidence.notes or ())]
    return advice.evidence.model_copy(
        update={
            "config_hash": config.digest,
            "autoscaler": _autoscaler_evidence(workload.autoscaler) if workload.autoscaler else None,
            "containers": [_container_evidence(workload, container) for container in advice.containers] or None,
            "notes": notes or None,
        }
    )


def _autoscaler_evidence(hpa: Autoscaler) -> AutoscalerEvidence:
    return AutoscalerEvidence(
        name=hpa.name, settings=describe_autoscaler(hpa.min_replicas, hpa.max_replicas, hpa.metrics)
    )


def _container_evidence(workload: Workload, advice: ContainerAdvice) -> ContainerEvidence:
    present = advice.present
    usage = {resource: sizing.evidence for resource, sizing in advice.sizings.items()}
    return ContainerEvidence(
        container_name=present.name,
        origin=origin(workload, present),
        requests=format_amounts(present.effective_requests) or None,
        limits=format_amounts(present.limits) or None,
        cpu=usage.get(CPU),
        memory=usage.get(MEMORY),
    )
