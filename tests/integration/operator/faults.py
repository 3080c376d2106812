"""Shared by the tests of faults and tenants, which all use an operator process."""

import threading
from contextlib import contextmanager

from localcluster import wait_for

READY = ("True", "AnalyticsReady")
ANNOTATION = "analysis.crane.io/replicas-recommendation"


def eventually(predicate, what):
    return wait_for(predicate, 120, what=what)


def wait_state(site, wanted, name="test"):
    def reached():
        status = site.status(name)
        return status if "conditions" in status and site.state(status) == wanted else None

    return eventually(reached, f"{name} to be {wanted}")


def advised(site, *workloads, **spec):
    """Deploys them, and waits for the first advice."""
    for name in workloads:
        site.deploy(name)
    site.create(**spec)
    wait_state(site, READY)
    return advice(site)


def advice(site):
    """The UID shows a Recommendation that was lost and made again. A duplicate fails in `recommendations`."""
    return {
        target: (one["metadata"]["uid"], one["status"].get("recommendedValue"))
        for target, one in site.recommendations().items()
    }


def values(site):
    return {target: value for target, (_, value) in advice(site).items()}


def annotation(site, name="web"):
    return site.cluster.get("Deployment", name, site.namespace)["metadata"].get("annotations", {}).get(ANNOTATION)


def delete_recommendation(site, target="web"):
    site.cluster.delete("Recommendation", site.recommendations()[target]["metadata"]["name"], site.namespace)


@contextmanager
def hooked(proxy, hook):
    before, proxy.hook = proxy.hook, hook
    try:
        yield
    finally:
        proxy.hook = before


@contextmanager
def held(proxy):
    """Holds queries until the block ends. Yields a function that waits until a run is caught."""
    caught, released = threading.Event(), threading.Event()

    def hold(_request):
        caught.set()
        released.wait(300)

    try:
        with hooked(proxy, hold):
            yield lambda: eventually(caught.is_set, "a query")
    finally:
        released.set()
