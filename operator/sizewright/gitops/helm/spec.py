"""What is known of a Helm release before it is rendered."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from sizewright.api.objects import Json
from sizewright.base.paths import Steps
from sizewright.gitops.helm.chart import HelmChart
from sizewright.gitops.places import UneditableError
from sizewright.gitops.sites import Site


class Parameter(NamedTuple):
    """A single value, which beats every layer."""

    flag: str
    name: str
    text: str
    # In the holder, where it can be changed there.
    place: Steps | None = None

    @property
    def path(self) -> Steps:
        return tuple(self.name.split("."))


@dataclass(eq=False)
class ReleaseSpec:
    # What to call it in a message.
    title: str
    name: str
    namespace: str
    # Asked only for a release that is rendered. Raises UneditableError.
    chart: Callable[[], HelmChart]
    # In rising precedence: files, and values that an object holds.
    layers: list[Path | Json] = field(default_factory=list)
    parameters: list[Parameter] = field(default_factory=list)
    # The chart's directory, where that is in the repository.
    directory: Path | None = None
    # The files that take the place of the chart's own values.
    defaults: Callable[[HelmChart], list[Path]] = lambda chart: []
    # Files of a chart from elsewhere, which come before the layers.
    chart_files: Callable[[HelmChart], list[Path]] = lambda chart: []
    # Where a program makes the layers: what it makes of them, given the new contents of files.
    made_layers: Callable[[Mapping[Path, bytes]], list[Json]] | None = None
    options: list[str] = field(default_factory=list)
    # The object that declares it, by kind, namespace and name.
    declared_by: tuple[str, str, str] | None = None
    is_deployed: bool = True
    # It is of another cluster, and counts only as a reader of its files.
    is_foreign: bool = False
    # Where the change goes: a file, or a place in the holder, which is then the last layer.
    file: Path | None = None
    holder: Site | None = None
    # In the file, if it is not all values, or else in the holder. One that ends with a name is a new item of a list.
    place: Steps = ()
    problem: UneditableError | None = None

    def refuse(self, why: str) -> None:
        self.problem = self.problem or UneditableError(why)


def listed(value: object) -> list[Any]:
    return value if isinstance(value, list) else []
