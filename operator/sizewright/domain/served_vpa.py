"""A workload whose pods are sized by a VPA that Sizewright feeds. Its template no longer says what they run with."""

from collections.abc import Iterable
from dataclasses import replace

from sizewright.base.units import Amounts
from sizewright.domain.pods import Container, Pod, PodShape
from sizewright.domain.vpa import Vpa
from sizewright.domain.workload import Workload


def under_vpa(workload: Workload, vpas: Iterable[Vpa]) -> Workload:
    """The workload with the values that its VPA has given to the pods in place of the template's."""
    vpa = next((one for one in vpas if one.is_served), None)
    workload, template = replace(workload, vpa=vpa), workload.template
    if vpa is None or not vpa.is_active or template is None:
        return workload

    def taking(shape: PodShape) -> PodShape:
        def taken(own: Container) -> Container:
            source, fed = shape.container(own.name) or own, workload.fed(own.name)
            moved = fed if vpa.policy(own.name).scales_limits else ()
            requests, limits = (
                {**mine, **{resource: theirs[resource] for resource in resources if resource in theirs}}
                for mine, theirs, resources in (
                    (own.requests, source.requests, fed),
                    (own.limits, source.limits, moved),
                )
            )
            return replace(own, requests=requests, limits=limits)

        return replace(template, containers=tuple(map(taken, template.containers)))

    def requests(shape: PodShape) -> list[Amounts]:
        return [one.effective_requests for one in shape.containers]

    declared = replace(template, containers=workload.own_containers)
    upcoming = taking(replace(template, containers=tuple(map(vpa.recreate, declared.containers))))

    def progress(pod: Pod) -> tuple[bool, bool, float]:
        """The updater takes pods one by one, so the one that it has taken furthest stands for all."""
        own = requests(taking(pod.shape))
        return own == requests(upcoming), own != requests(taking(declared)), pod.created_at

    furthest = max((pod for pod in workload.active_pods if not pod.is_boosted), key=progress, default=None)
    return replace(workload, template=taking(furthest.shape) if furthest else upcoming)


def limit_ratio(workload: Workload, container: Container, resource: str) -> float | None:
    """Set where the VPA moves the limit in proportion to the request."""
    limit, request, vpa = container.limits.get(resource), container.request(resource), workload.vpa
    follows = vpa and resource in workload.fed(container.name) and vpa.policy(container.name).scales_limits
    return limit / request if follows and limit and request else None
