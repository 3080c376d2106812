"""What the quick tests make up, and what the merge trial counts, against a recording of the real node."""

import pytest

from benchmarks.merge.outcomes import Outcome
from tests import likeness

RECORDING = likeness.saved_recording()


@pytest.mark.parametrize("check", likeness.CHECKS, ids=lambda check: check.__name__)
def test_what_is_made_up_is_like_the_real_thing(check):
    check(RECORDING)


def outcome_of(workload, log=""):
    outcome = Outcome({})
    outcome.see(likeness.real_pod(RECORDING, workload), 0)
    outcome.read(log)
    outcome.close(0)
    return outcome


@pytest.mark.parametrize(("workload", "harms"), [("web", {}), ("leaky", {"killed": 1}), ("hog", {"evicted": 1})])
def test_the_trial_names_what_became_of_a_real_pod(workload, harms):
    assert outcome_of(workload).pods == harms
    assert outcome_of(workload).is_worse_than(outcome_of("web")) == bool(harms)


def test_the_trial_counts_killed_children_only_beyond_todays():
    usual = "a child finished\na child finished\na child was killed\n"
    today = outcome_of("web", usual * 8 + "a child finished\n" * 2)

    assert not outcome_of("web", usual * 4).is_worse_than(today)
    assert outcome_of("web", "a child was killed\n" * 12).is_worse_than(today)
