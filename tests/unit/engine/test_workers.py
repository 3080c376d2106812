"""Work in other processes gives what it gives in this one."""

import os
import pickle

import pytest

from sizewright.api.analytics import AnalyticsType
from sizewright.base.errors import Reason, SizewrightError
from sizewright.domain.advice import NoAdviceError
from sizewright.engine.decide import advise
from sizewright.engine.workers import forked
from tests.unit.factories import case, daily, history, workload

# The test runner has threads of its own.
pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")


@pytest.mark.parametrize("type_", list(AnalyticsType))
def test_advice_comes_back_whole(type_):
    usage = history(daily(4, 30), 8)

    def work(given):
        return advise(type_, case(workload(replicas=8), given, type_))

    with forked(work, 2) as elsewhere:
        assert elsewhere(usage) == work(usage)


def test_a_verdict_keeps_its_kind_reason_and_message():
    copy = pickle.loads(pickle.dumps(NoAdviceError(Reason.NO_METRICS, "no series")))
    assert (type(copy), copy.reason, str(copy)) == (NoAdviceError, Reason.NO_METRICS, "no series")


def test_a_worker_that_dies_is_an_error_with_a_cause():
    with pytest.raises(SizewrightError, match="worker process was killed"), forked(os._exit, 2) as elsewhere:
        elsewhere(1)
