"""The proxies of Istio and Linkerd are set by annotations, and Flagger's copies through their originals."""

import pytest
import yaml

from localcluster import objects
from localcluster.series import MiB
from tests.integration.export.repositories import built, rendered, write
from tests.integration.support import condition, hpa, schemaless_crd

pytestmark = pytest.mark.usefixtures("on_path")
LIMITS = {"cpu": "2", "memory": "1Gi"}
WRITTEN = {
    "istio-proxy": {
        "sidecar.istio.io/proxyCPU": "23m",
        "sidecar.istio.io/proxyMemory": "46Mi",
        "sidecar.istio.io/proxyCPULimit": "2000m",
        "sidecar.istio.io/proxyMemoryLimit": "1Gi",
    },
    "linkerd-proxy": {
        "config.linkerd.io/proxy-cpu-request": "23m",
        "config.linkerd.io/proxy-memory-request": "46Mi",
        "config.linkerd.io/proxy-cpu-limit": "2000m",
        "config.linkerd.io/proxy-memory-limit": "1Gi",
    },
}
CHART = """\
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  template:
    metadata:
      annotations: {{ ANNOTATIONS | toJson }}
    spec:
      containers:
      - name: app
        resources: {{ .Values.resources | toJson }}
"""


def meshed(site, proxy="istio-proxy"):
    load = {"cpu": {"app": 0.05, proxy: 0.02}, "memory": {"app": 80 * MiB, proxy: 40 * MiB}}
    made = site.deploy("web", days=4, interval=240, injected=[objects.container(proxy, limits=LIMITS)], **load)
    site.run("Resource")
    return made


def annotations(built):
    return built["Deployment", "web"]["spec"]["template"]["metadata"].get("annotations")


@pytest.mark.parametrize("proxy", WRITTEN)
def test_a_proxy_is_written_as_annotations_and_followed(site, command, tmp_path, proxy):
    made = meshed(site, proxy)
    assert site.advice()["evidence"]["saving"]["cpuCores"] == pytest.approx(2 * (0.2 - 0.058 - 0.023))
    write(tmp_path, {"web.yaml": objects.deployment(site.namespace, "web", replicas=2)})
    assert not command("export", "--edit", tmp_path).code
    assert annotations({("Deployment", "web"): yaml.safe_load((tmp_path / "web.yaml").read_text())}) == WRITTEN[proxy]

    site.cluster.kubectl("apply", "-f", tmp_path / "web.yaml")
    site.rerun()
    assert site.advice()["applied"]["to"][f"{proxy}.requests.memory"] == "46Mi"
    site.advance(600)
    merged = objects.replica_set(site.cluster.get("Deployment", "web", site.namespace), revision=1)
    injected = [objects.container(proxy, "23m", "46Mi", limits=LIMITS)]
    [pod, _] = site.cluster.create_all(objects.pods(site.cluster.create(merged), injected=injected, age_seconds=-1))
    for name in made.pod_names:
        site.cluster.delete("Pod", name, site.namespace)
    evicted = f"The node was low on resource: memory. Container {proxy} was using 90Mi, request is 46Mi, has larger."
    ended = {"phase": "Failed", "reason": "Evicted", "message": evicted}
    site.cluster.patch("Pod", pod["metadata"]["name"], site.namespace, {"status": ended}, subresource="status")
    site.rerun()
    assert condition(site.advice(), "Regressed")["reason"] == "Evictions"
    assert not command("export", "--revert", "--edit", tmp_path).code
    assert "emory: 128Mi" in (text := (tmp_path / "web.yaml").read_text()) or "memory-request: 128Mi" in text
    assert "46Mi" not in text


def test_a_component_an_overlay_and_a_chart_take_them(site, command, tmp_path):
    meshed(site)
    base = {
        "base/web.yaml": objects.deployment(site.namespace, "web"),
        "base/kustomization.yaml": {"resources": ["web.yaml"]},
    }
    write(tmp_path / "one", base | {"live/kustomization.yaml": {"resources": ["../base"], "components": ["../advice"]}})
    write(tmp_path / "two", base | {"live/kustomization.yaml": {"resources": ["../base"]}})
    for _ in range(2):
        assert not command("export", "--to", tmp_path / "one/advice").code
        assert not command("export", "--edit", tmp_path / "two/live").code
    assert [annotations(built(tmp_path / one / "live")) for one in ("one", "two")] == [WRITTEN["istio-proxy"]] * 2

    values = {"resources": {"requests": {"cpu": "100m", "memory": "128Mi"}}, "podAnnotations": {}}
    for name, source, expected in (("open", ".Values.podAnnotations", WRITTEN["istio-proxy"]), ("closed", "dict", {})):
        head = {"apiVersion": "v2", "name": "web", "version": "1.0.0"}
        files = {"Chart.yaml": head, "values.yaml": values, "templates/web.yaml": CHART.replace("ANNOTATIONS", source)}
        write(tmp_path / name, files)
        done = command("export", "--edit", tmp_path / name, "--release", "web")
        assert annotations(rendered(tmp_path / name)) == expected, done.err
        assert "58m" in (tmp_path / name / "values.yaml").read_text()
    assert "container istio-proxy is not written" in done.err


def test_the_advice_for_flaggers_copy_goes_to_what_git_has(site, command, tmp_path):
    schemaless_crd(site.cluster, "flagger.app/v1beta1", "Canary")
    head = {"apiVersion": "flagger.app/v1beta1", "kind": "Canary"}
    canary = site.cluster.create({**head, "metadata": {"name": "release", "namespace": site.namespace}})
    owners = {"ownerReferences": [{**head, "name": "release", "uid": canary["metadata"]["uid"], "controller": True}]}
    site.deploy("web", replicas=0, days=0, labels={"team": "shop"})
    site.deploy("web-primary", days=4, interval=240, cpu=0.03)
    site.cluster.create_all([hpa(site.namespace, name, cpu=60) for name in ("web", "web-primary")])
    for kind in ("Deployment", "HorizontalPodAutoscaler"):
        site.cluster.patch(kind, "web-primary", site.namespace, {"metadata": owners})
    site.run("Combined", site.selector(labelSelector={"matchLabels": {"team": "shop"}}))
    assert "its advice is that of web-primary" in site.message(site.advice("web"))
    proposal = site.advice("web-primary")["proposal"]

    files = {"web.yaml": objects.deployment(site.namespace, "web"), "hpa.yaml": hpa(site.namespace, "web", cpu=60)}
    write(tmp_path / "git", files | {"kustomization.yaml": {"resources": list(files)}})
    write(tmp_path / "live", {"kustomization.yaml": {"resources": ["../git"], "components": ["../advice"]}})
    assert "1 exported" in command("export", "--to", tmp_path / "advice").err
    through_component = built(tmp_path / "live")
    assert "1 exported, 0 left out" in command("export", "--edit", tmp_path / "git").err
    for found in (through_component, built(tmp_path / "git")):
        [container] = found["Deployment", "web"]["spec"]["template"]["spec"]["containers"]
        assert (
            container["resources"]["requests"]
            == proposal["containers"][0]["target"]
            != {"cpu": "100m", "memory": "128Mi"}
        )
        assert found["HorizontalPodAutoscaler", "web"]["spec"]["metrics"] == proposal["effectiveHPA"]["metrics"]

    template = {"spec": {"containers": [objects.container() | {"image": "example.com/app:next"}]}}
    site.cluster.patch("Deployment", "web", site.namespace, {"spec": {"template": template}})
    site.rerun()
    assert "until Flagger has promoted it" in condition(site.advice("web-primary"), "SafeToApply")["message"]
