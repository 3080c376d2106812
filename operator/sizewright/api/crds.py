"""Builds the CRDs from the models. `make generate` writes them to crds/."""

from collections.abc import Iterator
from typing import Any

from sizewright.api.analytics import Analytics
from sizewright.api.objects import GROUP, VERSION, ApiModel, Json
from sizewright.api.recommendation import Recommendation

_ANY_VALUE = {"x-kubernetes-preserve-unknown-fields": True}


def analytics_crd() -> Json:
    columns = [
        _column("Type", ".spec.type"),
        _column("Strategy", ".spec.completionStrategy.completionStrategyType"),
        _column("Targets", ".status.counts.total", "integer"),
        _column("Advised", ".status.counts.ready", "integer"),
        *_ready_columns(),
        _column("Monthly saving", ".status.saving.monthly", "number"),
        _column("Saved so far", ".status.realised.total", "number"),
        _column("Last run", ".status.lastUpdateTime", "date"),
        _column("Message", _condition("Ready", "message"), wide=True),
    ]
    names = {"plural": "analytics", "singular": "analytics"}
    return _crd(Analytics, names, {"additionalPrinterColumns": columns, "subresources": {"status": {}}})


def recommendation_crd() -> Json:
    columns = [
        _column("Kind", ".spec.targetRef.kind"),
        _column("Target namespace", ".spec.targetRef.namespace"),
        _column("Target", ".spec.targetRef.name"),
        _column("Advice", ".status.summary"),
        *_ready_columns(),
        _column("Safe", _condition("SafeToApply", "status")),
        _column("Regressed", _condition("Regressed", "status")),
        _column("Stale", _condition("Stale", "status")),
        _column("Why", _condition("SafeToApply", "reason"), wide=True),
        _column("Low confidence", _condition("LowConfidence", "status"), wide=True),
        _column("Admissible", _condition("Admissible", "status"), wide=True),
        _column("Schedulable", _condition("Schedulable", "status"), wide=True),
        _column("Adoption", ".spec.adoptionType", wide=True),
        _column("Updated", ".status.lastUpdateTime", "date", wide=True),
        _column("Message", _condition("Ready", "message"), wide=True),
    ]
    names = {"plural": "recommendations", "singular": "recommendation", "shortNames": ["recommend"]}
    return _crd(Recommendation, names, {"additionalPrinterColumns": columns})


def _crd(model: type[ApiModel], names: Json, version_fields: Json) -> Json:
    full = model.model_json_schema()
    schema = _structural(full, full["$defs"])
    text = {"type": "string"}
    schema["properties"] |= {"apiVersion": text, "kind": text, "metadata": {"type": "object"}}
    schema["required"] = ["spec"]
    version = {
        "name": VERSION,
        "served": True,
        "storage": True,
        **version_fields,
        "schema": {"openAPIV3Schema": schema},
    }
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{names['plural']}.{GROUP}"},
        "spec": {
            "group": GROUP,
            "scope": "Namespaced",
            "names": {"kind": model.__name__, "listKind": f"{model.__name__}List", **names},
            "versions": [version],
        },
    }


def _structural(node: Json, definitions: Json) -> Json:
    """Kubernetes takes no references, unions or constants."""
    node = {key: value for key, value in node.items() if key not in ("title", "$defs") and value is not None}
    if "anyOf" in node:
        (only,) = (option for option in node.pop("anyOf") if option != {"type": "null"})
        return _structural({**only, **node}, definitions)
    if "$ref" in node:
        return _structural({**definitions[node.pop("$ref").rpartition("/")[2]], **node}, definitions)
    if "const" in node:
        node["enum"] = [node.pop("const")]
    if "properties" in node:
        node["properties"] = {name: _structural(field, definitions) for name, field in node["properties"].items()}
    if "items" in node:
        node["items"] = _structural(node["items"], definitions)
    values: Any = node.get("additionalProperties")
    if values:
        node["additionalProperties"] = dict(_ANY_VALUE) if values is True else _structural(values, definitions)
    return dict(sorted(node.items()))


def _ready_columns() -> list[Json]:
    return [_column("Ready", _condition("Ready", "status")), _column("Reason", _condition("Ready", "reason"))]


def _condition(type_: str, field: str) -> str:
    return f'.status.conditions[?(@.type=="{type_}")].{field}'


def _column(name: str, path: str, type_: str = "string", *, wide: bool = False) -> Json:
    return {"name": name, "type": type_, "jsonPath": path, **({"priority": 1} if wide else {})}


def missing_fields(installed: Json, wanted: Json) -> list[str]:
    """Those of our CRD that the installed one lacks."""

    def paths(schema: Json, path: str) -> Iterator[str]:
        for name, child in schema.get("items", schema).get("properties", {}).items():
            yield f"{path}{name}"
            yield from paths(child, f"{path}{name}.")

    def of(crd: Json) -> list[str]:
        versions = (one for one in crd["spec"]["versions"] if one["name"] == VERSION)
        return [path for one in versions for path in paths(one["schema"]["openAPIV3Schema"], "")]

    present = set(of(installed))
    return [path for path in of(wanted) if path not in present]
