"""`--edit` on charts, HelmReleases and Applications, judged by the real helm."""

import pytest
import yaml

from sizewright.api.owners import Manager, Owner
from tests.integration.export.repositories import (
    NEW,
    OLD,
    SAVED_AS,
    built,
    changed_files,
    rendered,
    resources,
    snapshot,
    write,
)
from tests.unit.gitops.advice import advice, export

RELEASE = Owner(manager=Manager.HELM, kind="Release", name="web", namespace="shop")
FLUX = Owner(manager=Manager.FLUX, kind="HelmRelease", name="web", namespace="shop")
ARGO = Owner(manager=Manager.ARGO_CD, kind="Application", name="web")
TEMPLATE = """\
apiVersion: apps/v1
kind: Deployment
metadata: {name: {{ .Release.Name }}}
spec:
  replicas: {{ .Values.server.replicaCount }}
  template:
    metadata: {annotations: {secret: {{ randAlphaNum 16 | quote }}}}
    spec:
      containers:
      - name: app
        resources: {{ .Values.server.resources | default .Values.preset | toJson }}
{{- if .Values.twin }}
      - name: twin
        resources: {{ .Values.server.resources | toJson }}
{{- end }}
""".replace("{name: {{ .Release.Name }}}", "\n  name: {{ .Release.Name }}").replace("quote }}}}", "quote }} } }")
AUTOSCALER = """\
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: web}
spec:
  minReplicas: {{ .Values.autoscaling.minReplicas }}
  maxReplicas: {{ .Values.autoscaling.maxReplicas }}
  metrics:
  - type: Resource
    resource: {name: cpu, target: {type: Utilization, averageUtilization: {{ .Values.autoscaling.targetCPU }} } }
"""
DEFAULTS = {
    "server": {"replicaCount": 2, "resources": {"requests": OLD}},
    "autoscaling": {"minReplicas": 2, "maxReplicas": 50, "targetCPU": "80"},
}


def chart(root, at="chart", values=DEFAULTS, save=str.encode):
    files = {
        "Chart.yaml": {"apiVersion": "v2", "name": "app", "version": "1.0.0"},
        "values.yaml": values,
        "templates/web.yaml": TEMPLATE,
        "templates/hpa.yaml": AUTOSCALER,
    }
    write(root / at, files, save)
    return root / at


def application(helm, name="web"):
    head = {"apiVersion": "argoproj.io/v1alpha1", "kind": "Application", "metadata": {"name": name}}
    return head | {"spec": {"destination": {"namespace": "shop"}, "source": {"path": "chart", "helm": helm}}}


def helm_release(**spec):
    spec = {"chart": {"spec": {"chart": "app", "version": "1.0.0"}}, **spec}
    return {
        "apiVersion": "helm.toolkit.fluxcd.io/v2",
        "kind": "HelmRelease",
        "metadata": {"name": "web", "namespace": "shop"},
        "spec": spec,
    }


@pytest.mark.parametrize("save", SAVED_AS.values(), ids=SAVED_AS)
@pytest.mark.parametrize("last", [None, "# nothing yet\n", "server:\n    other: 1  # why\n"])
def test_the_last_values_file_takes_the_change(tmp_path, last, save):
    directory = chart(tmp_path, save=save)
    write(tmp_path, {"first.yaml": "a: 1\n", "last.yaml": last or ""}, save)
    before, values = snapshot(tmp_path), [tmp_path / "first.yaml", tmp_path / "last.yaml"] if last else []
    one = advice(type_="Combined", hpa="web", target=60, owners=[RELEASE])

    export([one], "--edit", tmp_path, "--strict", *(f"--values={path}" for path in values))

    objects = rendered(directory, *values)
    spec = objects["HorizontalPodAutoscaler", "web"]["spec"]
    assert changed_files(tmp_path, before) == {"last.yaml" if last else "chart/values.yaml"}
    assert resources(objects) == {"app": {"requests": NEW}}
    assert (
        spec["minReplicas"],
        spec["maxReplicas"],
        spec["metrics"][0]["resource"]["target"]["averageUtilization"],
    ) == (3, 9, 60)


