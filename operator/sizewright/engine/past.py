"""Runs whose window ends in the past, while the API server shows only today."""

from dataclasses import replace

from sizewright.base.errors import Reason, SizewrightError
from sizewright.base.units import format_time
from sizewright.domain.advice import Case


def objection(until: int) -> SizewrightError:
    return SizewrightError(
        Reason.PAST_WINDOW,
        f"its history ends at {format_time(until)} (--until), and usage or kills since then are left out; "
        "today's values, pods and cluster are what it is compared with",
    )


def in_the_past(case: Case) -> Case:
    """Today's pods stay, since they show the containers and the present values. What befell them later does not."""
    return replace(case.as_of(case.now), is_past=True)
