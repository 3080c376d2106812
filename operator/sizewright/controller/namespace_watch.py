"""Starts a rule early when the namespaces that it selects have changed."""

import logging
import math
from collections.abc import Callable, Hashable, Sequence

from sizewright.base.units import HOUR
from sizewright.domain.rule import Rule
from sizewright.kube.client import KubeClient
from sizewright.kube.cluster_view import NAMESPACES
from sizewright.kube.mirror import Mirror
from sizewright.kube.parse_objects import parse_namespace

logger = logging.getLogger(__name__)

# Some clusters make a namespace for every pull request.
_PAUSE_FOR_NEW_SECONDS = HOUR


class NamespaceWatch:
    def __init__(self, client: KubeClient, start_run: Callable[[tuple[str, str]], None]) -> None:
        self._mirror, self._start_run = Mirror(client, NAMESPACES.path(), parse_namespace), start_run
        # By each rule and its generation: whether it selected each namespace, and when new ones last started it.
        self._seen: dict[Hashable, tuple[dict[str, bool], float]] = {}

    def look(self, rules: Sequence[Rule], now: float) -> None:
        wide = [one for one in rules if one.reach is None and one.namespaces and one.period_seconds < math.inf]
        namespaces, seen = self._mirror.refreshed().values() if wide else (), self._seen
        self._seen = {}
        for rule in wide:
            assert rule.namespaces is not None
            key = rule.owner_key, rule.metadata.generation
            chosen = {
                one.name: not one.is_ignored and rule.namespaces.matches(one.name, one.labels) for one in namespaces
            }
            before, started_at = seen.get(key, (chosen, -math.inf))
            has_moved = any(before.get(name, taken) != taken for name, taken in chosen.items())
            has_grown = any(taken and name not in before for name, taken in chosen.items())
            if has_moved or (has_grown and now - started_at >= _PAUSE_FOR_NEW_SECONDS):
                logger.info("The namespaces of %s have changed, so it runs now", rule.metadata.qualified_name)
                self._start_run(rule.key)
                self._seen[key] = chosen, started_at if has_moved else now
            else:
                self._seen[key] = (
                    {name: taken for name, taken in chosen.items() if name in before or not taken},
                    started_at,
                )
