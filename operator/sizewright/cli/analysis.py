"""Runs rules from the command line, with a progress bar on a terminal."""

import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import replace

from rich.progress import Progress

from sizewright.api.analytics import IdleType
from sizewright.api.coverage import Coverage
from sizewright.api.recommendation import PRECEDENCE, Recommendation, RecommendationList
from sizewright.base.errors import InputError, Reason
from sizewright.base.units import format_time
from sizewright.cli.analytics_input import AnalyticsOptions
from sizewright.cli.options import KubeOptions, PromOptions, build_services
from sizewright.cli.progress import progress_bar
from sizewright.domain.rule import Rule
from sizewright.engine.coverage import coverage_in
from sizewright.engine.drafts import RunOptions, by_target
from sizewright.engine.run import Run, Services, run_rule
from sizewright.engine.workers import spare_processes


def analyse_each(
    wanted: AnalyticsOptions,
    kube: KubeOptions,
    prom: PromOptions,
    rules_in: Callable[[str], Sequence[Rule]],
    previous: Sequence[Recommendation] = (),
    *,
    until: int | None = None,
    in_full: bool = True,
    with_bill: bool = False,
    with_coverage: bool = False,
) -> RecommendationList:
    """Each cluster in turn. `rules_in` is given the namespace of its context."""
    options = RunOptions(
        now=until or int(time.time()),
        is_past=until is not None,
        processes=spare_processes(),
        in_full=in_full,
        with_bill=with_bill and until is None,
        with_coverage=with_coverage,
        system_namespace=wanted.system_namespace,
    )
    parts = []
    for own in kube.each:
        store = prom.of_cluster(own.name, is_alone=len(kube.each) == 1)
        services = build_services(own, store, defaults=wanted.defaults, finds_store=True)
        connection = services.kube.connection
        earlier = by_target(one for one in previous if one.cluster in ("", connection.name))
        parts.append(analyse(services, rules_in(connection.default_namespace), replace(options, previous=earlier)))
    return RecommendationList.of_all(parts)


def analyse(services: Services, rules: Sequence[Rule], options: RunOptions) -> RecommendationList:
    """Raises only if nothing worked: what did is still worth printing."""
    if options.is_past:
        if idle := next((one for rule in rules for one in rule.recommenders if isinstance(one, IdleType)), None):
            raise InputError(Reason.INVALID_SETTING, f"--until cannot be used with {idle}, which judges today's state")
        end = format_time(options.now)
        print(f"sizewright: the window ends at {end}, so no advice is called safe", file=sys.stderr)
    options = replace(options, claims={})
    with progress_bar() as bar:
        runs = [_run(services, rule, options, bar) for rule in rules]
    for warning in dict.fromkeys(warning for run in runs for warning in run.unknown_keys):
        print(f"sizewright: warning: {warning}", file=sys.stderr)
    drafts = [draft for run in runs for draft in run.drafts]
    nodes = next((run.nodes for run in runs if run.nodes), None)
    found = RecommendationList(
        [draft.recommendation for draft in drafts],
        nodes,
        [error for run in runs for error in run.errors],
        warnings=[str(run.records.lack) for run in runs if run.records.lack][:1],
        clusters=list(filter(None, [services.kube.connection.name])),
        bills=[run.bill for run in runs if run.bill and len(runs) == 1],
        coverage=_coverage(rules, runs) if options.with_coverage else None,
    )
    if all(draft.failure for draft in drafts):
        found.raise_errors()
    return found


def _coverage(rules: Sequence[Rule], runs: Sequence[Run]) -> Coverage | None:
    """Each namespace counts once, however many rules reach it."""
    sizing = [
        (rule, run)
        for rule, run in zip(rules, runs, strict=True)
        if not rule.recommenders.keys().isdisjoint(PRECEDENCE)
    ]
    advice, parts, seen = [one.recommendation for run in runs for one in run.drafts], [], set[str]()
    for rule, run in sizing:
        if rule.scope is None:
            return coverage_in(run.cluster, None, advice)
        parts.append(coverage_in(run.cluster, set(rule.scope) - seen, advice))
        seen.update(rule.scope)
    return Coverage.of_all(parts)


def _run(services: Services, rule: Rule, options: RunOptions, bar: Progress) -> Run:
    task = bar.add_task(f"Analysing {rule.metadata.name}", total=None)
    return run_rule(
        rule, services, replace(options, progress=lambda done, total: bar.update(task, completed=done, total=total))
    )
