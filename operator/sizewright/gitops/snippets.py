"""A piece of advice as text that a person can paste."""

from collections.abc import Iterator

from sizewright.api.evidence import Evidence
from sizewright.api.objects import BUILT_IN_GROUPS, Json, TargetRef, changed
from sizewright.api.proposal import AutoscalerKind, Proposal
from sizewright.api.recommendation import Recommendation
from sizewright.base.documents import to_yaml
from sizewright.base.errors import InputError
from sizewright.domain.change import Change
from sizewright.domain.workload import SCALED_OBJECT
from sizewright.gitops.autoscalers import API_VERSIONS, autoscaler_manifest, why_unchangeable


def snippets(advice: Recommendation) -> list[tuple[str, str]]:
    """Each with a title that says where it goes."""
    try:
        change = Change.stored(advice)
    except InputError:
        return []
    parts = (*_resources(advice), *_patches(change), *_autoscaler(advice, change))
    return [(title, to_yaml(value, sort_keys=False)) for title, value in parts]


def _resources(advice: Recommendation) -> Iterator[tuple[str, Json]]:
    proposal, evidence = advice.status.proposal or Proposal(), advice.status.evidence or Evidence()
    today = {one.container_name: one for one in evidence.containers or ()}
    for one in proposal.containers or ():
        if not (present := today.get(one.container_name)) or (
            evidence.vpa and one.container_name in evidence.vpa.resources
        ):
            continue
        # It replaces the whole block, so it repeats what stays.
        others = present.other_resources or {}
        limits = {**(present.limits or {}), **(one.limits or {}), **others.get("limits", {})}
        limits = {name: text for name, text in limits.items() if name not in (one.removed_limits or ())}
        block = {
            "requests": {**(present.requests or {}), **one.target, **others.get("requests", {})},
            **({"limits": limits} if limits else {}),
        }
        place = ", to set where it is injected" if present.origin == "injected" else ""
        yield f"The resources of container {one.container_name}{place}", {"resources": block}


def _patches(change: Change) -> Iterator[tuple[str, Json]]:
    for one in change.by_object():
        # A patch of a custom kind would replace its list of containers.
        if one.of_workload and (one.ref.group in BUILT_IN_GROUPS or not one.sets_resources):
            yield _patch(one.ref, one.patch())


def _autoscaler(advice: Recommendation, change: Change) -> Iterator[tuple[str, Json]]:
    proposed = advice.status.proposal.effective_hpa if advice.status.proposal else None
    if present := change.autoscaler:
        if present.kind != SCALED_OBJECT and not why_unchangeable(advice, change):
            ref = changed(change.ref, api_version=API_VERSIONS[present.kind], kind=present.kind, name=present.name)
            title, patch = _patch(ref, {"spec": change.autoscaler_spec})
            yield f"{title}; apply it together with the rest", patch
    elif proposed and (
        new := autoscaler_manifest(advice, AutoscalerKind.KEDA if proposed.crons else AutoscalerKind.HPA)
    ):
        yield f"A new {new['kind']}, for kubectl apply; remove replicas from the workload's manifest with it", new


def _patch(ref: TargetRef, patch: Json) -> tuple[str, Json]:
    form = "" if ref.group in (*BUILT_IN_GROUPS, "autoscaling") else " --type merge"
    header = {
        "apiVersion": ref.api_version,
        "kind": ref.kind,
        "metadata": {"name": ref.name, "namespace": ref.namespace},
    }
    return f"A patch of the {ref.kind}, for Kustomize or kubectl patch{form} --patch-file", {**header, **patch}
