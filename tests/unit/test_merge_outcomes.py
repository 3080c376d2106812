"""What the merge trial counts as harm."""

from benchmarks.merge.outcomes import Outcome
from localcluster import statuses
from localcluster.node import workloads

MANIFEST = workloads.deployment("trial", "web", [workloads.container("cpu=5", "100m", "64Mi")])
SPEC = workloads.pod_template(MANIFEST)["spec"]


def pod(*, ready=True, kills=0):
    status = statuses.running("web-0", SPEC, 0, ready=ready)
    if kills:
        status["containerStatuses"] = [
            statuses.after_oom_kill("web-0", status["containerStatuses"][0], 1, restarts=kills)
        ]
    return {"metadata": {"name": "web-0"}, "status": status}


def outcome(*looks, end=200):
    found = Outcome(MANIFEST)
    for at, seen in looks:
        found.see(seen, at)
    found.close(end)
    return found


def test_a_pod_that_loses_its_readiness_for_good_is_harmed():
    today = outcome((0, pod()))

    assert outcome((0, pod()), (10, pod(ready=False))).is_worse_than(today)
    assert not outcome((0, pod(ready=False)), (100, pod())).is_worse_than(today)


def test_more_kills_than_today_are_harm():
    today = outcome((0, pod(kills=1)))

    assert outcome((0, pod(kills=6))).is_worse_than(today)
    assert not outcome((0, pod(kills=1))).is_worse_than(today)
