"""Reads what is needed to tell whose advice each live pod gets."""

from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress

from sizewright.api.coverage import Coverage
from sizewright.api.objects import POD_GROUP
from sizewright.api.recommendation import Recommendation, by_workload
from sizewright.assess.coverage import Place, Places, Selected, place_of
from sizewright.base.errors import SizewrightError
from sizewright.domain.pod_groups import LASTING_KINDS
from sizewright.kube.cluster_view import ClusterView


def places_in(cluster: ClusterView, scope: Collection[str] | None, selected: Mapping[Place, Selected]) -> Places:
    # Only a custom kind has ReplicaSets that its name does not give away, and a cluster keeps ten for each workload.
    has_custom = any(key.kind not in (*LASTING_KINDS, "Job", POD_GROUP) for _, key in selected)
    return Places(selected, cluster.controllers(scope, ("Job", "ReplicaSet") if has_custom else ("Job",)))


def coverage_in(
    cluster: ClusterView, scope: Collection[str] | None, recommendations: Iterable[Recommendation]
) -> Coverage | None:
    """None where the pods cannot be listed."""
    selected = {place_of(one): Selected.of(one) for one, *_ in by_workload(recommendations)}
    with suppress(SizewrightError):
        return places_in(cluster, scope, selected).coverage(pod for pod in cluster.pods(scope) if pod.active)
    return None
