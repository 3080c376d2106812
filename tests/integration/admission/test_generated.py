"""The API server takes the patch, and a pod made from it, for generated histories under each policy."""

import json

from localcluster import objects
from sizewright.base.units import SIZED, format_amounts, parse_amounts
from tests.unit.factories import status_of
from tests.unit.guards.histories import generate


def test_every_patch_is_admitted(cluster, namespace):
    for seed in range(120):
        one = generate(seed)
        [present], status = one.workload.shape.containers, status_of(one.workload, one.history, config=one.config)
        container = objects.container(
            "app", *map(format_amounts(present.requests).get, SIZED), limits=format_amounts(present.limits)
        )
        cluster.create(objects.deployment(namespace, f"web-{seed}", containers=[container]))

        path = f"/apis/apps/v1/namespaces/{namespace}/deployments/web-{seed}"
        patched = cluster.request(
            "PATCH", path, json.loads(status.recommended_info), content_type="application/strategic-merge-patch+json"
        )
        pod = cluster.create(objects.pod(patched), dry_run=True)

        resources, [proposed] = pod["spec"]["containers"][0]["resources"], status.proposal.containers
        assert parse_amounts(proposed.target).items() <= parse_amounts(resources["requests"]).items(), seed
        assert parse_amounts(proposed.limits).items() <= parse_amounts(resources.get("limits")).items(), seed
        assert not set(proposed.removed_limits or ()) & set(resources.get("limits", ())), seed
