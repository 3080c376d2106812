"""`--split-by` and `--patches`: a patch and a summary for each team, which apply without the others."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from sizewright.api.bill import NO_GROUP
from sizewright.api.objects import short_hash
from sizewright.api.recommendation import Recommendation
from sizewright.base.documents import file_error
from sizewright.gitops.exports import ExportPlan
from sizewright.gitops.manifests import git_top, real
from sizewright.gitops.updates import Update

_MARK = b"<!-- Written by `sizewright export`, which replaces or removes this file and its patch. -->\n"


def split(plan: ExportPlan, by: str | None) -> dict[str, ExportPlan]:
    """By a name that suits a file and a branch. Each part still knows the others' workloads."""

    def team(one: Recommendation) -> str:
        name = one.group(by) if by else "all"
        plain = re.sub(r"[^\w-]+", "-", name, flags=re.ASCII).strip("-")[:80]
        is_plain = re.fullmatch(r"\w[\w-]{0,62}(\.(?!lock$)[\w-]{1,62}){0,9}", name, re.ASCII)
        return "unassigned" if name == NO_GROUP else name if is_plain else f"{plain or 'team'}-{short_hash(name)}"

    everything = [*(one.advice for one in plan.exports), *(one.advice for one in plan.left_out)]
    parts = {}
    for name in sorted(set(map(team, everything))):
        others = [one for one in everything if team(one) != name]
        foreign = tuple(f"{one.spec.target_ref}: " for one in others)
        parts[name] = replace(
            plan,
            exports=[one for one in plan.exports if team(one.advice) == name],
            left_out=[one for one in plan.left_out if team(one.advice) == name],
            notes=[one for one in plan.notes if not one.startswith(foreign)],
            untouched=[*plan.untouched, *others],
        )
    return parts


def patch_files(directory: Path, root: Path, teams: Mapping[str, tuple[str, Sequence[Update]]]) -> Iterator[Update]:
    """Those of an earlier run go, so that a job does not propose them again."""
    root = real(root if root.is_dir() or not root.exists() else root.parent)
    here = Path.cwd() if root.is_relative_to(Path.cwd()) else root
    top = git_top(root) or here
    earlier = {path.stem for path in directory.glob("*.md") if path.is_file() and path.read_bytes().endswith(_MARK)}
    changed = {name: own for name, own in teams.items() if own[1]}
    for name in sorted(earlier | changed.keys()):
        summary, patch = directory / f"{name}.md", directory / f"{name}.patch"
        if name not in earlier and (taken := next(filter(Path.exists, (summary, patch)), None)):
            raise file_error(taken, "was not written by an export; give --patches a directory of its own")
        if name in changed:
            text, updates = changed[name]
            yield Update(patch, None, b"".join(_git_diff(one, top) for one in updates))
            yield Update(summary, None, text.encode() + b"\n" + _MARK)
        else:
            yield from (Update(path, path.read_bytes(), None) for path in (summary, patch) if path.is_file())


def _git_diff(update: Update, top: Path) -> bytes:
    name = os.fsencode(Path(os.path.relpath(real(update.path), top)).as_posix())
    mode = (
        b"new file mode 100644\n" if update.before is None else b"deleted file mode 100644\n" * (update.after is None)
    )
    # Git ends a name with a tab where it has a space.
    old, new = (side + name + b"\t" * (b" " in name) for side in (b"a/", b"b/"))
    return b"diff --git a/%s b/%s\n%s%s" % (name, name, mode, update.diff(old, new))
