import re

from scripts.generate import ROOT, generated_files
from sizewright.base.reasons import Reason


def test_the_crds_and_the_references_match_the_models():
    outdated = [path.name for path, text in generated_files().items() if path.read_text() != text]

    assert not outdated, "run make generate"


def test_every_reason_is_explained():
    reference = (ROOT / "docs/reference/reasons.md").read_text()

    assert [one for one in Reason if f"| `{one}` |" not in reference] == []


def test_every_link_in_the_docs_leads_somewhere():
    def anchors(page):
        titles = re.findall(r"(?m)^#+ (.+)", page.read_text())
        return {re.sub(r"[^\w -]", "", one.lower()).replace(" ", "-") for one in titles}

    broken = []
    for page in (*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")):
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []
