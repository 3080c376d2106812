import pytest


@pytest.fixture(autouse=True)
def programs(on_path):
    return on_path
