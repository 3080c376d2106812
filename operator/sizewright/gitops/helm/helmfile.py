"""The releases of a helmfile, as the user's own `helmfile` reads them."""

import re
import shlex
import shutil
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import cached_property, partial
from pathlib import Path

from sizewright.api.objects import Json
from sizewright.base.paths import Named, Steps
from sizewright.gitops.helm.chart import ChartRef, merged
from sizewright.gitops.helm.spec import Parameter, ReleaseSpec, listed
from sizewright.gitops.manifests import ManifestFile, real, shown
from sizewright.gitops.places import UneditableError, value_at
from sizewright.gitops.workspace import Workspace

_ENTRY = re.compile(r"helmfile(\.ya?ml(\.gotmpl)?|\.d)")
_SOURCE = re.compile(r"(?m)^---\n#\s+Source: (.+)\n")
_HOOK_EVENT = re.compile(rb"(?<![\w./-])(prepare|cleanup)(?![\w./:-])")
_SECRETS = re.compile(rb"(?m)^( +)secrets: *\r?\n(?:\1 *(?:- [^:\n]+\.\w+[\"']? *|#.*)\r?\n)+")
# helmfile fetches every chart before it says anything. This helm fetches none.
_HELM = """\
#!/bin/sh
case "$1" in
version) exec {helm} "$@" ;;
pull | fetch)
    while [ $# -gt 0 ] && [ "$1" != --destination ] && [ "$1" != --untardir ]; do shift; done
    {mkdir} -p "$2/chart" && echo '{{apiVersion: v2, name: chart, version: 0.0.0}}' > "$2/chart/Chart.yaml" ;;
esac
"""


class Helmfiles:
    def __init__(self, work: Workspace) -> None:
        self._work, self._home = work, work.files.top or work.files.root
        self.notes: list[str] = []

    def releases(self) -> list[ReleaseSpec]:
        paths = self._entries
        found: list[tuple[str, Path, Path, Json, Json]] = []
        included = set[Path]()
        for entry in sorted(paths, key=lambda one: (len(one.parts), one)):
            for environment in () if entry in included else self._environments(entry):
                try:
                    states = self._build(entry, environment, {})
                except UneditableError as error:
                    self.notes.append(f"Not built: {error}")
                    continue
                included |= {path for path, _ in states}
                found += (
                    (environment, entry, path, state, one)
                    for path, state in states
                    for one in listed(state.get("releases"))
                    if _is_installed(one, state)
                )
        readers = Counter(
            one
            for _, _, path, _, release in found
            for one in {*_files(path, release), (path, release["name"], release.get("namespace"))}
        )
        return [self._spec(*one, readers, {each[0] for each in found}) for one in found]

    @cached_property
    def _entries(self) -> set[Path]:
        """One of another name is run with --file, unless it lies beside one that may include it."""
        files = self._work.files
        usual = {one for path in files.paths for one in (path, path.parent) if _ENTRY.fullmatch(one.name)}
        others = (one for one in files.sources() if not any(one.path.is_relative_to(own.parent) for own in usual))
        return usual | {one.path for one in others if _lists_releases(one)}

    def _is_foreign(self, entry: Path, environment: str, environments: set[str]) -> bool:
        """A cluster is an environment, or a helmfile that has its name or is listed for it."""
        scope = self._work.files.scope
        homes = scope.directories(of_others=False)
        own = {one for one in self._entries if one.stem == scope.cluster or any(map(one.is_relative_to, homes))}
        is_of_others = any(map(entry.is_relative_to, scope.directories(of_others=True)))
        if entry not in own and (is_of_others or entry.parent in {one.parent for one in own}):
            return True
        return scope.cluster in environments and environment != scope.cluster

    def _environments(self, entry: Path) -> list[str]:
        """All of them, since a file that two read must not change for one."""
        near = (one for one in self._work.files.paths if one.is_relative_to(entry.parent))
        texts = (one.read_text(errors="replace") for one in near)
        blocks = (
            found for text in texts for found in re.findall(r"(?m)^environments:.*\n((?:(?:[ #{].*)?\n)+)", f"{text}\n")
        )
        keys = [re.findall(r"(?m)^( +)[\"']?([\w.-]+)[\"']?:", block) for block in blocks]
        names = [name for own in keys for indent, name in own if indent == own[0][0]]
        return list(dict.fromkeys(names)) or ["default"]

    @cached_property
    def _programs(self) -> Path:
        """The only ones on its PATH, so that it can reach nothing."""
        if not (helm := shutil.which("helm")):
            raise UneditableError("a helmfile needs the program helm, which is not on PATH")
        sandbox, directory = self._work.sandbox, self._work.sandbox.new_directory()
        (directory / "helm").write_text(_HELM.format(helm=shlex.quote(helm), mkdir=shutil.which("mkdir")))
        (directory / "helm").chmod(0o700)
        shutil.copytree(self._home, directory / "copy", copy_function=_copy, ignore=sandbox.unwanted)
        return directory

    def _build(
        self, entry: Path, environment: str, contents: Mapping[Path, bytes], *more: str
    ) -> list[tuple[Path, Json]]:
        subject = f"{shown(entry)} for the environment {environment}"
        if not (program := shutil.which("helmfile")):
            raise UneditableError(f"{shown(entry)} needs the program helmfile, which is not on PATH")
        sandbox, home, copy = self._work.sandbox, self._programs, self._programs / "copy"
        flags = (
            f"--file={copy / entry.relative_to(self._home)}",
            f"--environment={environment}",
            f"--helm-binary={home / 'helm'}",
        )
        variables = {
            "PATH": str(home),
            "HELMFILE_CACHE_HOME": str(home / "cache"),
            "HELMFILE_UPGRADE_NOTICE_DISABLED": "1",
        }
        with sandbox.changed(
            {copy / path.relative_to(self._home): _without_hooks(own) for path, own in contents.items()}
        ):
            text = sandbox.run([program, *flags, "--quiet", "--skip-deps", "build", *more], subject, variables)
        _, *parts = _SOURCE.split(text)
        states = (
            (real(Path(path)), merged(*sandbox.parse(own, subject)))
            for path, own in zip(parts[::2], parts[1::2], strict=True)
        )
        return [(self._home / path.relative_to(copy), state) for path, state in states if path.is_relative_to(copy)]

    def _made_layers(self, entry: Path, environment: str, release: Json, contents: Mapping[Path, bytes]) -> list[Json]:
        states = self._build(entry, environment, contents, "--embed-values", f"--selector=name={release['name']}")
        found = (one for _, state in states for one in listed(state.get("releases")))
        own: Json = next(
            (one for one in found if all(one.get(key) == release.get(key) for key in ("name", "namespace"))), {}
        )
        return [merged(one) for one in listed(own.get("values"))]

    def _spec(
        self,
        environment: str,
        entry: Path,
        path: Path,
        state: Json,
        release: Json,
        readers: Counter[object],
        environments: set[str],
    ) -> ReleaseSpec:
        work, name, chart = self._work, str(release["name"]), str(release.get("chart"))
        title = f"release {name} in {shown(path)}" + f" for the environment {environment}" * (len(environments) > 1)
        directory = real(path.parent / chart) if (path.parent / chart / "Chart.yaml").is_file() else None
        opened = partial(work.charts.at, directory) if directory else partial(work.charts.find, _ref(release, state))
        spec = ReleaseSpec(
            title, name, str(release.get("namespace") or state.get("namespace") or ""), opened, directory=directory
        )
        spec.layers, spec.made_layers = (
            [*_files(path, release)],
            partial(self._made_layers, entry, environment, release),
        )
        spec.is_foreign = self._is_foreign(entry, environment, environments)
        spec.options = [f"--api-versions={one}" for own in (state, release) for one in listed(own.get("apiVersions"))]
        for key, flag in (("set", "--set"), ("setString", "--set-string")):
            given = (one for one in listed(release.get(key)) if "value" in one)
            spec.parameters += (Parameter(flag, one["name"], str(one["value"]).replace(",", "\\,")) for one in given)
        if release.keys() & {"strategicMergePatches", "jsonPatches", "transformers"}:
            spec.refuse(f"the patches of {title} may override its values; set them there")
        if target := next(self._places(path, release, readers), None):
            spec.file, spec.place = target
        else:
            spec.refuse(f"{title} has no values that are its own alone; give it a values file")
        return spec

    def _places(self, path: Path, release: Json, readers: Counter[object]) -> Iterator[tuple[Path, Steps]]:
        """The last of its values that nothing else reads, or else a new item after them."""
        values, source = listed(release.get("values")), self._work.files.read(path)
        entries = [
            (number, "releases", index)
            for number, document in enumerate(source.documents if source else ())
            for index, one in enumerate(listed(value_at(document, ("releases",))))
            if value_at(one, ("name",)) == release["name"]
            and value_at(one, ("namespace",)) in (None, release.get("namespace"))
        ]
        written = source and len(entries) == 1 and listed(value_at(source.documents, (*entries[0], "values")))
        is_own = isinstance(written, list) and readers[path, release["name"], release.get("namespace")] == 1
        for index, one in reversed(list(enumerate(values))):
            if isinstance(one, str) and readers[file := real(path.parent / one)] == 1 and self._work.files.read(file):
                yield file, ()
            elif is_own and written and len(written) == len(values) and isinstance(written[index], dict):
                yield path, (*entries[0], "values", index)
        if is_own:
            yield path, (*entries[0], "values", Named("sizewright"))


