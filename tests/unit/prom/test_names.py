import re
from pathlib import Path

import pytest

import sizewright
from sizewright.base.errors import InputError
from sizewright.cli.options import PromOptions, parse_until
from sizewright.prom import promql
from sizewright.prom.metrics import METRICS
from sizewright.prom.names import Names

SOURCE = Path(sizewright.__file__).parent


def test_names_change_and_text_does_not():
    names = Names.of({"kube_pod_info": "k8s.pod"}, {"pod": "k8s.pod.name", "container_*:node": "host"})
    text = promql.quote('pod kube_pod_info{ \\" pod')

    assert names.outgoing(f"count by (pod, node) (kube_pod_info{{pod={text}}}) or kube_pod_info") == (
        f'count by ("k8s.pod.name", node) ({{__name__="k8s.pod","k8s.pod.name"={text}}}) or {{__name__="k8s.pod"}}'
    )


def test_every_metric_in_a_query_is_known_to_the_mapping_and_to_doctor():
    files = [*SOURCE.glob("recommenders/**/*.py"), *SOURCE.glob("prom/*.py")]
    texts = [*(path.read_text() for path in files), *promql._STATES.values()]
    selected = {name for text in texts for name in re.findall(r"\b((?:kube|container)_\w+[a-z])\{+[a-z$]", text)}

    assert len(selected) > 10
    assert selected <= METRICS


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metric_name": ["kube_pod_ownr=x"]}, "did you mean kube_pod_owner"),
        ({"metric_name": ["kube_pod_owner=x{a='b'}"]}, "takes USUAL=YOURS"),
        ({"label_name": ['pod=a"b']}, "takes USUAL=YOURS"),
        ({"label_name": ["pod_name=pod"]}, "reads nothing called pod_name"),
        ({"label_name": ["cadvisor:pod=x"]}, "before the colon"),
        ({"label_name": ["pod=x", "container=x"]}, "the same name"),
        ({"service": "auto"}, "not for the operator"),
    ],
)
def test_a_bad_setting_is_named(options, message):
    with pytest.raises(InputError, match=message):
        PromOptions(url="http://127.0.0.1:1", **options).client(None)


@pytest.mark.parametrize("text", ["2025-03-01", "2025-03-01T00:00", "2025-03-01T00:00:00Z", "2025-03-01T02:00+02:00"])
def test_until_is_in_utc_unless_it_says_otherwise(text):
    assert parse_until(text) == 1740787200


@pytest.mark.parametrize("text", ["yesterday", "", "2999-01-01", "1970-01-01", "9999w", "-1d"])
def test_a_bad_until_is_refused(text):
    with pytest.raises(InputError, match="--until"):
        parse_until(text)
