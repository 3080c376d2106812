"""The names that Kubernetes gives to a workload's pods."""

import re
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from sizewright.domain.pods import ObjectKey

# A generated name is its prefix, cut to this length, plus five random characters.
PREFIX_LIMIT = 58
_RANDOM = "[bcdfghjklmnpqrstvwxz2456789]{5}"
# A template hash spells a 32-bit number, so fewer than 4 digits all but never occur. Words such as "db" and "bff" do.
_HASH = ("[456789bcdf]", 4, 10)
_SCHEDULED_MINUTE = ("[0-9]", 8, 8)
_INDEX_DIGITS = 6


class NameRule(NamedTuple):
    """Literal text, then a regular expression that both Python and Prometheus read."""

    stem: str
    tail: str

    def matches(self, pod: str) -> bool:
        return pod.startswith(self.stem) and _compiled(self.tail).fullmatch(pod, len(self.stem)) is not None


@dataclass(frozen=True, slots=True)
class PodScope:
    """The pods to ask Prometheus about for one workload. Its size does not grow with their number."""

    namespace: str
    rules: tuple[NameRule, ...]
    # Series that are expected at any one time, which sizes the requests.
    width: int = field(default=1, compare=False)

    def matches(self, pod: str) -> bool:
        return any(rule.matches(pod) for rule in self.rules)


def name_rules(owner: ObjectKey) -> tuple[NameRule, ...]:
    """A custom kind is taken to name its pods as a Deployment does."""
    kind, name = owner
    if kind == "StatefulSet":
        return (NameRule(f"{name}-", "(?:0|[1-9][0-9]{0,4})"),)
    if kind in ("DaemonSet", "ReplicaSet", "ReplicationController"):
        return (_generated(name),)
    if kind == "Job":
        return _generated(name), *_indexed(name)
    if kind == "CronJob":
        return _through_child(name, *_SCHEDULED_MINUTE), NameRule(f"{name}-", f"[0-9]{{8}}-[0-9]+-{_RANDOM}")
    return (_through_child(name, *_HASH),)


def parent_name(child: ObjectKey) -> str | None:
    """The name of the workload that made a ReplicaSet or a Job, if its own name shows one."""
    alphabet, least, most = _SCHEDULED_MINUTE if child.kind == "Job" else _HASH
    parent, _, suffix = child.name.rpartition("-")
    return parent if _compiled(f"{alphabet}{{{least},{most}}}").fullmatch(suffix) else None


def _generated(name: str) -> NameRule:
    return NameRule(f"{name}-"[:PREFIX_LIMIT], _RANDOM)


def _through_child(name: str, alphabet: str, least: int, most: int) -> NameRule:
    room = PREFIX_LIMIT - len(name) - 1
    if room <= 0:
        return _generated(name)
    forms = [f"{alphabet}{{{least},{min(most, room - 1)}}}-"] if room > least else []
    if room <= most:
        forms.append(f"{alphabet}{{{room}}}")
    return NameRule(f"{name}-", f"(?:{'|'.join(forms)}){_RANDOM}")


def _indexed(job: str) -> list[NameRule]:
    """The job's name is cut, so that the index survives."""
    if len(job) + _INDEX_DIGITS + 2 <= PREFIX_LIMIT:
        return [NameRule(f"{job}-", f"[0-9]{{1,{_INDEX_DIGITS}}}-{_RANDOM}")]
    return [
        NameRule(f"{job[: PREFIX_LIMIT - digits - 2]}-", f"[0-9]{{{digits}}}-{_RANDOM}")
        for digits in range(1, _INDEX_DIGITS + 1)
    ]


@lru_cache(maxsize=256)
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern)
