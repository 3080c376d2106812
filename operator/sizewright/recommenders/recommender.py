"""What the engine needs to know of a type of advice."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from sizewright.api.proposal import Setting
from sizewright.config.layers import Config
from sizewright.domain.advice import Advice, Case, Signal
from sizewright.usage.profile import Profile


@dataclass(frozen=True, kw_only=True)
class Recommender:
    # Whether it takes only kinds with a scale subresource.
    needs_scale: bool
    # In the order in which they are read.
    signals: Callable[[Config], tuple[Signal, ...]]
    # Raises NoAdviceError where no history could lead to advice, so that none is fetched.
    screen: Callable[[Case], object] = lambda case: None
    # Whatever it leaves open, the engine passes through the guards.
    advise: Callable[[Case, Profile], Advice]
    # Its counts are those of a published formula, so the evidence for them decides only the verdict.
    shows_formula: bool = False
    # The other numbers that a number is computed from. Their keys bear on it too.
    rests_on: Mapping[Setting, tuple[Setting, ...]] = field(default_factory=dict)
