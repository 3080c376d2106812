"""Where the advice stops short of what usage asks for: each value's heading, and the saving that waits."""

from sizewright.api.recommendation import Recommendation
from sizewright.api.steps import Harm
from sizewright.api.totals import TotalSaving, money
from sizewright.api.values import TARGET, Key
from sizewright.base.errors import Reason

_HOLDS = (
    *(Reason.DEATHS, Reason.SHORT_RUNS, Reason.SLOW_START, Reason.LIMIT_KEPT, Reason.WHOLE_CORES),
    *(Reason.WAITING, Reason.LEFT_ALONE, Reason.HELD),
)
_TWO_WAYS = (
    "The memory stays, since its limit would fall too. Set qos: may-change to cut only the request, or "
    "mem-limit: request to cut both."
)
_HARMS = {
    Harm.CROWDS: "could slow or evict a pod, but only on a busy node",
    Harm.MULTIPLIES: "runs more pods",
    Harm.STALLS: "could stall a pod",
    Harm.KILLS: "could kill a pod",
}


def headings(one: Recommendation) -> dict[Key, str]:
    return {step.value: step.heading for step in one.status.steps or () if step.heading}


def heading_lines(one: Recommendation) -> list[str]:
    if not (found := headings(one)):
        return []
    waiting = one.saving and one.saving.waiting
    more = f", which would save {money(waiting.monthly, waiting.currency)} more a month" if waiting else ""
    goals = ", ".join(f"{_words(key)} {value}" for key, value in found.items())
    if keeps_memory(one):
        return [f"Needs {goals}{more}. {_TWO_WAYS}"]
    return [f"Heading for {goals}{more}."]


def holding_lines(one: Recommendation) -> list[str]:
    """Why values stay as they are."""
    return [f"{note.reason}: {note.message}" for note in one.notes if note.reason in _HOLDS and not note.is_objection]


def harm_lines(one: Recommendation) -> list[str]:
    steps = one.status.steps or ()
    return [f"The change of {_words(step.value)} {_HARMS[step.harm]}" for step in steps if step.harm in _HARMS]


def keeps_memory(one: Recommendation) -> bool:
    return any(note.reason == Reason.MEMORY_KEPT for note in one.notes)


def waiting_line(waiting: TotalSaving) -> str:
    return f"Not in that saving, since it needs a later step or another setting: {waiting.describe()}."


def _words(key: Key) -> str:
    return f"{key.container} {key.setting}{' target' * (key.field == TARGET)}".strip()
