"""The edited file parses to the old document plus the change, and every other byte stays."""

import random
import re
from pathlib import Path

import pytest
import yaml

from sizewright.gitops.manifests import ManifestFile, parse
from sizewright.gitops.yaml_editor import Editor

SCALARS = ["a", "250m", 7, "7", "no", "x: y", "#z", "é", "two\nlines\n", 0.5]


def tree(chance, depth):
    if depth and chance.random() < 0.25:
        return [tree(chance, depth - 1) for _ in range(chance.randint(1, 3))]
    if depth and (depth > 3 or chance.random() < 0.7):
        return {f"k{n}": tree(chance, depth - 1) for n in range(chance.randint(1, 4))}
    return chance.choice(SCALARS)


def mappings(value, path):
    if isinstance(value, dict):
        yield path, value
    for step, child in (
        value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    ):
        yield from mappings(child, (*path, step))


def saved(document, chance):
    style = {"indent": chance.choice([2, 4]), "default_flow_style": chance.choice([False, False, None, True])}
    text = yaml.safe_dump(document, allow_unicode=True, width=chance.choice([30, 1000]), **style)
    text = re.sub(r"(?m)^( *k\d:( a| 7)?)$", lambda found: found[0] + chance.choice(["", "  # why", "\t# tab"]), text)
    text = chance.choice(["", "---\n", "\ufeff# head\n"]) + (text if chance.random() < 0.7 else text.rstrip())
    return text.replace("\n", chance.choice(["\n", "\r\n"]))


@pytest.mark.parametrize("seed", range(300))
def test_one_change_and_nothing_else(seed):
    chance = random.Random(seed)
    document = {"k0": tree(chance, 4), "k1": {"k0": 7}}
    text, (path, mapping) = saved(document, chance), chance.choice(list(mappings(document, (0,))))
    editor = Editor(ManifestFile(Path("x.yaml"), b"", text, "utf-8", parse(text, "x.yaml")))
    key = chance.choice(["new", *(key for key, one in mapping.items() if not isinstance(one, dict | list))])
    value = chance.choice(["913m", 913, "913", *([{"cpu": "913m"}] if key == "new" else [None] * (len(mapping) > 1))])

    edited = editor.edited({(*path, key): value})

    if value is None:
        del mapping[key]
    else:
        mapping[key] = value
    assert yaml.safe_load(edited.replace("\t#", " #")) == document
    start = next(
        (n for n, pair in enumerate(zip(text, edited, strict=False)) if pair[0] != pair[1]), min(len(text), len(edited))
    )
    end = next(
        (n for n, pair in enumerate(zip(text[start:][::-1], edited[start:][::-1], strict=False)) if pair[0] != pair[1]),
        min(len(text), len(edited)) - start,
    )
    lost = text[start : len(text) - end]
    assert not lost if key == "new" else len(re.findall(r"k\d", lost)) <= (value is None)
