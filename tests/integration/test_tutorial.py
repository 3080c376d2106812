"""The commands of docs/tutorial.md, run in order against the demo."""

import re
import subprocess
import sys

import pytest

from localcluster import servers
from localcluster.process import isolated_env

# The first block starts the demo, which the fixture does.
BLOCKS = re.findall(r"```(sh|console)\n(.*?)```", (servers.ROOT / "docs/tutorial.md").read_text(), re.DOTALL)[1:]


@pytest.fixture
def exports(needs_servers):
    command = [sys.executable, "-m", "localcluster.demo", "--keep"]
    with subprocess.Popen(command, cwd=servers.ROOT, env=isolated_env(), stdout=subprocess.PIPE, text=True) as demo:
        try:
            printed = []
            for line in demo.stdout:
                printed.append(line)
                if line.startswith("The operator's log"):
                    break
            lines = [line for line in printed if line.startswith("  export ")]
            assert len(lines) == 4, "".join(printed)
            yield "".join(lines)
        finally:
            demo.terminate()
            demo.communicate(timeout=60)


def test_it_leads_from_the_demo_to_a_verified_change(exports, tmp_path):
    commands = (
        text if kind == "sh" else "".join(line[2:] for line in text.splitlines(True) if line.startswith("$ "))
        for kind, text in BLOCKS
    )
    identity = {
        f"GIT_{role}_{field}": "test@example.com" for role in ("AUTHOR", "COMMITTER") for field in ("NAME", "EMAIL")
    }
    script = "".join(["set -e\n", exports, *commands])

    done = subprocess.run(
        ["bash", "-c", script],
        cwd=tmp_path,
        env=isolated_env({**identity, "TMPDIR": str(tmp_path)}),
        capture_output=True,
        text=True,
        timeout=300,
        check=False,
    )

    assert done.returncode == 0, done.stdout + done.stderr
    for words in ('-              cpu: "2"', "default/catalog: Watching", "default/sessions: REGRESSED", "exit code 3"):
        assert words in done.stdout