def _lists_releases(source: ManifestFile) -> bool:
    listings = (listed(value_at(one, ("releases",))) for one in source.documents)
    is_listed = any(value_at(one, ("name",)) and value_at(one, ("chart",)) for own in listings for one in own)
    return is_listed and not (source.path.name.startswith(".sizewright") or any(source.objects()))


def _files(path: Path, release: Json) -> list[Path]:
    paths = (real(path.parent / one) for one in listed(release.get("values")) if isinstance(one, str))
    return [one for one in paths if one.is_file()]


def _is_installed(release: Json, state: Json) -> bool:
    condition = tuple(str(release["condition"]).split(".")) if "condition" in release else None
    return release.get("installed") is not False and (
        not condition or bool(value_at(state, ("renderedvalues", *condition)))
    )


def _ref(release: Json, state: Json) -> ChartRef:
    (home, _, name), version = str(release.get("chart")).rpartition("/"), str(release.get("version") or "")
    alias, slash, rest = home.partition("/")
    known = next((one for one in listed(state.get("repositories")) if one.get("name") == alias), None)
    url = (
        f"{'oci://' * bool(known.get('oci'))}{known.get('url')}{slash}{rest}"
        if known
        else home * home.startswith("oci://")
    )
    return ChartRef(name, version, url)


def _without_hooks(content: bytes) -> bytes:
    """Nor a release's secrets, which need a key. Where they set a request, the build differs from the cluster."""
    content = _SECRETS.sub(b"", content) if b"releases:" in content else content
    return _HOOK_EVENT.sub(b"never", content) if b"events:" in content else content


def _copy(source: str, target: str) -> None:
    Path(target).write_bytes(_without_hooks(Path(source).read_bytes()))
