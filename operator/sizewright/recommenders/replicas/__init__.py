"""Internal: types Replicas and HPA, which size the count and the autoscaler for today's pod."""

from dataclasses import replace

from sizewright.base.units import CPU, MINUTE
from sizewright.domain.advice import Advice, Case, Signal
from sizewright.recommenders.recommender import Recommender
from sizewright.recommenders.replicas.counts import plan_replicas
from sizewright.recommenders.replicas.demand import (
    FORECAST_WINDOW_SECONDS,
    measure_load,
    pod_p99,
    pod_request_cores,
    screen_pods,
)


def _screen(case: Case) -> None:
    screen_pods(case)
    pod_request_cores(case.workload.live_shape)


def _advise(case: Case) -> Advice:
    workload, load = case.workload, measure_load(case)
    return plan_replicas(case, load, workload.shape, pod_request_cores(workload.live_shape), pod_p99(case))


REPLICAS = Recommender(
    needs_scale=True,
    signals=lambda _: (Signal(CPU, FORECAST_WINDOW_SECONDS, 5 * MINUTE),),
    screen=_screen,
    advise=_advise,
)
AUTOSCALER_ONLY = replace(REPLICAS, advise=lambda case: replace(_advise(case), replicas=None))
