"""Recommendations as a run renders them from given numbers, and the command run on them."""

import json
from dataclasses import replace

from typer.testing import CliRunner

from sizewright.api.analytics import AnalyticsType
from sizewright.api.backtest import Backtest
from sizewright.api.codec import container_values
from sizewright.api.conditions import ConditionType, Finding
from sizewright.api.evidence import Evidence, Trigger
from sizewright.api.objects import Metadata, TargetRef
from sizewright.api.recommendation import Recommendation, RecommendationSpec, RecommendationStatus
from sizewright.api.totals import Saving
from sizewright.api.values import REPLICAS
from sizewright.base.errors import Reason, SizewrightError
from sizewright.base.units import parse_amounts
from sizewright.cli.main import app
from sizewright.domain.advice import Advice, NoAdviceError
from sizewright.domain.decision import Decision, Plan
from sizewright.domain.history import History
from sizewright.domain.pods import Container, PodShape, Role
from sizewright.domain.workload import Autoscaler, Workload
from sizewright.engine.render import render_status
from tests.unit.factories import autoscaler, case

FLAWS = {
    "Admissible": Reason.QUOTA_EXCEEDED,
    "Schedulable": Reason.FITS_NO_NODE,
    "LowConfidence": Reason.SHORT_HISTORY,
}
PRESENT = {"requests": {"cpu": "1", "memory": "256Mi"}}
FAILURES = {
    "Stale": SizewrightError(Reason.PROMETHEUS_UNREACHABLE, "no reply"),
    "Ready": NoAdviceError(Reason.PODS_UNAVAILABLE, "0 of 2 pods are ready"),
}


def metrics(percent):
    return list(autoscaler(percent).metrics)


def _as_keda(triggers):
    queues = [{"type": "External", "external": {}} for one in triggers if one != "cpu"]
    own = {"triggers": tuple(Trigger(type=one) for one in triggers), "metrics": (*queues, *metrics(80))}
    return {"kind": "ScaledObject", **own} if triggers else {}


def advice(
    name="web",
    *,
    namespace="shop",
    type_="Resource",
    kind="apps/v1/Deployment",
    containers=("app",),
    sidecars=(),
    cpu="250m",
    limits=None,
    present=None,
    owners=(),
    replicas=None,
    target=None,
    hpa=None,
    triggers=(),
    template_from=None,
    monthly=10,
    **conditions,
):
    """Stale is a failed run after this advice, and Ready a verdict of no advice before any."""
    api_version, _, kind = kind.rpartition("/")
    today = {key: parse_amounts(value) for key, value in (PRESENT if present is None else present).items()}
    members = [
        *(Container(one, Role.SIDECAR, **today) for one in sidecars),
        *(Container(one, **today) for one in containers),
    ]
    workload = Workload(
        TargetRef(api_version=api_version, kind=kind, namespace=namespace, name=name),
        replicas=2,
        owners=tuple(owners),
        template=PodShape(tuple(members)),
        template_path=("spec", "jobTemplate", "spec", "template") if kind == "CronJob" else ("spec", "template"),
        template_from=template_from,
        autoscaler=hpa and replace(autoscaler(80, 2, 50), name=hpa, **_as_keda(triggers)),
    )
    requests, plan = parse_amounts({"cpu": cpu, "memory": "256Mi"}), Plan(containers=tuple(members))
    for one in members:
        for key, amount in container_values(one.name, requests, parse_amounts(limits)).items():
            plan = plan.setting({key: Decision(None, amount, "a test", amount, lower=amount, upper=amount)})
    plan = plan.carrying({}, {REPLICAS: replicas} if replicas else {})
    if target:
        draft = Autoscaler("", *((2, 50) if type_ == "Resource" else (3, 9)), tuple(metrics(target)), None)
        plan = replace(plan, autoscaler_draft=draft).carrying({}, draft.values)
    saving = Saving(
        **{name: 1 for name, one in Saving.model_fields.items() if one.is_required()} | {"monthly": monthly}
    )
    evidence = Evidence(saving=saving, backtest=Backtest(message="2 days were replayed"))
    outcome = Advice(plan, evidence, shape=plan.shape(workload))
    for key in conditions.keys() & FLAWS:
        outcome = outcome.finding(
            Finding(ConditionType(key), {"True": True, "False": False}.get(conditions[key]), FLAWS[key], "")
        )
    type_, status = AnalyticsType(type_), RecommendationStatus()
    for result in [
        *([] if "Ready" in conditions else [outcome]),
        *(FAILURES[key] for key in conditions.keys() & FAILURES),
    ]:
        status = render_status(type_, case(workload, History(), type_), result, status)
    metadata = Metadata(name=f"{name}-{type_.lower()}", namespace=namespace)
    spec = RecommendationSpec(type=type_, target_ref=workload.ref)
    return Recommendation(metadata=metadata, spec=spec, status=status).to_json()


def regressed(one, changes, **unchanged):
    """The advice was merged and did harm, and no run has succeeded since. Each change is a pair of from and to."""
    at, (before, after) = "2026-01-01T00:00:00Z", ({name: pair[n] for name, pair in changes.items()} for n in (0, 1))
    regression = {"at": at, "reason": "Throttled", "message": "worse", "values": list(changes)}
    change = {"at": at, "cause": "Advice", "from": before, "to": after, "regression": regression}
    condition = {**one["status"]["conditions"][0], "type": "Regressed", "status": "True", "message": "worse"}
    memory = {"followUp": {"values": unchanged | after, "changes": [change]}}
    return one | {"status": one["status"] | {"memory": memory, "conditions": [*one["status"]["conditions"], condition]}}


def export(recommendations, *args):
    listing = json.dumps({"kind": "List", "items": recommendations})
    return CliRunner().invoke(app, ["export", "--from", "-", *map(str, args)], input=listing, catch_exceptions=False)
