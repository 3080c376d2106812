"""Prints Recommendations in each output format."""

import csv
import sys
from collections.abc import Callable, Sequence

import orjson

from sizewright.cli.rows import Row, changes, is_ready, remarks
from sizewright.cli.table import print_table
from sizewright.model.api import Json
from sizewright.model.recommendation import Recommendation
from sizewright.model.yamltext import to_yaml


def _as_list(recommendations: Sequence[Recommendation]) -> Json:
    return {"apiVersion": "v1", "kind": "List", "items": [one.to_json() for one in recommendations]}


def _print_json(recommendations: Sequence[Recommendation]) -> None:
    sys.stdout.buffer.write(
        orjson.dumps(_as_list(recommendations), option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE)
    )


def _print_yaml(recommendations: Sequence[Recommendation]) -> None:
    sys.stdout.write(to_yaml(_as_list(recommendations)))


def _print_csv(recommendations: Sequence[Recommendation]) -> None:
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(["namespace", "kind", "name", "type", *Row._fields, "ready", "remarks"])
    for one in recommendations:
        target = one.spec.target_ref
        reasons = " ".join(dict.fromkeys(reason for reason, _ in remarks(one)))
        for row in changes(one) or [Row("", "", "", "")]:
            cells = [target.namespace, target.kind, target.name, one.spec.type, *row, str(is_ready(one)), reasons]
            # A spreadsheet would run such a cell as a formula.
            writer.writerow(f"'{cell}" if cell.startswith(("=", "+", "-", "@", "\t", "\r")) else cell for cell in cells)


PRINTERS: dict[str, Callable[[Sequence[Recommendation]], None]] = {
    "table": print_table,
    "json": _print_json,
    "yaml": _print_yaml,
    "csv": _print_csv,
}
