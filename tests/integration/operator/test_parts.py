"""A large fleet is worked through a part at a time, with the same result."""

import pytest

from localcluster import wait_for
from sizewright.engine import sizer


@pytest.mark.parametrize("has_quota", [False, True])
def test_the_size_of_a_part_changes_nothing(site, monkeypatch, has_quota):
    for name in "abc":
        site.deploy(name, cpu=0.4)
    if has_quota:
        metadata, spec = {"name": "team", "namespace": site.namespace}, {"hard": {"requests.cpu": "2"}}
        site.cluster.create({"apiVersion": "v1", "kind": "ResourceQuota", "metadata": metadata, "spec": spec})
        wait_for(
            lambda: (
                site.cluster.get("ResourceQuota", "team", site.namespace)["status"].get("used")
                == {"requests.cpu": "600m"}
            )
        )
    whole = site.run("Resource", name="whole")

    monkeypatch.setattr(sizer, "_PART_WORKLOADS", 1)
    parted = site.run("Resource")

    assert (parted["counts"], parted["unsafeSaving"]) == (whole["counts"], whole["unsafeSaving"])
    for name in "abc":
        assert site.advice(name)["proposal"] == site.advice(name, "whole")["proposal"]
        assert site.state(site.advice(name), "Admissible") == site.state(site.advice(name, "whole"), "Admissible")
    site.cluster.delete("Deployment", "b", site.namespace)
    site.rerun()
    assert set(site.recommendations()) == {"a", "c"}
