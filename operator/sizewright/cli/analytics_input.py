"""The rules that a command runs: from a file, or made up from its flags."""

import sys
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cache
from pathlib import Path
from typing import Annotated

import typer
from pydantic import ValidationError

from sizewright.api.analytics import (
    Analytics,
    AnalyticsSpec,
    AnalyticsType,
    IdleType,
    ResourceSelector,
    describe_invalid,
)
from sizewright.api.objects import API_VERSION, SYSTEM_NAMESPACE, Json, Metadata, changed
from sizewright.api.recommendation import Recommendation
from sizewright.api.recommendation_rule import RecommendationRule
from sizewright.api.selectors import LabelSelector, parse_selector
from sizewright.base.documents import file_error, read_documents, unpack, without_nulls
from sizewright.base.errors import InputError, Reason
from sizewright.cli.options import DefaultsPath, PricesPath, SystemNamespace
from sizewright.config.defaults import Defaults, DefaultsFile
from sizewright.domain.kinds import WORKLOAD_KINDS
from sizewright.domain.rule import Rule

Namespaces = Annotated[
    list[str] | None,
    typer.Option("--namespace", "-n", help="The namespace to cover. Repeatable. The default is that of your context."),
]
AllNamespaces = Annotated[bool, typer.Option("--all-namespaces", "-A", help="Cover all namespaces.")]


class TypeChoice(StrEnum):
    RESOURCE, COMBINED = AnalyticsType.RESOURCE.value, AnalyticsType.COMBINED.value
    REPLICAS, HPA = AnalyticsType.REPLICAS.value, AnalyticsType.HPA.value
    IDLE_GPU = IdleType.GPU.value


# A pipe can be read only once.
_defaults = cache(DefaultsFile)


@dataclass(frozen=True)
class AnalyticsOptions:
    files: Annotated[
        list[Path] | None,
        typer.Option(
            "--filename", "-f", help="Run the Analytics or RecommendationRules in this file; - is standard input."
        ),
    ] = None
    namespaces: Namespaces = None
    all_namespaces: AllNamespaces = False
    type_: Annotated[
        TypeChoice | None,
        typer.Option(
            "--type",
            "-t",
            case_sensitive=False,
            help="The type of advice. A fresh analysis without -f gives Resource unless you set it.",
        ),
    ] = None
    selector: Annotated[
        str | None,
        typer.Option("--selector", "-l", help="Only the workloads with these labels, where -f is not given."),
    ] = None
    group_pods_by: Annotated[
        list[str] | None,
        typer.Option(
            "--group-pods-by",
            metavar="LABEL,LABEL",
            help="Size pods without a lasting owner as one workload where they share these labels. Repeatable.",
        ),
    ] = None
    overrides: Annotated[
        list[str] | None, typer.Option("--set", help="Set a configuration key, such as cpu-min=50m. Repeatable.")
    ] = None
    defaults_file: DefaultsPath = None
    prices: PricesPath = None
    system_namespace: SystemNamespace = SYSTEM_NAMESPACE

    @property
    def defaults(self) -> DefaultsFile:
        return _defaults(self.defaults_file, self.prices)

    @property
    def keys(self) -> dict[str, str]:
        return {key: value for key, _, value in (text.partition("=") for text in self.overrides or ())}

    def rules(self, default_namespace: str, read: Callable[[Path], list[object]] = read_documents) -> list[Rule]:
        if not self.files:
            return [self._from_flags(reach) for reach in self.reaches(default_namespace)]
        if self.type_ or self.selector or self.overrides or self.group_pods_by:
            flags = "--group-pods-by, --type, --selector and --set"
            raise InputError(Reason.INVALID_SETTING, f"{flags} cannot be used with -f; edit the file")
        return [
            rule
            for path in self.files
            for one in _analytics_in(unpack(read(path), path), path)
            for rule in self._placed(one, path, default_namespace)
        ]

    def reaches(self, default_namespace: str) -> list[str | None]:
        """None stands for all namespaces."""
        if any("," in name for name in self.namespaces or ()):
            raise InputError(Reason.INVALID_SETTING, "-n takes one namespace; repeat it for more, as in -n a -n b")
        return [None] if self.all_namespaces else list(dict.fromkeys(self.namespaces or [default_namespace]))

    def warn_of_empty_namespaces(self, found: Collection[Recommendation]) -> None:
        """Beside the advice of other namespaces, a mistyped one would go unnoticed."""
        covered = {one.spec.target_ref.namespace for one in found}
        for name in dict.fromkeys(self.namespaces or ()) if found and not self.all_namespaces else ():
            if name not in (*covered, self.system_namespace):
                print(f"sizewright: warning: nothing was found in namespace {name}", file=sys.stderr)

    def admits(self, recommendation: Recommendation, namespaces: Collection[str] | None) -> bool:
        """Filters results that were made earlier. One that reaches beyond its own namespace was made by hand."""
        spec, home = recommendation.spec, recommendation.metadata.namespace
        labels = self._labels()
        return (
            home in (spec.target_ref.namespace, self.system_namespace)
            and (not namespaces or spec.target_ref.namespace in namespaces)
            and (self.type_ is None or self.type_.value == spec.type.value)
            and (labels is None or labels.matches(recommendation.metadata.labels or {}))
        )

    def _labels(self) -> LabelSelector | None:
        try:
            return parse_selector(self.selector) if self.selector else None
        except ValueError as error:
            raise InputError(Reason.INVALID_SETTING, f"--selector: {error}") from None

    def _from_flags(self, reach: str | None) -> Rule:
        is_of_gpus, labels = self.type_ is TypeChoice.IDLE_GPU, self._labels()
        type_ = AnalyticsType.RESOURCE if is_of_gpus else AnalyticsType(self.type_ or AnalyticsType.RESOURCE)
        suited = {kind: one for kind, one in WORKLOAD_KINDS.items() if one.is_scalable or not type_.sizes_autoscaler}
        kinds = [(one.api_version, kind) for kind, one in suited.items() if not one.is_owned]
        kinds += [("v1", "Pod")] if is_of_gpus else []
        selectors = [ResourceSelector(api_version=version, kind=kind, label_selector=labels) for version, kind in kinds]
        for text in self.group_pods_by or ():
            keys = [one.strip() for one in text.split(",")]
            try:
                selectors.append(
                    ResourceSelector(api_version="v1", kind="Pod", label_selector=labels, group_pods_by=keys)
                )
            except ValidationError:
                message = f"--group-pods-by is {text!r}: expected up to ten keys of labels, such as dag_id,task_id"
                raise InputError(Reason.INVALID_SETTING, message) from None
        spec = AnalyticsSpec(type=type_, resource_selectors=selectors, config=self.keys)
        metadata = Metadata(name="sizewright", namespace=reach or self.system_namespace)
        rule = replace(Rule.of(Analytics(metadata=metadata, spec=spec), reach), finds_owners=True)
        return replace(rule, recommenders={IdleType.GPU: self.keys}) if is_of_gpus else rule

    def _placed(self, source: Analytics | RecommendationRule, path: Path, default_namespace: str) -> Iterator[Rule]:
        own, given = source.metadata.namespace, list(dict.fromkeys(self.namespaces or ()))
        # An Analytics of the system namespace reaches any other, so -n narrows it.
        is_bound = own not in ("", self.system_namespace)
        if given and is_bound and own not in given:
            raise file_error(path, f"metadata.namespace is {own}, but -n is {', '.join(given)}")
        for chosen in [own] if is_bound else given or [""]:
            if isinstance(source, RecommendationRule):
                yield Rule.of(source, chosen or None, self.system_namespace)
                continue
            # Results live where an Analytics with that reach would.
            home = self.system_namespace if self.all_namespaces else own or chosen or default_namespace
            placed, reach = (
                changed(source, metadata=Metadata(name=source.metadata.name, namespace=home)),
                chosen or home,
            )
            is_wide = self.all_namespaces or (reach == self.system_namespace and len(given) < 2)
            yield Rule.of(placed, None if is_wide else reach)
            if is_wide:
                return


