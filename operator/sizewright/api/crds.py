"""Builds the CRDs from the models. `make generate` writes them to crds/."""

from collections.abc import Iterator
from typing import Any

from sizewright.api.analytics import Analytics
from sizewright.api.objects import GROUP, VERSION, ApiModel, Json
from sizewright.api.recommendation import Recommendation
from sizewright.api.recommendation_rule import RecommendationRule
from sizewright.api.record import WorkloadRecord

_ANY_VALUE = {"x-kubernetes-preserve-unknown-fields": True}


def analytics_crd() -> Json:
    columns = [
        _column("Type", ".spec.type"),
        _column("Strategy", ".spec.completionStrategy.completionStrategyType"),
        *_run_columns(),
    ]
    names = {"plural": "analytics", "singular": "analytics"}
    return _crd(Analytics, names, {"additionalPrinterColumns": columns, "subresources": {"status": {}}})


def rule_crd() -> Json:
    columns = [
        _column("RunInterval", ".spec.runInterval"),
        *_run_columns(),
        _column("Age", ".metadata.creationTimestamp", "date"),
    ]
    names = {"plural": "recommendationrules", "singular": "recommendationrule", "shortNames": ["rr"]}
    fields = {"additionalPrinterColumns": columns, "subresources": {"status": {}}}
    return _crd(RecommendationRule, names, fields, scope="Cluster")


def _run_columns() -> list[Json]:
    return [
        _column("Targets", ".status.counts.total", "integer"),
        _column("Advised", ".status.counts.ready", "integer"),
        *_ready_columns(),
        _column("Monthly saving", ".status.saving.monthly", "number"),
        _column("Saved so far", ".status.realised.total", "number"),
        _column("Last run", ".status.lastUpdateTime", "date"),
        _column("Message", _condition("Ready", "message"), wide=True),
    ]


def recommendation_crd() -> Json:
    columns = [
        _column("Target", ".spec.targetRef.name"),
        _column("Advice", ".status.brief"),
        _column("Saving", ".status.monthlySaving", "integer"),
        _column("Safe", _condition("SafeToApply", "status")),
        _column("Regressed", _condition("Regressed", "status")),
        _column("Kind", ".spec.targetRef.kind", wide=True),
        _column("Target namespace", ".spec.targetRef.namespace", wide=True),
        _column("Present", ".status.present", wide=True),
        _column("Proposed", ".status.summary", wide=True),
        _column("Why", _condition("SafeToApply", "reason"), wide=True),
        *({**one, "priority": 1} for one in _ready_columns()),
        _column("Stale", _condition("Stale", "status"), wide=True),
        _column("Low confidence", _condition("LowConfidence", "status"), wide=True),
        _column("Admissible", _condition("Admissible", "status"), wide=True),
        _column("Schedulable", _condition("Schedulable", "status"), wide=True),
        _column("Adoption", ".spec.adoptionType", wide=True),
        _column("Updated", ".status.lastUpdateTime", "date", wide=True),
        _column("Message", _condition("Ready", "message"), wide=True),
    ]
    names = {"plural": "recommendations", "singular": "recommendation", "shortNames": ["recommend"]}
    return _crd(Recommendation, names, {"additionalPrinterColumns": columns})


def record_crd() -> Json:
    columns = [
        _column("Kind", ".spec.targetRef.kind"),
        _column("Target", ".spec.targetRef.name"),
        _column("Saved so far", ".status.followUp.realised.total", "number"),
        _column("Updated", ".status.lastUpdateTime", "date"),
    ]
    return _crd(
        WorkloadRecord,
        {"plural": "workloadrecords", "singular": "workloadrecord"},
        {"additionalPrinterColumns": columns},
    )


def _crd(model: type[ApiModel], names: Json, version_fields: Json, scope: str = "Namespaced") -> Json:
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
            "scope": scope,
            "names": {"kind": model.__name__, "listKind": f"{model.__name__}List", **names},
            "versions": [version],
        },
    }


def _structural(node: Json, definitions: Json) -> Json:
    """Kubernetes takes no references, unions or constants."""
    node = {key: value for key, value in node.items() if key not in ("title", "$defs") and value is not None}
    if "anyOf" in node:
        first, *others = (_structural(one, definitions) for one in node.pop("anyOf") if one != {"type": "null"})
        values = {"enum": [value for one in (first, *others) for value in one["enum"]]} if others else {}
        return _structural({**first, **values, **node}, definitions)
    if "$ref" in node:
        return _structural({**definitions[node.pop("$ref").rpartition("/")[2]], **node}, definitions)
    if "const" in node:
        node["enum"] = [node.pop("const")]
    if "properties" in node:
        node["properties"] = {name: _structural(field, definitions) for name, field in node["properties"].items()}
    if "items" in node:
        node["items"] = _structural(node["items"], definitions)
    rest: Any = node.get("additionalProperties")
    if rest:
        node["additionalProperties"] = dict(_ANY_VALUE) if rest is True else _structural(rest, definitions)
    return dict(sorted(node.items()))


def _ready_columns() -> list[Json]:
    return [_column("Ready", _condition("Ready", "status")), _column("Reason", _condition("Ready", "reason"))]


def _condition(type_: str, field: str) -> str:
    return f'.status.conditions[?(@.type=="{type_}")].{field}'


def _column(name: str, path: str, type_: str = "string", *, wide: bool = False) -> Json:
    return {"name": name, "type": type_, "jsonPath": path, **({"priority": 1} if wide else {})}


def schema_of(crd: Json) -> Json:
    versions = (one for one in crd["spec"]["versions"] if one["name"] == VERSION)
    return next((one["schema"]["openAPIV3Schema"] for one in versions), {})


def missing_fields(installed: Json, wanted: Json) -> list[str]:
    """Those of our CRD that the installed one lacks."""

    def paths(schema: Json, path: str) -> Iterator[str]:
        for name, child in schema.get("items", schema).get("properties", {}).items():
            yield f"{path}{name}"
            yield from paths(child, f"{path}{name}.")

    present = set(paths(schema_of(installed), ""))
    return [path for path in paths(schema_of(wanted), "") if path not in present]


def pruned(value: Any, schema: Json) -> Any:
    """Without the fields that the schema lacks, which server-side apply would refuse."""
    if isinstance(value, list):
        return [pruned(one, schema.get("items", {})) for one in value]
    if isinstance(value, dict) and (known := schema.get("properties")):
        return {name: pruned(one, known[name]) for name, one in value.items() if name in known}
    return value
