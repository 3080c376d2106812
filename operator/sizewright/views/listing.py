"""Prints Recommendations in each output format."""

import csv
import sys
from collections.abc import Callable

from sizewright.api.recommendation import RecommendationList, by_workload
from sizewright.base.documents import to_yaml
from sizewright.base.units import format_time
from sizewright.views.ranking import Ranking
from sizewright.views.risk import risks
from sizewright.views.rows import Row, change_rows, is_ready, remarks
from sizewright.views.steps import headings
from sizewright.views.table import print_table
from sizewright.views.terminal import as_cell, print_json


def _print_json(results: RecommendationList, ranking: Ranking) -> None:
    print_json(ranking.applied_to(results).to_json())


def _print_yaml(results: RecommendationList, ranking: Ranking) -> None:
    sys.stdout.write(to_yaml(ranking.applied_to(results).to_json()))


def _print_csv(results: RecommendationList, ranking: Ranking) -> None:
    """A workload's saving is in its first row alone, so that the column can be summed."""
    writer, groups = csv.writer(sys.stdout, lineterminator="\n"), by_workload(results.recommendations)
    counted = {id(group[0]): group for group in groups}
    header = ["namespace", "kind", "name", "type", *Row._fields, "ready", "remarks", "safe", "verdict", "risks"]
    writer.writerow(
        [
            *header,
            "group",
            "saving_cores",
            "saving_gib",
            "saving_monthly",
            "heading",
            "waiting_monthly",
            "as_of",
            "cluster",
        ]
    )
    for one in ranking.applied_to(results).recommendations:
        target, saving = one.spec.target_ref, one.saving if id(one) in counted else None
        about = [
            str(is_ready(one)),
            " ".join(dict.fromkeys(reason for reason, _ in remarks(one))),
            str(one.is_safe),
            one.verdict.reason,
            "; ".join(risk.label for risk in risks(counted.get(id(one), [one]))),
            ranking.group_of(one) if ranking.group_by else "",
        ]
        figures = (
            [
                f"{value:z.{places}f}"
                for value, places in ((saving.cpu_cores, 3), (saving.memory_gib, 3), (saving.monthly, 2))
            ]
            if saving
            else []
        )
        waiting = f"{saving.waiting.monthly:z.2f}" if saving and saving.waiting else ""
        as_of = format_time(one.status.last_update_time.timestamp()) if one.status.last_update_time else ""
        goals = {(key.container, key.setting): value for key, value in headings(one).items()}
        for row in change_rows(one) or [Row("", "", "", one.status.summary or "")]:
            cells = [target.namespace, target.kind, target.name, one.spec.type, *row, *about]
            last = goals.get(row[:2], ""), waiting, as_of, as_cell(one.cluster or "".join(results.clusters))
            writer.writerow([*map(as_cell, cells), *(figures or [""] * 3), *last])
            figures, waiting = [], ""


PRINTERS: dict[str, Callable[[RecommendationList, Ranking], None]] = {
    "table": print_table,
    "json": _print_json,
    "yaml": _print_yaml,
    "csv": _print_csv,
}
