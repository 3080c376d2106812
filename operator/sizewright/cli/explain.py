"""`sizewright explain`."""

from dataclasses import replace
from typing import Annotated

import typer

from sizewright.cli.analytics_input import AnalyticsOptions, Request
from sizewright.cli.explanation import explanation
from sizewright.cli.options import KubeOptions, PromOptions
from sizewright.cli.sources import SourceOptions
from sizewright.model.analytics import AnalyticsType, ResourceSelector
from sizewright.model.errors import InputError, SizewrightError
from sizewright.model.reasons import Reason

_SHORT_NAMES = {"deploy": "deployment", "sts": "statefulset", "ds": "daemonset", "rs": "replicaset", "cj": "cronjob"}
_BUILT_IN = {
    **{kind.lower(): ("apps/v1", kind) for kind in ("Deployment", "StatefulSet", "ReplicaSet", "DaemonSet")},
    **{kind.lower(): ("batch/v1", kind) for kind in ("CronJob", "Job")},
    "rollout": ("argoproj.io/v1alpha1", "Rollout"),
}


def explain(
    *,
    workload: Annotated[str, typer.Argument(metavar="KIND/NAME", help="Such as deployment/web.")],
    source: SourceOptions,
    wanted: AnalyticsOptions,
    kube: KubeOptions,
    prom: PromOptions,
) -> None:
    """Show how one workload's numbers came about.

    With a Prometheus URL it analyses now; without one it reads the stored Recommendations.
    """
    written, _, name = workload.partition("/")
    if not written or not name:
        raise InputError(Reason.INVALID_SETTING, f"{workload!r} is not KIND/NAME, such as deployment/web")
    kind = written.partition(".")[0].lower()
    kind = _SHORT_NAMES.get(kind, kind)
    kinds = {kind, kind.removesuffix("s")}

    def narrow(requests: list[Request]) -> list[Request]:
        return [narrowed for request in requests for narrowed in _narrow(request, kinds, name, wanted)]

    found = source.load(wanted, kube, prom, narrow)
    matching = [
        one
        for one in found.recommendations
        if one.spec.target_ref.kind.lower() in kinds and one.spec.target_ref.name == name
    ]
    if not matching:
        raise SizewrightError(
            Reason.TARGET_NOT_FOUND, f"there is no Recommendation for {workload}; check -n, or the selectors"
        )
    print("\n\n".join(map(explanation, matching)))
    found.raise_errors()


def _narrow(request: Request, kinds: set[str], name: str, wanted: AnalyticsOptions) -> list[Request]:
    """The same analysis, for the one workload. With no type given, it is both of those that apply."""
    spec = request.analytics.spec
    selectors = [one for one in spec.resource_selectors if one.kind.lower() in kinds and one.name in (None, "", name)]
    types = [spec.type]
    if not wanted.files:
        known = next((_BUILT_IN[kind] for kind in kinds if kind in _BUILT_IN), None)
        if known is None:
            raise InputError(Reason.UNKNOWN_KIND, f"{max(kinds)} is not a built-in kind; give its Analytics with -f")
        selectors = [ResourceSelector(api_version=known[0], kind=known[1])]
        if wanted.type_ is None and known[0] != "batch/v1" and known[1] != "DaemonSet":
            types.append(AnalyticsType.REPLICAS)
    named = [selector.model_copy(update={"name": name}) for selector in selectors]
    specs = (spec.model_copy(update={"type": type_, "resource_selectors": named}) for type_ in types if named)
    return [replace(request, analytics=request.analytics.model_copy(update={"spec": one})) for one in specs]
