"""`export --edit .` on repositories as teams keep them, with the real helm, kustomize, helmfile and flux."""

import hashlib
import http.server
import subprocess
import threading
from functools import partial
from pathlib import Path

import pytest
import yaml

from sizewright.api.owners import Manager, Owner
from tests.integration.export.repositories import NEW, OLD, built, changed_files, deployment, resources, snapshot, write
from tests.integration.export.test_deployers import argo, flux
from tests.unit.gitops.advice import advice, export

TEMPLATE = """\
apiVersion: apps/v1
kind: Deployment
metadata: {name: {{ .Values.name | default "web" }}}
spec:
  template:
    spec:
      containers:
      - name: app
        resources: {{ toJson .Values.resources }}
"""
URL = "https://git.invalid/acme/deploy.git"
SIZED = {"resources": {"requests": OLD}}


def chart(home="chart", template=TEMPLATE, values=None, **metadata):
    return {
        f"{home}/Chart.yaml": {"apiVersion": "v2", "name": "web", "version": "1.2.3", **metadata},
        f"{home}/values.yaml": SIZED if values is None else values,
        f"{home}/templates/web.yaml": template,
    }


def helm(name="web"):
    return Owner(manager=Manager.HELM, kind="Release", name=name, namespace="shop", chart="web-1.2.3")


def by(kind, name):
    return Owner(manager=Manager.ARGO_CD if kind == "Application" else Manager.FLUX, kind=kind, name=name)


def of_flux(group, kind, name, **spec):
    return {
        "apiVersion": f"{group}.toolkit.fluxcd.io/v1",
        "kind": kind,
        "metadata": {"name": name, "namespace": "shop"},
        "spec": spec,
    }


def release(name="web", source="GitRepository", chart="./chart", more=None, **spec):
    template = {"chart": chart, "sourceRef": {"kind": source, "name": "source"}, **(more or {})}
    return of_flux("helm", "HelmRelease", name, chart={"spec": template}, **spec)


def run(*command):
    return subprocess.run(list(map(str, command)), check=True, capture_output=True, text=True).stdout


def objects(text):
    return {(one["kind"], one["metadata"]["name"]): one for one in yaml.safe_load_all(text) if one}


class Repo:
    def __init__(self, root):
        self.root = root
        run("git", "init", "--quiet", root)
        run("git", "-C", root, "remote", "add", "origin", "git@git.invalid:acme/deploy")

    def export(self, files, items, *args, code=0):
        """The files that changed."""
        write(self.root, files)
        before, self.result = snapshot(self.root), None
        self.result = export(items, "--edit", self.root, *args)
        assert self.result.exit_code == code, self.result.stderr
        return changed_files(self.root, before)

    @property
    def said(self):
        return self.result.stderr


@pytest.fixture
def repo(tmp_path, monkeypatch):
    for name in ("XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"):
        monkeypatch.setenv(name, str(tmp_path / name))
    made = Repo(tmp_path / "repo")
    monkeypatch.chdir(made.root)
    return made


@pytest.fixture
def served(tmp_path):
    """The URL of a chart repository on loopback, and the paths that it was asked for."""
    write(tmp_path, chart())
    asked, site = [], tmp_path / "site"

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *_):
            asked.append(self.path)

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=site)) as server:
        url = f"http://127.0.0.1:{server.server_port}"
        run("helm", "package", tmp_path / "chart", "--destination", site)
        run("helm", "repo", "index", site, "--url", url)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield url, asked
        server.shutdown()


def users_of(url):
    pinned = {"version": "1.2.3"}
    source = {"repoURL": url, "chart": "web", "targetRevision": "1.2.3"}
    application = argo("shop") | {"spec": {"destination": {"namespace": "shop"}, "source": source}}
    repository = of_flux("source", "HelmRepository", "source", url=url)
    releases = [{"name": "web", "namespace": "shop", "chart": "acme/web", **pinned}]
    umbrella = {
        "apiVersion": "v2",
        "name": "all",
        "version": "1.0.0",
        "dependencies": [{"name": "web", "repository": url, **pinned}],
    }
    entry = {"name": "web", "chart": "web", "repository": url, "values": "own.yaml"}
    return {
        "flux": (
            {"own.yaml": release("web", "HelmRepository", "web", pinned), "source.yaml": repository},
            [by("HelmRelease", "web")],
        ),
        "range": (
            {"own.yaml": release("web", "HelmRepository", "web", {"version": "1.x"}), "source.yaml": repository},
            [helm(), by("HelmRelease", "web")],
        ),
        "argo": ({"own.yaml": application}, [by("Application", "shop")]),
        "helmfile": (
            {"helmfile.yaml": {"repositories": [{"name": "acme", "url": url}], "releases": releases}},
            [helm()],
        ),
        "umbrella": ({"all/Chart.yaml": umbrella, "all/values.yaml": "# none\n"}, [helm()]),
        "kustomize": (
            {"kustomization.yaml": {"helmCharts": [{"name": "web", "repo": url, "releaseName": "web", **pinned}]}},
            [],
        ),
        "stated": ({".sizewright.yaml": {"releases": [entry]}, "own.yaml": "{}"}, [helm()]),
    }


