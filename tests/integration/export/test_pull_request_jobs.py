"""The jobs of manifests/gitops/jobs, run against a bare repository and a stand-in for the forge's tool."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from localcluster import objects, servers
from tests.unit.gitops.advice import advice

pytestmark = pytest.mark.usefixtures("needs_servers")

JOBS = servers.ROOT / "manifests/gitops/jobs"
WORKFLOW = (JOBS / "github.yaml").read_text()
STEPS = yaml.safe_load(WORKFLOW)["jobs"]["propose"]["steps"]
GITLAB = yaml.safe_load((JOBS / "gitlab.yaml").read_text())["sizewright"]
BRANCH = "sizewright/advice"

# Serves as both gh and glab, and keeps the pull requests in a file.
FORGE_TOOL = """
import argparse, json, os, pathlib, subprocess

parser = argparse.ArgumentParser(allow_abbrev=False)
parser.add_argument("noun", choices=["pr", "mr"])
parser.add_argument("verb", choices=["list", "create", "edit", "update", "close"])
parser.add_argument("number", nargs="?", type=int)
for names in ("--head --source-branch", "--base --target-branch", "--title", "--json", "--jq", "--output"):
    parser.add_argument(*names.split())
parser.add_argument("--description", dest="body")
parser.add_argument("--body-file", dest="body", type=lambda name: pathlib.Path(name).read_text())
for name in ("--yes", "--delete-branch", "--remove-source-branch"):
    parser.add_argument(name, action="store_true")
args = parser.parse_args()

store = pathlib.Path(os.environ["PULLS"])
pulls = json.loads(store.read_text())
if args.verb == "list":
    listing = json.dumps([
        dict(number=n, iid=n, isCrossRepository=one["fork"], source_project_id=1 + one["fork"], target_project_id=1)
        for n, one in enumerate(pulls, 1)
        if one["open"] and (one["head"], one["base"]) == (args.head, args.base)
    ])
    subprocess.run(["jq", args.jq or "."], input=listing, text=True, check=True)
elif args.verb == "create":
    subprocess.run(["git", "ls-remote", "--exit-code", "origin", args.head], check=True)
    pulls.append(dict(head=args.head, base=args.base, body=args.body, open=True, fork=False))
elif args.verb == "close":
    pulls[args.number - 1]["open"] = False
    if args.delete_branch:
        subprocess.run(["git", "push", "origin", "--delete", pulls[args.number - 1]["head"]], check=True)
else:
    pulls[args.number - 1]["body"] = args.body
