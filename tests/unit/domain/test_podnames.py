import pytest

from sizewright.domain.podnames import name_rules
from sizewright.domain.pods import ObjectKey

CHILD_SUFFIXES = {"Deployment": ["-456789bcdf", "-5d4f8c7b"], "CronJob": ["-29456789"], "DaemonSet": [""], "Job": [""]}


def claims(kind, name, pod):
    return any(rule.matches(pod) for rule in name_rules(ObjectKey(kind, name)))


@pytest.mark.parametrize("kind", CHILD_SUFFIXES)
def test_generated_names_match_at_every_length(kind):
    for length in range(1, 70):
        for suffix in CHILD_SUFFIXES[kind]:
            assert claims(kind, "n" * length, f"{'n' * length}{suffix}-"[:58] + "x7k2p")


@pytest.mark.parametrize("index", ["0", "12", "99999"])
def test_an_indexed_job_keeps_its_index(index):
    for length in range(45, 64):
        assert claims("Job", "n" * length, f"{('n' * length)[: 56 - len(index)]}-{index}-x7k2p")


@pytest.mark.parametrize(
    "pod", ["web-agent-x7k2p", "web-db-x7k2p", "web-29456789-x7k2p", "web-0", "web-456789bcdf-aeiou"]
)
def test_a_deployment_claims_no_other_pattern(pod):
    assert not claims("Deployment", "web", pod)


def test_a_dot_is_a_dot():
    assert not claims("StatefulSet", "a.b", "axb-0")
