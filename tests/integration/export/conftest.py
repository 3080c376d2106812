import os
from pathlib import Path

import pytest

from localcluster import servers


@pytest.fixture(autouse=True)
def programs(monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(servers.binary('helm')).parent}{os.pathsep}{os.environ['PATH']}")
