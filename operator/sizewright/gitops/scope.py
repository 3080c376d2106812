"""Which files of a repository an export reads, which it may change, and which a program writes."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path

from pathspec import GitIgnoreSpec

from sizewright.gitops.manifests import git_top
from sizewright.gitops.repo_file import FILE_NAME, RepoFile

_SCRIPT = re.compile(r"(?i)(gnu)?makefile|justfile|taskfile.*|.*\.(mk|sh|bash|py|just)")
_ASSIGNMENT = re.compile(r"""(?m)^\s*(?:export )?(\w+)\s*[:?]?=\s*["']?([\w./-]+)["']?\s*$""")
_VARIABLE = re.compile(r"\$+[({]?(\w+)[)}]?")
_PATH = r"""["']?([\w./$(){}-]+)"""
_OUTPUTS = re.compile(
    rf"""(?:(?<![-=>])>>?\s*|\b(?:jsonnet\b.* (?:-m|--multi)|tee|tk export)\s+"""
    rf"""|\s(?:-o|--out(?:put)?(?:-dir|-file)?)[ =]+){_PATH}"""
    rf"""|(?:open|Path)\({_PATH}["'](?:,\s*["']w|\)\.write_)"""
)
_RENDERED = re.compile(r"(?m)^# Source: [\w.-]+/(?:charts|templates)/|^ +tanka\.dev/environment:")


class Patterns:
    """As in .gitignore, from one directory."""

    def __init__(self, base: Path, lines: Iterable[str]) -> None:
        self._base = base
        self._spec = GitIgnoreSpec.from_lines(re.sub(r"^(!?)\./", r"\1/", line) for line in lines)

    def verdict(self, path: Path) -> bool | None:
        """None where no pattern speaks of it."""
        if not path.is_relative_to(self._base):
            return None
        return self._spec.check_file(path.relative_to(self._base).as_posix()).include


def lines_of(path: Path) -> list[str]:
    return path.read_text(errors="replace").splitlines() if path.is_file() else []


class Scope:
    def __init__(self, base: Path, settings: RepoFile | None = None, cluster: str | None = None) -> None:
        self.base, self.settings, self.cluster = base, settings or RepoFile(), cluster
        own = self.settings
        self._ignored, self._included, self._generated = (
            Patterns(base, lines) for lines in (own.ignore, own.include or ["*"], own.generated)
        )
        self._written: dict[Path, list[tuple[Patterns, str]]] = {}

    def ignores(self, path: Path) -> bool:
        return bool(self._ignored.verdict(path))

    def includes(self, path: Path) -> bool:
        return not self.settings.include or bool(self._included.verdict(path))

    def directories(self, *, of_others: bool) -> list[Path]:
        clusters = self.settings.clusters.items()
        return [
            (self.base / one).resolve() for name, own in clusters for one in own if (name != self.cluster) == of_others
        ]

    def why_frozen(self, path: Path, text: str) -> str | None:
        if not self.includes(path):
            return f"is not under include in {FILE_NAME}"
        if (stated := self._generated.verdict(path)) is not None:
            return f"is generated, as {FILE_NAME} says" if stated else None
        signs = (sign for home in path.parents for patterns, sign in self._writers(home) if patterns.verdict(path))
        sign = next(signs, None) or ("it has the marks of a rendering" if _RENDERED.search(text) else None)
        return sign and f"is generated, since {sign}; change its source"

    @cached_property
    def _top(self) -> Path:
        return git_top(self.base) or self.base

    def _writers(self, home: Path) -> list[tuple[Patterns, str]]:
        if home not in self._written:
            self._written[home] = list(_written_from(home)) if home.is_relative_to(self._top) else []
        return self._written[home]


def _written_from(home: Path) -> Iterator[tuple[Patterns, str]]:
    """What the files in and just below a directory say of the files under it."""
    marked = (line.split() for line in lines_of(home / ".gitattributes"))
    patterns = [words[0] for words in marked if {"linguist-generated", "linguist-generated=true"} & set(words)]
    yield Patterns(home, patterns), ".gitattributes says so"
    for path in sorted((*home.glob("*"), *home.glob("*/*"), *home.glob(".github/workflows/*"))):
        name = path.relative_to(home).as_posix()
        if path.suffix in (".jsonnet", ".cue", ".dhall", ".pkl") and path.stem != "kustomization":
            yield Patterns(home, [f"{path.stem}.{end}" for end in ("yaml", "yml", "json")]), f"{name} is its source"
        elif _SCRIPT.fullmatch(path.name) or path.parent.name == "workflows":
            outputs = list(_outputs("\n".join(lines_of(path))))
            for base in {home, path.parent} if outputs else ():
                yield Patterns(base, outputs), f"{name} writes it"


def _outputs(script: str) -> Iterator[str]:
    known = dict(_ASSIGNMENT.findall(script))
    rules = re.findall(r"(?m)^([\w./%-]+\.(?:ya?ml|json)) *:[^=]", script)
    for text in (*(found[1] or found[2] for found in _OUTPUTS.finditer(re.sub(r"(?m)^\s*#.*", "", script))), *rules):
        directory, _, name = _VARIABLE.sub(lambda one: known.get(one[1], "*"), text).rstrip("/").rpartition("/")
        # A script that makes a new directory for each name only lays out files that people then keep.
        if "*" not in directory and not text.startswith("/") and (directory or "*" not in name) and name.strip("."):
            yield f"/{Path(directory, name.replace('%', '*')).as_posix()}"
