"""The values that a change sets in an object, as Git has that object."""

from collections.abc import Mapping
from typing import Any

from sizewright.api.hpa_metrics import resource_target, resource_targets
from sizewright.api.objects import Json
from sizewright.base.paths import Named, Steps
from sizewright.base.units import parse_quantity, same_quantity
from sizewright.domain.change import Change
from sizewright.domain.workload import SCALED_OBJECT, WINDOW_PREFIX
from sizewright.gitops.autoscalers import KEDA_COUNTS, cron_trigger, resource_trigger, v1_spec
from sizewright.gitops.places import Settings, UneditableError, follow, spelled, value_at, walk


def workload_settings(body: Json, change: Change, *, is_whole: bool = False) -> Settings:
    """With `is_whole`, Git must also have every value that the cluster had."""
    proposed, present = (
        {change.path(key): change.written(key, undo=undo) for key in change.proposed} for undo in (False, True)
    )
    return checked(body, proposed, present, is_whole=is_whole)


def checked(body: Json, proposed: Settings, present: Mapping[Steps, Any], *, is_whole: bool = False) -> Settings:
    """What differs from Git. The advice holds only where Git has what was analysed."""
    settings: Settings = {}
    for path, value in proposed.items():
        written = None if isinstance(path[-1], Named) else follow(body, path)[1]
        if written == value or same_quantity(written, value):
            continue
        if written is not None and same_quantity(value, value) and not same_quantity(written, written):
            raise UneditableError(f"{spelled(path)} is {str(written)[:40]!r}, not a number; set it where it comes from")
        analysed = present.get(path, written)
        if (written is not None or is_whole) and written != analysed and not same_quantity(written, analysed):
            raise UneditableError(
                f"{spelled(path)} is {_told(written)} in Git, but was {_told(analysed)} in the cluster at the "
                "analysis; "
                "analyse again once the two agree"
            )
        settings[path] = value
    for path in proposed:
        if path[-2:-1] in (("requests",), ("limits",)):
            places = ((*path[:-2], kind, path[-1]) for kind in ("requests", "limits"))
            request, limit = (proposed.get(place, value_at(body, place)) for place in places)
            if (
                same_quantity(limit, limit)
                and same_quantity(request, request)
                and parse_quantity(str(request)) > parse_quantity(str(limit))
            ):
                raise UneditableError(
                    f"{spelled(path[:-2])} would have a {path[-1]} request of {request} above its limit of {limit}"
                )
    return settings


def _told(value: object) -> str:
    return "not set" if value is None else str(value)


def autoscaler_settings(body: Json, change: Change) -> Settings:
    values_of = _scaled_object_values if body["kind"] == SCALED_OBJECT else _hpa_values
    before = change.present_autoscaler_spec
    try:
        present = values_of(body, {**change.autoscaler_spec, **before}) if "metrics" in before else {}
    except UneditableError:
        present = {}
    proposed = values_of(body, change.autoscaler_spec)
    # Only a number that the analysis saw can have drifted.
    known = {
        path: value
        for path, value in present.items()
        if path[-1] not in ("desiredReplicas", "targetReplicas") and same_quantity(value, value)
    }
    return checked(body, proposed, known)


def _hpa_values(body: Json, advised: Json) -> Settings:
    mismatch = UneditableError(f"HPA {body['metadata']['name']} has other metrics in Git than the advice")
    spec = v1_spec(advised) if body.get("apiVersion") == "autoscaling/v1" else advised
    if spec is None or not isinstance(body.get("spec"), dict):
        raise mismatch
    values: Settings = {("spec", key): value for key, value in spec.items() if key != "crons"}
    if "crons" in spec:
        values |= _own_items(body["spec"].get("crons") or [], spec["crons"], ("spec", "crons"))
    if "metrics" in spec and (written := body["spec"].get("metrics")):
        del values["spec", "metrics"]
        try:
            places = {
                (*target.subject, bool(target.percent)): index
                for index, one in enumerate(written)
                if (target := resource_target(one))
            }
        except (AttributeError, KeyError, TypeError):
            raise mismatch from None
        wanted = {(*target.subject, bool(target.percent)): target.value for target in resource_targets(spec["metrics"])}
        if places.keys() != wanted.keys():
            raise mismatch
        for (resource, container, is_percent), index in places.items():
            source = "containerResource" if container else "resource"
            field = "averageUtilization" if is_percent else "averageValue"
            values["spec", "metrics", index, source, "target", field] = wanted[resource, container, is_percent]
    return values


def _own_items(written: list[Any], advised: list[Json], at: Steps) -> Settings:
    """The user's own windows stay as they are."""
    names = enumerate(str(value_at(one, ("name",))) for one in written)
    ours, values = {name: index for index, name in names if name.startswith(WINDOW_PREFIX)}, Settings()
    for item in advised:
        if (index := ours.pop(item["name"], None)) is None:
            values[*at, Named(item["name"])] = item
        else:
            values |= {(*at, index, *path): one for path, one in walk(item) if not isinstance(one, dict)}
    return values | {(*at, index): None for index in ours.values()}


def _scaled_object_values(body: Json, advised: Json) -> Settings:
    values: Settings = {("spec", theirs): advised[ours] for ours, theirs in KEDA_COUNTS.items() if ours in advised}
    written = value_at(body, ("spec", "triggers"))
    if not isinstance(written, list) or not all(
        isinstance(one, dict) and isinstance(one.get("metadata"), dict) for one in written
    ):
        raise UneditableError(f"ScaledObject {body['metadata']['name']} has no list of triggers in Git")
    places = {
        (one.get("type"), one["metadata"].get("containerName") or None): index for index, one in enumerate(written)
    }
    for target in resource_targets(advised["metrics"]):
        if target.subject in places:
            values["spec", "triggers", places[target.subject], "metadata", "value"] = str(target.value)
        else:
            values["spec", "triggers", Named(repr(target.subject))] = resource_trigger(target)
    if "crons" in advised:
        values |= _own_items(written, [*map(cron_trigger, advised["crons"])], ("spec", "triggers"))
    return values