@pytest.mark.parametrize("style", users_of(""))
def test_charts_are_pulled_once_and_only_when_asked(repo, served, style):
    url, asked = served
    files, owners = users_of(url)[style]
    assert not repo.export(files, [advice(owners=owners)])
    assert not asked
    assert f"from {url}" in repo.said
    assert "--pull-charts" in repo.said

    assert not repo.export(files, [advice(owners=owners)], "--pull-charts", "--check", code=3)
    asked.clear()
    assert any("250m" in (repo.root / name).read_text() for name in repo.export({}, [advice(owners=owners)]))
    assert not asked


HELMFILE = """\
environments: {{prod: {{}}, staging: {{}}}}
---
releases:
- name: web
  namespace: shop
  chart: ./chart
  hooks: [{{events: [prepare], command: "{hook}", args: [ran]}}]
  values: [common.yaml, "{{{{ .Environment.Name }}}}.yaml.gotmpl"]
"""
VALUES = "env: {{ .Environment.Name }}\n{{- if true }}\nresources:\n  requests:\n    cpu: 1000m\n{{- end }}\n"


def test_a_helmfile_is_changed_in_the_values_of_one_environment(repo):
    text = HELMFILE.format(hook="false").replace(
        "environments: {prod: {}, staging: {}}", "environments:\n  prod: {}\n  staging: {}"
    )
    files = chart() | {
        "helmfile.yaml.gotmpl": text,
        "common.yaml": SIZED,
        "prod.yaml.gotmpl": VALUES,
        "staging.yaml.gotmpl": VALUES,
    }
    assert not repo.export(files, [advice(owners=[helm()])])
    assert "--cluster" in repo.said

    assert repo.export({}, [advice(owners=[helm()])], "--cluster", "prod") == {"prod.yaml.gotmpl"}
    assert Path("prod.yaml.gotmpl").read_text() == VALUES.replace("1000m", "250m")
    write(repo.root, {"helmfile.yaml.gotmpl": text.replace('"false"', '"true"')})
    for environment, requests in (("prod", NEW), ("staging", OLD | {"cpu": "1000m"})):
        assert resources(objects(run("helmfile", "-e", environment, "template"))) == {"app": {"requests": requests}}


def test_inline_values_of_a_helmfile_are_changed_and_shared_files_stay(repo):
    releases = [
        {"name": name, "namespace": "shop", "chart": "./chart", "values": [*own, "common.yaml"][:: -1 if own else 1]}
        for name, own in (("web", [{"resources": {"requests": {"cpu": "1"}}}]), ("other", [{"name": "other"}]))
    ]
    files = chart() | {"helmfile.yaml": {"releases": releases}, "common.yaml": SIZED}
    assert repo.export(files, [advice(owners=[helm()])]) == {"helmfile.yaml"}
    made = objects(run("helmfile", "template"))
    assert [resources(made, name)["app"]["requests"] for name in ("web", "other")] == [NEW, OLD]


def application_set(generator, name, path, *, go=False, **source):
    template = {
        "metadata": {"name": name},
        "spec": {"destination": {"namespace": "shop"}, "source": {"repoURL": URL, "path": path, **source}},
    }
    spec = {"goTemplate": go, "generators": [generator], "template": template}
    return {"apiVersion": "argoproj.io/v1alpha1", "kind": "ApplicationSet", "metadata": {"name": "all"}, "spec": spec}


DIRECTORIES = {"git": {"repoURL": URL, "directories": [{"path": "apps/*"}, {"path": "apps/old", "exclude": True}]}}
FILES = {"git": {"repoURL": URL, "files": [{"path": "apps/**/app.json"}]}}
APPS = """\
{{- range .Values.apps }}
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: prod-{{ . }}}
spec: {destination: {namespace: shop}, source: {path: apps/{{ . }}}}
{{- end }}
"""


