"""`--to`: brings a directory in line with the advice."""

from pathlib import Path

from sizewright.cli.export import layout
from sizewright.cli.export.change import Plan
from sizewright.cli.export.earlier import carry_over, in_force, read_earlier
from sizewright.cli.export.files import Update
from sizewright.cli.export.kustomize import render
from sizewright.model.documents import file_error


def updates(plan: Plan, directory: Path) -> tuple[Plan, list[Update]]:
    own = _own_files(directory)
    changes = [carry_over(change, read_earlier(change.advice, own)) for change in plan.changes]
    written, notes = {change.ref.identity: change for change in changes}, list(plan.notes)
    for asked, kept in zip(plan.changes, changes, strict=True):
        if asked.autoscaler and kept.autoscaler and asked.autoscaler["kind"] != kept.autoscaler["kind"]:
            notes.append(f"{kept.ref}: its exported HPA is in force, and stays in place of the VPA")
    for one in plan.left_out:
        if one.ref.identity not in written and in_force(earlier := read_earlier(one.advice, own)):
            written[one.ref.identity] = earlier
            notes.append(f"{one.ref}: its earlier export is in force, and stays")
    ordered = sorted(written.values(), key=lambda one: (one.ref.namespace, one.ref.name, one.ref.identity))
    wanted = {name: text.encode() for name, text in render(ordered, plan.namesakes()).items()}
    for name in (*wanted, "kustomization.yml", "Kustomization"):
        if name not in own and ((directory / name).exists() or (directory / name).is_symlink()):
            raise file_error(directory / name, "was not written by an export; give --to a directory of its own")
    # In this order the kustomization never names a file that is absent.
    names = [*wanted, *sorted(own.keys() - wanted.keys())]
    found = [
        Update(directory / name, own.get(name), wanted.get(name))
        for name in names
        if name not in own or own[name].replace(b"\r\n", b"\n") != wanted.get(name)
    ]
    return Plan(changes, plan.left_out, notes), found


def _own_files(directory: Path) -> dict[str, bytes]:
    try:
        paths = [path for path in directory.glob("*.yaml") if path.is_file() and not path.is_symlink()]
        return {path.name: content for path in paths if layout.is_marked(content := path.read_bytes())}
    except OSError as error:
        raise file_error(error.filename or directory, error.strerror or "cannot be read") from None
