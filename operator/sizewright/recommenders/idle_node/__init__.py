"""IdleNode: a node that can be drained, and that holds no pods of its own or hardly any load."""

from dataclasses import replace

import numpy as np

from sizewright.base.units import CPU, MEMORY, MINUTE, SIZED, plural, to_usage
from sizewright.config.keys import IdleNodeKeys
from sizewright.domain.history import METRIC_NAMES, Series, percentile, pooled
from sizewright.domain.idle import Candidate, Consumers, Gauge, IdleRecommender, InUse, Unused

_PODS = 'kube_pod_info{created_by_kind!~"DaemonSet|Node"$labels}'
_USED = Gauge(f"count by (node) (max_over_time({_PODS}[$step]))", ("node",))
_WATCHED = Gauge('count by (node) (max_over_time(kube_pod_info{node!=""$labels}[$step]))', ("node",))
_CONTAINERS = 'container!="",container!="POD"$labels'
_SUMS = {
    (CPU, "use"): f"rate({METRIC_NAMES[CPU]}{{{_CONTAINERS}}}[$step])",
    (MEMORY, "use"): f"max_over_time({METRIC_NAMES[MEMORY]}{{{_CONTAINERS}}}[$step])",
    **{
        (one, "request"): f'max_over_time(kube_pod_container_resource_requests{{resource="{one}"$labels}}[$step])'
        for one in SIZED
    },
}


def _judge(candidate: Candidate, keys: IdleNodeKeys, users: Consumers) -> InUse | Unused:
    name = candidate.ref.name
    node, pods = users.node(name)
    own = [pod for pod in pods if not pod.belongs_to_node]
    limits = {
        (CPU, "use"): keys.cpu_usage_utilization,
        (MEMORY, "use"): keys.memory_usage_utilization,
        (CPU, "request"): keys.cpu_request_utilization,
        (MEMORY, "request"): keys.memory_request_utilization,
    }
    if own and not any(limits.values()):
        return InUse(f"it runs {plural(len(own), 'pod')} besides those of DaemonSets")
    if pin := users.pin(name):
        return InUse(f"it cannot be drained, since it {pin.words}")
    if volume := next((one for one in users.local_volumes(node) if one.claim), None):
        return InUse(f"it holds the data of {volume.ref}")
    if not own:
        if daemon := users.dedicated_to(name):
            pod = f"{daemon.namespace}/{daemon.name}"
            return InUse(f"it may be there for pod {pod}, since the nodes with other pods run none like it")
        used, watched = (users.history(gauge).get((name,)) for gauge in (_USED, _WATCHED))
        return Unused("it runs no pods but those of DaemonSets", used, watched)
    figures, seen = [], []
    for (resource, verb), limit in limits.items():
        if limit:
            # A container has several series where it is scraped twice, or has restarted.
            each = f"max by (node, namespace, pod, container) ({_SUMS[resource, verb]})"
            series = users.history(Gauge(f"sum by (node) ({each})", ("node",), 10 * MINUTE)).get((name,))
            if not series or series.end < users.now or not node.allocatable.get(resource):
                return InUse(f"Prometheus does not show the {resource} that its pods {verb}, under the label node")
            rank = keys.cpu_percentile if resource == CPU else keys.memory_percentile
            # A load that has only just come is in no percentile yet.
            level = max(percentile(pooled([series]), rank), float(series.values[-1]))
            share = level / to_usage(resource, node.allocatable[resource])
            if share > limit:
                return InUse(f"its pods {verb} {share:.0%} of its {resource}, which is more than {limit:.0%}")
            figures.append(f"{verb} {share:.0%} of its {resource}")
            seen.append(series)
    why = f"its pods {' and '.join(figures)}, and the other nodes have room for them"
    return Unused(why, watched=_overlap(seen), state="so little load")


def _overlap(each: list[Series]) -> Series:
    """With a gap wherever any of them has one."""
    return replace(each[0], values=np.sum([one.at(each[0].times) for one in each], axis=0))


IDLE_NODE = IdleRecommender(kind="Node", keys=IdleNodeKeys, judge=_judge)
