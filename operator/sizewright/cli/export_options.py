"""The flags of `sizewright export`, and what the repository's own file adds to them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sizewright.api.proposal import AutoscalerKind
from sizewright.api.recommendation import RecommendationList
from sizewright.base.errors import InputError, Reason

if TYPE_CHECKING:
    from sizewright.gitops.exports import ExportTarget
    from sizewright.gitops.plan import Choice
    from sizewright.gitops.repo_file import RepoFile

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
    pull_charts: Annotated[
        bool, typer.Option("--pull-charts", help="With --edit: get the pinned charts with your helm, into a cache.")
    ] = False
    cluster: Annotated[
        str | None,
        typer.Option("--cluster", help="With --edit: the cluster of .sizewright.yaml, or the helmfile environment."),
    ] = None
    only_here: Annotated[
        bool, typer.Option("--only-here", help="With --edit: pass over the workloads of other repositories.")
    ] = False
    init: Annotated[
        bool, typer.Option("--init", help="Draft .sizewright.yaml, and say where each workload's advice would go.")
    ] = False
    split_by: Annotated[
        str | None, typer.Option("--split-by", help="With --patches: one for each namespace, or each value of a label.")
    ] = None
    patches: Annotated[
        Path | None,
        typer.Option("--patches", metavar="DIR", help="Write NAME.patch and NAME.md here, and edit nothing."),
    ] = None
    min_change: Annotated[
        str | None,
        typer.Option(
            "--min-change", help="Leave out workloads whose changes are all under one of these: 10%,50m,64Mi."
        ),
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

    @cached_property
    def repo_file(self) -> "tuple[Path, RepoFile]":
        """With the directory that its paths start from."""
        from sizewright.gitops.repo_file import RepoFile, find_repo_file, read_repo_file

        root = (self.edit or Path()).resolve()
        path = find_repo_file(root) if self.edit else None
        return (path.parent, read_repo_file(path)) if path else (root if root.is_dir() else root.parent, RepoFile())

    def choice(self) -> "Choice":
        from sizewright.gitops.churn import MinChange
        from sizewright.gitops.plan import Choice

        stated = self.repo_file[1].export
        try:
            min_change = MinChange.parse(self.min_change) if self.min_change is not None else stated.min_change
        except ValueError as error:
            raise InputError(Reason.INVALID_SETTING, f"--min-change: {error}") from None
        return Choice(
            autoscaler=self.autoscaler,
            min_saving=stated.min_saving if self.min_saving is None else self.min_saving,
            min_change=min_change,
            low_confidence=self.low_confidence,
            unsafe=self.unsafe,
        )

    def target(self, results: RecommendationList, progress: Callable[[int, int], None]) -> "ExportTarget | None":
        from sizewright.gitops.component import Component
        from sizewright.gitops.helm.releases import HelmChoice
        from sizewright.gitops.repository import Repository
        from sizewright.gitops.scope import Scope

        if self.edit:
            base, settings = self.repo_file
            scope = Scope(base, settings, settings.cluster_of(self.cluster, next(iter(results.clusters), None)))
            helm = HelmChoice(self.values or [], self.charts or [], self.release, self.pull_charts)
            return Repository(self.edit, helm, scope, progress)
        return Component(self.to, results.shows_gone) if self.to else None

    def validate(self) -> None:
        for wrong, message in (
            (self.to and self.edit, "give --to or --edit, not both"),
            (not (self.to or self.edit or self.summary), "give --to DIR, --edit DIR or --summary FILE"),
            (self.split_by and not self.patches, "--split-by needs --patches DIR"),
            (self.patches and not (self.to or self.edit), "--patches needs --edit or --to"),
            (self.patches and self.patches.exists() and not self.patches.is_dir(), "--patches must be a directory"),
            (
                self.init and (self.patches or self.revert or self.check),
                "--init only drafts the file; run the export after it",
            ),
            (self.init and self.edit and self.edit.is_file(), "--init needs a directory for --edit"),
            (
                (self.pull_charts or self.cluster or self.only_here) and not self.edit,
                "--pull-charts, --cluster and --only-here need --edit",
            ),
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
