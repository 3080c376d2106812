"""A workload of any kind, with its pods and its autoscaler."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

from sizewright.api.codec import autoscaler_values, metrics_with
from sizewright.api.evidence import Trigger
from sizewright.api.hpa_metrics import cpu_target, describe_autoscaler, resource_targets
from sizewright.api.memory import Window
from sizewright.api.objects import Json, TargetRef, is_ignored
from sizewright.api.owners import Owner
from sizewright.api.selectors import LabelSelector
from sizewright.api.values import MAX_REPLICAS, MIN_REPLICAS, REPLICAS, Key, Value, Values, differing
from sizewright.base.units import CPU, SIZED
from sizewright.domain.batch_systems import system_of
from sizewright.domain.constraints import Constraints
from sizewright.domain.meshes import PROXIES
from sizewright.domain.pod_groups import PodGroup
from sizewright.domain.pods import Container, ObjectKey, Pod, PodShape, Role, values_of
from sizewright.domain.vpa import Vpa


def scaled_count(value: int | str, total: int, *, round_up: bool = True) -> int:
    """A count, or a percentage such as `25%` of the total."""
    if isinstance(value, int):
        return value
    hundredths = int(value.removesuffix("%")) * total
    return -(-hundredths // 100) if round_up else hundredths // 100


HPA, SCALED_OBJECT, EFFECTIVE_HPA = "HorizontalPodAutoscaler", "ScaledObject", "EffectiveHorizontalPodAutoscaler"
# The cron triggers and windows that Sizewright proposes.
WINDOW_PREFIX = "sizewright-"


@dataclass(frozen=True, slots=True)
class Autoscaler:
    """An HPA, the object that owns one, or a proposal for either, in the terms of autoscaling/v2."""

    # Empty in a proposal.
    name: str
    min_replicas: int
    max_replicas: int
    metrics: tuple[Json, ...]
    behavior: Json | None
    kind: str = HPA
    triggers: tuple[Trigger, ...] = ()
    # Of a proposal: the cycle of the load, and the floors that rise ahead of it.
    period_seconds: int | None = None
    windows: tuple[Window, ...] = ()
    # The others that scale the same workload.
    rivals: tuple[str, ...] = ()
    # Of a ScaledObject. With a formula, KEDA ignores the triggers that it does not name.
    is_paused: bool = False
    has_formula: bool = False
    idle_replicas: int = 0

    @property
    def values(self) -> dict[Key, Value]:
        return autoscaler_values(self.min_replicas, self.max_replicas, self.metrics)

    def with_values(self, values: Values) -> "Autoscaler":
        news = differing(self.values, values)
        least, most = news.get(MIN_REPLICAS) or self.min_replicas, news.get(MAX_REPLICAS) or self.max_replicas
        return replace(self, min_replicas=least, max_replicas=most, metrics=metrics_with(self.metrics, news))

    @property
    def is_driven_by_more_than_cpu(self) -> bool:
        others = (one for one in self.triggers if one.type != CPU and not is_own_window(one))
        return any(others) or not all(cpu_target([metric]) for metric in self.metrics)

    @property
    def scales_to_zero(self) -> bool:
        return not self.min_replicas and can_wake(self.triggers)

    @property
    def is_pinned(self) -> bool:
        return max(1, self.min_replicas) >= self.max_replicas

    @property
    def why_left_alone(self) -> str | None:
        if self.rivals:
            return f"{' and '.join((self.name, *self.rivals))} compete to scale it"
        return f"{self.name} is paused" if self.is_paused else None

    def describe(self) -> str:
        windows = len(self.windows) + sum(map(is_own_window, self.triggers))
        return describe_autoscaler(self.min_replicas, self.max_replicas, self.metrics, windows)


def is_own_window(trigger: Trigger) -> bool:
    return trigger.type == "cron" and (trigger.name or "").startswith(WINDOW_PREFIX)


def can_wake(triggers: Iterable[Trigger]) -> bool:
    """KEDA cannot leave zero on CPU or memory, so it never goes there. A plain HPA has no triggers to judge by."""
    theirs = [one.type for one in triggers if not is_own_window(one)]
    return not theirs or any(one not in SIZED for one in theirs)


@dataclass(frozen=True)
class Workload:
    ref: TargetRef
    uid: str = ""
    labels: Mapping[str, str] = field(default_factory=dict)
    # Only Sizewright's own.
    annotations: Mapping[str, str] = field(default_factory=dict)
    selector: LabelSelector | None = None
    # None for kinds that do not scale.
    replicas: int | None = None
    replicas_path: tuple[str, ...] = ("spec", "replicas")
    template: PodShape | None = None
    template_path: tuple[str, ...] = ("spec", "template")
    constraints: Constraints | None = None
    max_surge: int | str = 0
    max_unavailable: int | str = 0
    # What the namespace's LimitRanges give a container that states nothing.
    defaults: Container = field(default_factory=lambda: Container(""))
    # Its pods have an identity and data of their own.
    is_stateful: bool = False
    # The PersistentVolumeClaims that all its pods mount.
    claims: tuple[str, ...] = ()
    # The names of its volumeClaimTemplates.
    claim_templates: tuple[str, ...] = ()
    pods: tuple[Pod, ...] = ()
    autoscaler: Autoscaler | None = None
    owners: tuple[Owner, ...] = ()
    # The Deployment that holds the pod template, for a Rollout with workloadRef.
    template_from: str | None = None
    # Set where it is no object. Its template is then the spec of its newest pod.
    group: PodGroup | None = None
    # Under Flagger: the name of the workload that it is a copy of, or that of its own copy.
    original: str | None = None
    copied_to: str | None = None
    # Its original has other images.
    is_being_released: bool = False
    # The values that the annotations of its template give the proxy of a mesh.
    annotated: Values = field(default_factory=dict)
    created_at: float = 0
    # The last edit of its spec, where the API server has recorded one.
    edited_at: float | None = None
    # For advice on requests alone: a VPA that takes its recommendation from Sizewright.
    vpa: Vpa | None = None
    # Why a custom resource could not be read as a workload.
    defect: str | None = None

    @property
    def key(self) -> ObjectKey:
        return ObjectKey(self.ref.kind, self.ref.name)

    @property
    def is_ignored(self) -> bool:
        return is_ignored(self.annotations)

    @property
    def is_windows(self) -> bool:
        return any(shape and shape.is_windows for shape in (self.template, *(pod.shape for pod in self.pods[:1])))

    @property
    def is_batch(self) -> bool:
        has_jobs = bool(self.pods) and all(pod.owner and pod.owner.kind == "Job" for pod in self.pods)
        return self.ref.group == "batch" or has_jobs or self.group is not None

    @property
    def active_pods(self) -> tuple[Pod, ...]:
        return tuple(pod for pod in self.pods if pod.active)

    @property
    def pod_labels(self) -> Mapping[str, str]:
        return self.constraints.labels if self.constraints else self.pods[0].labels if self.pods else {}

    @property
    def priority_class(self) -> str:
        return self.constraints.priority_class if self.constraints else ""

    @cached_property
    def live_shape(self) -> PodShape:
        """A pod as admission left it, with injected containers and defaults; the template, if there is no pod."""
        declared = {container.name for container in self.template.running} if self.template else set()
        current = [pod for pod in self.pods if declared <= {container.name for container in pod.shape.running}]
        if not current:
            return self.template or PodShape()
        return max(current, key=lambda pod: (pod.active, pod.created_at, pod.name)).shape

    @cached_property
    def shape(self) -> PodShape:
        """What the next pod will get: the template, with what admission adds to it."""
        live = self.live_shape
        if self.template is None:
            return live
        # A pod of an older template may lack an init container that the next one gets.
        members, position = list(live.containers), 0
        for own in self.template.containers:
            names = [one.name for one in members]
            if own.name in names:
                position = names.index(own.name)
            else:
                members.insert(position, own)
            position += 1
        containers = []
        for container in members:
            declared, defaults = self.template.container(container.name), self.defaults
            if declared is None:
                containers.append(container.with_values(self.annotated))
                continue
            # A live pod's own values count only where neither the template nor a LimitRange has one.
            requests = {**container.requests, **defaults.requests, **declared.effective_requests}
            containers.append(
                replace(declared, requests=requests, limits={**container.limits, **defaults.limits, **declared.limits})
            )
        return replace(self.template, containers=tuple(containers), overhead=live.overhead)

    @cached_property
    def own_containers(self) -> tuple[Container, ...]:
        """As the template and the LimitRanges set them. Pods do not count, since old ones outlast a change."""
        if self.template is None:
            return self.shape.containers
        requests, limits = self.defaults.requests, self.defaults.limits
        return tuple(
            replace(one, requests={**requests, **one.effective_requests}, limits={**limits, **one.limits})
            for one in self.template.containers
        )

    @property
    def values(self) -> dict[Key, Value]:
        count = {} if self.replicas is None else {REPLICAS: self.replicas}
        scaling = self.autoscaler.values if self.autoscaler else count
        return values_of(self.own_containers) | self.proxy_values | scaling

    @cached_property
    def proxy_values(self) -> dict[Key, Value]:
        """Without a pod, only the annotated ones are known."""
        values = values_of(one for one in self.shape.running if one.name in PROXIES) if self.pods else self.annotated
        return {key: value for key, value in values.items() if self.is_proxy(key.container)}

    @property
    def ties_memory(self) -> bool:
        """Whether what starts its pods has one setting for the memory request and its limit."""
        return bool(self.group and (system := system_of(self.labels)) and system.ties_memory)

    def is_proxy(self, container_name: str) -> bool:
        """Whether a mesh injects it, so that annotations set its values."""
        return container_name in PROXIES and self.template is not None and not self.declares(container_name)

    def fed(self, container_name: str) -> tuple[str, ...]:
        """The resources of a container that the VPA is given. It knows no init container, and must not fight an HPA."""
        declared = (self.template or self.shape).container(container_name)
        if self.vpa is None or declared is None or declared.role is not Role.APP:
            return ()
        scaled = {one.resource for one in resource_targets(self.autoscaler.metrics if self.autoscaler else ())}
        return tuple(one for one in SIZED if one in self.vpa.policy(container_name).resources and one not in scaled)

    def set_by_vpa(self, container_name: str) -> tuple[str, ...]:
        return self.fed(container_name) if self.vpa and self.vpa.is_active else ()

    def is_set_by_vpa(self, key: Key) -> bool:
        """Under RequestsOnly a limit is the template's to set."""
        is_its = key.is_of_container and key.resource in self.set_by_vpa(key.container)
        return is_its and bool(key == key.request or (self.vpa and self.vpa.policy(key.container).scales_limits))

    def declares(self, container_name: str) -> bool:
        """False for an injected container."""
        return self.template is not None and self.template.container(container_name) is not None

    def can_resize(self, container_name: str) -> bool:
        """Without a template nothing shows which containers are injected, so all count as the workload's own."""
        return self.template is None or self.declares(container_name) or container_name in PROXIES

    def origin(self, container: Container) -> Literal["containers", "initContainers", "injected"]:
        if not (self.declares(container.name) or self.group):
            return "injected"
        return "containers" if container.role is Role.APP else "initContainers"
