"""Internal: type Combined, which sizes requests, count and autoscaler as one set."""

from dataclasses import replace

from sizewright.api.conditions import ConditionType, Finding
from sizewright.api.proposal import Setting
from sizewright.api.values import REPLICAS
from sizewright.base.errors import Reason
from sizewright.base.units import CPU, HOUR, to_usage
from sizewright.config.layers import Config
from sizewright.domain.advice import Advice, Case, Signal
from sizewright.domain.decision import Decision
from sizewright.domain.history import RATES
from sizewright.guards.order import guarded
from sizewright.recommenders.combined.autoscaled import with_autoscaler
from sizewright.recommenders.combined.fixed_count import budgeted_peak, with_fixed_count
from sizewright.recommenders.recommender import Recommender
from sizewright.recommenders.replicas.binding import why_count_is_bound, why_scaled_otherwise, with_count_judged
from sizewright.recommenders.replicas.counts import counted, elasticity
from sizewright.recommenders.replicas.load import FORECAST_WINDOW_SECONDS, Load, measure_load, screen_pods
from sizewright.recommenders.requests import advise_requests
from sizewright.recommenders.requests.containers import judge_history
from sizewright.recommenders.requests.signals import request_signals
from sizewright.usage.profile import Profile

_LEAST_SHARE = 0.5


def _advise(case: Case, profile: Profile) -> Advice:
    workload, load = case.workload, measure_load(case, profile)
    hpa, elastic = workload.autoscaler, elasticity(load, case.config.replicas, budgeted_peak(case, load))
    is_moved = why_scaled_otherwise(case, profile)
    bound = why_count_is_bound(case, profile) if case.is_guarded and not is_moved else None
    if why := "some of its other values stay, or go by steps" if case.holds_count and not is_moved else bound:
        return _requests_alone(case, profile, load, Reason.COUNT_IS_BOUND, f"its count is kept, since {why}")
    if why := is_moved or _why_not_by_its_cpu(case, profile):
        return _requests_alone(case, profile, load, Reason.SCALED_OTHERWISE, f"{why}, so the count is left to that")
    # An HPA that is there already is set right, however small the load.
    advice = (with_autoscaler if hpa or elastic.status else with_fixed_count)(case, profile, load)
    return with_count_judged(case, profile, advice).finding(elastic, judge_history(case, profile)[0])


def _why_not_by_its_cpu(case: Case, profile: Profile) -> str | None:
    hpa = case.workload.autoscaler
    if hpa is None or (demand := profile.demand) is None:
        return None
    if (driver := demand.driver(hpa.metrics, case.workload.live_shape)) is None:
        return f"{hpa.name} scales it on other metrics than CPU"
    # The cheapest count for a small container says little of what the others can bear.
    if (share := demand.share(driver.container)) < _LEAST_SHARE:
        return f"{hpa.name} scales it on container {driver.container}, which uses {share:.0%} of a pod's CPU"
    return None


def _requests_alone(case: Case, profile: Profile, load: Load, reason: Reason, message: str) -> Advice:
    advice, workload = advise_requests(case, profile, keeps_present=True), case.workload
    if reason is Reason.COUNT_IS_BOUND and workload.replicas and not workload.autoscaler:
        plan = advice.plan.setting({REPLICAS: Decision(workload.replicas, workload.replicas, "today's count")})
        advice = replace(advice, plan=guarded(case, profile, plan))
    request = to_usage(CPU, advice.plan.shape(workload).reserved(CPU))
    advice = counted(case, replace(load, note=None), advice, request, profile.pod_p99)
    return advice.noting(reason, message).finding(Finding(ConditionType.ELASTIC, False, reason, message))


def _signals(config: Config) -> tuple[Signal, ...]:
    # The hour-of-day medians need a step in every hour.
    keys = config.resource
    window, step = (
        max(config.longest_window(CPU), FORECAST_WINDOW_SECONDS),
        min(keys.cpu_sample_interval, HOUR),
    )
    return tuple(
        one._replace(window=window, step=step) if one.name in RATES else one for one in request_signals(config)
    )


COMBINED = Recommender(
    needs_scale=True,
    signals=_signals,
    screen=screen_pods,
    advise=_advise,
    rests_on={setting: (Setting.CPU, Setting.REPLICAS) for setting in Setting if setting is not Setting.MEMORY},
)
