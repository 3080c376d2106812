"""The text to paste, and the cautions that keep one piece from doing harm alone."""

from dataclasses import replace

import pytest

from sizewright.api.analytics import AnalyticsType
from sizewright.api.evidence import Trigger
from sizewright.api.objects import changed
from sizewright.domain.pods import Role
from sizewright.gitops.snippets import snippets
from tests.unit.factories import autoscaler, container, daily, history, status_of, workload
from tests.unit.views.samples import recommendation

ELASTIC, FLAT = daily(2, 12), daily(1, 1)


def pasted(type_, load, *containers, kind=("apps/v1", "Deployment"), config=None, **fields):
    containers = containers or (container(cpu=2000),)
    usage = history({one.name: load for one in containers}, pods=10)
    status = status_of(workload(*containers, replicas=10, **fields), usage, AnalyticsType(type_), config)
    base = recommendation(type_=type_)
    ref = changed(base.spec.target_ref, api_version=kind[0], kind=kind[1])
    found = snippets(changed(base, spec=changed(base.spec, target_ref=ref), status=status))
    return [title for title, text in found if not text], {title: text for title, text in found if text}


def test_requests_alone_need_no_caution():
    cautions, texts = pasted("Resource", FLAT)
    assert (cautions, len(texts)) == ([], 2)


@pytest.mark.parametrize(
    ("type_", "load", "fields", "expected"),
    [
        ("Resource", ELASTIC, {"autoscaler": autoscaler(40)}, "Apply both together"),
        ("Combined", ELASTIC, {}, "Apply both together"),
        ("Combined", daily(9, 9), {"config": {"cpu-max": "500m"}}, "replicas. Set that count together"),
        ("Replicas", ELASTIC, {}, "either the fixed count or the autoscaler"),
    ],
)
def test_a_caution_says_what_belongs_together(type_, load, fields, expected):
    assert expected in pasted(type_, load, **fields)[0][0]


def test_the_patch_beside_a_new_autoscaler_sets_no_count():
    cautions, texts = pasted("Combined", ELASTIC)
    assert "edit-last-applied" in cautions[-1]
    assert [text for text in texts.values() if " replicas:" in text] == []


def test_requests_never_come_without_a_word_on_their_scaled_object():
    keda = replace(autoscaler(40), kind="ScaledObject", triggers=(Trigger(type="cpu"),))
    [caution], texts = pasted("Resource", ELASTIC, autoscaler=keda)
    assert caution.startswith("ScaledObject web must get")
    assert texts
    [caution], texts = pasted("Resource", ELASTIC, autoscaler=replace(keda, triggers=()))
    assert "nothing to paste" in caution
    assert not texts


def test_the_patch_of_a_native_sidecar_is_not_offered_for_kustomize():
    _, texts = pasted("Resource", FLAT, container("proxy", role=Role.SIDECAR), container())
    assert "--patch-file alone" in list(texts)[-1]


def test_a_job_gets_no_patch_since_its_template_is_immutable():
    assert list(pasted("Resource", FLAT, kind=("batch/v1", "Job"))[1]) == ["The resources of container app"]