def test_a_subchart_is_set_under_its_alias(tmp_path):
    chart(tmp_path, "top/charts/app")
    write(
        tmp_path,
        {
            "top/Chart.yaml": {
                "apiVersion": "v2",
                "name": "top",
                "version": "1.0.0",
                "dependencies": [{"name": "app", "version": "1.0.0", "alias": "front"}],
            }
        },
    )

    export([advice(replicas=5, type_="Combined")], "--edit", tmp_path, "--release", "web", "--strict")

    assert yaml.safe_load((tmp_path / "top/values.yaml").read_text()) == {
        "front": {"server": {"replicaCount": 5, "resources": {"requests": {"cpu": "250m"}}}}
    }


def test_the_rest_of_a_preset_is_written_out(tmp_path):
    preset = {"requests": {**OLD, "ephemeral-storage": "50Mi"}, "limits": {"memory": "1Gi"}}
    directory = chart(tmp_path, values={**DEFAULTS, "server": {"replicaCount": 2, "resources": {}}, "preset": preset})

    export([advice(owners=[RELEASE])], "--edit", tmp_path, "--strict")

    assert resources(rendered(directory)) == {"app": {**preset, "requests": preset["requests"] | NEW}}


def test_a_value_of_two_containers_changes_only_for_equal_advice(tmp_path):
    directory = chart(tmp_path, values={**DEFAULTS, "twin": True})
    before = snapshot(tmp_path)

    assert "whose advice is not the same" in export([advice(owners=[RELEASE])], "--edit", tmp_path).stderr
    assert snapshot(tmp_path) == before
    export([advice(owners=[RELEASE], containers=("app", "twin"))], "--edit", tmp_path)
    assert resources(rendered(directory))["twin"] == {"requests": NEW}


def test_one_values_file_does_not_take_the_advice_of_two_releases(tmp_path):
    chart(tmp_path)
    before, prod = snapshot(tmp_path), RELEASE.model_copy(update={"namespace": "prod"})

    result = export(
        [advice(owners=[RELEASE]), advice(namespace="prod", owners=[prod], Stale="True")], "--edit", tmp_path
    )

    assert "would serve the releases prod/web and shop/web" in result.stderr
    assert snapshot(tmp_path) == before


def test_a_helm_release_under_an_overlay_is_patched_there(tmp_path):
    directory, root = chart(tmp_path), tmp_path / "repository"
    overlays = {f"{one}/kustomization.yaml": {"namespace": one, "resources": ["../base"]} for one in ("shop", "prod")}
    write(
        root,
        {
            "base/release.yaml": helm_release(values={"a": 1}),
            "base/kustomization.yaml": {"resources": ["release.yaml"]},
            **overlays,
        },
    )
    one = advice(owners=[RELEASE, FLUX])
    assert "# sizewright: shop/Deployment/web/app" in export([one], "--edit", root).stderr

    export([one], "--edit", root, "--chart", directory, "--strict")

    shop, prod = (built(root / name)["HelmRelease", "web"]["spec"]["values"] for name in ("shop", "prod"))
    assert (shop, prod) == ({"a": 1, "server": {"resources": {"requests": {"cpu": "250m"}}}}, {"a": 1})


@pytest.mark.parametrize("save", SAVED_AS.values(), ids=SAVED_AS)
@pytest.mark.parametrize(
    ("helm", "edited"),
    [
        ("valuesObject: {server: {resources: {requests: {cpu: '1'}}}}", "app.yaml"),
        ("values: |\n        server:\n          resources:\n            requests: {cpu: '1'}  # why", "app.yaml"),
        ("valueFiles: [prod.yaml]", "chart/prod.yaml"),
    ],
)
def test_an_application_changes_where_it_has_its_values(tmp_path, helm, edited, save):
    chart(tmp_path, values={**DEFAULTS, "server": {"replicaCount": 2, "resources": {"requests": {**OLD, "cpu": "3"}}}})
    head = "apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {name: web}\n"
    files = {
        "app.yaml": (
            f"{head}spec:\n  destination: {{namespace: shop}}\n  source:\n    path: chart\n    helm:\n      {helm}\n"
        ),
        "chart/prod.yaml": "server: {resources: {requests: {cpu: '1'}}}\n",
    }
    write(tmp_path, files, save)
    before = snapshot(tmp_path)

    export([advice(owners=[ARGO])], "--edit", tmp_path, "--strict")

    assert snapshot(tmp_path) == {**before, edited: before[edited].replace(b"'1'", b"'250m'")}


