"""Builds PromQL. Every name from the cluster passes through the escaping here."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from sizewright.model.durations import MINUTE
from sizewright.model.history import METRIC_NAMES
from sizewright.model.podnames import PodScope
from sizewright.model.quantities import CPU, MEMORY

# The empty name is the pod's own cgroup, and POD is its sandbox.
REAL_CONTAINERS = 'container!="",container!="POD"'
_SPECIAL = re.compile(r"[\\.+*?()|\[\]{}^$]")


@dataclass(frozen=True, slots=True)
class Signal:
    """A query for per-container series, with $pods and $window still to be filled in.

    None aggregates. Prometheus evaluates a bare range function several times faster, and the labels that it keeps
    show duplicate scrapes and mixed clusters.
    """

    expression: str
    step: int
    window: int
    # A maximum, which is also valid for the unfinished step that ends now.
    is_peak: bool = False
    # A counter, read sample by sample and turned into rates here.
    is_raw_counter: bool = False
    # Having no series is normal, and is remembered like any other result.
    is_optional: bool = False

    def query(self, matchers: str, window: int | None = None) -> str:
        return self.expression.replace("$window", f"{window or self.window}s").replace("$pods", matchers)


def rate_signal(metric: str, step: int, scrape_interval: int) -> Signal:
    # One interval more than the step counts every increase once; four survive a missed scrape.
    return Signal(f"rate({metric}{{$pods}}[$window])", step, max(step + scrape_interval, 4 * scrape_interval))


def peak_signal(metric: str, step: int) -> Signal:
    return Signal(f"max_over_time({metric}{{$pods}}[$window])", step, step, is_peak=True)


def cpu_signal(step: int, scrape_interval: int) -> Signal:
    return rate_signal(METRIC_NAMES[CPU], step, scrape_interval)


def memory_signal(step: int) -> Signal:
    return peak_signal(METRIC_NAMES[MEMORY], step)


# rate() spreads a three-minute job over its whole window, which would count idle time as usage.
BATCH_CPU = Signal(f"{METRIC_NAMES[CPU]}{{$pods}}[$window]", MINUTE, 10 * MINUTE, is_raw_counter=True)


def namespace_matchers(namespaces: Iterable[str], labels: Mapping[str, str]) -> str:
    names = sorted(set(namespaces))
    own = f"namespace={quote(names[0])}" if len(names) == 1 else f"namespace=~{quote(_any_of(names))}"
    return ",".join([own, *label_matchers(labels)])


def label_matchers(labels: Mapping[str, str]) -> list[str]:
    return [f"{name}={quote(value)}" for name, value in sorted(labels.items())]


def pod_matchers(scopes: Iterable[PodScope], labels: Mapping[str, str]) -> str:
    namespaces = set()
    stems = defaultdict(set)
    for scope in scopes:
        namespaces.add(scope.namespace)
        for rule in scope.rules:
            stems[rule.tail].add(rule.stem)
    pods = "|".join(f"(?:{_any_of(stems[tail])}){tail}" for tail in sorted(stems))
    return f"{namespace_matchers(namespaces, labels)},pod=~{quote(pods)},{REAL_CONTAINERS}"


def quote(text: str) -> str:
    # PromQL reads the escapes of JSON.
    return json.dumps(text, ensure_ascii=False)


def _any_of(texts: Iterable[str]) -> str:
    return "|".join(_SPECIAL.sub(r"\\\g<0>", text) for text in sorted(texts))
