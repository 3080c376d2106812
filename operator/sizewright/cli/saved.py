"""Reads Recommendations that `recommend` or kubectl printed."""

from pathlib import Path

from pydantic import ValidationError

from sizewright.model.analytics import describe_invalid
from sizewright.model.api import Json
from sizewright.model.capacity import NodeEstimate
from sizewright.model.documents import file_error, parse_documents, read_text, unpack
from sizewright.model.recommendation import Recommendation
from sizewright.model.results import Results

# Several times the output for 5,000 workloads.
_MAX_BYTES = 512 * 2**20


def read_large(path: Path) -> list[object]:
    return parse_documents(read_text(path, max_bytes=_MAX_BYTES), path)


def holds_results(documents: list[object]) -> bool:
    return any(raw.get("kind") == "Recommendation" for raw in unpack(documents, "the file"))


def results_in(documents: list[object], path: Path) -> Results:
    objects = unpack(documents, path)
    if not documents or (objects and not holds_results(documents)):
        raise file_error(path, "holds no object with kind: Recommendation")
    estimates: list[Json] = [one["nodes"] for one in documents if isinstance(one, dict) and "nodes" in one]
    recommendations, place = [], "nodes"
    try:
        nodes = NodeEstimate.model_validate(estimates[0]) if len(estimates) == 1 else None
        for number, raw in enumerate(objects, start=1):
            place = f"object {number}"
            if raw.get("kind") == "Recommendation":
                recommendations.append(Recommendation.model_validate(raw))
    except ValidationError as error:
        raise file_error(path, f"{place}: {describe_invalid(error)}") from None
    return Results(recommendations, nodes)
