"""Renders changes as the files of a Kustomize component."""

import re
from collections.abc import Iterable
from typing import Any

from sizewright.cli.export import layout
from sizewright.cli.export.change import HPA, Change, HpaChange, Steps, container_of, leaves, patch_of
from sizewright.model.api import Json, short_hash
from sizewright.model.autoscaler import utilization_target
from sizewright.model.yamltext import to_yaml

# Kustomize has no schema for a custom resource, and would replace the list. It reads one from this comment.
_MERGE_BY_NAME = '# {"type":"array","x-kubernetes-patch-merge-key":"name","x-kubernetes-patch-strategy":"merge"}'
_CREATE = {"create": True}


def render(changes: Iterable[Change], namesakes: set[tuple[str, str]]) -> dict[str, str]:
    component = _Component(namesakes)
    for change in changes:
        component.add(change)
    head = {"apiVersion": "kustomize.config.k8s.io/v1alpha1", "kind": "Component"}
    lists = {"patches": component.patches, "replacements": component.replacements}
    # Kustomize refuses a component with no field at all.
    body = {"resources": component.resources, **{key: items for key, items in lists.items() if items}}
    files = {**component.files, layout.KUSTOMIZATION: to_yaml(head | body, sort_keys=False)}
    return {name: layout.MARK + text for name, text in files.items()}


def sidecar_key(path: Steps) -> str:
    return f"{container_of(path)}_{path[-2]}_{path[-1]}"


class _Component:
    def __init__(self, namesakes: set[tuple[str, str]]) -> None:
        self._namesakes = namesakes
        self.files: dict[str, str] = {}
        self.resources: list[str] = []
        self.patches: list[Json] = []
        self.replacements: list[Json] = []

    def add(self, change: Change) -> None:
        ref, values = change.ref, dict(leaves(change.patch))
        sidecars = {path: values.pop(path) for path in list(values) if "initContainers" in path}
        if values:
            target = {"group": ref.group, "kind": ref.kind}
            self._patch(change, layout.PATCH, ref.api_version, target, ref.name, patch_of(values))
        if sidecars:
            self._sidecars(change, sidecars)
        if change.hpa:
            self._hpa(change, change.hpa)
        if change.autoscaler:
            self._resource(change, layout.AUTOSCALER, change.autoscaler)

    def _namespaces(self, change: Change, kind: str, name: str) -> list[str]:
        """Kustomize counts a manifest without a namespace as being in `default`."""
        own = change.ref.namespace
        return [own] if (kind, name) in self._namesakes or own == "default" else [own, "default"]

    def _select(self, change: Change, kind: str, name: str) -> Json:
        """For replacements, which cannot ask for a manifest without a namespace."""
        namespace = {"namespace": change.ref.namespace} if (kind, name) in self._namesakes else {}
        return {"kind": kind, "name": name, **namespace}

    def _resource(self, change: Change, role: str, manifest: Json) -> None:
        self.resources.append(layout.file_name(change.ref, role))
        self.files[self.resources[-1]] = to_yaml(manifest)

    def _patch(self, change: Change, role: str, api_version: str, target: Json, name: str, body: Json) -> None:
        metadata = {"name": name, "namespace": change.ref.namespace}
        manifest = {"apiVersion": api_version, "kind": target["kind"], "metadata": metadata, **body}
        text = to_yaml(manifest, sort_keys=False)
        if target["group"] not in ("apps", "batch", "autoscaling"):
            text = re.sub(r"(?m)^ +containers:$", lambda found: f"{found[0]} {_MERGE_BY_NAME}", text)
        path = layout.file_name(change.ref, role)
        self.files[path] = text
        namespace = "|".join(map(_literal, self._namespaces(change, target["kind"], name)))
        patterns = {key: _literal(value) for key, value in {**target, "name": name}.items()}
        self.patches.append({"path": path, "target": {**patterns, "namespace": namespace}})

    def _sidecars(self, change: Change, values: dict[Steps, Any]) -> None:
        """A patch would move them ahead of the other init containers, and so change the order of start."""
        ref = change.ref
        name = f"sizewright-{short_hash(ref.identity)}"
        metadata = {"name": name, "annotations": {"config.kubernetes.io/local-config": "true"}}
        data = {sidecar_key(path): value for path, value in values.items()}
        self._resource(
            change, layout.SIDECARS, {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data}
        )
        for path in values:
            # Kustomize searches for a pattern in the name as it is written, quotes included.
            field = ".".join(
                step if isinstance(step, str) else rf"[name=^\W?{_literal(container_of(path) or '')}\W?$]"
                for step in path
            )
            targets = [{"select": self._select(change, ref.kind, ref.name), "fieldPaths": [field], "options": _CREATE}]
            source = {"kind": "ConfigMap", "name": name, "fieldPath": f"data.{sidecar_key(path)}"}
            self.replacements.append({"source": source, "targets": targets})

    def _hpa(self, change: Change, hpa: HpaChange) -> None:
        target = {"group": "autoscaling", "kind": HPA, "version": "v2"}
        self._patch(change, layout.HPA_PATCH, "autoscaling/v2", target, hpa.name, {"spec": hpa.spec})
        required = self._select(change, HPA, hpa.name)
        if old_form := v1_spec(hpa.spec):
            target = {**target, "version": "v1"}
            self._patch(change, layout.HPA_V1_PATCH, "autoscaling/v1", target, hpa.name, {"spec": old_form})
        else:
            required["version"] = "v2"
        if change.sets_resources:
            # A patch that matches nothing is silent. This copy of a field onto itself fails the build instead,
            # so the requests cannot arrive without their targets.
            self.replacements.append(
                {"source": {**required, "fieldPath": "kind"}, "targets": [{"select": required, "fieldPaths": ["kind"]}]}
            )


def v1_spec(spec: Json) -> Json | None:
    """The same for an autoscaling/v1 manifest, which can hold only a CPU target."""
    targets = [utilization_target(metric) for metric in spec["metrics"]]
    if len(targets) != 1 or not (only := targets[0]) or only[:2] != ("cpu", None):
        return None
    return {**{key: spec[key] for key in spec if key != "metrics"}, "targetCPUUtilizationPercentage": only.percent}


def _literal(text: str) -> str:
    """Fields of a target are regular expressions."""
    return re.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", text)
