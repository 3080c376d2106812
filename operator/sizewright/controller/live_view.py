"""The workloads that have advice, as they are now. Between two looks it reads only what has changed."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from sizewright.api.objects import Json, TargetRef, is_policy
from sizewright.base.errors import SizewrightError
from sizewright.base.groups import grouped
from sizewright.domain.flagger import CANARY, PRIMARY, paired
from sizewright.domain.pods import Pod
from sizewright.domain.policies import Policies
from sizewright.domain.vpa import Vpa
from sizewright.domain.workload import Workload
from sizewright.kube.client import KubeClient, KubeError, Resource
from sizewright.kube.cluster_view import HPAS, LIMIT_RANGES, NAMESPACES, PODS, SCALED_OBJECTS, VPAS
from sizewright.kube.discovery import Discovery, Kind
from sizewright.kube.mirror import Key, Mirror
from sizewright.kube.parse_autoscalers import parse_autoscaler, parse_scaled_object
from sizewright.kube.parse_endings import container_reports
from sizewright.kube.parse_objects import parse_namespace
from sizewright.kube.parse_pods import parse_pod
from sizewright.kube.parse_policies import parse_limit_range, parse_vpa
from sizewright.kube.parse_workloads import parse_workload, with_template

T = TypeVar("T")
# What a look does not need of the thousands of workloads that it keeps.
_UNUSED: Any = {"labels": {}, "constraints": None}


@dataclass
class LiveView:
    client: KubeClient
    # None for all.
    namespace: str | None
    _mirrors: dict[Resource, Mirror[Any]] = field(default_factory=dict)
    _read: dict[Resource, dict[Key, Any] | None] = field(default_factory=dict)

    def begin(self) -> None:
        """Each kind is read once in a look, and is forgotten after a look that did not ask for it."""
        self._mirrors = {resource: one for resource, one in self._mirrors.items() if resource in self._read}
        self._read, self._discovery = {}, Discovery(self.client)

    def workloads(self, refs: Iterable[TargetRef]) -> Iterator[Workload]:
        """Each with its autoscaler, and without pods."""
        listed = self._mirrored(HPAS, parse_autoscaler) or {}
        hpas = {(home, key): one for (home, _), (key, one) in listed.items()}
        # A ScaledObject knows more than its HPA.
        scaled = (self._mirrored(SCALED_OBJECTS, parse_scaled_object) or {}).items()
        hpas |= {(home, one[0]): one[1] for (home, _), one in scaled if one}
        for ref in refs:
            if workload := (alike := self._of_kind(ref.api_version, ref.kind)).get((ref.namespace, ref.name)):
                if workload.owners and (original := alike.get((ref.namespace, ref.name.removesuffix(PRIMARY)))):
                    workload = paired([original, workload])[-1]
                if source := workload.template_from:
                    workload = with_template(
                        workload, self._of_kind("apps/v1", "Deployment").get((ref.namespace, source))
                    )
                hpa = hpas.get((ref.namespace, workload.key))
                yield replace(workload, autoscaler=hpa) if hpa else workload

    def served_vpas(self) -> list[tuple[str, Vpa]]:
        return [(home, one) for (home, _), one in (self._mirrored(VPAS, parse_vpa) or {}).items() if one.is_served]

    def dead_pods(self) -> dict[str, list[Pod]]:
        """By namespace, those whose status tells of a death."""
        return grouped((pod.namespace, pod) for pod in (self._mirrored(PODS, _if_dead) or {}).values() if pod)

    def policies(self, names: Iterable[str]) -> dict[str, Policies]:
        ranges = self._mirrored(LIMIT_RANGES, parse_limit_range)
        rules = grouped((home, rule) for (home, _), own in sorted((ranges or {}).items()) for rule in own)
        keys, unreadable = self._namespace_keys(), {LIMIT_RANGES.plural: ""} if ranges is None else {}
        return {
            name: Policies(rules.get(name, []), annotations=keys.get(name), unreadable=unreadable) for name in names
        }

    def _namespace_keys(self) -> dict[str, dict[str, str]]:
        if self.namespace is None:
            return {one.name: one.annotations for one in (self._mirrored(NAMESPACES, parse_namespace) or {}).values()}
        try:
            raw = self.client.get(NAMESPACES.path(name=self.namespace))
        except KubeError as error:
            if error.status != 403:
                raise
            return {}
        return {self.namespace: parse_namespace(raw).annotations} if raw else {}

    def _of_kind(self, api_version: str, name: str) -> dict[Key, Workload]:
        try:
            kind = self._discovery.kind(api_version, name)
        except SizewrightError:
            return {}
        return self._mirrored(kind.resource, lambda raw: _slim(kind, raw)) or {}

    def _mirrored(self, resource: Resource, reduce: Callable[[Json], T]) -> dict[Key, T] | None:
        """None where it may not be listed."""
        if resource not in self._read:
            mirror = self._mirrors.setdefault(resource, Mirror(self.client, resource.path(self.namespace), reduce))
            try:
                self._read[resource] = mirror.refreshed() if self._discovery.serves(resource) else {}
            except KubeError as error:
                if error.status != 403:
                    raise
                self._read[resource] = None
        return self._read[resource]


def _slim(kind: Kind, raw: Json) -> Workload:
    workload = parse_workload(kind, raw)
    policy = {k: v for k, v in workload.annotations.items() if is_policy(k)}
    owners = tuple(one for one in workload.owners if one.kind == CANARY)
    return replace(workload, annotations=policy, owners=owners, **_UNUSED)


def _if_dead(raw: Json) -> Pod | None:
    status = raw.get("status") or {}
    has_ended = (
        one.get("restartCount") or "terminated" in (one.get("state") or {}) for one in container_reports(status)
    )
    pod = parse_pod(raw) if "reason" in status or any(has_ended) else None
    return pod if pod and (pod.oom_kills or pod.deaths) else None
