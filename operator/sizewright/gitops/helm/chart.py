"""A copy of a chart with its subcharts unpacked, its default values, and its rendering."""

import re
import shutil
import tarfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from sizewright.api.objects import Json
from sizewright.base.documents import parse_documents, read_text
from sizewright.base.errors import InputError
from sizewright.base.paths import Steps
from sizewright.gitops.manifests import Identity, shown
from sizewright.gitops.places import UneditableError, dumped
from sizewright.gitops.sandbox import Sandbox

EXACT_VERSION = re.compile(r"v?\d+\.\d+\.\d+([-+][\w.+-]+)?")
_API_IN_TEMPLATE = re.compile(r'APIVersions\.Has\s+"([\w./-]+)"')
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


class ChartRef(NamedTuple):
    name: str
    # An exact one, a range, or empty for any.
    version: str = ""
    repository: str = ""

    def __str__(self) -> str:
        origin = f" from {re.sub(r'//[^/@]*@', '//', self.repository)}" if self.repository else ""
        return f"{self.name} {self.version}".rstrip() + origin


def evaluate(sandbox: Sandbox, template: str, values: Json) -> Any:
    """The JSON that a template of Helm's gives."""
    (templates := (directory := sandbox.new_directory()) / "templates").mkdir()
    (directory / "Chart.yaml").write_text("{apiVersion: v2, name: evaluate, version: 1.0.0}")
    (templates / "_result.tpl").write_text(f'{{{{ define "result" }}}}{template}{{{{ end }}}}')
    (templates / "a.yaml").write_text('{kind: A, metadata: {name: a}, result: {{ include "result" . | toJson }}}')
    (directory / "values.yaml").write_text(dumped([values]), encoding="utf-8")
    [found] = sandbox.build([_helm("a template"), "template", "a", directory], "a template")
    return orjson.loads(found["result"])


def _helm(subject: str) -> str:
    if (helm := shutil.which("helm")) is None:
        raise UneditableError(f"{subject} needs the program helm, which is not on PATH")
    return helm


class HelmChart:
    def __init__(self, directory: Path, sandbox: Sandbox, find: Callable[[ChartRef], "HelmChart"]) -> None:
        """`find` gives a dependency that the chart does not hold, or raises UneditableError."""
        self.directory, self._sandbox, self._find = directory, sandbox, find
        self.metadata = read_mapping(directory / "Chart.yaml")
        self.name, self.version = str(self.metadata.get("name")), str(self.metadata.get("version"))
        self._ranges: dict[str, bool] = {"": True, "*": True}

    @cached_property
    def copy(self) -> Path:
        self.copy_to(target := self._sandbox.new_directory() / "chart")
        return target

    def copy_to(self, target: Path) -> None:
        try:
            self._copy(self.directory, target, ())
        except (OSError, tarfile.TarError) as error:
            raise UneditableError(f"chart {shown(self.directory)} cannot be read: {error}") from None

    def _copy(self, source: Path, target: Path, above: tuple[Path, ...]) -> None:
        """With all that `helm dependency build` would add."""
        shutil.copytree(
            source, target, ignore=self._sandbox.unwanted, copy_function=shutil.copyfile, dirs_exist_ok=True
        )
        _unpack(target)
        present = {read_mapping(path).get("name") for path in target.glob("charts/*/Chart.yaml")}
        local, locked = (
            dict(_local_dependencies(source)),
            {one.get("name"): one for one in _dependencies(source, ".lock")},
        )
        for one in _dependencies(source):
            if (name := one.get("name")) not in present:
                present.add(name)
                version, repository = locked.get(name, one).get("version") or "", str(one.get("repository") or "")
                ref = ChartRef(str(name), str(version), repository * ("://" in repository))
                if (found := local.get(name) or self._find(ref).directory) not in (*above, source):
                    self._copy(found, target / "charts" / f"added-{len(present)}", (*above, source))

    @cached_property
    def makes_applications(self) -> bool:
        wraps_them = any(one.get("name") == "argocd-apps" for one in _dependencies(self.directory))
        return wraps_them or any(re.search(r"kind: *[\"']?Application", text) for text in _templates(self.directory))

    @cached_property
    def asked_apis(self) -> list[str]:
        """Without those that would make it take the cluster for another kind, or for an old one."""
        texts = (text for path in self.copy.rglob("Chart.yaml") for text in _templates(path.parent))
        found = {one for text in texts for one in _API_IN_TEMPLATE.findall(text)}
        return sorted(
            one for one in found if "." in one.partition("/")[0] and not re.search(r"openshift|k8s\.io/v\d[ab]", one)
        )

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
            with suppress(UneditableError):
                check = "{{ semverCompare .Values.range .Values.version }}"
                self._ranges[wanted] = evaluate(self._sandbox, check, {"range": wanted, "version": self.version})
        return self._ranges[wanted]

    def render(
        self, release: str, namespace: str, layers: Sequence[bytes], options: Sequence[str], *, validates: bool
    ) -> list[Json]:
        helm, directory = _helm(f"chart {shown(self.directory)}"), self._sandbox.new_directory()
        command: list[str | Path] = [helm, "template", "--skip-tests", f"--namespace={namespace}", *options]
        for number, layer in enumerate(layers):
            (directory / f"{number}.yaml").write_bytes(layer)
            command += ["--values", directory / f"{number}.yaml"]
        command += [] if validates and not self._has_remote_schema else ["--skip-schema-validation"]
        subject = f"release {release} of chart {shown(self.directory)}"
        # A template that ranges over the keys of a map gives its objects in any order.
        return sorted(self._sandbox.build([*command, "--", release, self.copy], subject), key=Identity.of)


def _local_dependencies(chart: Path) -> Iterator[tuple[object, Path]]:
    """What `helm dependency build` would copy from this disk."""
    for one in _dependencies(chart):
        if (repository := str(one.get("repository"))).startswith("file://"):
            yield one.get("name"), (chart / repository.removeprefix("file://")).resolve()


def _unpack(chart: Path) -> None:
    for archive in list(chart.glob("charts/*.tgz")):
        with tarfile.open(archive) as packed:
            packed.extractall(archive.parent, filter="data")
        archive.unlink()
    for path in chart.glob("charts/*/Chart.yaml"):
        _unpack(path.parent)


def _dependencies(chart: Path, suffix: str = ".yaml") -> list[Json]:
    listed = merged(*(read_mapping(chart / f"{name}{suffix}") for name in ("requirements", "Chart"))).get(
        "dependencies"
    )
    return [one for one in listed if isinstance(one, dict)] if isinstance(listed, list) else []


def _subcharts(chart: Path) -> Iterator[tuple[str, Path]]:
    """Each under the key of its values."""
    for path in sorted(chart.glob("charts/*/Chart.yaml")):
        name = str(read_mapping(path).get("name"))
        for key in [str(one.get("alias") or name) for one in _dependencies(chart) if one.get("name") == name] or [name]:
            yield key, path.parent


def _subchart_values(chart: Path) -> Json:
    return {key: merged(_subchart_values(path), read_mapping(path / "values.yaml")) for key, path in _subcharts(chart)}


def _templates(chart: Path) -> Iterator[str]:
    return (path.read_text(errors="replace") for path in chart.glob("templates/**/*") if path.is_file())


def _mentioned(chart: Path, prefix: Steps) -> Iterator[Steps]:
    for text in _templates(chart):
        for found in _VALUE_IN_TEMPLATE.findall(text):
            steps = tuple(found.split(".")[1:])
            yield steps if steps[0] == "global" else (*prefix, *steps)
    for key, path in _subcharts(chart):
        yield from _mentioned(path, (*prefix, key))
