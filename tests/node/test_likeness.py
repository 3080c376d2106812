"""The quick tests' series and pod status, against those of the real node."""

import pytest

from localcluster.node import Node, recording, workloads
from tests import likeness


@pytest.fixture(scope="module")
def fresh():
    with Node(kubelet=recording.KUBELET) as node:
        return recording.record(node)


@pytest.mark.parametrize("check", likeness.CHECKS, ids=lambda check: check.__name__)
def test_what_is_made_up_is_like_the_real_thing(fresh, check):
    check(fresh)


def test_a_pod_far_above_its_request_is_evicted(fresh):
    assert "Container app was using" in workloads.eviction(likeness.real_pod(fresh, "hog"))
