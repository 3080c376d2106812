"""From one workload's case to its advice: the recommender, the guards, and the judges."""

from dataclasses import replace

from sizewright.api.analytics import AnalyticsType
from sizewright.api.objects import changed
from sizewright.api.recommendation import RecommendationStatus
from sizewright.assess.backtesting import backtest, still_valid
from sizewright.assess.charting import chart
from sizewright.assess.proposal_replay import with_replay
from sizewright.assess.remarks import with_remarks
from sizewright.assess.savings import saving, with_waiting
from sizewright.domain.advice import Advice, Case
from sizewright.engine.salvage import salvaged
from sizewright.engine.steps import passes_its_goal, steps
from sizewright.guards.left_alone import screen_placeholders
from sizewright.guards.order import guarded
from sizewright.guards.vouching import with_verdict
from sizewright.recommenders.registry import RECOMMENDERS
from sizewright.recommenders.requests.init_containers import name_init_containers, size_init_containers
from sizewright.usage.coverage import check_cluster
from sizewright.usage.false_samples import without_false_samples
from sizewright.usage.profile import Profile


def advise(
    type_: AnalyticsType, case: Case, stored: RecommendationStatus | None = None, *, in_full: bool = True
) -> Advice:
    """Unless it is wanted `in_full`, it has neither a backtest nor a chart, on which no number and no verdict rests."""
    check_cluster(case.history, case.workload.active_pods)
    screen_placeholders(case)
    case = replace(without_false_samples(case), shows_formula=RECOMMENDERS[type_].shows_formula)
    profile = Profile(case)
    case, advice = salvaged(case, profile, lambda each: _judged(type_, each, profile))
    goal = _decide(type_, replace(case, is_goal=True), profile) if advice.plan.has_more_steps else None
    if goal and not case.shows_formula and passes_its_goal(case, advice, goal):
        case, advice = salvaged(replace(case, holds_count=True), profile, lambda each: _judged(type_, each, profile))
    saved = saving(case, profile, advice)
    saved = with_waiting(saved, saving(case, profile, goal)) if goal else saved
    evidence = changed(advice.evidence, saving=saved)
    if kept := stored and still_valid(case, advice, stored):
        evidence = changed(evidence, backtest=kept.backtest, chart=kept.chart)
    elif in_full:
        tested = backtest(case, profile, advice, lambda earlier: _decide(type_, earlier, Profile(earlier)))
        evidence = changed(evidence, backtest=tested, chart=chart(case, profile, advice))
    # The forecast was needed only for the chart, and thousands of them would fill the memory.
    advice = replace(advice, evidence=evidence, forecast=None, steps=steps(case, advice, goal))
    return replace(advice, nodes_on_demand=case.config.common.nodes_on_demand)


def _judged(type_: AnalyticsType, case: Case, profile: Profile) -> Advice:
    advice = with_replay(case, profile, _decide(type_, case, profile))
    return with_remarks(case, replace(advice, plan=with_verdict(case, profile, advice.plan)))


def _decide(type_: AnalyticsType, case: Case, profile: Profile) -> Advice:
    workload, advice = case.workload, RECOMMENDERS[type_].advise(case, profile)
    draft = advice.plan.autoscaler_draft
    plan = guarded(case, profile, advice.plan.carrying(workload.values, draft.values) if draft else advice.plan)
    plan = guarded(case, profile, size_init_containers(case, profile, plan))
    shape = plan.shape(workload)
    return replace(advice, plan=name_init_containers(plan, shape), shape=shape)