@pytest.mark.parametrize(
    "makers",
    [
        {"set.yaml": application_set(DIRECTORIES, "prod-{{path.basename}}", "{{path}}")},
        {
            "set.yaml": application_set(
                DIRECTORIES, '{{ printf "prod-%s" (index .path.segments 1) }}', "{{.path.path}}", go=True
            )
        },
        {
            "set.yaml": application_set(
                {"matrix": {"generators": [{"list": {"elements": [{"env": "prod"}]}}, FILES]}},
                "{{env}}-{{app.name}}",
                "{{path}}",
            ),
            "apps/web/app.json": '{"app": {"name": "web"}}',
        },
        chart("root", APPS, {"apps": ["web"]}) | {"root.yaml": argo("root", path="root")},
        chart("root", APPS, {"apps": ["web"]}),
    ],
)
@pytest.mark.parametrize(
    ("app", "edited"), [({"apps/web/web.yaml": deployment()}, "web.yaml"), (chart("apps/web"), "values.yaml")]
)
def test_apps_that_other_apps_make_are_followed(repo, makers, app, edited):
    files = makers | app | {"apps/old/web.yaml": deployment(namespace="shop")}
    assert repo.export(files, [advice(owners=[by("Application", "prod-web")])]) == {f"apps/web/{edited}"}, repo.said


@pytest.mark.parametrize("holder", ["flux.yaml", "settings.yaml"])
def test_a_variable_of_flux_is_changed_where_it_has_its_value(repo, holder):
    variables = {"APP": "web", "CPU": "1"}
    settings = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "settings"}, "data": variables}
    post_build = (
        {"substitute": variables}
        if holder == "flux.yaml"
        else {"substituteFrom": [{"kind": "ConfigMap", "name": "settings"}]}
    )
    deployer = flux(
        "shop", postBuild=post_build, interval="1m", prune=True, sourceRef={"kind": "GitRepository", "name": "source"}
    )
    files = {
        "base/web.yaml": deployment("${APP}", requests=OLD | {"cpu": "${CPU}"}),
        "flux.yaml": deployer,
        "settings.yaml": settings,
    }
    assert repo.export(files, [advice(owners=[by("Kustomization", "shop")])]) == {holder}, repo.said
    if holder == "flux.yaml":
        command = "flux", "build", "kustomization", "shop", "--dry-run", "--path=base", "--kustomization-file=flux.yaml"
        assert resources(objects(run(*command, "--kubeconfig=absent"))) == {"app": {"requests": NEW}}


def test_flux_leaves_out_missing_components_and_ignored_files(repo):
    deployer = flux("shop", components=["../absent"], ignoreMissingComponents=True)
    files = {
        "base/web.yaml": deployment(),
        "base/old.yaml": deployment(),
        ".sourceignore": "old.yaml\n",
        "flux.yaml": deployer,
    }
    assert repo.export(files, [advice(owners=[by("Kustomization", "shop")])]) == {"base/web.yaml"}, repo.said


def test_a_helm_release_is_built_as_flux_builds_it(repo):
    name = "a" * 60
    short = f"{name[:40]}-{hashlib.sha256(name.encode()).hexdigest()[:12]}"
    more = {"valuesFiles": ["./chart/prod.yaml", "./absent.yaml"], "ignoreMissingValuesFiles": True}
    literal = [{"kind": "ConfigMap", "name": "text", "valuesKey": "a", "targetPath": "text", "literal": True}]
    holder = {
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": "text", "namespace": "shop"},
        "data": {"a": "x,y"},
    }
    files = chart(template=TEMPLATE.replace('"web"', ".Release.Name"), values={"name": "displaced"}) | {
        "chart/prod.yaml": SIZED
    }
    files |= {"own.yaml": release(name, more=more, valuesFrom=literal), "text.yaml": holder}
    assert repo.export(files, [advice(short, owners=[by("HelmRelease", name)])]) == {"own.yaml"}, repo.said