store.write_text(json.dumps(pulls))
"""


def exporter(files, *, summary="Advice", status=0, team="advice"):
    """The script of a `sizewright` whose patch gives these files, and which finishes unless the summary is None."""
    lines = ['while [ "$1" != --patches ]; do shift; done']
    lines += [f"echo {shlex.quote(text)} > {name}" for name, text in files.items()]
    if files:
        lines.append(f'git add --all; git diff --cached > "$2/{team}.patch"; git reset --quiet --hard')
    if summary is not None:
        lines.append(f'printf %s {shlex.quote(summary)} | tee "$2/{team}.md" > "$4"')
    return "\n".join([*lines, f"exit {status}"])


class Forge:
    def __init__(self, root: Path, script: str, variables: dict[str, str]):
        self.root, self.script, self.runs = root, script, 0
        self.bare, self.store, self.bin = root / "deploy.git", root / "pulls.json", root / "bin"
        self.env = variables | {
            "PATH": os.pathsep.join([str(self.bin), str(Path(servers.binary("helm")).parent), os.environ["PATH"]]),
            "HOME": str(root),
            "TMPDIR": str(root),
            "PULLS": str(self.store),
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_ALLOW_PROTOCOL": "file",
        }
        self.store.write_text("[]")
        self.bin.mkdir()
        (root / "forge.py").write_text(FORGE_TOOL)
        for name in ("gh", "glab"):
            self.install(name, f'exec {shlex.join([sys.executable, str(root / "forge.py")])} "$@"')
        self.git("init", "--bare", "--initial-branch=trunk", self.bare, cwd=root)
        self.git("config", "--global", f"url.{self.bare}.insteadOf", "https://oauth2:token@forge.invalid/deploy.git")
        self.git("init", "--initial-branch=trunk", "author", cwd=root)
        self.commit("web.yaml", "cpu: 1")

    def install(self, name, script):
        (self.bin / name).write_text(f"#!/bin/sh\n{script}\n")
        (self.bin / name).chmod(0o755)

    def git(self, *args, cwd=None):
        return subprocess.check_output(["git", *args], cwd=cwd or self.bare, env=self.env, text=True).strip()

    def commit(self, name, text):
        """Somebody changes the default branch."""
        author = self.root / "author"
        (author / name).write_text(text)
        self.git("add", name, cwd=author)
        self.git("-c", "user.name=A", "-c", "user.email=a@example.com", "commit", "-m", name, cwd=author)
        self.git("push", self.bare, "trunk", cwd=author)

    def run(self, sizewright):
        """Run the job as a runner does: in a fresh and shallow clone, a day after the last run."""
        self.install("sizewright", sizewright)
        self.runs += 1
        clone = self.root / f"run-{self.runs}"
        self.git("clone", "--depth=1", self.bare.as_uri(), clone)
        env = self.env | {"GIT_COMMITTER_DATE": f"2030-01-{self.runs:02}T00:00:00Z"}
        return subprocess.run(["bash", "-c", self.script], cwd=clone, env=env, timeout=120, check=False).returncode

    def pulls(self):
        return json.loads(self.store.read_text())

    def branches(self):
        return dict(map(str.split, self.git("branch", "--format=%(refname:short) %(objectname)").splitlines()))

    def proposed(self, branch=BRANCH):
        names = self.git("diff", "--name-only", f"trunk...{branch}").splitlines()
        return {name: self.git("show", f"{branch}:{name}") for name in names}


def pull(body, **other):
    return {"head": BRANCH, "base": "trunk", "body": body, "open": True, "fork": False} | other


@pytest.fixture(params=["github", "gitlab"])
def forge(request, tmp_path):
    if missing := [name for name in ("bash", "git", "jq") if not shutil.which(name)]:
        pytest.skip(f"Not on PATH: {', '.join(missing)}.")
    if request.param == "github":
        given = {"GITHUB_REF_NAME": "trunk", "RUNNER_TEMP": str(tmp_path)}
        return Forge(tmp_path, STEPS[-1]["run"], STEPS[-1]["env"] | given)
    given = {
        "CI_DEFAULT_BRANCH": "trunk",
        "CI_SERVER_PROTOCOL": "https",
        "CI_SERVER_URL": "https://forge.invalid",
        "CI_PROJECT_URL": "https://forge.invalid/deploy",
        "GITLAB_TOKEN": "token",
    }
    return Forge(tmp_path, "\n".join(GITLAB["script"]), GITLAB["variables"] | given)


def test_actionlint_accepts_the_workflow():
    command = [servers.binary("actionlint"), "-"]
    result = subprocess.run(command, input=WORKFLOW, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr


def test_no_expression_is_pasted_into_a_script():
    assert not [step for step in STEPS if "${{" in step.get("run", "")]


def test_the_first_run_proposes_changed_and_new_files_but_not_the_summary(forge):
    files, summary = {"web.yaml": "cpu: 250m", "patch.yaml": "new"}, '| `web` | "$5" a month |\n\n- it\'s * safe'
    assert forge.run(exporter(files, summary=summary)) == 0
    assert forge.proposed() == files
    assert forge.pulls() == [pull(summary)]


def test_a_rerun_rebuilds_the_same_pull_request_on_the_default_branch(forge):
    forge.run(exporter({"web.yaml": "cpu: 250m", "patch.yaml": "new"}))
    forge.commit("other.yaml", "merged meanwhile")
    assert forge.run(exporter({"web.yaml": "cpu: 400m"}, summary="Other numbers")) == 0
    assert forge.proposed() == {"web.yaml": "cpu: 400m"}
    assert forge.git("rev-parse", f"{BRANCH}^") == forge.branches()["trunk"]
    assert forge.pulls() == [pull("Other numbers")]


def test_the_same_change_is_not_pushed_again_when_the_default_branch_moves(forge):
    forge.run(exporter({"web.yaml": "cpu: 250m"}))
    forge.commit("other.yaml", "merged meanwhile")
    before = forge.branches()
    assert forge.run(exporter({"web.yaml": "cpu: 250m"})) == 0
    assert (forge.branches(), forge.pulls()) == (before, [pull("Advice")])


def test_nothing_to_change_opens_nothing(forge):
    assert forge.run(exporter({})) == 0
    assert (list(forge.branches()), forge.pulls()) == (["trunk"], [])


def test_nothing_to_change_closes_the_open_pull_request(forge):
    forge.run(exporter({"web.yaml": "cpu: 250m"}))
    assert forge.run(exporter({})) == 0
    assert (list(forge.branches()), forge.pulls()) == (["trunk"], [pull("Advice", open=False)])


def test_what_was_placed_is_proposed_before_the_job_fails(forge):
    assert forge.run(exporter({"web.yaml": "cpu: 250m"}, status=1)) == 1
    assert (forge.proposed(), forge.pulls()) == ({"web.yaml": "cpu: 250m"}, [pull("Advice")])


@pytest.mark.parametrize(("files", "summary"), [({"web.yaml": "cut short"}, None), ({}, "Nothing was placed")])
def test_a_failed_export_leaves_the_pull_request_alone(forge, files, summary):
    forge.run(exporter({"web.yaml": "cpu: 250m"}))
    before = forge.branches()
    assert forge.run(exporter(files, summary=summary, status=1)) == 1
    assert (forge.branches(), forge.pulls()) == (before, [pull("Advice")])


def test_a_forks_branch_of_the_same_name_is_not_taken_for_ours(forge):
    forge.store.write_text(json.dumps([pull("Theirs", fork=True)]))
    assert forge.run(exporter({"web.yaml": "cpu: 250m"})) == 0
    assert forge.pulls() == [pull("Theirs", fork=True), pull("Advice")]


def test_the_real_export_opens_a_pull_request_for_each_team_and_closes_each_once_its_values_are_in(forge):
    containers, items = [objects.container(cpu="1", memory="1Gi")], []
    for name in ("db", "web"):
        forge.commit(f"{name}.yaml", yaml.safe_dump(objects.deployment("shop", name, containers=containers)))
        items.append(advice(name, present={"requests": containers[0]["resources"]["requests"]}))
        items[-1]["metadata"]["labels"] = {"team": name}
    (listing := forge.root / "advice.json").write_text(json.dumps({"kind": "List", "items": items}))
    real = f'exec {shlex.quote(sys.executable)} -m sizewright "$@" --from {shlex.quote(str(listing))}'
    forge.env |= {name: os.environ[name] for name in os.environ.keys() & {"PYTHONPATH"}}

    assert forge.run(real) == 0
    assert [(one["head"], "shop/web" in one["body"]) for one in forge.pulls()] == [
        ("sizewright/db", False),
        ("sizewright/web", True),
    ]
    [(name, text)] = forge.proposed("sizewright/web").items()
    assert "cpu: 250m" in text.replace("'", "")

    forge.commit(name, text)
    before = forge.branches()["sizewright/db"]
    assert forge.run(real) == 0
    assert ([one["open"] for one in forge.pulls()], forge.branches()["sizewright/db"]) == ([True, False], before)
