"""What a run needs from the process around it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from sizewright.kube.client import KubeClient
from sizewright.model.recommendation import AdoptionType, Recommendation
from sizewright.pipeline.defaults_file import DefaultsFile
from sizewright.prom.cache import HistoryCache
from sizewright.prom.client import PromClient


@dataclass(frozen=True)
class Services:
    """Lives as long as the process."""

    kube: KubeClient
    prom: PromClient
    cache: HistoryCache
    defaults: DefaultsFile = field(default_factory=DefaultsFile)


@dataclass(frozen=True, kw_only=True)
class RunOptions:
    now: int
    # The one namespace that selectors may see, or None for all.
    reach: str | None
    # What earlier runs stored, by name.
    previous: Mapping[str, Recommendation] = field(default_factory=dict)
    adoption_type: AdoptionType = AdoptionType.STATUS_AND_ANNOTATION
    # Read all history again instead of using the cache.
    fresh: bool = False
    # Raises CancelledError once the run is no longer wanted.
    checkpoint: Callable[[], None] = lambda: None
    # Told how many workloads are done, and how many there are.
    progress: Callable[[int, int], None] = lambda done, total: None
