"""Deleting an Analytics removes its Recommendations, through the real garbage collector."""

from localcluster import wait_for


def delete_and_wait(site, name):
    site.cluster.kubectl("-n", site.namespace, "delete", "analytics", name, "--timeout=30s")
    wait_for(lambda: not site.recommendations(name), what=f"the collection of {name}")


def test_with_the_operator_up_and_with_it_down(site, operator):
    site.deploy("web")
    for name in ("first", "second", "kept"):
        site.create(name=name)
        site.wait_handled(name)
        assert list(site.recommendations(name)) == ["web"]

    delete_and_wait(site, "first")
    assert operator.stop() == 0
    delete_and_wait(site, "second")

    assert len(site.cluster.list("Recommendation", site.namespace)) == 1
    assert list(site.recommendations("kept")) == ["web"]
