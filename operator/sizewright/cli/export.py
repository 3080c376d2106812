"""`sizewright export`."""

import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sizewright.api.proposal import AutoscalerKind
from sizewright.api.recommendation import RecommendationList
from sizewright.base.errors import InputError, Reason, SizewrightError
from sizewright.cli.analytics_input import AnalyticsOptions
from sizewright.cli.options import KubeOptions, PromOptions
from sizewright.cli.progress import progress_bar
from sizewright.cli.sources import SourceOptions
from sizewright.views.age import age_line
from sizewright.views.terminal import printable

if TYPE_CHECKING:
    from sizewright.gitops.exports import ExportTarget

# Apart from 1 for a failure and 2 for a usage error, so that CI can tell them apart.
OUT_OF_DATE = 3


@dataclass(frozen=True)
class ExportOptions:
    to: Annotated[
        Path | None, typer.Option("--to", metavar="DIR", help="Write a Kustomize component into this directory.")
    ] = None
    edit: Annotated[
        Path | None, typer.Option("--edit", help="Change the manifests, overlays and Helm values under this directory.")
    ] = None
    values: Annotated[
        list[Path] | None,
        typer.Option("--values", help="With --edit: a chart's values file. Repeatable; the last is changed."),
    ] = None
    charts: Annotated[
        list[Path] | None,
        typer.Option("--chart", help="With --edit: a chart that is not in the repository. Repeatable."),
    ] = None
    release: Annotated[
        str | None, typer.Option("--release", help="With --edit: the Helm release, where the workloads do not name it.")
    ] = None
    autoscaler: Annotated[
        AutoscalerKind | None,
        typer.Option("--autoscaler", case_sensitive=False, help="With --to: also write autoscalers of this kind."),
    ] = None
    min_saving: Annotated[
        float | None, typer.Option("--min-saving", help="Leave out advice that saves less than this a month.")
    ] = None
    low_confidence: Annotated[
        bool, typer.Option("--include-low-confidence", help="Also take advice that rests on a short history.")
    ] = False
    unsafe: Annotated[bool, typer.Option("--include-unsafe", help="Also take advice that is not safe to apply.")] = (
        False
    )
    revert: Annotated[
        bool, typer.Option("--revert", help="Write the earlier values of the workloads that have regressed.")
    ] = False
    diff: Annotated[bool, typer.Option("--diff", help="Print the changes, and make none.")] = False
    check: Annotated[
        bool, typer.Option("--check", help=f"Change nothing; exit with {OUT_OF_DATE} if a file would change.")
    ] = False
    strict: Annotated[
        bool, typer.Option("--strict", help="Exit with 1 if advice could not be placed, or there is none.")
    ] = False
    summary: Annotated[
        Path | None, typer.Option("--summary", help="Write Markdown for a pull request; - is standard output.")
    ] = None

    def target(self, results: RecommendationList, progress: Callable[[int, int], None]) -> "ExportTarget | None":
        from sizewright.gitops.component import Component
        from sizewright.gitops.helm.releases import HelmChoice
        from sizewright.gitops.repository import Repository

        if self.edit:
            return Repository(self.edit, HelmChoice(self.values or [], self.charts or [], self.release), progress)
        return Component(self.to, results.shows_gone) if self.to else None

    def validate(self) -> None:
        for wrong, message in (
            (self.to and self.edit, "give --to or --edit, not both"),
            (not (self.to or self.edit or self.summary), "give --to DIR, --edit DIR or --summary FILE"),
            (self.revert and self.autoscaler, "--revert adds no objects, so it takes no --autoscaler"),
            (self.revert and self.min_saving is not None, "--revert saves nothing, so it takes no --min-saving"),
            (self.edit and self.autoscaler, "--edit adds no objects; write new autoscalers with --to"),
            ((self.diff or self.check) and not (self.to or self.edit), "--diff and --check need --to or --edit"),
            (self.edit and not self.edit.exists(), f"--edit: {self.edit} does not exist"),
            (
                (self.values or self.charts or self.release) and not self.edit,
                "--values, --chart and --release need --edit",
            ),
            *((not path.is_file(), f"--values: {path} is not a file") for path in self.values or ()),
            *(
                (not (path / "Chart.yaml").is_file(), f"--chart: {path} holds no Chart.yaml")
                for path in self.charts or ()
            ),
            (self.to and self.to.exists() and not self.to.is_dir(), f"--to: {self.to} is not a directory"),
        ):
            if wrong:
                raise InputError(Reason.INVALID_SETTING, message)


