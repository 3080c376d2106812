"""Advice is exported and then reverted, and the real programs must build what they built at first."""

import pytest
import yaml

from sizewright.api.owners import Manager, Owner
from tests.integration.export.repositories import NEW, OLD, built, deployment, rendered, resources, snapshot, write
from tests.integration.export.test_deployers import applied, flux
from tests.integration.export.test_helm import ARGO, DEFAULTS, FLUX, RELEASE, TEMPLATE, application, chart, helm_release
from tests.integration.support import hpa
from tests.unit.gitops.advice import advice, export, regressed

ROLLOUT = "argoproj.io/v1alpha1/Rollout"
LIMIT = {"cpu": "1500m"}
# What the container had at first, and what the advice then changed.
STARTS = {
    "other values": (
        {"requests": OLD, "limits": {"cpu": "4"}},
        {"app.requests.cpu": ("1", "250m"), "app.limits.cpu": ("4", "1500m")},
    ),
    "no limit": ({"requests": OLD}, {"app.requests.cpu": ("1", "250m"), "app.limits.cpu": ("none", "1500m")}),
    "nothing": (
        {},
        {
            "app.requests.cpu": ("none", "250m"),
            "app.requests.memory": ("none", "256Mi"),
            "app.limits.cpu": ("none", "1500m"),
        },
    ),
}


def workload(start, name="web", **head):
    manifest = deployment(name)
    manifest["spec"]["template"]["spec"]["containers"][0] = {"name": "app", "image": "x"} | (
        {"resources": start} if start else {}
    )
    return manifest | head


def without_empty(value):
    """The API server reads an empty mapping as no value, but a null quantity as zero."""
    if isinstance(value, list):
        return [without_empty(one) for one in value]
    if isinstance(value, dict):
        return {key: kept for key, one in value.items() if (kept := without_empty(one)) != {}}
    return value


def overlay(root, *manifests, **fields):
    base = {"base/all.yaml": yaml.safe_dump_all(manifests), "base/kustomization.yaml": {"resources": ["all.yaml"]}}
    write(root, base | {"shop/kustomization.yaml": {"namespace": "shop", "resources": ["../base"], **fields}})
    return lambda: built(root / "shop")


def component(root, *manifests):
    export([], "--to", root / "sized")
    return overlay(root, *manifests, components=["../sized"])


def plain(root, *manifests):
    write(root, {"all.yaml": yaml.safe_dump_all(manifests)})
    return lambda: list(yaml.safe_load_all((root / "all.yaml").read_text()))


def patched_by_flux(root, manifest):
    write(root, {"base/web.yaml": manifest, "shop.yaml": flux("shop", patches=[]), "prod.yaml": flux("prod")})
    return lambda: applied(root, "shop.yaml", root.parent / "check")


def where(root, layout):
    return ("--to", root / "sized") if layout is component else ("--edit", root)


def there_and_back(one, changes, build, *args, **unchanged):
    """What is built in between."""
    first = without_empty(build())
    export([one], *args, "--strict")
    between = without_empty(build())

    export([regressed(one, changes, **unchanged)], "--revert", *args, "--strict")

    assert between != first
    assert without_empty(build()) == first
    return between


@pytest.fixture
def root(tmp_path):
    return tmp_path / "repository"


@pytest.mark.parametrize(("start", "changes"), STARTS.values(), ids=STARTS)
@pytest.mark.parametrize(
    ("layout", "kind"),
    [
        *((one, "apps/v1/Deployment") for one in (plain, overlay, component, patched_by_flux)),
        *((one, ROLLOUT) for one in (overlay, component)),
    ],
)
def test_manifests_go_back(root, layout, kind, start, changes):
    api_version, _, name = kind.rpartition("/")
    build = layout(root, workload(start, apiVersion=api_version, kind=name))
    one = advice(kind=kind, present=start, limits=LIMIT)

    there_and_back(one, changes, build, *where(root, layout))

    assert export([regressed(one, changes)], "--revert", *where(root, layout), "--check", "--strict").exit_code == 0
    # The same advice can come again.
    there_and_back(one, changes, build, *where(root, layout))


