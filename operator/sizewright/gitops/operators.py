"""Where an operator's resource holds the resources of a container that the operator makes from it."""

from sizewright.api.objects import Json
from sizewright.base.paths import Named, Steps
from sizewright.gitops.manifests import Identity
from sizewright.gitops.places import value_at, walk

# By group and kind: the container that spec.resources is for.
_MAIN = {
    ("monitoring.coreos.com", "Prometheus"): "prometheus",
    ("monitoring.coreos.com", "PrometheusAgent"): "prometheus",
    ("monitoring.coreos.com", "Alertmanager"): "alertmanager",
    ("monitoring.coreos.com", "ThanosRuler"): "thanos-ruler",
    ("postgresql.cnpg.io", "Cluster"): "postgres",
}


def block_of(body: Json, container: str) -> Steps | None:
    """None also where one block would serve several workloads."""
    if value_at(body, ("spec", "shards")) not in (None, 1):
        return None
    named = [path for path, one in walk(body) if path[-1:] == (Named(container),) and one.get("resources")]
    if len(named) == 1:
        return *named[0], "resources"
    return ("spec", "resources") if not named and _MAIN.get(Identity.of(body)[:2]) == container else None
