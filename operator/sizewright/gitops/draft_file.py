"""`--init`: a first .sizewright.yaml, from what an export found."""

from collections.abc import Iterator
from pathlib import Path

import orjson

from sizewright.api.owners import Manager
from sizewright.gitops.churn import USUAL_MIN_CHANGE
from sizewright.gitops.exports import ExportPlan


def drafted(root: Path, plan: ExportPlan) -> str:
    return "\n".join(_lines(root, plan)) + "\n"


def _quoted(text: object) -> str:
    return orjson.dumps(str(text)).decode()


def _lines(root: Path, plan: ExportPlan) -> Iterator[str]:
    """What is a guess stays a comment."""
    yield "# What `sizewright export --edit .` cannot find out by itself."
    yield from ("export:", f"  minChange: {USUAL_MIN_CHANGE}")
    if any(one.is_elsewhere for one in plan.left_out):
        yield "  onlyHere: true # some workloads come from other repositories"
    yield from ("  # splitBy: team", "# ignore: [archive]", "# generated: [rendered]")
    homes = (one for pattern in ("clusters/*", "*/clusters/*") for one in root.glob(pattern) if one.is_dir())
    if len(clusters := sorted(homes)) > 1:
        yield from ("# Name each as your context, or give --cluster.", "# clusters:")
        yield from (f"#   {_quoted(one.name)}: {_quoted(one.relative_to(root).as_posix())}" for one in clusters)
    unplaced = (one.advice.status.evidence for one in plan.left_out if one.is_unplaced)
    owners = [own.owners or [] for own in unplaced if own]
    by_hand = {own[0].name: own[0] for own in owners if [one.manager for one in own] == [Manager.HELM]}
    yield from ["# releases:"] if by_hand else ()
    for name, one in sorted(by_hand.items()):
        home = f", namespace: {_quoted(one.namespace)}" if one.namespace else ""
        yield f"#   - {{name: {_quoted(name)}{home}, chart: DIRECTORY, values: [FILE]}}"
