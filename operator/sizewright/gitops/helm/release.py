"""One Helm release: finds the value that sets each place, and lets a rendering judge the result."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from sizewright.api.objects import Json
from sizewright.base.documents import parse_documents, read_text
from sizewright.base.errors import InputError
from sizewright.base.paths import Named, Steps
from sizewright.gitops.drafts import Drafts, Refusals
from sizewright.gitops.helm.chart import HelmChart, merged, read_mapping
from sizewright.gitops.helm.probes import amount_probes, count_probes, layer_of, overriding
from sizewright.gitops.manifests import real, shown
from sizewright.gitops.places import (
    Settings,
    UneditableError,
    Written,
    beside,
    differences,
    dumped,
    spelled,
    value_at,
    with_settings,
)
from sizewright.gitops.sandbox import Sandbox
from sizewright.gitops.sites import Placement, Site, Wanted, sift

_MOST_FAILED_PROBES = 40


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
    chart: HelmChart | None
    # In rising precedence: files, and values that an object holds.
    layers: list[Path | Json] = field(default_factory=list)
    parameters: list[Parameter] = field(default_factory=list)
    # The object that declares it, by kind, namespace and name.
    declared_by: tuple[str, str, str] | None = None
    # Where the change goes: a file, or a place in the holder, which is then the last layer.
    file: Path | None = None
    holder: Site | None = None
    place: Steps = ()
    problem: str | None = None


class Release(Site):
    def __init__(self, spec: ReleaseSpec, drafts: Drafts, sandbox: Sandbox) -> None:
        if spec.chart is None:
            raise UneditableError(spec.problem)
        self.spec, self._chart, self._drafts, self._sandbox = spec, spec.chart, drafts, sandbox
        self.name, self.namespace, self.holder = spec.title, spec.namespace, spec.holder
        self._layers = [_read_values(one) if isinstance(one, Path) else one for one in spec.layers]
        self._own_file = real(self._chart.directory / "values.yaml")
        self.objects = self._render()
        # What differs between two renderings of the same values, such as a generated password.
        self._random: set[Steps] = set()
        self._sources: dict[bool, dict[Steps, Steps]] = {}

    def _render(
        self,
        contents: Mapping[Path, bytes] | None = None,
        inline: Json | None = None,
        probes: Json | None = None,
        parameters: Settings | None = None,
    ) -> list[Json]:
        spec, contents = self.spec, contents or {}
        layers = [*spec.layers[:-1], inline] if inline is not None else spec.layers
        texts = [
            (contents[one] if one in contents else one.read_bytes())
            if isinstance(one, Path)
            else dumped([one]).encode()
            for one in (*layers, *filter(None, [probes]))
        ]
        own = {self._chart.copy / "values.yaml": contents[self._own_file]} if self._own_file in contents else {}
        options = [
            f"{one.flag}={one.name}={text}"
            for one in spec.parameters
            if (text := (parameters or {}).get(one.path, one.text)) is not None
            and not (one.place and value_at(probes, one.path))
        ]
        with self._sandbox.changed(own):
            return self._chart.render(spec.name, spec.namespace, texts, options, validates=not probes)

    @cached_property
    def _values(self) -> Json:
        return merged(self._chart.values, *self._layers)

    def _probe(self, *, amounts: bool) -> dict[Steps, Steps]:
        """The value that feeds each place. Probes that the chart refuses are found by halving."""
        if amounts not in self._sources:
            found = self._sources[amounts] = {}
            groups = (amount_probes if amounts else count_probes)(self._values, self._chart.mentioned)
            pending, failures = [groups], 0
            while pending and failures < _MOST_FAILED_PROBES:
                batch = pending.pop()
                settings = {path: value for group in batch for path, value in group.items()}
                paths = {str(value): path for path, value in settings.items()}
                try:
                    built = self._render(probes=layer_of(self._values, settings)) if settings else []
                    found |= {place: paths[probe] for probe, place in self.fed_by(built, paths) if self._exists(place)}
                except UneditableError:
                    failures += 1
                    pending += [batch[: len(batch) // 2], batch[len(batch) // 2 :]] if len(batch) > 1 else []
        return self._sources[amounts]

    def _exists(self, place: Steps) -> bool:
        """A probe may bring a container into being."""
        return all(
            value_at(self.objects, place[: n + 1]) is not None
            for n, step in enumerate(place)
            if isinstance(step, Named)
        )

    def _source(self, place: Steps) -> Steps | None:
        sources = self._probe(amounts="resources" in place)
        neighbour = beside(place, sources) if place not in sources and "resources" in place else None
        return neighbour[1] if neighbour else sources.get(place)

    def place(self, wanted: Wanted) -> Placement:
        if self.spec.problem:
            return Placement(refused=dict.fromkeys(wanted, self.spec.problem))
        placement, values = Placement(), {}
        for key, settings in wanted.items():
            if unknown := [place for place in settings if self._source(place) is None]:
                placement.refused[key] = f"no value of {self.name} sets {self.describe(unknown[0])}"
            else:
                sources = ((self._source(place) or (), value) for place, value in settings.items())
                # A chart's schema may ask for a number as text.
                values[key] = {
                    path: str(value)
                    if isinstance(value, int) and isinstance(value_at(self._values, path), str)
                    else value
                    for path, value in sources
                }
        while disputed := self._disputed({key: wanted[key] for key in values}):
            placement.refused |= disputed
            values = {key: own for key, own in values.items() if key not in disputed}

        def attempt(keys: list[int]) -> Refusals:
            built, own = self._build(placement, {key: values[key] for key in keys}), {key: wanted[key] for key in keys}
            return self.blame(self._surprises(built, own), built, own)

        with suppress(UneditableError):
            if values:
                self._pin(values, wanted, self._build(placement, values))
        placement.refused |= sift(list(values), attempt)
        return placement

    def _disputed(self, wanted: Wanted) -> Refusals:
        everything = {place: value for own in wanted.values() for place, value in own.items()}
        return {
            key: (
                f"the value {spelled(source)} of {self.name} also sets {self.describe(other)}, whose advice is not "
                "the same"
            )
            for key, own in wanted.items()
            for place, value in own.items()
            if "resources" in place
            for other, source in self._probe(amounts=True).items()
            if source == self._source(place) and everything.get(other, value_at(self.objects, other)) != value
        }

    def _pin(self, values: dict[int, Settings], wanted: Wanted, built: list[Json]) -> None:
        """Writes out what the edit would displace: the rest of a preset, or a value that falls back on ours."""
        pins: dict[int, Settings] = {key: {} for key in values}
        for place in self._surprises(built, {key: wanted[key] for key in values}):
            before = value_at(self.objects, place)
            if (
                "resources" in place
                and isinstance(before, str | int | float | None)
                and (source := self._source(place))
            ):
                for key in values:
                    if any(one[0] == place[0] for one in wanted[key]):
                        pins[key][source] = before
        for key, pinned in pins.items():
            own = values[key] = {path: value for path, value in pinned.items() if value is not None} | values[key]
            # Only a block that is not empty stops a fallback, and `requests: {}` is one that sets nothing.
            for path in pinned:
                block = path[:-2]
                if block and not value_at(self._values, block) and all(one[: len(block)] != block for one in own):
                    own[path[:-1]] = {}

    def _build(self, placement: Placement, values: Mapping[int, Settings]) -> list[Json]:
        """Also records the edits that it renders."""
        file, layers = self.spec.file, self._layers
        is_own = file == self._own_file and file not in self.spec.layers
        layer = read_mapping(file) if file else layers[-1]
        below = self._chart.subchart_values if is_own else merged(self._chart.values, *layers[:-1])
        places = {one.path: one.place for one in self.spec.parameters if one.place}
        parameters = {path: value for own in values.values() for path, value in own.items() if path in places}
        written: dict[int, Settings] = {}
        for key, own in values.items():
            # A parameter that is removed uncovers the layers.
            layered = {
                path: Written.NULL if value is None and value_at(below, path) is not None else value
                for path, value in own.items()
                if path not in places or value is None
            }
            written[key] = overriding(self._values, layer, layered)
            placement.passed_on[key] = dict(
                (places[path], None) if value is None else ((*places[path], "value"), str(value))
                for path, value in own.items()
                if path in places
            )
        if file is None:
            for key, own in written.items():
                placement.passed_on[key] |= {(*self.spec.place, *path): value for path, value in own.items()}
            [inline] = with_settings(
                [layer], {(0, *path): value for own in written.values() for path, value in own.items()}
            )
            return self._render(inline=inline, parameters=parameters)
        source = self._drafts.files.read(file) if file.exists() else None
        document = max((n for n, one in enumerate(source.documents) if one is not None), default=0) if source else 0
        edits = {
            key: {file: {(document, *path): value for path, value in own.items()}}
            for key, own in written.items()
            if own
        }
        contents, refused = self._drafts.contents(edits)
        if refused:
            raise UneditableError(next(iter(refused.values())))
        placement.edits |= edits
        return self._render(contents, parameters=parameters)

    def _surprises(self, built: list[Json], wanted: Wanted) -> Sequence[Steps]:
        found = [place for place in self.surprises(built, wanted) if place not in self._random]
        if found:
            # After the edited rendering, so that a time stamp has moved on in this one too.
            self._random |= set(differences(self.objects, self._render())) - {()}
        return [place for place in found if place not in self._random]


def _read_values(path: Path) -> Json:
    """Helm's own error would name only a copy of the file."""
    try:
        return merged(*parse_documents(read_text(path), shown(path), is_lenient=True))
    except InputError as error:
        raise UneditableError(str(error)) from None
