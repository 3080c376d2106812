"""What advice does to the objects in Git: Values, and the places that they have there."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Self

import orjson

from sizewright.api.codec import metrics_with, parse_value
from sizewright.api.evidence import AutoscalerEvidence, Evidence
from sizewright.api.hpa_metrics import resource_target
from sizewright.api.objects import Json, TargetRef, changed
from sizewright.api.recommendation import Recommendation
from sizewright.api.values import LIMIT, MAX_REPLICAS, MIN_REPLICAS, REPLICAS, REQUEST, Key, Value, Values, differing
from sizewright.base.errors import InputError, Reason
from sizewright.base.paths import Named, Steps, leaves, patch_of
from sizewright.base.units import CPU, SIZED
from sizewright.domain.flagger import PRIMARY
from sizewright.domain.meshes import ANNOTATIONS, KEYS
from sizewright.domain.pods import ObjectKey, Role
from sizewright.domain.workload import HPA, SCALED_OBJECT, Workload, can_wake, is_own_window


@dataclass(frozen=True)
class Change:
    ref: TargetRef
    # Of the workload itself. The present ones are those that its manifest states.
    proposed: Values = field(default_factory=dict)
    present: Values = field(default_factory=dict)
    # Those under initContainers.
    sidecars: frozenset[str] = frozenset()
    # Those whose values go into the annotations of the pod template.
    proxies: frozenset[str] = frozenset()
    replicas_path: Steps = ("spec", "replicas")
    pod_path: Steps = ("spec", "template", "spec")
    # The Deployment that holds the containers, where the workload does not.
    template_from: str | None = None
    # The one that it has, where that changes too. Its metrics and its crons are set as whole lists.
    autoscaler: ObjectKey | None = None
    autoscaler_spec: Json = field(default_factory=dict)
    present_autoscaler_spec: Json = field(default_factory=dict)

    @classmethod
    def of(cls, workload: Workload, values: Values) -> Self:
        """The part of the values that a patch of the workload is to set."""
        # Setting the count of a workload under an HPA would fight the HPA.
        proposed = {REPLICAS: values[REPLICAS]} if REPLICAS in values and not workload.autoscaler else {}
        present: dict[Key, Value] = {REPLICAS: workload.replicas}
        declared = workload.template.containers if workload.template else ()
        for one in sorted(declared, key=lambda one: list(Role).index(one.role)):
            in_force = (workload.shape.container(one.name) or one).limits
            own = [key for key in values if key.is_of_container and key.container == one.name]
            for key in sorted(own, key=lambda key: (key.field == LIMIT, values[key] is None)):
                # A limit that stays may come from a LimitRange. One that goes may be gone only by an exported patch.
                stays = key.field == LIMIT and values[key] == in_force.get(key.resource)
                if values[key] is None or not (stays or workload.is_set_by_vpa(key)):
                    proposed[key] = values[key]
                    present[key] = (one.limits if key.field == LIMIT else one.requests).get(key.resource)
        sidecars = frozenset(one.name for one in declared if one.role is not Role.APP)
        today = workload.proxy_values
        proxies = frozenset(key.container for key in differing(today, values) if workload.is_proxy(key.container))
        # With any one of its annotations, Istio drops the defaults of the others.
        for key in (key for key in ANNOTATIONS if key.container in proxies and (key in today or values.get(key))):
            proposed[key], present[key] = values.get(key, today.get(key)), workload.annotated.get(key)
        paths = workload.replicas_path, (*workload.template_path, "spec")
        return cls(workload.ref, proposed, present, sidecars, proxies, *paths, workload.template_from)

    @classmethod
    def stored(cls, recommendation: Recommendation) -> Self:
        """Raises InputError where the stored patch sets anything else, as a hand-made one might."""
        status, evidence = recommendation.status, recommendation.status.evidence or Evidence()
        ref = recommendation.spec.target_ref
        ref = changed(ref, name=evidence.original) if evidence.original else ref
        change = cls(ref, template_from=evidence.template.name if evidence.template else None)
        try:
            for one in (status, evidence.template) if evidence.template else (status,):
                change = change.with_patch(
                    *(orjson.loads(text or "{}") for text in (one.recommended_info, one.current_info))
                )
            if any(value is None and key.field != LIMIT for key, value in change.proposed.items()):
                raise ValueError("advice removes only limits")
        except (ValueError, TypeError):
            message = "status.recommendedInfo is not a patch of replicas, requests and limits"
            raise InputError(Reason.INVALID_FILE, f"{recommendation.metadata.name}: {message}") from None
        if not ((present := evidence.autoscaler) and status.proposal and (proposed := status.proposal.effective_hpa)):
            return change
        is_sized, triggers = recommendation.spec.type.sizes_autoscaler, present.triggers or ()
        after: Json = ({"crons": []} if is_sized and any(map(is_own_window, triggers)) else {}) | proposed.to_json()
        is_set = {
            "minReplicas": is_sized and not (present.min_replicas == 0 and can_wake(triggers)),
            # Advice on requests moves the range only where the cut needs it.
            "maxReplicas": is_sized or present.max_replicas not in (None, proposed.max_replicas),
            "metrics": True,
            "crons": "crons" in after,
        }
        spec = {name: after[name] for name in is_set if is_set[name]}
        return change.with_autoscaler(_in_git(present, evidence), spec, present.to_json())

    @classmethod
    def reverting(cls, recommendation: Recommendation) -> Self:
        """Back to the values from before a regression. Those that a VPA sets go back through that VPA."""
        evidence, follow_up = recommendation.status.evidence or Evidence(), recommendation.follow_up
        back, present = follow_up.way_back(), follow_up.values
        by_vpa = evidence.vpa.resources if evidence.vpa else {}
        own = {
            key: value
            for key, value in back.items()
            if key.is_of_container and key.resource in SIZED and key.resource not in by_vpa.get(key.container, ())
        }
        own |= {REPLICAS: back[REPLICAS]} if back.get(REPLICAS) and present.get(REPLICAS) else {}
        sidecars = frozenset(one.container_name for one in evidence.containers or () if one.origin == "initContainers")
        proxies = frozenset(one.container_name for one in evidence.containers or () if one.by_annotations)
        change = replace(cls.stored(recommendation), sidecars=sidecars, proxies=proxies)
        change = replace(change, proposed=differing(present, own), present=present)
        if not (hpa := evidence.autoscaler) or all(key.is_of_container for key in back):
            return change.with_autoscaler(None, {})
        counts = (present.get(key) if back.get(key) is None else back[key] for key in (MIN_REPLICAS, MAX_REPLICAS))
        least, most = (count or 0 for count in counts)
        # A count that stays may be a default that Git does not have.
        range_ = differing(present, {MIN_REPLICAS: least, MAX_REPLICAS: max(least, most)})
        today = metrics_with(hpa.metrics or (), present)
        metrics = list(metrics_with(today, back))
        if hpa.kind != SCALED_OBJECT and (proposal := recommendation.status.proposal) and proposal.effective_hpa:
            # A patch replaces the whole list, and the evidence has only the targets on CPU and memory.
            metrics += [one for one in proposal.effective_hpa.metrics if not resource_target(one)]
        return change.with_autoscaler(
            _in_git(hpa, evidence),
            {**{key.field: count for key, count in range_.items()}, "metrics": metrics},
            {**{key.field: present.get(key) for key in range_}, "metrics": list(today)},
        )

    def with_patch(self, patch: Json, undo: Json | None = None) -> Self:
        """Raises ValueError or TypeError for a patch of anything but replicas, requests and limits."""
        change, before = self, dict(leaves(undo or {}))
        for path, text in leaves({**patch}):
            match path:
                case (*pod, "containers" | "initContainers" as section, Named(name), "resources", part, resource) if (
                    part in (REQUEST, LIMIT) and resource in SIZED
                ):
                    key, sidecars = Key(str(part), str(resource), name), {name} if section == "initContainers" else ()
                    change = replace(change, pod_path=tuple(pod), sidecars=change.sidecars.union(sidecars))
                case (*template, "metadata", "annotations", str(name)) if template and name in KEYS:
                    key = KEYS[name]
                    change = replace(change, pod_path=(*template, "spec"), proxies=change.proxies | {key.container})
                case ("spec", *rest) if type(text) is int and all(isinstance(step, str) for step in rest):
                    key, change = REPLICAS, replace(change, replicas_path=path)
                case _:
                    raise ValueError(path)
            change = replace(
                change,
                proposed={**change.proposed, key: parse_value(key, text)},
                present={**change.present, key: parse_value(key, before.get(path))},
            )
        return change

    def with_autoscaler(self, autoscaler: ObjectKey | None, spec: Json, present: Json | None = None) -> Self:
        before = {name: value for name, value in (present or {}).items() if name in spec and value is not None}
        return replace(
            self, autoscaler=autoscaler if spec else None, autoscaler_spec=spec, present_autoscaler_spec=before
        )

    def by_object(self) -> list[Self]:
        """The change of the workload, and that of the Deployment which holds its template, if one does."""
        if self.template_from is None:
            return [self]
        ref = TargetRef(api_version="apps/v1", kind="Deployment", namespace=self.ref.namespace, name=self.template_from)
        whole = replace(self, template_from=None)
        template = whole.only(lambda key: key.is_of_container).with_autoscaler(None, {})
        return [whole.only(lambda key: not key.is_of_container), replace(template, ref=ref)]

    def only(self, keep: Callable[[Key], bool]) -> Self:
        return replace(self, proposed={key: value for key, value in self.proposed.items() if keep(key)})

    @property
    def is_empty(self) -> bool:
        return not (self.proposed or self.autoscaler)

    @property
    def sets_resources(self) -> bool:
        return any(key.is_of_container for key in self.proposed)

    def path(self, key: Key) -> Steps:
        if key == REPLICAS:
            return self.replicas_path
        if key.container in self.proxies:
            return *self.pod_path[:-1], "metadata", "annotations", ANNOTATIONS[key]
        section = "initContainers" if key.container in self.sidecars else "containers"
        return *self.pod_path, section, Named(key.container), "resources", key.field, key.resource

    def written(self, key: Key, *, undo: bool = False) -> str | int | None:
        """As a manifest has it."""
        value = (self.present if undo else self.proposed).get(key)
        if value is None or not key.is_of_container:
            return value
        # An annotation must be text, also to a chart that does not quote it.
        return f"{value}m" if key.container in self.proxies and key.resource == CPU else key.text(value)

    def patch(self, *, undo: bool = False) -> Json:
        """A strategic-merge patch of the workload, in which a null removes a field."""
        return patch_of({self.path(key): self.written(key, undo=undo) for key in self.proposed})


def _in_git(autoscaler: AutoscalerEvidence, evidence: Evidence) -> ObjectKey:
    """Flagger copies the autoscaler along with its workload."""
    name = autoscaler.name.removesuffix(PRIMARY) if evidence.original else autoscaler.name
    return ObjectKey(autoscaler.kind or HPA, name)
