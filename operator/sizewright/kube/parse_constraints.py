"""Reduces what a pod or a template says about where it may run."""

from collections.abc import Iterator, Mapping

from sizewright.api.objects import Json
from sizewright.api.selectors import Match
from sizewright.domain.constraints import (
    ANY_ADDRESS,
    DEFAULT_SCHEDULER,
    VOLUME_TOPOLOGY,
    Constraints,
    HostPort,
    NodeTerm,
    PodTerm,
    Selector,
    Spread,
    Toleration,
)

_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
# Controllers add these to pods. A changed template gets a value that no running pod has.
_REVISION_LABELS = ("pod-template-hash", "controller-revision-hash", "rollouts-pod-template-hash")
_NEXT_REVISION = "(next)"
# The scheduler checks the zone, the attach limit or the exclusive use of these.
_PLACED_VOLUMES = frozenset(
    {"persistentVolumeClaim", "ephemeral", "awsElasticBlockStore", "gcePersistentDisk", "azureDisk"}
    | {"cinder", "iscsi", "rbd", "portworxVolume", "vsphereVolume"}
)


def parse_constraints(pod_or_template: Json) -> Constraints:
    spec = pod_or_template.get("spec") or {}
    affinity = spec.get("affinity") or {}
    near, apart = ((affinity.get(kind) or {}).get(_REQUIRED) or () for kind in ("podAffinity", "podAntiAffinity"))
    spreads = [
        one for one in spec.get("topologySpreadConstraints") or () if one.get("whenUnsatisfiable") != "ScheduleAnyway"
    ]
    labels = (pod_or_template.get("metadata") or {}).get("labels") or {}
    for term in (*near, *apart, *spreads):
        keys = (*(term.get("matchLabelKeys") or ()), *(term.get("mismatchLabelKeys") or ()))
        labels = {key: _NEXT_REVISION for key in keys if key in _REVISION_LABELS} | labels
    nodes = (affinity.get("nodeAffinity") or {}).get(_REQUIRED)
    return Constraints(
        labels=labels,
        priority_class=spec.get("priorityClassName") or "",
        scheduler=spec.get("schedulerName") or DEFAULT_SCHEDULER,
        node_name=spec.get("nodeName") or "",
        node_selector=_equalities(spec.get("nodeSelector")),
        node_terms=None if nodes is None else tuple(map(_node_term, nodes.get("nodeSelectorTerms") or ())),
        tolerations=tuple(map(_toleration, spec.get("tolerations") or ())),
        affinity=tuple(_pod_term(term, labels) for term in near),
        anti_affinity=tuple(_pod_term(term, labels) for term in apart),
        spreads=tuple(_spread(spread, labels) for spread in spreads),
        host_network=bool(spec.get("hostNetwork")),
        host_ports=tuple(_host_ports(spec)),
        unmodelled=tuple(_unmodelled(spec)),
    )


def _equalities(labels: Json | None) -> Selector:
    return tuple(Match(key, "In", (value,)) for key, value in (labels or {}).items())


def _expressions(raw: list[Json] | None) -> Selector:
    return tuple(
        Match(one.get("key", ""), one.get("operator", ""), tuple(one.get("values") or ())) for one in raw or ()
    )


def parse_label_selector(raw: Json | None) -> Selector | None:
    return None if raw is None else _equalities(raw.get("matchLabels")) + _expressions(raw.get("matchExpressions"))


def _pod_selector(term: Json, labels: Mapping[str, str]) -> Selector | None:
    selector = parse_label_selector(term.get("labelSelector"))
    if selector is None:
        return None
    return selector + tuple(
        Match(key, operator, (labels[key],))
        for name, operator in (("matchLabelKeys", "In"), ("mismatchLabelKeys", "NotIn"))
        for key in term.get(name) or ()
        if key in labels
    )


def _node_term(raw: Json) -> NodeTerm:
    return NodeTerm(_expressions(raw.get("matchExpressions")), _expressions(raw.get("matchFields")))


def _toleration(raw: Json) -> Toleration:
    value = None if raw.get("operator") == "Exists" else raw.get("value") or ""
    return Toleration(raw.get("key") or "", value, raw.get("effect") or "")


def _pod_term(raw: Json, labels: Mapping[str, str]) -> PodTerm:
    return PodTerm(
        selector=_pod_selector(raw, labels),
        topology_key=raw.get("topologyKey", ""),
        namespaces=tuple(raw.get("namespaces") or ()),
        namespace_selector=parse_label_selector(raw.get("namespaceSelector")),
    )


def _spread(raw: Json, labels: Mapping[str, str]) -> Spread:
    return Spread(
        selector=_pod_selector(raw, labels),
        topology_key=raw.get("topologyKey", ""),
        max_skew=raw.get("maxSkew", 1),
        min_domains=raw.get("minDomains") or 1,
        honours_affinity=raw.get("nodeAffinityPolicy") != "Ignore",
        honours_taints=raw.get("nodeTaintsPolicy") == "Honor",
    )


def _host_ports(spec: Json) -> Iterator[HostPort]:
    sidecars = (one for one in spec.get("initContainers") or () if one.get("restartPolicy") == "Always")
    for container in (*sidecars, *(spec.get("containers") or ())):
        for port in container.get("ports") or ():
            # On the host's network this default is filled in for pods, but not for templates.
            if number := port.get("hostPort") or (spec.get("hostNetwork") and port.get("containerPort")):
                yield HostPort(number, port.get("protocol") or "TCP", port.get("hostIP") or ANY_ADDRESS)


def _unmodelled(spec: Json) -> Iterator[str]:
    if any(not _PLACED_VOLUMES.isdisjoint(volume) for volume in spec.get("volumes") or ()):
        yield VOLUME_TOPOLOGY
    if spec.get("resourceClaims"):
        yield "resource claims"
    if spec.get("schedulingGates"):
        yield "scheduling gates"
    # Admission merges a RuntimeClass into the pod, which also gets its priority then.
    if spec.get("runtimeClassName") and "priority" not in spec:
        yield "a RuntimeClass"