def values_of(root, *path):
    found = yaml.safe_load((root / "own.yaml").read_text())
    for step in path:
        found = found.get(step, {})
    return yaml.safe_load(found) if isinstance(found, str) else found


RELEASES = {
    "values file": ({"a": 1}, [RELEASE], lambda root: values_of(root)),
    "HelmRelease": (helm_release(), [RELEASE, FLUX], lambda root: values_of(root, "spec", "values")),
    "valuesObject": (application({}), [ARGO], lambda root: values_of(root, "spec", "source", "helm", "valuesObject")),
    "values": (
        application({"values": "a: 1\n"}),
        [ARGO],
        lambda root: values_of(root, "spec", "source", "helm", "values"),
    ),
    "overlay": (
        None,
        [RELEASE, FLUX],
        lambda root: built(root / "shop")["HelmRelease", "web"]["spec"].get("values", {}),
    ),
}


@pytest.mark.parametrize(("start", "changes"), STARTS.values(), ids=STARTS)
@pytest.mark.parametrize(("own", "owners", "values"), RELEASES.values(), ids=RELEASES)
def test_helm_values_go_back(root, own, owners, values, start, changes):
    directory = chart(root, values={**DEFAULTS, "server": {"replicaCount": 2, "resources": start}})
    write(root, {"own.yaml": own}) if own else overlay(root, helm_release())
    given = ("--values", root / "own.yaml") if owners == [RELEASE] else ()

    def build():
        write(root.parent, {"values.yaml": values(root)})
        return resources(rendered(directory, root.parent / "values.yaml"))

    between = there_and_back(advice(present=start, limits=LIMIT, owners=owners), changes, build, "--edit", root, *given)

    assert between == {"app": {"requests": NEW, "limits": LIMIT}}


@pytest.mark.parametrize(("start", "changes"), STARTS.values(), ids=STARTS)
def test_a_marked_block_goes_back_and_keeps_its_comment(root, start, changes):
    comment = "# sizewright: shop/Deployment/web/app\n"
    write(root, {"db.yaml": comment + yaml.safe_dump({"resources": start})})
    one = advice(present=start, limits=LIMIT, owners=[Owner(manager=Manager.OPERATOR, kind="Cluster", name="db")])

    there_and_back(one, changes, lambda: yaml.safe_load((root / "db.yaml").read_text()), "--edit", root)

    assert (root / "db.yaml").read_text().startswith(f"{comment}resources:")


@pytest.mark.parametrize("layout", [plain, overlay, component])
def test_a_rollout_has_its_count_and_its_deployment_has_the_requests(root, layout):
    head = {"apiVersion": "argoproj.io/v1alpha1", "kind": "Rollout", "metadata": {"name": "front"}}
    reference = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}
    build = layout(root, deployment(), head | {"spec": {"replicas": 2, "workloadRef": reference}})
    one = advice("front", kind=ROLLOUT, type_="Combined", replicas=5, template_from="web")
    changes = {"app.requests.cpu": ("1", "250m"), "replicas": ("2", "5")}

    between = there_and_back(one, changes, build, *where(root, layout))

    template, rollout = between if layout is plain else between.values()
    assert template["spec"] == deployment(requests=NEW)["spec"]
    assert rollout["spec"] == {"replicas": 5, "workloadRef": reference}


def scaled_object():
    cpu = {"type": "cpu", "metricType": "Utilization", "metadata": {"value": "80"}}
    spec = {"minReplicaCount": 2, "maxReplicaCount": 50, "triggers": [{"type": "kafka", "metadata": {"a": "b"}}, cpu]}
    return {"apiVersion": "keda.sh/v1alpha1", "kind": "ScaledObject", "metadata": {"name": "web"}, "spec": spec}


SCALING = {"minReplicas": ("2", "3"), "maxReplicas": ("50", "9"), "target.cpu": ("80%", "60%")}


