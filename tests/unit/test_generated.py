from scripts.generate import ROOT, generated_files
from sizewright.base.reasons import Reason


def test_the_crds_and_the_references_match_the_models():
    outdated = [path.name for path, text in generated_files().items() if path.read_text() != text]

    assert not outdated, "run make generate"


def test_every_reason_is_explained():
    reference = (ROOT / "docs" / "reasons.md").read_text()

    assert [one for one in Reason if f"| `{one}` |" not in reference] == []
