"""Finds the selected workloads and pods that hold GPUs, and has IdleGPU judge each."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

from sizewright.api.analytics import IdleType
from sizewright.api.evidence import Evidence
from sizewright.api.objects import TargetRef, changed
from sizewright.assess.prices import node_rates
from sizewright.base.groups import grouped_by
from sizewright.config.defaults import Configs, Defaults
from sizewright.domain.attribution import Controllers
from sizewright.domain.cluster import GPU, workload_of
from sizewright.domain.gpus import GpuHolder, gpus_of
from sizewright.domain.idle import Candidate
from sizewright.domain.pod_groups import LASTING_KINDS
from sizewright.domain.pods import Pod, pod_requests
from sizewright.domain.prices import NodePrices, UnitPrices
from sizewright.domain.workload import Workload
from sizewright.engine.billing import node_prices
from sizewright.engine.drafts import Draft, Drafter
from sizewright.engine.idleness import idle_status
from sizewright.engine.selection import Selection, build_targets, matching
from sizewright.kube.cluster_view import ClusterView
from sizewright.prom.failures import PromError
from sizewright.prom.gpus import read_devices
from sizewright.prom.owner_series import read_owners
from sizewright.prom.reader import Reader
from sizewright.recommenders.idle_gpu import GRACE_SECONDS, Verdict, judge

# With its pods that hold GPUs, and whether the pod of a name is or was its own.
_Holder = tuple[Workload, Sequence[Pod], Callable[[str], bool]]


def judge_gpus(
    cluster: ClusterView, selection: Selection, configs: Configs, reader: Reader, drafter: Drafter, defaults: Defaults
) -> Iterator[Draft]:
    holding = [pod for pod in cluster.pods(drafter.rule.scope) if pod.active and pod.node and gpus_of(pod.shape)]
    if not holding:
        return
    keys, namespaces, outage = configs.of(None).common, sorted({pod.namespace for pod in holding}), None
    try:
        devices = read_devices(reader, window := keys.idle_length + GRACE_SECONDS)
        recorded = read_owners(reader, namespaces, window)
        prices = node_prices(cluster, defaults, reader.client, reader.now)
    except PromError as error:
        devices, recorded, prices, outage = {}, {}, NodePrices(), error
    units = prices.units(cluster.nodes.values(), UnitPrices.of(keys))
    for workload, pods, owns in _holders(cluster, selection, drafter, holding, recorded):
        ref = workload.ref
        if not drafter.options.takes(ref.identity):
            continue
        hourly = {pod.name: price for pod in pods if (price := _price(cluster, prices, units, pod))}
        own = [one for one in devices.get(ref.namespace, ()) if owns(one.pod)]
        holder = GpuHolder(pods, hourly, units.currency)
        found, evidence = Verdict(outage) if outage else judge(holder, own, keys.idle_length, reader.now)
        candidate = Candidate(ref=ref, uid=workload.uid, labels=workload.labels)
        status = idle_status(candidate, found, drafter.status(IdleType.GPU, ref), keys.idle_length, reader.now)
        status = changed(status, evidence=Evidence(gpus=evidence)) if evidence else status
        yield drafter.draft(IdleType.GPU, workload, status, found)


def _holders(
    cluster: ClusterView,
    selection: Selection,
    drafter: Drafter,
    holding: Sequence[Pod],
    recorded: Mapping[str, Controllers],
) -> Iterator[_Holder]:
    """A pod that no selected workload stands for is judged by itself, where a selector takes pods."""
    left = grouped_by(holding, lambda pod: pod.namespace)
    workloads = [one for one in selection.workloads.values() if one.ref.namespace in left]
    around = cluster.surroundings(left, with_chains=True)
    targets = build_targets(workloads, around, cluster.policies(left), recorded)
    selected = grouped_by(workloads, lambda one: one.ref.namespace)
    keys = {namespace: {one.key for one in own} for namespace, own in selected.items()}
    for workload, attribution in ((one.workload, one.attribution) for one in targets):
        namespace, names = workload.ref.namespace, {pod.name for pod in workload.pods}
        pods = [pod for pod in left[namespace] if pod.name in names]
        if pods and not attribution.stand_in(workload, keys[namespace]):
            left[namespace] = [pod for pod in left[namespace] if pod.name not in names]
            selection.candidates[workload.ref.identity] = Candidate(ref=workload.ref, labels=workload.labels)
            yield workload, pods, partial(attribution.owns, workload)
    loose = {
        TargetRef(api_version="v1", kind="Pod", namespace=namespace, name=pod.name): pod
        for namespace, pods in left.items()
        for pod in pods
        if workload_of(pod).kind not in LASTING_KINDS
    }
    candidates = [Candidate(ref=ref, labels=pod.labels) for ref, pod in loose.items()]
    for selector in selection.single_pods:
        for one in matching(cluster, drafter.rule, selector, candidates, selection, must_exist=False):
            if one.ref.identity not in selection.candidates:
                selection.candidates[one.ref.identity] = one
                yield Workload(one.ref, labels=one.labels), [loose[one.ref]], {one.ref.name}.__contains__


def _price(cluster: ClusterView, prices: NodePrices, units: UnitPrices, pod: Pod) -> float | None:
    """Of one of its GPUs. The keys price a node by its size, and so know of no GPU."""
    node = cluster.nodes.get(pod.node)
    if not (node and prices.source and (price := prices.of(node, units))):
        return None
    rates = node_rates(node, price, units)
    return max(rates.get(name, 0) for name in pod_requests(pod.shape) if GPU.fullmatch(name))
