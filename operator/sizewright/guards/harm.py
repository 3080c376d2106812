"""The class of harm of each change, and the form that evidence for one takes."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from sizewright.api.steps import Harm
from sizewright.api.values import COUNTS, LIMIT, REQUEST, TARGET, Key, Values
from sizewright.base.errors import Reason
from sizewright.base.units import CPU, MEMORY
from sizewright.domain.advice import Case
from sizewright.domain.decision import Plan
from sizewright.domain.pods import PodShape
from sizewright.domain.scaling import SAME_POINT, point_of
from sizewright.usage.profile import Profile

# By field and resource. A new limit is a cut, and so is a later scaling point.
_OF_A_CUT = {
    (REQUEST, CPU): Harm.CROWDS,
    (REQUEST, MEMORY): Harm.CROWDS,
    (LIMIT, CPU): Harm.STALLS,
    (LIMIT, MEMORY): Harm.KILLS,
    (TARGET, CPU): Harm.STALLS,
    **{key[:2]: Harm.STALLS for key in COUNTS},
}


def harm_of_a_cut(key: Key) -> Harm:
    return _OF_A_CUT.get(key[:2], Harm.NONE)


def harm_of(key: Key, before: tuple[Values, PodShape], after: tuple[Values, PodShape]) -> Harm:
    old, new = before[0].get(key), after[0].get(key)
    if key.field == TARGET:
        is_later = 0 < point_of(key, old, before[1]) < point_of(key, new, after[1]) * SAME_POINT
        return harm_of_a_cut(key) if is_later else Harm.NONE
    if key.is_cut(old, new):
        return harm_of_a_cut(key)
    return Harm.MULTIPLIES if key in COUNTS and (new or 0) > (old or 0) else Harm.NONE


class Bound(NamedTuple):
    """As far as some evidence lets a value be cut."""

    # The least that it may be, or for a target its highest scaling point. None for a limit that may not be added.
    value: float | None
    reason: Reason
    # To follow the name of the container, or the word "it".
    why: str
    # Time or a key lifts it, so the saving behind it only waits.
    waits: bool = False
    # A key asks for it, so it binds the plain formula too.
    is_asked: bool = False
    # Usage calls for it, so a request that equals its limit rises to it.
    is_need: bool = False


Evidence = Callable[[Case, Profile, Plan, Key], Iterable[Bound]]