@pytest.mark.parametrize(
    ("scaler", "triggers"), [(hpa("shop", "web", cpu=80), ()), (scaled_object(), ("kafka", "cpu"))], ids=["HPA", "KEDA"]
)
@pytest.mark.parametrize("layout", [plain, overlay, component])
def test_an_autoscaler_goes_back_with_the_requests(root, layout, scaler, triggers):
    one = advice(type_="Combined", hpa="web", target=60, triggers=triggers)
    changes = {"app.requests.cpu": ("1", "250m"), **SCALING}

    between = there_and_back(one, changes, layout(root, deployment(), scaler), *where(root, layout))

    assert "60" in str(between)


def test_the_autoscaler_of_a_chart_goes_back(root):
    directory, one = chart(root), advice(type_="Combined", hpa="web", target=60, owners=[RELEASE])

    between = there_and_back(
        one, SCALING, lambda: rendered(directory)["HorizontalPodAutoscaler", "web"], "--edit", root
    )

    assert between["spec"]["maxReplicas"] == 9


def test_a_count_that_stays_is_not_written(root):
    scaler = hpa("shop", "web", min_replicas=1, cpu=60)
    del scaler["spec"]["minReplicas"]
    build = plain(root, scaler)
    one = regressed(advice(hpa="web", target=60), {"target.cpu": ("80%", "60%")}, minReplicas="1", maxReplicas="50")

    export([one], "--revert", "--edit", root, "--strict")

    scaler["spec"]["metrics"] = hpa("shop", "web", cpu=80)["spec"]["metrics"]
    assert build() == [scaler]


def test_a_sidecar_of_the_component_goes_back_to_no_limit(root):
    manifest = deployment(containers=["other"])
    manifest["spec"]["template"]["spec"]["initContainers"] = [{"name": "app", "resources": {"requests": OLD}}]
    one = advice(containers=(), sidecars=["app"], cpu="1", limits=LIMIT)

    between = there_and_back(
        one, {"app.limits.cpu": ("none", "1500m")}, component(root, manifest), *where(root, component)
    )

    assert between["Deployment", "web"]["spec"]["template"]["spec"]["initContainers"][0]["resources"]["limits"] == LIMIT


def test_a_values_file_of_a_healthy_release_too_is_not_reverted(root):
    chart(root, values={**DEFAULTS, "server": {"replicaCount": 2, "resources": {"requests": NEW}}})
    before, other = snapshot(root), advice(namespace="prod", owners=[RELEASE.model_copy(update={"namespace": "prod"})])
    one = regressed(advice(owners=[RELEASE]), {"app.requests.cpu": ("1", "250m")})

    assert "would serve the releases" in export([one, other], "--revert", "--edit", root).stderr
    assert snapshot(root) == before


def test_a_null_quantity_is_not_taken_for_no_value(root):
    directory = chart(root)
    line = "        resources: {limits: {cpu: {{ toJson .Values.cpuLimit }} } }\n"
    write(directory, {"templates/web.yaml": TEMPLATE.partition("        resources:")[0] + line})
    write(root, {"own.yaml": {"cpuLimit": "1500m"}})
    before, one = snapshot(root), regressed(advice(owners=[RELEASE]), {"app.limits.cpu": ("none", "1500m")})

    result = export([one], "--revert", "--edit", root, "--values", root / "own.yaml")

    assert "a null, which counts as 0" in result.stderr
    assert snapshot(root) == before


def test_an_operation_goes_with_its_value(root):
    added = {"op": "add", "path": "/spec/template/spec/containers/0/resources/limits/cpu", "value": "1500m"}
    other = {"op": "replace", "path": "/spec/replicas", "value": 3}
    overlay(
        root, workload({"limits": {"memory": "1Gi"}}), patches=[{"path": "p.yaml", "target": {"kind": "Deployment"}}]
    )
    write(root, {"shop/p.yaml": [other]})
    before = snapshot(root)
    write(root, {"shop/p.yaml": [other, added]})

    export([regressed(advice(), {"app.limits.cpu": ("none", "1500m")})], "--revert", "--edit", root, "--strict")

    assert snapshot(root) == before