def export(
    *, options: ExportOptions, source: SourceOptions, wanted: AnalyticsOptions, kube: KubeOptions, prom: PromOptions
) -> None:
    """Write the advice as files for Git: a Kustomize component, or edits to your own manifests.

    It reads the Recommendations in the cluster. With --prometheus-url or --prometheus-service it analyses now.
    """
    from sizewright.gitops.plan import Choice, make_plan
    from sizewright.gitops.reverts import revert_plan
    from sizewright.gitops.summary import summarize, summarize_revert
    from sizewright.gitops.updates import Update, write_all

    options.validate()
    results = source.recorded(wanted, kube) if options.revert else source.load(wanted, kube, prom)
    if len(results.clusters) > 1:
        message = f"export writes the advice of one cluster, and this is of {', '.join(results.clusters)}"
        raise InputError(Reason.INVALID_SETTING, message)
    plan = (
        revert_plan(results.recommendations)
        if options.revert
        else make_plan(
            results.recommendations,
            Choice(
                autoscaler=options.autoscaler,
                min_saving=options.min_saving,
                low_confidence=options.low_confidence,
                unsafe=options.unsafe,
            ),
        )
    )
    with progress_bar() as bar:
        task = bar.add_task("Building", total=None)
        target = options.target(results, lambda done, total: bar.update(task, completed=done, total=total))
        if target and target.needs_complete_input:
            results.raise_errors()
        plan, updates = target.place(plan) if target else (plan, [])

    preview = options.diff or options.check
    _say(age_line(results, time.time()))
    for line in (*(f"Left out {one.ref}: {one.why}" for one in plan.left_out), *plan.notes):
        _say(line)
    # The summary is one of the files, so that a failure to write it leaves the others as they were.
    summary = []
    if options.summary:
        text, age = (summarize_revert if options.revert else summarize)(plan), age_line(results, None)
        summary = [Update(options.summary, None, f"{text}\n{age}\n".encode())]
    write_all([*([] if preview else updates), *(one for one in summary if str(one.path) != "-")])
    for update in updates:
        if options.diff:
            sys.stdout.buffer.write(update.diff())
        _say(
            f"{'Would remove' if preview else 'Removed'} {update.path}"
            if update.after is None
            else f"{'Would write' if preview else 'Wrote'} {update.path}"
        )
    if str(options.summary) == "-":
        sys.stdout.buffer.write(summary[0].after or b"")
    verb = "reverted" if options.revert else "exported"
    _say(
        f"Workloads: {len(plan.exports)} {verb}, {len(plan.left_out)} left out. "
        f"Files {'to change' if preview else 'changed'}: {len(updates)}."
    )
    results.raise_errors()
    if options.strict and not results.recommendations:
        raise SizewrightError(Reason.NO_ADVICE, "--strict: the input holds no advice")
    if options.strict and (unplaced := [one for one in plan.left_out if one.is_unplaced]):
        raise SizewrightError(
            Reason.INVALID_FILE,
            f"--strict: no place was found for {len(unplaced)} of the workloads, "
            f"such as {unplaced[0].ref}: {unplaced[0].why}",
        )
    if options.check and updates:
        raise typer.Exit(OUT_OF_DATE)


def _say(line: str) -> None:
    print(printable(line), file=sys.stderr)
