"""The configuration of each workload: the defaults that match it, under the Analytics' own keys."""

from sizewright.model.analytics import AnalyticsSpec
from sizewright.model.config import Config, resolve_config
from sizewright.model.defaults import Defaults
from sizewright.model.errors import InputError
from sizewright.model.reasons import Reason
from sizewright.model.workload import Workload


class Configs:
    """Raises InputError for a bad key. Workloads under the same defaults share one Config."""

    def __init__(self, spec: AnalyticsSpec, defaults: Defaults) -> None:
        self._spec = spec
        self._defaults = defaults
        self._resolved: dict[tuple[int, ...], Config] = {}
        self.unknown_keys = self._resolve(defaults.matching(None)).unknown_keys

    def of(self, workload: Workload) -> Config:
        return self._resolve(self._defaults.matching(workload.ref))

    def _resolve(self, entries: tuple[int, ...]) -> Config:
        if entries not in self._resolved:
            own = self._spec.config or {}
            try:
                self._resolved[entries] = resolve_config(self._spec.type, [*self._defaults.layers(entries), own])
            except InputError as error:
                resolve_config(self._spec.type, [own])
                # The spec is sound by itself, so an edit of the file may mend this, and the run is retried.
                raise InputError(Reason.INVALID_SETTING, f"with the defaults file, {error}") from None
        return self._resolved[entries]
