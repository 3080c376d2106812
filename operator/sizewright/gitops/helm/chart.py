"""A copy of a chart with its subcharts unpacked, its default values, and its rendering."""

import re
import shutil
import tarfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from sizewright.api.objects import Json
from sizewright.base.documents import parse_documents, read_text
from sizewright.base.errors import InputError
from sizewright.base.paths import Steps
from sizewright.gitops.manifests import shown
from sizewright.gitops.places import UneditableError, dumped
from sizewright.gitops.sandbox import Sandbox

EXACT_VERSION = re.compile(r"v?\d+\.\d+\.\d+([-+][\w.+-]+)?")
_RANGE_CHECK = """\
{{- if semverCompare .Values.range .Values.version }}
{apiVersion: v1, kind: ConfigMap, metadata: {name: within}}
{{- end }}
"""
_VALUE_IN_TEMPLATE = re.compile(r"\.Values((?:\.\w+)+)")
_REMOTE_SCHEMA = re.compile(r'"\$ref"\s*:\s*"\w+://')


def merged(*layers: Any) -> Json:
    """As Helm merges values: mappings by key, and all else whole."""
    result: Json = {}
    for layer in layers:
        for key, value in layer.items() if isinstance(layer, dict) else ():
            result[key] = merged(result.get(key), value) if isinstance(value, dict) else value
    return result


def read_mapping(path: Path) -> Json:
    with suppress(InputError):
        return merged(*parse_documents(read_text(path), path, is_lenient=True))
    return {}


class HelmChart:
    def __init__(self, directory: Path, sandbox: Sandbox) -> None:
        self.directory, self._sandbox = directory, sandbox
        self.metadata = read_mapping(directory / "Chart.yaml")
        self.name, self.version = str(self.metadata.get("name")), str(self.metadata.get("version"))
        self._ranges: dict[str, bool] = {"": True, "*": True}

    @cached_property
    def copy(self) -> Path:
        target = self._sandbox.new_directory() / "chart"
        try:
            _copy_chart(self.directory, target, ())
        except (OSError, tarfile.TarError) as error:
            raise UneditableError(f"chart {shown(self.directory)} cannot be read: {error}") from None
        return target

    @cached_property
    def subchart_values(self) -> Json:
        return _subchart_values(self.copy)

    @cached_property
    def values(self) -> Json:
        return merged(self.subchart_values, read_mapping(self.copy / "values.yaml"))

    @cached_property
    def mentioned(self) -> list[Steps]:
        """The values that its templates read, which its defaults may leave out."""
        return sorted(set(_mentioned(self.copy, ())))

    @cached_property
    def _has_remote_schema(self) -> bool:
        return any(
            _REMOTE_SCHEMA.search(path.read_text(errors="replace")) for path in self.copy.rglob("values.schema.json")
        )

    @cached_property
    def local_dependencies(self) -> set[Path]:
        return {path for _, path in _local_dependencies(self.directory)}

    def has_version(self, wanted: str) -> bool:
        """Helm judges a range. One that it cannot judge, such as a branch, rules no chart out."""
        if EXACT_VERSION.fullmatch(wanted):
            return self.version.lstrip("v") == wanted.lstrip("v")
        if wanted not in self._ranges:
            self._ranges[wanted] = True
            directory = self._sandbox.new_directory()
            (directory / "templates").mkdir()
            (directory / "Chart.yaml").write_text("{apiVersion: v2, name: range, version: 1.0.0}")
            (directory / "templates/a.yaml").write_text(_RANGE_CHECK)
            values = dumped([{"range": wanted, "version": self.version}]).encode()
            with suppress(UneditableError):
                objects = HelmChart(directory, self._sandbox).render("a", "a", [values], (), validates=True)
                self._ranges[wanted] = bool(objects)
        return self._ranges[wanted]

    def render(
        self, release: str, namespace: str, layers: Sequence[bytes], options: Sequence[str], *, validates: bool
    ) -> list[Json]:
        if (helm := shutil.which("helm")) is None:
            raise UneditableError(f"chart {shown(self.directory)} needs the program helm, which is not on PATH")
        directory = self._sandbox.new_directory()
        command: list[str | Path] = [helm, "template", "--skip-tests", f"--namespace={namespace}", *options]
        for number, layer in enumerate(layers):
            (directory / f"{number}.yaml").write_bytes(layer)
            command += ["--values", directory / f"{number}.yaml"]
        command += [] if validates and not self._has_remote_schema else ["--skip-schema-validation"]
        return self._sandbox.build(
            [*command, "--", release, self.copy], f"release {release} of chart {shown(self.directory)}"
        )


def _copy_chart(source: Path, target: Path, above: tuple[Path, ...]) -> None:
    shutil.copytree(
        source,
        target,
        ignore=_unwanted,
        copy_function=shutil.copyfile,
    )
    _unpack(target)
    present = {read_mapping(path).get("name") for path in target.glob("charts/*/Chart.yaml")}
    for name, local in _local_dependencies(source):
        if name not in present and local not in above:
            present.add(name)
            _copy_chart(local, target / "charts" / f"local-{len(present)}", (*above, local))


def _local_dependencies(chart: Path) -> Iterator[tuple[object, Path]]:
    """What `helm dependency build` would copy from this disk."""
    for one in _dependencies(chart):
        if (repository := str(one.get("repository"))).startswith("file://"):
            yield one.get("name"), (chart / repository.removeprefix("file://")).resolve()


def _unwanted(directory: str, names: list[str]) -> list[str]:
    return [name for name in names if name == ".git" or not Path(directory, name).exists()]


def _unpack(chart: Path) -> None:
    for archive in list(chart.glob("charts/*.tgz")):
        with tarfile.open(archive) as packed:
            packed.extractall(archive.parent, filter="data")
        archive.unlink()
    for path in chart.glob("charts/*/Chart.yaml"):
        _unpack(path.parent)


def _dependencies(chart: Path) -> list[Json]:
    listed = merged(*(read_mapping(chart / name) for name in ("requirements.yaml", "Chart.yaml"))).get("dependencies")
    return [one for one in listed if isinstance(one, dict)] if isinstance(listed, list) else []


def _subcharts(chart: Path) -> Iterator[tuple[str, Path]]:
    """Each under the key of its values."""
    for path in sorted(chart.glob("charts/*/Chart.yaml")):
        name = str(read_mapping(path).get("name"))
        for key in [str(one.get("alias") or name) for one in _dependencies(chart) if one.get("name") == name] or [name]:
            yield key, path.parent


def _subchart_values(chart: Path) -> Json:
    return {key: merged(_subchart_values(path), read_mapping(path / "values.yaml")) for key, path in _subcharts(chart)}


def _mentioned(chart: Path, prefix: Steps) -> Iterator[Steps]:
    for path in chart.glob("templates/**/*"):
        for found in _VALUE_IN_TEMPLATE.findall(path.read_text(errors="replace")) if path.is_file() else ():
            steps = tuple(found.split(".")[1:])
            yield steps if steps[0] == "global" else (*prefix, *steps)
    for key, path in _subcharts(chart):
        yield from _mentioned(path, (*prefix, key))
