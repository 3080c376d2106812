"""The files of a Kustomize component: their names, their mark and their text."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import orjson

from sizewright.api.objects import Json, TargetRef, api_group, short_hash
from sizewright.base.documents import file_error, parse_documents, to_yaml, unpack
from sizewright.base.paths import Named, escape_pattern
from sizewright.domain.change import Change
from sizewright.domain.kinds import WORKLOAD_KINDS
from sizewright.domain.pods import ObjectKey
from sizewright.domain.workload import EFFECTIVE_HPA, SCALED_OBJECT
from sizewright.gitops.autoscalers import API_VERSIONS, scaled_object_operations, v1_spec
from sizewright.gitops.exports import Export

MARK = "# Written by `sizewright export`, which replaces or removes this file.\n"
KUSTOMIZATION = "kustomization.yaml"
RECORD = "# It stands for: "
_SERVES = "# It holds the advice for: "
PATCH, SIDECARS, HPA_PATCH, HPA_V1_PATCH, AUTOSCALER = "patch", "sidecars", "hpa-patch", "hpa-v1-patch", "autoscaler"
# Kustomize has no schema for a custom resource, and would replace the list. It reads one from this comment.
_MERGE_BY_NAME = '# {"type":"array","x-kubernetes-patch-merge-key":"name","x-kubernetes-patch-strategy":"merge"}'
_CREATE = {"create": True}


def stem(ref: TargetRef) -> str:
    parts = (ref.namespace, ref.kind.lower(), ref.name)
    plain = "_".join(re.sub(r"[^a-z0-9.-]", "-", part).strip(".-") for part in parts)
    # The hash keeps names apart that differ only in what is dropped here.
    if plain != "_".join(parts) or len(plain) > 120 or ref.group not in ("apps", "batch"):
        return f"{plain[:120]}_{short_hash(ref.identity)}"
    return plain


def file_name(ref: TargetRef, role: str) -> str:
    return f"{stem(ref)}.{role}.yaml"


def workload_of(key: str, files: Mapping[str, bytes]) -> TargetRef:
    """That of the files with one stem. Where they do not name it, the stem does."""
    namespace, kind, name, *_ = *key.split("_"), "", ""
    kind = next((one for one in WORKLOAD_KINDS if one.lower() == kind), kind)
    named = {
        "kind": kind,
        "apiVersion": WORKLOAD_KINDS.get(kind, WORKLOAD_KINDS["Deployment"]).api_version,
        "name": name,
    }
    if patch := _manifest(files, f"{key}.{PATCH}.yaml"):
        named = {**patch, **(patch.get("metadata") or {})}
    elif spec := _manifest(files, f"{key}.{AUTOSCALER}.yaml").get("spec"):
        named = spec.get("scaleTargetRef") or spec.get("targetRef") or named
    api_version, kind, name = (str(named.get(field)) for field in ("apiVersion", "kind", "name"))
    return TargetRef(api_version=api_version, kind=kind, namespace=namespace, name=name)


def served_by(files: Mapping[str, bytes]) -> Iterator[TargetRef]:
    """The Rollout whose advice the files hold, where they patch the Deployment that it refers to."""
    for name, content in files.items():
        for line in content.decode(errors="replace").splitlines():
            if line.startswith(_SERVES):
                try:
                    yield TargetRef.model_validate_json(line.removeprefix(_SERVES))
                except ValueError:
                    raise file_error(name, "was edited; remove it") from None


def _manifest(files: Mapping[str, bytes], name: str) -> Json:
    return next(iter(unpack(parse_documents(files.get(name, b"").decode(errors="replace"), name), name)), {})


def is_marked(content: bytes) -> bool:
    # Git may have changed the line ends.
    return content.startswith(MARK.rstrip().encode())


def render(
    exports: Iterable[Export], namesakes: set[tuple[str, str]], retained: Mapping[str, bytes], earlier: bytes
) -> dict[str, str]:
    """The `retained` files keep the entries that they have in the `earlier` kustomization."""
    component = _Component(namesakes)
    for export in exports:
        component.add(export)
    component.retain(retained, _manifest({KUSTOMIZATION: earlier}, KUSTOMIZATION))
    head = {"apiVersion": "kustomize.config.k8s.io/v1alpha1", "kind": "Component"}
    lists = {"patches": component.patches, "replacements": component.replacements}
    # Kustomize refuses a component with no field at all.
    body = {"resources": component.resources, **{key: items for key, items in lists.items() if items}}
    files = {**component.files, KUSTOMIZATION: to_yaml(head | body, sort_keys=False)}
    return {name: MARK + text for name, text in files.items()}


def scopes(files: Mapping[str, bytes], earlier: bytes) -> dict[tuple[str, str], bool]:
    """The kinds and names that the files change, and whether a manifest must state its namespace to be matched."""
    patches, _, copies = _entries(files, _manifest({KUSTOMIZATION: earlier}, KUSTOMIZATION))
    targets = [*(one["target"] for one in patches), *(target["select"] for one in copies for target in one["targets"])]
    return {(one["kind"], one["name"].replace("\\", "")): "|" not in one.get("namespace", "|") for one in targets}


def _entries(files: Mapping[str, bytes], earlier: Json) -> tuple[list[Json], list[str], list[Json]]:
    """The patches, resources and replacements that a kustomization has for these files."""
    patches = [one for one in earlier.get("patches") or () if one["path"] in files]
    resources = [name for name in earlier.get("resources") or () if name in files]
    holders = {(one["target"]["kind"], one["target"]["name"].replace("\\", "")) for one in patches}
    holders |= {("ConfigMap", _manifest(files, name)["metadata"]["name"]) for name in resources}
    copies = [
        one for one in earlier.get("replacements") or () if (one["source"]["kind"], one["source"]["name"]) in holders
    ]
    return patches, resources, copies


class _Component:
    def __init__(self, namesakes: set[tuple[str, str]]) -> None:
        self._namesakes = namesakes
        self.files: dict[str, str] = {}
        self.resources: list[str] = []
        self.patches: list[Json] = []
        self.replacements: list[Json] = []

    def add(self, export: Export) -> None:
        change, autoscaler = export.change, export.autoscaler
        ref, sidecars = change.ref, change.only(lambda key: key.container in change.sidecars)
        if patch := change.only(lambda key: key not in sidecars.proposed).patch():
            target = {"group": ref.group, "kind": ref.kind}
            self._patch(change, PATCH, ref.api_version, target, ref.name, patch)
        if sidecars.proposed:
            self._sidecars(sidecars)
        if (advised := export.advice.spec.target_ref).identity != ref.identity:
            for name in self.files.keys() & {file_name(ref, PATCH), file_name(ref, SIDECARS)}:
                self.files[name] = f"{_SERVES}{orjson.dumps(advised.to_json()).decode()}\n{self.files[name]}"
        if key := change.autoscaler:
            self._present_autoscaler(export, key)
        if autoscaler:
            self._resource(change, AUTOSCALER, autoscaler)

    def retain(self, files: Mapping[str, bytes], earlier: Json) -> None:
        patches, resources, copies = _entries(files, earlier)
        lists: tuple[tuple[str, list[Any], list[Any]], ...] = (
            ("patches", self.patches, patches),
            ("resources", self.resources, resources),
            ("replacements", self.replacements, copies),
        )
        for key, own, kept in lists:
            if kept:
                # In their earlier order, so that a workload which is left out changes no byte.
                order = {repr(one): index for index, one in enumerate(earlier[key])}
                own += [one for one in kept if one not in own]
                own.sort(key=lambda one, order=order: order.get(repr(one), len(order)))  # type: ignore[misc]

    def _namespaces(self, change: Change, kind: str, name: str) -> list[str]:
        """Kustomize counts a manifest without a namespace as being in `default`."""
        own = change.ref.namespace
        return [own] if (kind, name) in self._namesakes or own == "default" else [own, "default"]

    def _select(self, change: Change, kind: str, name: str) -> Json:
        """For replacements, which cannot ask for a manifest without a namespace."""
        namespace = {"namespace": change.ref.namespace} if (kind, name) in self._namesakes else {}
        return {"kind": kind, "name": name, **namespace}

    def _resource(self, change: Change, role: str, manifest: Json) -> None:
        self.resources.append(file_name(change.ref, role))
        self.files[self.resources[-1]] = to_yaml(manifest)

    def _patch(self, change: Change, role: str, api_version: str, target: Json, name: str, body: Json) -> None:
        metadata = {"name": name, "namespace": change.ref.namespace}
        manifest = {"apiVersion": api_version, "kind": target["kind"], "metadata": metadata, **body}
        text = to_yaml(manifest, sort_keys=False)
        if target["group"] not in ("apps", "batch", "autoscaling"):
            text = re.sub(r"(?m)^ +(containers|crons):$", lambda found: f"{found[0]} {_MERGE_BY_NAME}", text)
        self._add_patch(change, role, target, name, text)

    def _add_patch(self, change: Change, role: str, target: Json, name: str, text: str) -> None:
        path = file_name(change.ref, role)
        self.files[path] = text
        namespace = "|".join(map(escape_pattern, self._namespaces(change, target["kind"], name)))
        patterns = {key: escape_pattern(value) for key, value in {**target, "name": name}.items()}
        self.patches.append({"path": path, "target": {**patterns, "namespace": namespace}})

    def _sidecars(self, change: Change) -> None:
        """A patch would move them ahead of the other init containers, and so change the order of start."""
        ref = change.ref
        name = f"sizewright-{short_hash(ref.identity)}"
        metadata = {"name": name, "annotations": {"config.kubernetes.io/local-config": "true"}}
        entries = {f"{key.container}_{key.field}_{key.resource}": key for key in change.proposed}
        data = {entry: change.written(key) for entry, key in entries.items()}
        self._resource(change, SIDECARS, {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data})
        for entry, key in entries.items():
            # Kustomize searches for a pattern in the name as it is written, quotes included.
            field = ".".join(
                rf"[name=^\W?{escape_pattern(step.name)}\W?$]" if isinstance(step, Named) else str(step)
                for step in change.path(key)
            )
            targets = [{"select": self._select(change, ref.kind, ref.name), "fieldPaths": [field], "options": _CREATE}]
            source = {"kind": "ConfigMap", "name": name, "fieldPath": f"data.{entry}"}
            self.replacements.append({"source": source, "targets": targets})

    def _present_autoscaler(self, export: Export, key: ObjectKey) -> None:
        change, (kind, name), spec = export.change, key, export.change.autoscaler_spec
        target, required = {"group": api_group(API_VERSIONS[kind]), "kind": kind}, self._select(change, kind, name)
        if kind == SCALED_OBJECT:
            evidence = export.advice.status.evidence
            operations = scaled_object_operations(
                spec, (evidence and evidence.autoscaler and evidence.autoscaler.triggers) or ()
            )
            # A later export reads what is in force from the comment.
            record = orjson.dumps({"kind": kind, "metadata": {"name": name}, "spec": spec}).decode()
            self._add_patch(
                change, HPA_PATCH, target, name, f"{RECORD}{record}\n{to_yaml(operations, sort_keys=False)}"
            )
        elif kind == EFFECTIVE_HPA:
            self._patch(change, HPA_PATCH, API_VERSIONS[kind], target, name, {"spec": spec})
        else:
            self._patch(change, HPA_PATCH, API_VERSIONS[kind], {**target, "version": "v2"}, name, {"spec": spec})
            if old_form := v1_spec(spec):
                self._patch(
                    change, HPA_V1_PATCH, "autoscaling/v1", {**target, "version": "v1"}, name, {"spec": old_form}
                )
            else:
                required["version"] = "v2"
        if Change.stored(export.advice).sets_resources:
            # A patch that matches nothing is silent. This copy of a field onto itself fails the build instead,
            # so the requests cannot arrive without their targets.
            self.replacements.append(
                {"source": {**required, "fieldPath": "kind"}, "targets": [{"select": required, "fieldPaths": ["kind"]}]}
            )
