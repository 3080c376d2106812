"""Prints Recommendations in each output format."""

import csv
import sys
from collections.abc import Callable

import orjson

from sizewright.cli.rows import Row, changes, is_ready, remarks
from sizewright.cli.table import print_table
from sizewright.model.results import Results
from sizewright.model.yamltext import to_yaml


def _print_json(results: Results) -> None:
    sys.stdout.buffer.write(orjson.dumps(results.to_json(), option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE))


def _print_yaml(results: Results) -> None:
    sys.stdout.write(to_yaml(results.to_json()))


def _print_csv(results: Results) -> None:
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(["namespace", "kind", "name", "type", *Row._fields, "ready", "remarks"])
    for one in results.recommendations:
        target = one.spec.target_ref
        reasons = " ".join(dict.fromkeys(reason for reason, _ in remarks(one)))
        for row in changes(one) or [Row("", "", "", "")]:
            cells = [target.namespace, target.kind, target.name, one.spec.type, *row, str(is_ready(one)), reasons]
            # A spreadsheet would run such a cell as a formula.
            writer.writerow(f"'{cell}" if cell.startswith(("=", "+", "-", "@", "\t", "\r")) else cell for cell in cells)


PRINTERS: dict[str, Callable[[Results], None]] = {
    "table": print_table,
    "json": _print_json,
    "yaml": _print_yaml,
    "csv": _print_csv,
}
