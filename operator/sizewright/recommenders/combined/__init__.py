"""Internal: type Combined, which sizes requests, count and autoscaler as one set."""

from dataclasses import replace

from sizewright.api.conditions import ConditionType, Finding
from sizewright.api.evidence import Note
from sizewright.api.proposal import Setting
from sizewright.assess.scaling import Demand
from sizewright.base.errors import Reason
from sizewright.base.units import CPU, HOUR, to_usage
from sizewright.config.layers import Config
from sizewright.domain.advice import Advice, Case, Cause, Signal
from sizewright.domain.history import RATES
from sizewright.guards.replica_floors import bound_note, why_count_is_bound, why_scaled_otherwise
from sizewright.recommenders.combined.autoscaled import with_autoscaler
from sizewright.recommenders.combined.fixed_count import budgeted_peak, with_fixed_count
from sizewright.recommenders.recommender import Recommender
from sizewright.recommenders.replicas.counts import Number, counted, elasticity
from sizewright.recommenders.replicas.demand import FORECAST_WINDOW_SECONDS, Load, measure_load, pod_p99, screen_pods
from sizewright.recommenders.requests import advise_requests, request_signals

_LEAST_SHARE = 0.5


def _advise(case: Case) -> Advice:
    workload, load = case.workload, measure_load(case)
    hpa, elastic = workload.autoscaler, elasticity(load, case.config.replicas, budgeted_peak(case, load))
    if why := why_count_is_bound(case):
        return _requests_alone(case, load, bound_note(why, is_kept=True), None if hpa else workload.replicas)
    if why := _why_not_by_its_cpu(case) or why_scaled_otherwise(case):
        return _requests_alone(
            case, load, Note(reason=Reason.SCALED_OTHERWISE, message=f"{why}, so the count is left to that"), None
        )
    # An HPA that is there already is set right, however small the load.
    advice = with_autoscaler(case, load) if hpa or elastic.status else with_fixed_count(case, load)
    return replace(advice, findings={ConditionType.ELASTIC: elastic, **advice.findings})


def _why_not_by_its_cpu(case: Case) -> str | None:
    hpa = case.workload.autoscaler
    if hpa is None or (demand := Demand.of(case, case.history)) is None:
        return None
    if (driver := demand.driver(hpa.metrics, case.workload.live_shape)) is None:
        return f"{hpa.name} scales it on other metrics than CPU"
    # The cheapest count for a small container says little of what the others can bear.
    if (share := demand.share(driver.container)) < _LEAST_SHARE:
        return f"{hpa.name} scales it on container {driver.container}, which uses {share:.0%} of a pod's CPU"
    return None


def _requests_alone(case: Case, load: Load, note: Note, replicas: int | None) -> Advice:
    advice = advise_requests(case, keeps_present=True)
    numbers = {Setting.REPLICAS: Number(replicas, Cause("today's count"), replicas)} if replicas else {}
    request = to_usage(CPU, advice.shape.reserved(CPU))
    advice = counted(case, replace(load, notes=()), advice, numbers, request, pod_p99(case))
    return advice.noting(note).finding(Finding(ConditionType.ELASTIC, False, note.reason, note.message))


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
