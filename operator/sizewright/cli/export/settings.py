"""Turns a change into the values that differ in one manifest."""

from typing import Any

from sizewright.cli.export.change import HpaChange, Named, Steps, leaves, same_quantity
from sizewright.cli.export.kustomize import v1_spec
from sizewright.cli.export.manifests import Manifest, UneditableError
from sizewright.model.api import Json
from sizewright.model.autoscaler import utilization_target

# Paths from the list of a file's documents. Each ends at a scalar, a null or the first absent key.
Settings = dict[Steps, Any]


def workload_settings(manifest: Manifest, patch: Json) -> Settings:
    return _differences(manifest, dict(leaves(patch)))


def hpa_settings(manifest: Manifest, hpa: HpaChange) -> Settings:
    mismatch = UneditableError(f"HPA {hpa.name} in {manifest.source.path} has other metrics than the advice")
    spec = v1_spec(hpa.spec) if manifest.body.get("apiVersion") == "autoscaling/v1" else hpa.spec
    if spec is None or not isinstance(manifest.body.get("spec"), dict):
        raise mismatch
    values: Settings = {("spec", key): value for key, value in spec.items()}
    if "metrics" in spec and (written := manifest.body["spec"].get("metrics")):
        del values["spec", "metrics"]
        try:
            places = {target[:2]: index for index, one in enumerate(written) if (target := utilization_target(one))}
        except (AttributeError, KeyError, TypeError):
            raise mismatch from None
        wanted = {target[:2]: target.percent for one in spec["metrics"] if (target := utilization_target(one))}
        if places.keys() != wanted.keys():
            raise mismatch
        for key, index in places.items():
            source = "containerResource" if key[1] else "resource"
            values["spec", "metrics", index, source, "target", "averageUtilization"] = wanted[key]
    return _differences(manifest, values)


def _differences(manifest: Manifest, values: Settings) -> Settings:
    settings: Settings = {}
    for path, value in values.items():
        where = f"{manifest.source.path}: {_spelled(path)}"
        reached, rest, present = _follow(manifest.body, path, where)
        if rest:
            at = settings.setdefault((*manifest.path, *reached), {})
            for step in rest[:-1]:
                at = at.setdefault(step, {})
            at[rest[-1]] = value
        elif present is not None and not same_quantity(present, present):
            raise UneditableError(f"{where} is {str(present)[:40]!r}, not a number; set it where it comes from")
        elif not same_quantity(present, value):
            settings[(*manifest.path, *reached)] = value
    return settings


def _follow(at: Any, path: Steps, where: str) -> tuple[Steps, Steps, Any]:
    """The steps that could be taken, the others, and the value there."""
    reached: Steps = ()
    for number, step in enumerate(path):
        rest = path[number:]
        if at is None and all(isinstance(one, str) for one in rest):
            return reached, rest, None
        if isinstance(step, Named) and isinstance(at, list):
            names = [str(item.get("name")) if isinstance(item, dict) else None for item in at]
            if names.count(step.name) != 1:
                raise UneditableError(f"{where}: container {step.name} is absent, or there twice")
            step = names.index(step.name)
        elif not isinstance(at, dict if isinstance(step, str) else list):
            raise UneditableError(f"{where} has no place in this manifest")
        at = at.get(step) if isinstance(step, str) else at[step]
        reached = (*reached, step)
    return reached, (), at


def _spelled(path: Steps) -> str:
    return "".join(f"[{step.name}]" if isinstance(step, Named) else f".{step}" for step in path).lstrip(".")