def test_an_application_is_built_as_argo_builds_it(repo):
    test = '(and (has "acme.io/v1" .Capabilities.APIVersions) (eq .Values.text "x,y"))'
    guard = "{{ if not " + test + ' }}{{ fail "no" }}{{ end }}\n'
    options = {
        "valueFiles": ["env/*.yaml"],
        "apiVersions": ["acme.io/v1"],
        "parameters": [{"name": "text", "value": "x\\,y"}],
    }
    files = chart(template=guard + TEMPLATE, values={}) | {
        "chart/env/a.yaml": SIZED,
        "chart/env/b.yaml": "{}",
        "app.yaml": argo("shop", path="chart", helm=options),
    }
    assert repo.export(files, [advice(owners=[by("Application", "shop")])]) == {"chart/env/b.yaml"}, repo.said


@pytest.mark.parametrize(
    "owner", [helm(), by("HelmRelease", "web"), by("Application", "web"), by("Kustomization", "web")]
)
def test_an_old_manifest_does_not_stand_in_for_the_owner(repo, owner):
    files = {"old/web.yaml": deployment(namespace="shop"), "a.yaml": argo("other"), "f.yaml": flux("other")}
    assert not repo.export(files, [advice(owners=[owner])])
    assert str(owner) in repo.said


@pytest.mark.parametrize(
    ("values", "said"),
    [
        ({"repoURL": URL, "targetRevision": "main"}, "1 exported"),
        ({"repoURL": "https://git.invalid/acme/other"}, "another repository, https://git.invalid/acme/other"),
        ({"repoURL": URL, "targetRevision": "v1.4.0"}, "pinned to v1.4.0"),
    ],
)
def test_only_values_of_this_repository_and_its_head_are_changed(repo, values, said):
    sources = [
        {"repoURL": URL, "path": "chart", "helm": {"valueFiles": ["$values/own.yaml"]}},
        {"ref": "values", **values},
    ]
    application = argo("shop") | {"spec": {"destination": {"namespace": "shop"}, "sources": sources}}
    changed = repo.export(
        chart() | {"app.yaml": application, "own.yaml": SIZED}, [advice(owners=[by("Application", "shop")])]
    )
    assert said in repo.said
    assert changed == ({"own.yaml"} if said == "1 exported" else set())


def test_the_tracking_id_finds_a_chart_and_an_app_that_is_also_a_base(repo):
    assert repo.export(chart(), [advice(owners=[by("Application", "web")])]) == {"chart/values.yaml"}
    files = {
        "base/db.yaml": deployment("db"),
        "base/kustomization.yaml": {"resources": ["db.yaml"]},
        "canary/kustomization.yaml": {"resources": ["../base"]},
    }
    files |= {"a.yaml": argo("shop"), "b.yaml": argo("shop", path="canary") | {"metadata": {"name": "canary"}}}
    assert repo.export(files, [advice("db", owners=[by("Application", "shop")])]) == {"a.yaml"}, repo.said


@pytest.mark.parametrize(
    "sign",
    [
        {"build.sh": "OUT=manifests\njsonnet -J vendor -m $OUT main.jsonnet\n"},
        {"Makefile": "all:\n\t./render > manifests/web.yaml\n"},
        {"jsonnet/web.jsonnet": "{}"},
        {".gitattributes": "manifests/** linguist-generated\n"},
        {".sizewright.yaml": "generated: manifests"},
    ],
)
def test_what_a_program_writes_is_left_out(repo, sign):
    assert not repo.export({"manifests/web.yaml": deployment()} | sign, [advice()])
    assert "is generated" in repo.said
    assert repo.export({".sizewright.yaml": 'generated: "!web.yaml"'}, [advice()]) == {"manifests/web.yaml"}


def test_a_chart_that_demands_an_api_and_derives_a_setting_is_exported_and_says_so(repo):
    guard = '{{ if not (.Capabilities.APIVersions.Has "acme.io/v1") }}{{ fail "no" }}{{ end }}\n'
    template = guard + TEMPLATE + "        env: [{name: GOMEMLIMIT, value: {{ .Values.resources.limits.memory }}B}]\n"
    present = {"requests": OLD, "limits": {"memory": "256Mi"}}
    fix = advice(owners=[helm()], present=present, limits={"memory": "512Mi"})
    assert repo.export(chart(template=template, values={"resources": present}), [fix], "--summary", "-")
    assert "GOMEMLIMIT from 256MiB to 512MiB" in repo.result.stdout


def test_a_copied_list_is_told(repo):
    template = TEMPLATE.replace(".Values.resources", "(first .Values.members).resources")
    files = chart(template=template, values={"members": [SIZED | {"key": "secret"}]}) | {"own.yaml": release()}
    assert repo.export(files, [advice(owners=[by("HelmRelease", "web")])], "--summary", "-") == {"own.yaml"}
    assert "copies the whole list members" in repo.result.stdout


