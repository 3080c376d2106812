"""The last lines of a table: the pods that its advice does not cover."""

from sizewright.api.coverage import Coverage
from sizewright.views.terminal import wrapped


def coverage_lines(coverage: Coverage | None) -> list[str]:
    whole, *gaps = coverage.describe() if coverage else [""]
    return ["", wrapped(whole, ""), *map(wrapped, gaps)] if whole else []
