"""Forms the groups of pods that a rule's selectors ask for, from the live pods and from those of past runs."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import dropwhile

from sizewright.api.analytics import ResourceSelector
from sizewright.api.objects import API_VERSION, POD_GROUP, changed
from sizewright.base.errors import SizewrightError
from sizewright.base.groups import grouped_by
from sizewright.base.units import DAY, HOUR, SIZED
from sizewright.domain.attribution import Attribution
from sizewright.domain.pod_groups import PodGroup, group_ref, name_forms
from sizewright.domain.pods import Pod, PodShape, Role
from sizewright.domain.rule import Rule
from sizewright.domain.workload import Workload
from sizewright.engine.selection import Selection, matching
from sizewright.kube.client import KubeError
from sizewright.kube.cluster_view import ClusterView
from sizewright.prom.owner_series import read_owners
from sizewright.prom.pod_labels import PastPod, read_labelled, read_shapes
from sizewright.prom.reader import Reader

_SAMPLED = 4


@dataclass
class _Runs:
    namespace: str
    labels: Mapping[str, str]
    live: list[Pod] = field(default_factory=list)
    # With the time at which each was first seen. The live ones may be among them.
    recorded: dict[str, int] = field(default_factory=dict)

    @property
    def newest_live(self) -> Pod | None:
        return max(self.live, key=lambda pod: (pod.created_at, pod.name), default=None)

    @cached_property
    def sample(self) -> list[str]:
        """From the oldest: some runs from all over the history, and the last ones."""
        # The store has the end of the hour, and a failed pod may stay for weeks.
        began = {name: at - HOUR for name, at in self.recorded.items()} | {
            pod.name: pod.created_at for pod in self.live
        }
        names = sorted(began, key=lambda name: (began[name], name))
        return names[:-_SAMPLED][:: len(names) // _SAMPLED + 1] + names[-_SAMPLED:]


def add_groups(cluster: ClusterView, reader: Reader, rule: Rule, selection: Selection, window: int) -> None:
    """A pod that two selectors would take belongs to the group of the first."""
    taken: set[tuple[str, str]] = set()
    for index, selector in selection.groupings.items():
        try:
            each = _runs(cluster, reader, rule, selection, selector, window, taken)
            groups = list(_workloads(each, reader, window))
            of_groups = changed(selector, api_version=API_VERSION, kind=POD_GROUP)
            selection.workloads |= {
                one.ref.identity: one for one in matching(cluster, rule, of_groups, groups, selection)
            }
        except SizewrightError as error:
            if isinstance(error, KubeError) and error.status in (0, 401):
                raise
            selection.problems[index] = error
        else:
            if not groups:
                keys = selector.group_pods_by or ()
                selection.warnings.append(
                    f"no pod without a lasting owner has the labels {', '.join(keys)}; for past runs, "
                    f"kube-state-metrics needs --metric-labels-allowlist=pods=[{','.join(keys)}]"
                )


def _runs(
    cluster: ClusterView,
    reader: Reader,
    rule: Rule,
    selection: Selection,
    selector: ResourceSelector,
    window: int,
    taken: set[tuple[str, str]],
) -> list[_Runs]:
    keys, pods = sorted(set(selector.group_pods_by or ())), cluster.pods(rule.scope)
    every = {pod.namespace for pod in pods} | set(cluster.namespace_names()) if rule.scope is None else rule.scope
    past = read_labelled(reader, every, keys, window) if every else {}
    live = grouped_by((pod for pod in pods if all(map(pod.labels.get, keys))), lambda pod: pod.namespace)
    namespaces = sorted({*past, *live})
    selection.recorded |= read_owners(reader, [one for one in namespaces if one not in selection.recorded], window)
    found: dict[tuple[str, ...], _Runs] = {}
    for namespace, around in cluster.surroundings(namespaces).items():
        owners = Attribution(
            workloads=(), pods=around.pods, listed=around.owners, recorded=selection.recorded[namespace]
        )
        there, recorded = {pod.name: pod for pod in live.get(namespace, ())}, past.get(namespace, {})
        for name in {*there, *recorded}:
            if (namespace, name) in taken or owners.has_lasting_owner(name):
                continue
            taken.add((namespace, name))
            pod: Pod | PastPod = there.get(name) or recorded[name]
            labels = {key: pod.labels[key] for key in keys}
            if (runs := found.get(identity := (namespace, *labels.values()))) is None:
                runs = found[identity] = _Runs(namespace, labels)
            runs.live += [there[name]] if name in there else []
            runs.recorded |= {name: recorded[name].seen_at} if name in recorded else {}
    return [found[identity] for identity in sorted(found)]


def _workloads(each: Sequence[_Runs], reader: Reader, window: int) -> Iterator[Workload]:
    live = {(pod.namespace, pod.name): pod.shape for one in each for pod in one.live}
    shapes = live | read_shapes(
        reader, {(one.namespace, name) for one in each for name in one.sample} - {*live}, window
    )
    forms = [name_forms(one.sample, one.labels) for one in each]
    labelled = reader.now - min((min(one.recorded.values()) for one in each if one.recorded), default=reader.now)
    for index, runs in enumerate(each):
        known = {name: shape for name in runs.sample if (shape := shapes.get((runs.namespace, name)))}
        members = frozenset({*runs.recorded, *(pod.name for pod in runs.live)})
        group = PodGroup(runs.labels, members, labelled if runs.recorded else 0, unlike=_unlike(known))
        if group.labelled_seconds < window - DAY:
            others = (forms[n] for n, one in enumerate(each) if n != index and one.namespace == runs.namespace)
            group = replace(group, forms=forms[index], rival_forms=tuple({form for own in others for form in own}))
        shared = set.intersection(*(set(pod.labels.items()) for pod in runs.live)) if runs.live else set()
        newest = runs.newest_live
        yield Workload(
            group_ref(runs.namespace, runs.labels),
            labels={**dict(sorted(shared)), **runs.labels},
            template=_template(newest.shape if newest else None, known.get(runs.sample[-1])),
            template_path=(),
            group=group,
        )


def _unlike(runs: dict[str, PodShape]) -> tuple[str, ...]:
    """The newest run gives today's values. They are the group's if it is not alone, and they replaced all others."""
    requests = {
        name: {
            one.name: [one.effective_requests.get(each) for each in SIZED]
            for one in shape.containers
            if one.role is Role.APP
        }
        for name, shape in reversed(runs.items())
        if any(one.effective_requests for one in shape.containers)
    }
    newest = next(iter(requests), "")
    earlier = list(dropwhile(lambda name: requests[name] == requests[newest], requests))
    is_change = len(requests) - len(earlier) > 1 and all(requests[name] != requests[newest] for name in earlier)
    return (newest, earlier[0]) if earlier and not is_change else ()


def _template(live: PodShape | None, newer: PodShape | None) -> PodShape | None:
    """The values of the newest run. Images are left out, since each run may have another."""
    if live is None:
        return newer
    containers = []
    for one in live.containers:
        values = (newer.container(one.name) if newer else None) or one
        containers.append(replace(one, requests=values.requests, limits=values.limits, image=""))
    return replace(live, containers=tuple(containers))
