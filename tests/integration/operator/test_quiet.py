"""Re-runs write nothing while the advice holds."""

import time

import numpy as np
import pytest

from localcluster import DAY, HOUR, GiB, MiB, objects

HOURLY = {"completionStrategyType": "Periodical", "periodSeconds": HOUR}


@pytest.mark.parametrize("type_", ["Resource", "Replicas", "Combined"])
def test_noise_causes_no_write_until_the_daily_refresh(type_, site):
    random = np.random.default_rng(1)
    site.deploy(
        "web",
        replicas=5,
        cpu=lambda times: random.normal(0.52, 0.05, len(times)),
        memory=lambda times: random.normal(400, 5, len(times)) * MiB,
        days=7,
        end=time.time(),
    )
    site.advance(-2 * DAY)
    site.run(type_, completionStrategy=HOURLY, config={"pod-available-ratio": 0})
    first, mark = site.advice(), site.cluster.audit.mark()

    for _ in range(4):
        site.advance(5 * HOUR)
        site.reconcile()
    quiet = site.writes(mark)
    site.advance(5 * HOUR)
    site.reconcile()

    assert quiet == {"analytics/status"}
    assert site.advice()["lastUpdateTime"] > first["lastUpdateTime"]
    assert site.advice()["recommendedValue"] == first["recommendedValue"]


def test_savings_are_totalled(site):
    for name in ("web", "api"):
        site.deploy(name, replicas=3, containers=[objects.container(cpu="1", memory="2Gi")], cpu=0.5, memory=GiB)
    config = {"cpu-request-margin-fraction": 0, "mem-request-margin-fraction": 0, "cpu-price": 0.1, "mem-price": 0.01}

    status = site.run("Resource", config=config | {"confident-history-length": "1h"})

    assert status["saving"] == {"cpuCores": 3, "memoryGiB": 6, "monthly": pytest.approx(730 * 0.36)}
    assert site.advice()["evidence"]["saving"]["replicaHours"] == pytest.approx(18, abs=0.3)
