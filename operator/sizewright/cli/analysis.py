"""Runs rules from the command line, with a progress bar on a terminal."""

import sys
import time
from collections.abc import Sequence
from dataclasses import replace

from rich.progress import Progress

from sizewright.api.analytics import IdleType
from sizewright.api.objects import SYSTEM_NAMESPACE
from sizewright.api.recommendation import Recommendation, RecommendationList
from sizewright.base.errors import InputError, Reason
from sizewright.base.units import format_time
from sizewright.cli.progress import progress_bar
from sizewright.domain.rule import Rule
from sizewright.engine.drafts import RunOptions, by_target
from sizewright.engine.run import Run, Services, run_rule
from sizewright.engine.workers import spare_processes


def analyse(
    services: Services,
    rules: Sequence[Rule],
    previous: Sequence[Recommendation] = (),
    *,
    until: int | None = None,
    in_full: bool = True,
    system_namespace: str = SYSTEM_NAMESPACE,
) -> RecommendationList:
    """Raises only if nothing worked: what did is still worth printing."""
    if until:
        if idle := next((one for rule in rules for one in rule.recommenders if isinstance(one, IdleType)), None):
            raise InputError(Reason.INVALID_SETTING, f"--until cannot be used with {idle}, which judges today's state")
        print(f"sizewright: the window ends at {format_time(until)}, so no advice is called safe", file=sys.stderr)
    options = RunOptions(
        now=until or int(time.time()),
        is_past=until is not None,
        previous=by_target(previous),
        processes=spare_processes(),
        in_full=in_full,
        system_namespace=system_namespace,
    )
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
    )
    if all(draft.failure for draft in drafts):
        found.raise_errors()
    return found


def _run(services: Services, rule: Rule, options: RunOptions, bar: Progress) -> Run:
    task = bar.add_task(f"Analysing {rule.metadata.name}", total=None)
    return run_rule(
        rule, services, replace(options, progress=lambda done, total: bar.update(task, completed=done, total=total))
    )
