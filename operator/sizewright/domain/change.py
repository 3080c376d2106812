"""What advice does to the objects in Git, as typed entries. Patches are made from it, and read back into it."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import orjson

from sizewright.api.evidence import Evidence
from sizewright.api.hpa_metrics import resource_target
from sizewright.api.objects import Json, TargetRef
from sizewright.api.proposal import Setting
from sizewright.api.recommendation import Recommendation
from sizewright.base.errors import InputError, Reason
from sizewright.base.paths import Named, Steps, leaves, patch_of
from sizewright.base.units import CPU, MEMORY, SIZED, format_amount, parse_quantity
from sizewright.domain.advice import Advice, ContainerAdvice
from sizewright.domain.pods import ObjectKey, Role
from sizewright.domain.tunables import NONE, Tunable, count_in, metrics_with, way_back
from sizewright.domain.workload import HPA, SCALED_OBJECT, Workload, can_wake, is_own_window

# Where each setting of a container lies under its `resources`.
RESOURCE_FIELDS = {
    Setting.CPU: ("requests", CPU),
    Setting.MEMORY: ("requests", MEMORY),
    Setting.CPU_LIMIT: ("limits", CPU),
    Setting.MEMORY_LIMIT: ("limits", MEMORY),
}
SETTING_AT = {place: setting for setting, place in RESOURCE_FIELDS.items()}

# None is an absent field.
Value = str | int | list[Json] | None


class ContainerRef(NamedTuple):
    name: str
    is_sidecar: bool = False


class Entry(NamedTuple):
    # The workload, or its autoscaler.
    object: ObjectKey
    container: ContainerRef | None
    field: Setting
    present: Value
    proposed: Value


@dataclass(frozen=True)
class Change:
    ref: TargetRef
    entries: tuple[Entry, ...] = ()
    replicas_path: Steps = ("spec", "replicas")
    pod_path: Steps = ("spec", "template", "spec")
    # The Deployment that holds the containers, where the workload does not.
    template_from: str | None = None

    @classmethod
    def of(cls, workload: Workload, advice: Advice) -> Self:
        entries = []
        # Setting the count of a workload under an HPA would fight the HPA.
        if advice.replicas is not None and workload.autoscaler is None:
            entries.append(Entry(workload.key, None, Setting.REPLICAS, workload.replicas, advice.replicas))
        for one in sorted(advice.containers, key=lambda one: one.present.role is not Role.APP):
            entries += _container_entries(workload, one)
        return cls(
            workload.ref,
            tuple(entries),
            workload.replicas_path,
            (*workload.template_path, "spec"),
            workload.template_from,
        )

    @classmethod
    def stored(cls, recommendation: Recommendation) -> Self:
        """Raises InputError where the stored patch sets anything else, as a hand-made one might."""
        status, ref = recommendation.status, recommendation.spec.target_ref
        try:
            change = cls.from_patch(
                ref, *(orjson.loads(text or "{}") for text in (status.recommended_info, status.current_info))
            )
            if source := status.evidence and status.evidence.template:
                pod = cls.from_patch(ref, *map(orjson.loads, (source.recommended_info, source.current_info)))
                containers = pod.only(lambda one: one.container).entries
                change = replace(change, entries=(*change.entries, *containers), template_from=source.name)
        except (ValueError, TypeError, KeyError):
            message = "status.recommendedInfo is not a patch of replicas, requests and limits"
            raise InputError(Reason.INVALID_FILE, f"{recommendation.metadata.name}: {message}") from None
        present, proposed = (
            status.evidence and status.evidence.autoscaler,
            status.proposal and status.proposal.effective_hpa,
        )
        if not (present and proposed):
            return change
        before: Json = present.to_json()
        after: Json = proposed.to_json()
        # Advice on requests moves the range only where the cut needs it.
        is_moved = present.max_replicas not in (None, proposed.max_replicas)
        ranges = (
            (Setting.MIN_REPLICAS, Setting.MAX_REPLICAS)
            if recommendation.spec.type.sizes_autoscaler
            else (Setting.MAX_REPLICAS,) * is_moved
        )
        spec = {field: after[field] for field in (*ranges, Setting.METRICS, Setting.CRONS) if field in after}
        if present.min_replicas == 0 and can_wake(present.triggers or ()):
            spec.pop(Setting.MIN_REPLICAS, None)
        if (
            Setting.CRONS not in spec
            and recommendation.spec.type.sizes_autoscaler
            and any(map(is_own_window, present.triggers or ()))
        ):
            spec[Setting.CRONS] = []
        return change.with_autoscaler(ObjectKey(present.kind or HPA, present.name), spec, before)

    @classmethod
    def reverting(cls, recommendation: Recommendation) -> Self:
        """Back to the values from before a regression. Those that a VPA sets go back through that VPA."""
        evidence, follow_up = recommendation.status.evidence or Evidence(), recommendation.follow_up
        change, back, present = cls.stored(recommendation), way_back(follow_up), follow_up.values
        key, entries = ObjectKey(change.ref.kind, change.ref.name), []
        sidecars = {one.container_name for one in evidence.containers or () if one.origin == "initContainers"}
        by_vpa = evidence.vpa.resources if evidence.vpa else {}
        for name, text in back.items():
            kind, resource, container = tunable = Tunable.parse(name)
            if tunable.is_of_container and resource in SIZED and resource not in by_vpa.get(container, ()):
                if text != NONE and tunable.amount(text) is None:
                    raise InputError(Reason.INVALID_FILE, f"{recommendation.metadata.name}: {name} was {text[:40]!r}")
                place = ContainerRef(container, container in sidecars), SETTING_AT[kind, resource]
                entries.append(Entry(key, *place, present.get(name), None if text == NONE else text))
        if (replicas := count_in(back, Setting.REPLICAS)) and (running := count_in(present, Setting.REPLICAS)):
            entries.append(Entry(key, None, Setting.REPLICAS, running, replicas))
        change = replace(change, entries=tuple(entries))
        if not (hpa := evidence.autoscaler) or all(Tunable.parse(name).is_of_container for name in back):
            return change
        today: Json = {one: count_in(present, one) for one in (Setting.MIN_REPLICAS, Setting.MAX_REPLICAS)}
        least, most = (count_in(back if count_in(back, one) is not None else present, one) or 0 for one in today)
        today[Setting.METRICS] = list(metrics_with(hpa.metrics or (), present))
        spec: Json = {
            Setting.MIN_REPLICAS: least,
            Setting.MAX_REPLICAS: max(least, most),
            Setting.METRICS: list(metrics_with(today[Setting.METRICS], back)),
        }
        if hpa.kind != SCALED_OBJECT and (proposal := recommendation.status.proposal) and proposal.effective_hpa:
            # A patch replaces the whole list, and the evidence has only the targets on CPU and memory.
            spec[Setting.METRICS] += [one for one in proposal.effective_hpa.metrics if not resource_target(one)]
        return change.with_autoscaler(ObjectKey(hpa.kind or HPA, hpa.name), spec, today)

    @classmethod
    def from_patch(cls, ref: TargetRef, patch: Json, undo: Json | None = None) -> Self:
        """Raises ValueError, TypeError or KeyError for a patch of anything but replicas, requests and limits."""
        change, before, entries = cls(ref), dict(leaves(undo or {})), []
        for path, value in leaves({**patch}):
            container = None
            match path:
                case (
                    *pod,
                    "containers" | "initContainers" as section,
                    Named(name),
                    "resources",
                    str(kind),
                    str(resource),
                ):
                    if value is not None or kind != "limits":
                        parse_quantity(str(value))
                    field, container = SETTING_AT[kind, resource], ContainerRef(name, section == "initContainers")
                    change = replace(change, pod_path=tuple(pod))
                case ("spec", *rest) if type(value) is int and all(isinstance(step, str) for step in rest):
                    field, change = Setting.REPLICAS, replace(change, replicas_path=path)
                case _:
                    raise ValueError(path)
            entries.append(Entry(ObjectKey(ref.kind, ref.name), container, field, before.get(path), value))
        return replace(change, entries=tuple(entries))

    def with_autoscaler(self, autoscaler: ObjectKey, spec: Mapping[Any, Value], present: Json | None = None) -> Self:
        added = (
            Entry(autoscaler, None, Setting(field), (present or {}).get(field), value) for field, value in spec.items()
        )
        return replace(self, entries=(*self.of_workload, *added))

    def by_object(self) -> list[Self]:
        """The change of the workload, and that of the Deployment which holds its template, if one does."""
        if self.template_from is None:
            return [self]
        ref = TargetRef(api_version="apps/v1", kind="Deployment", namespace=self.ref.namespace, name=self.template_from)
        moved = tuple(one._replace(object=ObjectKey(ref.kind, ref.name)) for one in self.entries if one.container)
        own = replace(self.only(lambda one: not one.container), template_from=None)
        return [own, replace(self, ref=ref, entries=moved, template_from=None)]

    def only(self, keep: Callable[[Entry], object]) -> Self:
        return replace(self, entries=tuple(filter(keep, self.entries)))

    @property
    def of_workload(self) -> tuple[Entry, ...]:
        return tuple(one for one in self.entries if one.object == (self.ref.kind, self.ref.name))

    @property
    def autoscaler(self) -> ObjectKey | None:
        return next((one.object for one in self.entries if one.object != (self.ref.kind, self.ref.name)), None)

    @property
    def autoscaler_spec(self) -> Json:
        return {one.field.value: one.proposed for one in self.entries if one not in self.of_workload}

    @property
    def present_autoscaler_spec(self) -> Json:
        return {
            one.field.value: one.present
            for one in self.entries
            if one not in self.of_workload and one.present is not None
        }

    @property
    def sets_resources(self) -> bool:
        return any(one.container for one in self.entries)

    def path(self, entry: Entry) -> Steps:
        """Of an entry of the workload."""
        if entry.container is None:
            return self.replicas_path
        section = "initContainers" if entry.container.is_sidecar else "containers"
        return *self.pod_path, section, Named(entry.container.name), "resources", *RESOURCE_FIELDS[entry.field]

    def patch(self, *, undo: bool = False) -> Json:
        """A strategic-merge patch of the workload, in which a null removes a field."""
        return patch_of({self.path(one): one.present if undo else one.proposed for one in self.of_workload})


def _container_entries(workload: Workload, advice: ContainerAdvice) -> Iterator[Entry]:
    declared = workload.template.container(advice.present.name) if workload.template else None
    if declared is None:
        return
    container = ContainerRef(declared.name, declared.role is not Role.APP)
    by_vpa = workload.set_by_vpa(declared.name)
    # A limit that stays as it is has no place in the patch: it may come from a LimitRange.
    limits = {name: limit for name, limit in advice.limits.items() if limit != advice.present.limits.get(name)}
    for kind, new, old in (("requests", advice.requests, declared.requests), ("limits", limits, declared.limits)):
        for resource, amount in new.items():
            if resource in by_vpa:
                continue
            present = format_amount(resource, old[resource]) if resource in old else None
            yield Entry(workload.key, container, SETTING_AT[kind, resource], present, format_amount(resource, amount))

    for resource in advice.removed_limits:
        # Also once it is gone, since an exported patch may be what removes it.
        present = format_amount(resource, declared.limits[resource]) if resource in declared.limits else None
        yield Entry(workload.key, container, SETTING_AT["limits", resource], present, None)