def test_an_operators_resource_takes_the_containers_that_it_has(repo):
    resource = {
        "apiVersion": "monitoring.coreos.com/v1",
        "kind": "Prometheus",
        "metadata": {"name": "main"},
        "spec": SIZED,
    }
    owner = Owner(manager=Manager.OPERATOR, kind="Prometheus", name="main")
    one = advice(containers=("prometheus", "config-reloader"), owners=[owner], monthly=2000)
    assert repo.export({"main.yaml": resource}, [one], "--summary", "-", "--strict") == {"main.yaml"}
    [row] = [line for line in repo.result.stdout.splitlines() if line.startswith("| Deployment")]
    assert "| prometheus cpu 1 → 250m |" in row
    assert row.endswith("| 1,452.50 |")
    assert "container config-reloader has no resources block" in repo.result.stdout


def test_the_file_says_which_directory_is_which_cluster(repo):
    files = {".sizewright.yaml": {"clusters": {name: f"clusters/{name}" for name in ("prod", "staging")}}}
    files |= {"base/web.yaml": deployment(), "base/kustomization.yaml": {"resources": ["web.yaml"]}}
    for name in ("prod", "staging"):
        files |= {
            f"clusters/{name}/apps.yaml": flux("shop", path=f"apps/{name}"),
            f"apps/{name}/kustomization.yaml": {"resources": ["../../base"]},
        }
    changed = repo.export(files, [advice(owners=[by("Kustomization", "shop")])], "--cluster", "prod")
    assert {str(Path(name).parent) for name in changed} == {"apps/prod"}
    assert [resources(built(f"apps/{name}"))["app"]["requests"] for name in ("prod", "staging")] == [NEW, OLD]


def test_only_here_passes_over_others_and_strict_fails_for_its_own(repo):
    files = {"base/web.yaml": deployment(), "app.yaml": argo("shop")}
    ours, theirs = (
        advice(owners=[by("Application", "shop")]),
        [advice(name, owners=[by("Application", name)]) for name in "ab"],
    )
    assert repo.export(files, [ours, *theirs], "--only-here", "--strict")
    assert [line for line in repo.said.splitlines() if "shop/a" in line] == [
        "Passed over 2 workloads of other repositories: shop/a, shop/b"
    ]
    with pytest.raises(Exception, match="no place was found for 1 "):
        repo.export({}, [advice("gone", owners=[by("Application", "shop")]), *theirs], "--only-here", "--strict")


def test_init_drafts_a_file_that_reads_and_says_where_each_goes(repo):
    items = [advice(), advice("db", owners=[helm("db")])]
    assert repo.export({"apps/web.yaml": deployment()}, items, "--init") == {".sizewright.yaml"}
    assert repo.result.stdout.startswith("Deployment shop/web: apps/web.yaml\nDeployment shop/db: nowhere, since")
    assert not repo.export({}, [advice(cpu="990m"), items[1]], "--strict")
    assert "--min-change" in repo.said


def test_each_team_has_a_patch_that_applies_without_the_others(repo, tmp_path):
    names, out = {"web": "sales", "db": "data", "log": None}, tmp_path / "patches"
    files = {f"base/{name}.yaml": deployment(name) for name in names}
    files |= {
        "base/kustomization.yaml": {"resources": [f"{name}.yaml" for name in names]},
        "my prod/kustomization.yaml": {"resources": ["../base"]},
    }
    items = [advice(name) for name in names]
    for one, team in zip(items, names.values(), strict=True):
        one["metadata"]["labels"] = {"team": team} if team else {}
    assert not repo.export(files, items, "--split-by", "team", "--patches", out)
    assert {one.name for one in out.iterdir()} == {
        f"{team}.{end}" for team in ("sales", "data", "unassigned") for end in ("patch", "md")
    }
    for name, team in names.items():
        patch = out / f"{team or 'unassigned'}.patch"
        run("git", "apply", patch)
        assert [one for one in names if resources(built("my prod"), one)["app"]["requests"] == NEW] == [name]
        assert [one for one in names if f"shop/{one}" in patch.with_suffix(".md").read_text()] == [name]
        run("git", "apply", "--reverse", patch)

    repo.export({}, items[:1], "--split-by", "team", "--patches", out)
    assert {one.name for one in out.iterdir()} == {"sales.patch", "sales.md"}
