from scripts.generate import generated_files


def test_the_crds_and_the_key_reference_match_the_models():
    outdated = [path.name for path, text in generated_files().items() if path.read_text() != text]

    assert not outdated, "run make generate"