def test_without_helm_the_message_names_it(tmp_path, monkeypatch):
    chart(tmp_path)
    monkeypatch.setenv("PATH", "")

    assert "needs the program helm" in export([advice(owners=[RELEASE])], "--edit", tmp_path).stderr


@pytest.mark.parametrize(("version", "is_changed"), [(">=1.0.0 <2.0.0", True), ("2.x", False)])
def test_a_chart_must_be_within_the_range_of_its_release(tmp_path, version, is_changed):
    chart(tmp_path)
    write(tmp_path, {"release.yaml": helm_release(chart={"spec": {"chart": "app", "version": version}})})

    result = export([advice(owners=[RELEASE, FLUX])], "--edit", tmp_path)

    assert ("250m" in (tmp_path / "release.yaml").read_text()) is is_changed
    assert ("chart app 2.x is not at hand" in result.stderr) is not is_changed


def test_a_parameter_of_an_application_is_changed_where_it_stands(tmp_path):
    chart(tmp_path)
    helm = {"parameters": [{"name": "server.resources.requests.cpu", "value": "1"}]}
    write(tmp_path, {"app.yaml": application(helm)})
    before = snapshot(tmp_path)

    export([advice(owners=[ARGO])], "--edit", tmp_path, "--strict")

    assert snapshot(tmp_path) == before | {"app.yaml": before["app.yaml"].replace(b"'1'", b"'250m'")}


@pytest.mark.parametrize(
    ("files", "said"),
    [
        ({"chart/values-prod.yaml": {"a": 1}}, "looks like values for chart"),
        ({"other.yaml": application({}, "other")}, "also serves Application other"),
    ],
)
def test_the_defaults_of_a_chart_stay_where_other_releases_may_use_them(tmp_path, files, said):
    chart(tmp_path)
    write(tmp_path, files)
    before = snapshot(tmp_path)

    assert said in export([advice(owners=[RELEASE])], "--edit", tmp_path).stderr
    assert snapshot(tmp_path) == before


def test_a_dependency_on_this_disk_is_set_through_the_chart_that_uses_it(tmp_path):
    chart(tmp_path)
    dependency = {"name": "app", "version": "1.0.0", "repository": "file://../chart"}
    top = {"apiVersion": "v2", "name": "top", "version": "1.0.0", "dependencies": [dependency]}
    write(tmp_path, {"top/Chart.yaml": top})
    before = snapshot(tmp_path)

    export([advice(owners=[RELEASE])], "--edit", tmp_path, "--strict")

    assert changed_files(tmp_path, before) == {"top/values.yaml"}


def test_an_init_container_that_falls_back_on_the_block_keeps_having_none(tmp_path):
    directory = chart(tmp_path, values={**DEFAULTS, "server": {"resources": {}}, "init": {"resources": {}}})
    init = "      initContainers:\n      - name: init\n"
    block = "        resources: {{ .Values.init.resources | default .Values.server.resources | toJson }}\n"
    write(directory, {"templates/web.yaml": TEMPLATE + init + block})

    export([advice(owners=[RELEASE], present={})], "--edit", tmp_path, "--strict")

    pod = rendered(directory)["Deployment", "web"]["spec"]["template"]["spec"]
    assert pod["containers"][0]["resources"] == {"requests": NEW}
    assert not any(pod["initContainers"][0]["resources"].values())
