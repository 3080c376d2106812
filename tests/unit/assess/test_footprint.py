import pytest

from sizewright.domain.pods import Container, PodShape, Role, pod_limits, pod_requests


def asks(cpu, role=Role.APP):
    return Container("any", role, {"cpu": cpu})


@pytest.mark.parametrize(
    ("shape", "cpu"),
    [
        (PodShape((asks(1), asks(2))), 3),
        (PodShape((asks(5, Role.INIT), asks(2))), 5),
        (PodShape((asks(1, Role.SIDECAR), asks(5, Role.INIT), asks(2))), 6),
        (PodShape((asks(5, Role.INIT), asks(1, Role.SIDECAR), asks(2))), 5),
        (PodShape((asks(1, Role.SIDECAR), asks(2)), overhead={"cpu": 4}), 7),
        (PodShape((Container("app", limits={"cpu": 3}),)), 3),
        (PodShape((asks(1),), pod_requests={"cpu": 4}, overhead={"cpu": 1}), 5),
        (PodShape((asks(1),), pod_limits={"cpu": 4}), 1),
        (PodShape((Container("app"),), pod_limits={"cpu": 4}), 4),
    ],
)
def test_requests(shape, cpu):
    assert pod_requests(shape) == {"cpu": cpu}


def test_overhead_raises_only_the_limits_that_are_set():
    shape = PodShape((Container("app", limits={"cpu": 3}),), overhead={"cpu": 1, "memory": 5})
    assert pod_limits(shape) == {"cpu": 4}
