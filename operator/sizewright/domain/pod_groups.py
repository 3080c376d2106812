"""Pods without a lasting owner, taken as one workload because they share the values of some labels."""

import os.path
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from sizewright.api.objects import API_VERSION, POD_GROUP, TargetRef, short_hash
from sizewright.base.groups import grouped_by
from sizewright.domain.podnames import NameRule

# Their pods have a workload of their own.
LASTING_KINDS = frozenset(
    {"Deployment", "ReplicaSet", "StatefulSet", "DaemonSet", "CronJob", "ReplicationController", "Rollout"}
)
_MOST_PREFIXES = 16
# A part of a name that differs from run to run: a number, a hash, or what generateName adds.
_PASSING = re.compile(r".*\d.*|[bcdfghjklmnpqrstvwxz]{5}")
# Airflow and GitLab end a name with this many random characters, which may all be letters.
_RANDOM_LENGTH = 8


@dataclass(frozen=True)
class PodGroup:
    labels: Mapping[str, str]
    # Those that are there, and those that the store knows by their labels.
    members: frozenset[str]
    # For how long the store has had such labels.
    labelled_seconds: int = 0
    # For the runs before that: the forms of its pods' names, and those of the other groups.
    forms: tuple[NameRule, ...] = ()
    rival_forms: tuple[NameRule, ...] = ()
    # Two pods whose requests differ, where that is not one lasting change.
    unlike: tuple[str, ...] = ()

    def resembles(self, pod: str) -> bool:
        return any(one.matches(pod) for one in self.forms) and not any(one.matches(pod) for one in self.rival_forms)

    @cached_property
    def name_rules(self) -> tuple[NameRule, ...]:
        """A few prefixes, however many members it has. They stay the same from run to run, and so does the cache."""
        alike = grouped_by(self.members, lambda name: name.partition("-")[0])
        alike = alike if len(alike) <= _MOST_PREFIXES else grouped_by(self.members, lambda name: name[0])
        prefixes = (os.path.commonprefix(names) for names in alike.values())  # noqa: RUF071
        stems = {one[: one.rfind("-") + 1] or one for one in prefixes} | {one.stem for one in self.forms}
        widest = (one for one in stems if not any(one.startswith(other) for other in stems - {one}))
        return tuple(sorted(NameRule(one, ".*") for one in widest))

    @property
    def allowlist(self) -> str:
        return f"give kube-state-metrics --metric-labels-allowlist=pods=[{','.join(self.labels)}]"


def group_ref(namespace: str, labels: Mapping[str, str]) -> TargetRef:
    """The hash keeps groups apart whose labels differ only in their keys, or in what a name cannot hold."""
    pairs = sorted(labels.items())
    words = re.sub(r"[^a-z0-9]+", "-", "-".join(value for _, value in pairs).lower())[:50].strip("-")
    name = f"{words}-{short_hash(repr(pairs))[:5]}"
    return TargetRef(api_version=API_VERSION, kind=POD_GROUP, namespace=namespace, name=name)


def name_forms(pods: Iterable[str], labels: Mapping[str, str]) -> tuple[NameRule, ...]:
    lasting = set(re.findall(r"[a-z0-9]+", " ".join(labels.values()).lower()))
    return tuple(sorted({_form(pod, lasting) for pod in pods}))


def _form(pod: str, lasting: set[str]) -> NameRule:
    first, *rest = parts = pod.split("-")
    # GitLab puts the number of the project into the name.
    passing = [
        bool(_PASSING.fullmatch(one)) and one not in lasting and key != "project" for key, one in pairwise(parts)
    ]
    if rest and len(rest[-1]) == _RANDOM_LENGTH:
        passing[-1] = True
    if not any(passing):
        return NameRule(pod, "")
    fixed = passing.index(True)
    patterns = ("[a-z0-9]+" if passes else one.replace(".", "[.]") for one, passes in zip(rest, passing, strict=True))
    return NameRule("-".join([first, *rest[:fixed], ""]), "-".join([*patterns][fixed:]))
