"""Translates queries from the usual names of metrics and labels into a store's own, and the labels of replies back."""

import difflib
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Self

from sizewright.base.errors import InputError, Reason
from sizewright.prom.metrics import LABELS, METRICS, OBJECT_LABELS

# The kubelet and kube-state-metrics often reach a store by different roads. No query mixes their metrics.
KUBELET, STATE = FAMILIES = ("container_*", "kube_*")
# Hence a query must put spaces around the operators - and /.
NAME = r"[A-Za-z_][\w./-]*"
_PLAIN = re.compile(r"[A-Za-z_]\w*", re.ASCII)
# A string is matched whole, so that nothing within it is taken for a name.
_TOKEN = re.compile(rf'"(?:[^"\\]|\\.)*"|(?P<name>{NAME})(?P<brace>\{{?)', re.ASCII)


@dataclass(frozen=True)
class Names:
    """From the usual name to the store's."""

    metrics: Mapping[str, str] = field(default_factory=dict)
    # For each family of metrics.
    labels: Mapping[str, Mapping[str, str]] = field(default_factory=dict)

    @classmethod
    def of(cls, metrics: Mapping[str, str], labels: Mapping[str, str]) -> Self:
        """A label may be written FAMILY:NAME. Raises InputError for a name that no query has."""
        by_family: dict[str, dict[str, str]] = {family: {} for family in FAMILIES}
        for usual in metrics:
            _check(usual, METRICS, "--prometheus-metric-name")
        for written in sorted(labels, key=lambda one: ":" in one):
            family, _, usual = written.rpartition(":")
            if family not in ("", *FAMILIES):
                raise _invalid(f"--prometheus-label-name: the part before the colon must be {KUBELET} or {STATE}")
            _check(usual, LABELS, "--prometheus-label-name")
            for one in [family] if family else FAMILIES:
                by_family[one][usual] = labels[written]
        if any(len(set(one.values())) < len(one) for one in (metrics, *by_family.values())):
            raise _invalid("--prometheus-metric-name and --prometheus-label-name cannot give two things the same name")
        return cls(metrics, by_family)

    def metric(self, usual: str) -> str:
        return self.metrics.get(usual, usual)

    def labels_in(self, promql: str) -> Mapping[str, str]:
        """The mapping for the family that a query reads."""
        metric = next((name for token in _TOKEN.finditer(promql) if (name := token["name"]) in METRICS), "")
        return self.labels.get(STATE if metric.startswith("kube_") else KUBELET, {})

    def outgoing(self, promql: str, *, quotes_labels: bool = True) -> str:
        """Prometheus 3 wants a label with dots in quotes, and older versions of VictoriaMetrics want it bare."""
        labels = self.labels_in(promql)

        def translated(token: re.Match[str]) -> str:
            name, brace = token["name"], token["brace"]
            if name is None:
                return token[0]
            if name in METRICS:
                if _PLAIN.fullmatch(name := self.metric(name)):
                    return name + brace
                return f'{{__name__="{name}"{"," if brace else "}"}'
            if _PLAIN.fullmatch(name := labels.get(name, name)):
                return name + brace
            return f'"{name}"' if quotes_labels else re.sub(r"[/-]", r"\\\g<0>", name)

        return _TOKEN.sub(translated, promql)


def restore(labels: dict[str, str], mapping: Mapping[str, str]) -> None:
    """Gives a series the usual labels, in place."""
    if mapping:
        theirs = {usual: labels.pop(own, None) for usual, own in mapping.items()}
        for usual, value in theirs.items():
            # What the store has under the usual name means something else, such as the collector's pod.
            labels.pop(usual, None)
            if value is not None:
                labels[usual] = value
    # Azure ignores case, and may answer in any.
    for name in OBJECT_LABELS:
        if name in labels:
            labels[name] = labels[name].lower()


def _check(name: str, known: Collection[str], flag: str) -> None:
    if name not in known:
        hint = "".join(f"; did you mean {one}?" for one in difflib.get_close_matches(name, known, n=1))
        raise _invalid(f"{flag} takes USUAL=YOURS, and Sizewright reads nothing called {name}{hint}")


def _invalid(message: str) -> InputError:
    return InputError(Reason.INVALID_SETTING, message)