def _analytics_in(objects: list[Json], path: Path) -> list[Analytics | RecommendationRule]:
    """Objects of other kinds are passed over, so a whole manifest will do."""
    found = [_parse(raw, path) for raw in objects if raw.get("kind") in ("Analytics", "RecommendationRule")]
    if not found:
        raise file_error(path, "holds no object with kind: Analytics or RecommendationRule")
    return found


def _parse(raw: Json, path: Path) -> Analytics | RecommendationRule:
    from sizewright.engine.run import resolve_keys

    metadata, is_rule = raw.get("metadata"), raw["kind"] == "RecommendationRule"
    if not isinstance(metadata, dict) or not metadata.get("name"):
        raise file_error(path, f"{'a RecommendationRule' if is_rule else 'an Analytics'} has no metadata.name")
    source = f"{path}: {raw['kind']} {metadata['name']}"
    if raw.get("apiVersion") != API_VERSION:
        raise file_error(source, f"apiVersion must be {API_VERSION}")
    place = {"name": str(metadata["name"]), "namespace": "" if is_rule else str(metadata.get("namespace") or "")}
    try:
        # A mistyped field, such as labelSelectors, would otherwise select far more than was meant.
        document = {"metadata": place, "spec": without_nulls(raw.get("spec"), depth=2)}
        model = RecommendationRule if is_rule else Analytics
        parsed = model.model_validate(document, extra="forbid", by_name=False, by_alias=True)
        rule = Rule.of(parsed, None)
        if rule.defect:
            raise rule.defect
        for type_, layer in rule.recommenders.items():
            resolve_keys(type_, layer, Defaults())
    except ValidationError as error:
        raise file_error(source, describe_invalid(error)) from None
    except InputError as error:
        raise file_error(source, str(error)) from None
    return parsed
