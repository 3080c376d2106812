"""`sizewright export`."""

import sys
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from sizewright.base.errors import InputError, Reason, SizewrightError
from sizewright.base.units import plural
from sizewright.cli.analytics_input import AnalyticsOptions
from sizewright.cli.export_options import OUT_OF_DATE, ExportOptions
from sizewright.cli.options import KubeOptions, PromOptions
from sizewright.cli.progress import progress_bar
from sizewright.cli.sources import SourceOptions
from sizewright.views.age import age_line
from sizewright.views.terminal import printable

if TYPE_CHECKING:
    from sizewright.gitops.exports import ExportPlan
    from sizewright.gitops.updates import Update

_NOTHING = "sizewright: warning: no advice was found. Check -n, -A and --type, and that the operator has run a rule."


def export(
    *, options: ExportOptions, source: SourceOptions, wanted: AnalyticsOptions, kube: KubeOptions, prom: PromOptions
) -> None:
    """Write the advice as files for Git: edits to your own manifests, or a Kustomize component.

    It reads the Recommendations in the cluster. With --prometheus-url or --prometheus-service it analyses now.
    """
    from sizewright.gitops.exports import ExportPlan
    from sizewright.gitops.plan import make_plan
    from sizewright.gitops.reverts import revert_plan
    from sizewright.gitops.summary import summarize, summarize_revert
    from sizewright.gitops.teams import patch_files, split
    from sizewright.gitops.updates import Update, write_all

    if options.init:
        options = replace(options, edit=options.edit or Path(), unsafe=True, min_change="0%,0m,0Mi", min_saving=-1e18)
    options.validate()
    choice, stated = options.choice(), options.repo_file[1].export
    results = source.recorded(wanted, kube) if options.revert else source.load(wanted, kube, prom)
    if len(results.clusters) > 1:
        message = f"export writes the advice of one cluster, and this is of {', '.join(results.clusters)}"
        raise InputError(Reason.INVALID_SETTING, message)
    whole = revert_plan(results.recommendations) if options.revert else make_plan(results.recommendations, choice)
    teams = split(whole, options.split_by or stated.split_by) if options.patches else {"": whole}
    with progress_bar() as bar:
        task = bar.add_task("Building", total=None)
        target = options.target(results, lambda done, total: bar.update(task, completed=done, total=total))
        if target and target.needs_complete_input:
            results.raise_errors()
        placed = target.place(list(teams.values())) if target else [(replace(whole, is_placed=False), [])]
    plan, updates = ExportPlan.of_all([one for one, _ in placed]), [one for _, own in placed for one in own]
    _say(age_line(results, time.time()) if results.recommendations else _NOTHING)
    if options.init:
        return _init(options.edit or Path(), plan)

    only_here = options.only_here or stated.only_here

    def summary_of(own: ExportPlan) -> str:
        own = own.without_elsewhere() if only_here else own
        return f"{(summarize_revert if options.revert else summarize)(own)}\n{age_line(results, None)}\n"

    files, summary, preview = updates, summary_of(plan).encode(), options.diff or options.check
    if options.patches:
        texts = {name: (summary_of(own), edits) for name, (own, edits) in zip(teams, placed, strict=True)}
        files = list(patch_files(options.patches, options.edit or options.to or Path(), texts))
    plan = plan.without_elsewhere() if only_here else plan
    _tell(plan)
    # The summary is one of the files, so that a failure to write it leaves the others as they were.
    to_file = [Update(options.summary, None, summary)] if options.summary and str(options.summary) != "-" else []
    write_all([*([] if preview else files), *to_file])
    sys.stdout.buffer.writelines(one.diff() for one in updates if options.diff)
    sys.stdout.buffer.write(summary * (str(options.summary) == "-"))
    _tell_of_files(plan, files, preview=preview)
    results.raise_errors()
    if options.strict or stated.strict:
        _be_strict(plan, has_advice=bool(results.recommendations))
    if options.check and updates:
        raise typer.Exit(OUT_OF_DATE)
    return None


def _init(root: Path, plan: "ExportPlan") -> None:
    from sizewright.gitops.draft_file import drafted
    from sizewright.gitops.repo_file import FILE_NAME, find_repo_file
    from sizewright.gitops.updates import Update, write_all

    for one in plan.exports:
        print(printable(f"{one.ref}: {', '.join(map(str, one.files)) or 'Git has these values already'}"))
    for other in plan.left_out:
        why = "its advice changes nothing" if other.is_trivial else other.why
        print(printable(f"{other.ref}: {'nowhere' if other.is_unplaced else 'nothing to write'}, since {why}"))
    for line in plan.asides:
        _say(line)
    if present := find_repo_file(root.resolve()):
        _say(f"{present} exists, and stays as it is")
    else:
        write_all([Update(root / FILE_NAME, None, drafted(root, plan).encode())])
        _say(f"Wrote {root / FILE_NAME}")


def _tell(plan: "ExportPlan") -> None:
    trivial = sum(one.is_trivial for one in plan.left_out)
    lines = [f"Left out {one.ref}: {one.why}" for one in plan.left_out if not one.is_trivial or trivial < 4]
    lines += [f"Left out {plural(trivial, 'workload')} whose changes are under --min-change"] if trivial >= 4 else []
    lines += (f"Left out a part of {one.ref}: {why}" for one in plan.exports for why in one.gaps)
    lines += (f"{one.ref}: {what}" for one in plan.exports for what in one.also)
    for line in (*lines, *plan.notes, *plan.asides):
        _say(line)


def _tell_of_files(plan: "ExportPlan", files: "Sequence[Update]", *, preview: bool) -> None:
    for one in files:
        verbs = ("Removed", "Would remove") if one.after is None else ("Wrote", "Would write")
        _say(f"{verbs[preview]} {one.path}")
    _say(f"{plan.tally} Files {'to change' if preview else 'changed'}: {len(files)}.")


def _be_strict(plan: "ExportPlan", *, has_advice: bool) -> None:
    if not has_advice:
        raise SizewrightError(Reason.NO_ADVICE, "--strict: the input holds no advice")
    if unplaced := [one for one in plan.left_out if one.is_unplaced]:
        raise SizewrightError(
            Reason.INVALID_FILE,
            f"--strict: no place was found for {len(unplaced)} of the workloads, "
            f"such as {unplaced[0].ref}: {unplaced[0].why}",
        )


def _say(line: str) -> None:
    print(printable(line), file=sys.stderr)
