"""What a release offered stays. Each file of tests/surface lists names of one release, and is never edited.

Run this file as a script to list today's.
"""

import inspect
import os
import tomllib
from collections import Counter
from enum import EnumType
from pathlib import Path
from types import SimpleNamespace
from typing import Literal, get_args, get_origin
from unittest import mock

import pytest
import typer.main
import yaml

import sizewright
from sizewright.api.analytics import AnalyticsType
from sizewright.api.conditions import ConditionType
from sizewright.base.errors import Reason
from sizewright.cli.main import app
from sizewright.cli.options import PromOptions
from sizewright.config.layers import _SPELLINGS
from sizewright.controller.inventory import Inventory
from sizewright.controller.metrics import Metrics

ROOT = Path(__file__).parents[2]
RELEASES = sorted((ROOT / "tests" / "surface").iterdir())


def choices(parameter):
    kind = parameter.type_descriptor.annotation
    return list(kind) if isinstance(kind, EnumType) else get_args(kind) if get_origin(kind) is Literal else ()


def commands():
    root = typer.main.get_command(app)
    for name, command in {"": root, **root.commands}.items():
        yield f"command {name}".strip()
        for parameter in command.params:
            yield from (f"flag {name} {flag}" for flag in parameter.opts)
            yield from (f"choice {name} {parameter.opts[0]} {one}" for one in choices(parameter))
            yield from [f"variable {name} {parameter.envvar}"] if parameter.envvar else []
    with mock.patch.dict(os.environ, SIZEWRIGHT_PROMETHEUS_HEADER="A: b"):
        yield from ["variable SIZEWRIGHT_PROMETHEUS_HEADER"] if PromOptions(url="-").settings().headers else []
    yield from (
        f"program {name}" for name in tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["scripts"]
    )


def fields(schema, path):
    yield f"field {path} {schema.get('type', 'any')}"
    yield from (f"value {path} {value}" for value in schema.get("enum", ()))
    for name, child in schema.get("properties", {}).items():
        yield from fields(child, f"{path}.{name}")
    if "items" in schema:
        yield from fields(schema["items"], f"{path}[]")


def crds():
    for name in yaml.safe_load((ROOT / "crds" / "kustomization.yaml").read_text())["resources"]:
        spec = yaml.safe_load((ROOT / "crds" / name).read_text())["spec"]
        yield from (f"short-name {short}" for short in spec["names"].get("shortNames", ()))
        for version in spec["versions"]:
            yield from fields(version["schema"]["openAPIV3Schema"], f"{spec['names']['kind']}/{version['name']}")


def metrics():
    part = SimpleNamespace(requests=Counter(), size_bytes=0, error=None)
    body = Metrics(SimpleNamespace(prom=part, cache=part, defaults=part), Inventory(), lambda: True).respond()[2]
    declared = (line.removeprefix("# TYPE ") for line in body.decode().splitlines() if line.startswith("# TYPE "))
    return (f"metric {one}" for one in declared if not one.startswith("process_") and "_created " not in one)


def python_names():
    for name in sizewright.__all__:
        value = getattr(sizewright, name)
        yield from (f"python {name} {place} {one}" for place, one in enumerate(inspect.signature(value).parameters))


def surface():
    keys = (f"key {spelling}" for spelling in _SPELLINGS)
    words = (f"{kind.__name__} {one}" for kind in (AnalyticsType, ConditionType, Reason) for one in kind)
    values = (f"chart-value {key}" for key in yaml.safe_load((ROOT / "manifests/chart/values.yaml").read_text()))
    return {*commands(), *keys, *words, *values, *crds(), *metrics(), *python_names()}


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.stem)
def test_nothing_that_a_release_offered_is_gone(release):
    offered = set(release.read_text().splitlines())

    assert len(offered) > 20
    assert sorted(offered - surface()) == []


if __name__ == "__main__":
    print(*sorted(surface()), sep="\n")
