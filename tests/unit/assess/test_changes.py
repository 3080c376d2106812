"""Which changes are ours, and what a revert leaves behind."""

from dataclasses import replace

import pytest

from sizewright.api.follow_up import ChangeCause
from sizewright.api.values import REQUEST, Key
from sizewright.assess.follow_up.changes import notice
from sizewright.base.units import DAY, MIB
from tests.unit.factories import NOW, container, workload

CPU, MEMORY = Key(REQUEST, "cpu", "app"), Key(REQUEST, "memory", "app")


def after(known, of, days=1):
    return notice(known, of, since=NOW, now=NOW + days * DAY)


@pytest.fixture
def advised():
    proposed = {CPU: [300, 115], MEMORY: [200 * MIB]}
    return after(None, workload()).model_copy(update={"proposed": proposed})


@pytest.mark.parametrize(
    ("cpu", "cause"),
    [(115, "Advice"), (150, "Advice"), (300, "Advice"), (50, "Other"), (600, "Other"), (2000, "Other")],
    ids=["exact", "rounded", "last week's", "far lower", "far higher", "raised"],
)
def test_a_part_of_the_advice_counts_also_where_it_is_rounded_or_old(advised, cpu, cause):
    [change] = after(advised, workload(container(cpu=cpu))).changes
    assert (change.cause, change.from_, list(change.to)) == (cause, {CPU: 1000}, [CPU])


def test_one_merge_may_hold_our_values_and_others(advised):
    changes = after(advised, workload(container(cpu=115, memory=900 * MIB))).changes
    assert {one.cause: list(one.to) for one in changes} == {"Advice": [CPU], "Other": [MEMORY]}


def test_a_revert_by_hand_is_remembered_and_ends_the_saving(advised):
    reverted = after(after(advised, workload(container(cpu=115))), workload(), days=2)
    [setback] = reverted.setbacks
    assert (setback.value, setback.failed, setback.worked) == (CPU, "115m", "1")
    assert reverted.changes[-1].cause is ChangeCause.REVERT
    assert reverted.baseline is None


def test_daily_scaling_does_not_push_our_change_out(advised):
    of = workload(container(cpu=115))
    known = after(advised, of)
    for day in range(2, 12):
        known = after(known, replace(of, replicas=day + 1), days=day)
    assert len(known.changes) == 5
    assert known.ours[0].to == {CPU: 115}
