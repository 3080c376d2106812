"""One Helm release: finds the value that sets each place, and lets a rendering judge the result."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from sizewright.api.objects import Json
from sizewright.base.documents import parse_documents, read_text
from sizewright.base.errors import InputError
from sizewright.base.paths import Named, Steps
from sizewright.base.units import parse_quantity, same_quantity
from sizewright.gitops.drafts import Refusals
from sizewright.gitops.helm.chart import merged
from sizewright.gitops.helm.derived import derived
from sizewright.gitops.helm.probes import amount_probes, annotation_probes, count_probes, layer_of, overriding
from sizewright.gitops.helm.spec import ReleaseSpec
from sizewright.gitops.manifests import real, shown
from sizewright.gitops.places import (
    Settings,
    UneditableError,
    Written,
    beside,
    dumped,
    inserted,
    spelled,
    value_at,
    with_settings,
)
from sizewright.gitops.sites import Placement, Site, Wanted, sift
from sizewright.gitops.workspace import Workspace

_MOST_FAILED_PROBES = 40
_Probes = Callable[[Json, Sequence[Steps]], list[Settings]]


class Release(Site):
    def __init__(self, spec: ReleaseSpec, work: Workspace) -> None:
        self.spec, self._chart, self._drafts, self._sandbox = spec, spec.chart(), work.drafts, work.sandbox
        self.name, self.namespace, self.holder = spec.title, spec.namespace, spec.holder
        self._given = [*spec.chart_files(self._chart), *(spec.made_layers({}) if spec.made_layers else spec.layers)]
        self._layers = [_read_values(one) if isinstance(one, Path) else one for one in self._given]
        self._own_file, self._options = real(self._chart.directory / "values.yaml"), spec.options
        self._defaults = merged(*map(_read_values, files)) if (files := spec.defaults(self._chart)) else None
        try:
            self.objects = self._render()
        except UneditableError as error:
            # A chart may refuse a cluster without some API, which this one must have, since it runs the chart.
            self._options = [*spec.options, *(f"--api-versions={one}" for one in self._chart.asked_apis)]
            if self._options == spec.options:
                raise error from None
            self.objects = self._render()
        self._sources: dict[_Probes, dict[Steps, Steps]] = {}

    def _render(
        self,
        contents: Mapping[Path, bytes] | None = None,
        inline: Json | None = None,
        probes: Json | None = None,
        parameters: Settings | None = None,
    ) -> list[Json]:
        spec, contents = self.spec, contents or {}
        layers: Sequence[Path | Json] = [*self._given[:-1], inline] if inline is not None else self._given
        layers = [*spec.made_layers(contents)] if spec.made_layers and contents else layers
        texts = [
            (contents[one] if one in contents else one.read_bytes())
            if isinstance(one, Path)
            else dumped([one]).encode()
            for one in (*layers, *filter(None, [probes]))
        ]
        defaults = contents.get(self._own_file) if self._defaults is None else dumped([self._defaults]).encode()
        options = [
            f"{one.flag}={one.name}={text}"
            for one in spec.parameters
            if (text := (parameters or {}).get(one.path, one.text)) is not None
            and not (one.place and value_at(probes, one.path))
        ]
        with self._sandbox.changed({} if defaults is None else {self._chart.copy / "values.yaml": defaults}):
            return self._chart.render(
                spec.name, spec.namespace, texts, [*options, *self._options], validates=not probes
            )

    @cached_property
    def _chart_values(self) -> Json:
        return self._chart.values if self._defaults is None else merged(self._chart.subchart_values, self._defaults)

    @cached_property
    def _values(self) -> Json:
        return merged(self._chart_values, *self._layers)

    def _probe(self, probes: _Probes) -> dict[Steps, Steps]:
        """The value that feeds each place. Probes that the chart refuses are found by halving."""
        if probes not in self._sources:
            found = self._sources[probes] = {}
            groups = probes(self._values, self._chart.mentioned)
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
        return self._sources[probes]

    def _exists(self, place: Steps) -> bool:
        """A probe may bring a container into being."""
        return all(
            value_at(self.objects, place[: n + 1]) is not None
            for n, step in enumerate(place)
            if isinstance(step, Named)
        )

    def _source(self, place: Steps) -> Steps | None:
        if place[-2] == "annotations":
            sources = self._probe(annotation_probes)
            near = [source for other, source in sources.items() if other[:-1] == place[:-1]]
            # Of the values that reach this pod, that which reaches the fewest others.
            return (*min(near, key=[*sources.values()].count)[:-1], place[-1]) if near else None
        sources = self._probe(amount_probes if "resources" in place else count_probes)
        neighbour = beside(place, sources) if place not in sources and "resources" in place else None
        return neighbour[1] if neighbour else sources.get(place)

    def place(self, wanted: Wanted) -> Placement:
        if self.spec.problem:
            return Placement(refused=dict.fromkeys(wanted, str(self.spec.problem)))
        placement, values, wanted = Placement(), {}, dict(wanted)
        for key, settings in wanted.items():
            if unknown := [place for place in settings if self._source(place) is None]:
                placement.refused[key] = f"no value of {self.name} sets {self.describe(unknown[0])}"
                placement.placeless[key] = _containers(unknown)
            else:
                sources = ((self._source(place) or (), value) for place, value in settings.items())
                # A chart's schema may ask for a number as text.
                values[key] = {
                    path: str(value)
                    if isinstance(value, int) and isinstance(value_at(self._values, path), str)
                    else value
                    for path, value in sources
                }
        along = {key: self._init_containers_along(wanted[key]) for key in values}
        wanted |= {key: own | wanted[key] for key, own in along.items()}
        while disputed := self._disputed({key: wanted[key] for key in values}):
            placement.refused |= {key: next(iter(own.values())) for key, own in disputed.items()}
            placement.placeless |= {key: _containers(own) for key, own in disputed.items()}
            values = {key: own for key, own in values.items() if key not in disputed}

        def attempt(keys: list[int]) -> Refusals:
            built, own = self._build(placement, {key: values[key] for key in keys}), {key: wanted[key] for key in keys}
            if surprises := self.surprises(built, own, self._render):
                # What a chart picks at random from a few values may differ in this build alone.
                again = self.surprises(self._build(placement, {key: values[key] for key in keys}), own, self._render)
                surprises = [one for one in surprises if one in again]
            for key, place, sentence in derived(surprises.copy(), self.objects, built, own):
                placement.also[key].append(sentence)
                surprises = [one for one in surprises if one != place]
            return self.blame(surprises, built, own)

        with suppress(UneditableError):
            if values:
                self._pin(values, wanted, self._build(placement, values))
        placement.refused |= sift(list(values), attempt)
        # The edits must be those of the last attempt that held.
        if placement.refused and (kept := [key for key in values if key not in placement.refused]):
            attempt(kept)
        for key in values:
            if names := ", ".join(sorted(_containers(along[key]))):
                placement.also[key].append(f"the chart gives the same values to init container {names}")
            if len(values[key]) > len(wanted[key]) - len(along[key]):
                placement.also[key].append("it also writes out resources that the new ones would have displaced")
        return placement

    def _init_containers_along(self, settings: Settings) -> Settings:
        """The values of the pod's ordinary init containers that move with these. No lower limit is among them."""
        sources = {self._source(place): place for place in settings if "resources" in place}
        return {
            other: settings[place]
            for other, source in (self._probe(amount_probes) if sources else {}).items()
            if (place := sources.get(source)) and other not in settings and other[0] == place[0]
            if other[-5:-4] == ("initContainers",) and not value_at(self.objects, (*other[:-3], "restartPolicy"))
            if other[-2] == "requests" or _is_no_lower(settings[place], value_at(self.objects, other))
        }

    def _disputed(self, wanted: Wanted) -> dict[int, dict[Steps, str]]:
        everything = {place: value for own in wanted.values() for place, value in own.items()}
        found = {
            key: {
                place: f"the value {spelled(source)} of {self.name} also sets {self.describe(other)}, whose advice is "
                "not the same"
                for place, value in own.items()
                if "resources" in place
                for other, source in self._probe(amount_probes).items()
                if source == self._source(place) and everything.get(other, value_at(self.objects, other)) != value
            }
            for key, own in wanted.items()
        }
        return {key: own for key, own in found.items() if own}

    def _pin(self, values: dict[int, Settings], wanted: Wanted, built: list[Json]) -> None:
        """Writes out what the edit would displace: the rest of a preset, or a value that falls back on ours."""
        pins: dict[int, Settings] = {key: {} for key in values}
        for place in self.surprises(built, {key: wanted[key] for key in values}, self._render):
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
        source, at = self._drafts.files.read(file) if file and file.exists() else None, self.spec.place
        if file and not at:
            at = (max((n for n, one in enumerate(source.documents) if one is not None), default=0) if source else 0,)
        is_new_item = isinstance(at[-1], Named)
        layer = layers[-1] if not file else {} if is_new_item or not source else merged(value_at(source.documents, at))
        below = (
            self._chart.subchart_values
            if is_own
            else merged(self._chart_values, *(one for one in layers if one != layer))
        )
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
            placement.also[key] = [
                f"it copies the whole list {spelled(path)} into the values, since Helm cannot change a part of one; "
                "check that it holds no secret"
                for path, value in written[key].items()
                if isinstance(value, list)
            ]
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
        edits = {
            key: {file: {(*at, *path): value for path, value in own.items()}} for key, own in written.items() if own
        }
        if is_new_item:
            item: Json = {}
            for path, value in (pair for own in written.values() for pair in own.items()):
                inserted(item, path, value)
            edits = {key: {file: {at: item}} for key in edits}
        contents, refused = self._drafts.contents(edits)
        if refused:
            raise UneditableError(next(iter(refused.values())))
        placement.edits |= edits
        return self._render(contents, parameters=parameters)


def _containers(places: Iterable[Steps]) -> set[str]:
    return {step.name for place in places if "resources" in place for step in place if isinstance(step, Named)}


def _is_no_lower(limit: object, present: object) -> bool:
    return limit is None or (
        same_quantity(present, present) and parse_quantity(str(limit)) >= parse_quantity(str(present))
    )


def _read_values(path: Path) -> Json:
    """Helm's own error would name only a copy of the file."""
    try:
        return merged(*parse_documents(read_text(path), shown(path), is_lenient=True))
    except InputError as error:
        raise UneditableError(str(error)) from None
