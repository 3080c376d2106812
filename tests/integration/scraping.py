"""Reads an operator's /metrics."""

import urllib3
from prometheus_client.parser import text_string_to_metric_families


def families(url):
    reply = urllib3.request("GET", f"{url}/metrics", timeout=30)
    assert reply.status == 200
    return list(text_string_to_metric_families(reply.data.decode()))


def samples(operator, name, **labels):
    found = (sample for family in families(operator.health_url) for sample in family.samples)
    return [sample for sample in found if sample.name == name and labels.items() <= sample.labels.items()]


def value(operator, name, **labels):
    """The sum of the matching samples, or None if there are none."""
    found = samples(operator, name, **labels)
    return sum(sample.value for sample in found) if found else None
