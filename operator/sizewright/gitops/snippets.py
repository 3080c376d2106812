"""A piece of advice as text that a person can paste."""

import shlex
from collections.abc import Iterator

from sizewright.api.evidence import Evidence
from sizewright.api.objects import BUILT_IN_GROUPS, Json, TargetRef, changed
from sizewright.api.proposal import AutoscalerKind, Proposal
from sizewright.api.recommendation import Recommendation
from sizewright.api.values import REPLICAS
from sizewright.base.documents import to_yaml
from sizewright.base.errors import InputError
from sizewright.domain.change import Change
from sizewright.domain.meshes import ANNOTATIONS
from sizewright.domain.workload import SCALED_OBJECT
from sizewright.gitops.autoscalers import API_VERSIONS, autoscaler_manifest, why_unchangeable
from sizewright.gitops.reverts import revert_plan


def snippets(advice: Recommendation) -> list[tuple[str, str]]:
    """Each with a title that says where it goes. A title without text is a caution, and comes first."""
    try:
        change = Change.stored(advice)
    except InputError:
        return []
    if why := why_unchangeable(advice, change):
        # As in export: the requests would do harm without the autoscaler that they were sized for.
        return [(f"There is nothing to paste, because {why}.", "")]
    blocks, autoscalers = list(_resources(advice)), list(_autoscaler(advice, change))
    if blocks and autoscalers:
        change = change.only(lambda key: key != REPLICAS)
    cautions = _cautions(advice, change, has_requests=bool(blocks), has_autoscaler=bool(autoscalers))
    blocks += _annotations(change)
    patches = list(_patches(change))
    if (saving := advice.saving) and saving.as_fixed_count and autoscalers:
        autoscalers = [(f"{title}. It {saving.effect()}", value) for title, value in autoscalers]
        own = f". The count {saving.as_fixed_count.effect()}" if REPLICAS in change.proposed else ""
        patches = [(f"{title}{own}", value) for title, value in patches]
    parts = (*blocks, *patches, *autoscalers)
    return [*((one, "") for one in cautions), *((title, to_yaml(value, sort_keys=False)) for title, value in parts)]


def way_back(advice: Recommendation) -> list[tuple[str, str]]:
    """For a workload that has regressed: the command that reverts it, and the same as patches."""
    plan, ref = revert_plan([advice]), advice.spec.target_ref
    command = shlex.join(["sizewright", "export", "--revert", "--edit", ".", "-n", ref.namespace])
    parts = [part for one in plan.exports for part in (*_patches(one.change), *_present_autoscaler(one.change))]
    return [
        ("The way back, as a command in your repository", command),
        *((f"The way back. {title}", to_yaml(value, sort_keys=False)) for title, value in parts),
        *((f"There is no patch that takes it back: {one.why}.", "") for one in plan.left_out),
    ]


def _cautions(advice: Recommendation, change: Change, *, has_requests: bool, has_autoscaler: bool) -> Iterator[str]:
    """Each piece has its own button, and some are harmful without the others."""
    proposed = advice.status.proposal.effective_hpa if advice.status.proposal else None
    count = change.proposed.get(REPLICAS)
    if proposed and (present := change.autoscaler) and not has_autoscaler:
        when = " together with these requests" if has_requests else ""
        yield (
            f"{present.kind} {present.name} must get {proposed.describe()}{when}. "
            "A patch would replace its other triggers, so edit it by hand or use sizewright export."
        )
    elif has_requests and has_autoscaler:
        yield "These requests are sized for the autoscaler below. Apply both together."
    elif has_requests and count and count != change.present[REPLICAS]:
        yield f"These requests are sized for {count} replicas. Set that count together with them."
    elif count and has_autoscaler:
        yield "Apply either the fixed count or the autoscaler."
    if has_autoscaler and not change.autoscaler:
        yield (
            "An autoscaler needs replicas removed from the workload's manifest. That can scale the workload to one pod "
            "for a moment, so first remove the field with kubectl apply edit-last-applied."
        )


def _resources(advice: Recommendation) -> Iterator[tuple[str, Json]]:
    proposal, evidence = advice.status.proposal or Proposal(), advice.status.evidence or Evidence()
    today = {one.container_name: one for one in evidence.containers or ()}
    for one in proposal.containers or ():
        present = today.get(one.container_name)
        if not present or present.by_annotations or (evidence.vpa and one.container_name in evidence.vpa.resources):
            continue
        # It replaces the whole block, so it repeats what stays.
        others = present.other_resources or {}
        limits = {**(present.limits or {}), **(one.limits or {}), **others.get("limits", {})}
        limits = {name: text for name, text in limits.items() if name not in (one.removed_limits or ())}
        block = {
            "requests": {**(present.requests or {}), **one.target, **others.get("requests", {})},
            **({"limits": limits} if limits else {}),
            **({"claims": present.claims} if present.claims else {}),
        }
        place = ", to set where it is injected" if present.origin == "injected" else ""
        yield f"The resources of container {one.container_name}{place}", {"resources": block}


def _annotations(change: Change) -> Iterator[tuple[str, Json]]:
    for name in sorted(change.proxies):
        own = {ANNOTATIONS[key]: change.written(key) for key in change.proposed if key.container == name}
        yield f"The annotations of the pod template that set {name}", {key: one for key, one in own.items() if one}


def _patches(change: Change) -> Iterator[tuple[str, Json]]:
    for one in change.by_object():
        # A patch of a custom kind would replace its list of containers, and the template of a Job is immutable.
        is_refused = one.ref.group not in BUILT_IN_GROUPS or (one.ref.group, one.ref.kind) == ("batch", "Job")
        if one.proposed and not (is_refused and one.sets_resources):
            has_sidecar = any(key.container in one.sidecars for key in one.proposed)
            yield _patch(one.ref, one.patch(), has_sidecar=has_sidecar)


def _autoscaler(advice: Recommendation, change: Change) -> Iterator[tuple[str, Json]]:
    proposed = advice.status.proposal.effective_hpa if advice.status.proposal else None
    if change.autoscaler:
        yield from _present_autoscaler(change)
    elif proposed and (
        new := autoscaler_manifest(advice, AutoscalerKind.KEDA if proposed.crons else AutoscalerKind.HPA)
    ):
        yield f"A new {new['kind']}, for kubectl apply", new


def _present_autoscaler(change: Change) -> Iterator[tuple[str, Json]]:
    if (present := change.autoscaler) and present.kind != SCALED_OBJECT:
        ref = changed(change.ref, api_version=API_VERSIONS[present.kind], kind=present.kind, name=present.name)
        yield _patch(ref, {"spec": change.autoscaler_spec})


def _patch(ref: TargetRef, patch: Json, *, has_sidecar: bool = False) -> tuple[str, Json]:
    form = "" if ref.group in (*BUILT_IN_GROUPS, "autoscaling") else " --type merge"
    header = {
        "apiVersion": ref.api_version,
        "kind": ref.kind,
        "metadata": {"name": ref.name, "namespace": ref.namespace},
    }
    command = f"kubectl patch{form} --patch-file"
    tools = (
        f"{command} alone, since Kustomize would reorder the init containers"
        if has_sidecar
        else f"Kustomize or {command}"
    )
    return f"A patch of the {ref.kind}, for {tools}", {**header, **patch}
