"""Requests and a fixed replica count that fit each other.

The load is spread over a count, and requests are sized for that spread. If they would serve the load with another
count, the load is spread over that one, until the two agree. Advice that has been applied is such a point already.
"""

import math
from dataclasses import replace

from sizewright.api.values import REPLICAS
from sizewright.base.units import CPU, round_up
from sizewright.domain.advice import Advice, Case
from sizewright.domain.decision import Plan
from sizewright.guards.order import guarded
from sizewright.recommenders.replicas.counts import counted, replica_count
from sizewright.recommenders.replicas.load import Load, pod_request_cores
from sizewright.recommenders.requests.spread import memory_growth, size_spread, unless_unshared, unshared
from sizewright.recommenders.scaling_point import largest_request
from sizewright.usage.profile import Profile

_MOST_ROUNDS = 100


def with_fixed_count(case: Case, profile: Profile, load: Load) -> Advice:
    workload, own = case.workload, unshared(case, profile)
    load, replicas = within_budget(case, load), max(workload.replicas or 0, case.config.replicas.default_min_replicas)
    tried: set[int] = set()
    while replicas not in tried and len(tried) < _MOST_ROUNDS:
        tried.add(spread_over := replicas)
        spread = profile.spread(replicas)
        plan = unless_unshared(size_spread(case, spread, memory_growth(case, spread))[0], own)
        plan = guarded(case, profile, _topped_up(case, load, plan, replicas).keeping_present())
        request = pod_request_cores(plan.shape(workload))
        count = replica_count(case, load, request, _covering_count(case, plan, replicas))
        plan = guarded(case, profile, plan.setting({REPLICAS: replace(count, incumbents=(replicas,))}))
        replicas = plan[REPLICAS].value
    return counted(case, load, Advice(plan, spread_over=spread_over), request, spread.pod_p99)


def budgeted_peak(case: Case, load: Load) -> float:
    ordered = load.summed.ordered
    return float(ordered[math.ceil((len(ordered) - 1) * (1 - case.config.replicas.overload_budget))])


def within_budget(case: Case, load: Load) -> Load:
    """A fixed count also has to serve the peaks that the percentile leaves out, short of overload-budget."""
    return replace(
        load, served=max(load.served, budgeted_peak(case, load) * case.config.replicas.cpu_target_utilization)
    )


def _topped_up(case: Case, load: Load, plan: Plan, replicas: int) -> Plan:
    workload = case.workload
    needed = round_up(CPU, load.served / (replicas * case.config.replicas.cpu_target_utilization))
    shortfall, key = needed - plan.shape(workload).reserved(CPU), largest_request(workload, plan, CPU)
    if CPU in workload.shape.pod_requests or shortfall <= 0 or not key:
        return plan
    return plan.setting({key: plan[key].needing(plan[key].value + shortfall, "replicas.cpu-target-utilization")})


def _covering_count(case: Case, plan: Plan, replicas: int) -> float:
    shares = (
        1000 * ((one.figures.at_percentile or 0) * (1 + one.figures.margin)) / case.keys(key).utilization / one.value
        for key, one in plan.requests().items()
        if key.resource == CPU and case.workload.can_resize(key.container)
    )
    return replicas * max(shares, default=0)
