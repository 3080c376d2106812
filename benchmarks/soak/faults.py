"""The faults. Each begins, yields for as long as it should last, and ends."""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

from benchmarks.soak.world import World, analytics
from localcluster import ApiError, Proxy, Reply, Request, deploy, objects
from localcluster.proxy import Hook

Fault = Callable[[], Iterator[None]]


def all_faults(world: World, proxy: Proxy) -> dict[str, Fault]:
    """Those of Prometheus are spread out, so that each meets an operator that has had time to recover."""
    answering = partial(partial, _answering, proxy)
    return {
        "Prometheus down": partial(_prometheus_down, world),
        "Analytics edited": partial(_edit_analytics, world),
        "Prometheus 429": answering(lambda _: Reply(429, b"slow down", {"Retry-After": "1"})),
        "Recommendations deleted": partial(_delete_recommendations, world),
        "Prometheus partial": answering(partial(_partial_reply, proxy)),
        "API server restart": partial(_restart_apiserver, world),
        "Prometheus slow": answering(lambda _: time.sleep(2)),
        "Analytics deleted": partial(_delete_analytics, world),
        "Prometheus 5xx": answering(lambda _: Reply(503, b"unavailable")),
        "workloads re-created": partial(_recreate_workloads, world),
        "Prometheus garbage": answering(lambda _: Reply(200, b'{"status": "success", "data": {"resu\xff')),
        "namespace terminating": partial(_terminate_namespace, world),
    }


def _answering(proxy: Proxy, hook: Hook) -> Iterator[None]:
    proxy.hook = hook
    yield
    proxy.hook = None


def _partial_reply(proxy: Proxy, request: Request) -> Reply:
    """As Thanos answers when one of its stores is away."""
    reply = proxy.forward(request)
    if reply.status != 200:
        return reply
    body = reply.json()
    if isinstance(body["data"], dict) and "result" in body["data"]:
        body["data"]["result"] = body["data"]["result"][1::2]
    return Reply.of_json(body | {"warnings": ["partial response: a store is unavailable"]})


def _prometheus_down(world: World) -> Iterator[None]:
    world.prometheus.stop()
    yield
    world.prometheus.start()


def _restart_apiserver(world: World) -> Iterator[None]:
    world.cluster.restart_apiserver()
    yield


def _edit_analytics(world: World) -> Iterator[None]:
    for one in world.random.sample(world.analytics, 3):
        config = {"default-min-replicas": world.random.randint(1, 3)}
        if one["spec"]["type"] == "Resource":
            config = {"cpu-request-percentile": world.random.randint(90, 99)}
        metadata = one["metadata"]
        world.cluster.patch("Analytics", metadata["name"], metadata["namespace"], {"spec": {"config": config}})
    yield


def _delete_analytics(world: World) -> Iterator[None]:
    one = world.random.choice(world.analytics)
    world.cluster.delete("Analytics", one["metadata"]["name"], one["metadata"]["namespace"])
    yield
    world.cluster.create(one)


def _delete_recommendations(world: World) -> Iterator[None]:
    stored = world.cluster.list("Recommendation")
    for one in world.random.sample(stored, min(5, len(stored))):
        metadata = one["metadata"]
        world.deleted_by_hand.add(metadata["uid"])
        # The operator may just have pruned it.
        with suppress(ApiError):
            world.cluster.delete("Recommendation", metadata["name"], metadata["namespace"])
    yield


def _recreate_workloads(world: World) -> Iterator[None]:
    for _ in range(3):
        key = world.pick()
        world.delete(key)
        world.create(key)
    yield


def _terminate_namespace(world: World) -> Iterator[None]:
    name = f"doomed-{world.random.getrandbits(32):x}"
    world.cluster.create(objects.namespace(name))
    deploy(world.cluster, world.prometheus, name, "app", days=0.1)
    doomed = analytics(name, "Resource", exact=True)
    doomed["spec"]["completionStrategy"]["periodSeconds"] = 1
    world.cluster.create(doomed)
    yield
    world.cluster.delete("Namespace", name)
