"""`.sizewright.yaml`: what a repository says about itself that cannot be found out."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, ValidationError

from sizewright.api.analytics import describe_invalid
from sizewright.api.objects import ApiModel
from sizewright.base.documents import file_error, read_documents, without_nulls
from sizewright.base.errors import InputError, Reason
from sizewright.gitops.churn import MinChange
from sizewright.gitops.manifests import git_top

FILE_NAME = ".sizewright.yaml"
Texts = Annotated[list[str], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]


class ReleaseEntry(ApiModel):
    """A Helm release that nothing declares, or what a declared one lacks."""

    name: str
    """Its name."""
    namespace: str | None = None
    """Its namespace, where several releases have that name."""
    chart: str | None = None
    """The directory of its chart or, with a repository, the chart's name."""
    repository: str | None = None
    """The URL that --pull-charts gets the chart from."""
    version: str | None = None
    """The chart's version. Unset: the one that the workload's label shows."""
    values: Texts = Field(default_factory=list)
    """Its values files. The last is changed."""
    api_versions: Texts = Field(default_factory=list)
    """The APIs that its chart asks for, such as monitoring.coreos.com/v1."""


class ExportEntry(ApiModel):
    """Each stands for the flag of that name, which overrides it."""

    min_change: Annotated[MinChange, BeforeValidator(lambda text: MinChange.parse(str(text)))] | None = None
    min_saving: float | None = Field(default=None, allow_inf_nan=False)
    split_by: str | None = None
    only_here: bool = False
    strict: bool = False


class RepoFile(ApiModel):
    """Paths are from the directory of this file, and patterns are those of .gitignore."""

    include: Texts = Field(default_factory=list)
    """Patterns of the only files that may change."""
    ignore: Texts = Field(default_factory=list)
    """Patterns of files that are not deployed, and are not read."""
    generated: Texts = Field(default_factory=list)
    """Patterns of files that a program writes. One that begins with ! says that none does."""
    clusters: dict[str, Texts] = Field(default_factory=dict)
    """The directories of each cluster, by the name of its context or of its helmfile environment."""
    urls: Texts = Field(default_factory=list)
    """Further URLs under which Flux or Argo CD know this repository."""
    charts: Texts = Field(default_factory=list)
    """Directories that hold copies of charts."""
    releases: list[ReleaseEntry] = Field(default_factory=list)
    """Helm releases."""
    export: ExportEntry = ExportEntry()
    """minChange, minSaving, splitBy, onlyHere and strict, which stand for the flags of those names."""

    def cluster_of(self, asked: str | None, context: str | None) -> str | None:
        name = asked or next((one for one in self.clusters if one == context or len(self.clusters) == 1), None)
        if self.clusters and name not in self.clusters:
            given = f"the cluster {asked or context}" if asked or context else "this advice's cluster"
            message = f"{FILE_NAME} does not name {given}; give --cluster one of {', '.join(self.clusters)}"
            raise InputError(Reason.INVALID_SETTING, message)
        return name


def find_repo_file(start: Path) -> Path | None:
    """The nearest, up to the top of the Git repository."""
    above = (start, *start.parents)
    top = git_top(start) or (start if start.is_dir() else start.parent)
    paths = (one / name for one in above if one.is_relative_to(top) for name in (FILE_NAME, ".sizewright.yml"))
    return next((path for path in paths if path.is_file()), None)


def read_repo_file(path: Path) -> RepoFile:
    documents: list[Any] = [one for one in read_documents(path) if one is not None] or [{}]
    if len(documents) > 1 or not isinstance(documents[0], dict):
        raise file_error(path, "expected one mapping, with keys such as ignore, clusters and releases")
    try:
        found = RepoFile.model_validate(without_nulls(documents[0], depth=2), extra="forbid", by_name=False)
    except ValidationError as error:
        raise file_error(path, describe_invalid(error)) from None
    local_charts = (one.chart for one in found.releases if one.chart and not one.repository)
    named = {
        "clusters": [name for own in found.clusters.values() for name in own],
        "charts": found.charts,
        "releases": [*local_charts, *(name for one in found.releases for name in one.values)],
    }
    for key, names in named.items():
        if missing := next((name for name in names if not (path.parent / name).exists()), None):
            raise file_error(path, f"{key}: {missing} does not exist")
    return found
