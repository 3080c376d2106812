"""A GPU is idle only if none of its samples shows work."""

import json

import numpy as np

from localcluster import objects, series, statuses
from localcluster.demo_fleet import add_node
from localcluster.series import DAY, HOUR
from sizewright.domain.cluster import INSTANCE_TYPE
from tests.integration.support import condition

A100 = "NVIDIA A100-SXM4-80GB"


def holder(site, name, *percents, days=9, node="gpu-node", owned=True, memory=6000):
    """It has a GPU for each signal of utilisation."""
    container = objects.container(limits={"nvidia.com/gpu": str(len(percents))})
    pod_spec = {"nodeName": node}
    if owned:
        [pod] = site.deploy(name, replicas=1, days=0, containers=[container], pod_spec=pod_spec).pod_names
    else:
        pod, spec = name, {"containers": [container], **pod_spec}
        body = {"metadata": {"name": pod, "namespace": site.namespace}, "spec": spec}
        site.cluster.create({"apiVersion": "v1", "kind": "Pod", **body, "status": statuses.running(pod, spec, 0)})
    record(site, pod, percents, days, 0, memory)


def record(site, pod, percents, days, until_days, memory=6000):
    window = site.clock() - days * DAY, site.clock() - until_days * DAY
    for index, signal in enumerate(percents if days else ()):
        labels = {"pod": "dcgm-exporter", "namespace": "gpu-operator", "UUID": f"GPU-{pod}-{index}", "modelName": A100}
        labels |= {"exported_pod": pod, "exported_namespace": site.namespace}
        values = {"DCGM_FI_DEV_GPU_UTIL": signal, "DCGM_FI_DEV_FB_USED": memory}
        site.prometheus.write([series.gauge(name, labels, *window, one, interval=240) for name, one in values.items()])


def test_only_gpus_without_any_activity_are_idle(site, command, tmp_path):
    def once(days_ago):
        return lambda times: 90.0 * (np.abs(times - (site.clock() - days_ago * DAY)) < 300)

    holder(site, "forgotten", 0)
    holder(site, "weekly", once(7 + HOUR / DAY))
    holder(site, "half", 80, 0, 0, 70)
    holder(site, "light", 20)
    holder(site, "new", 0, days=1)
    holder(site, "restarted", 0, days=2)
    record(site, objects.pod_name(f"restarted-{objects.template_hash('restarted', 7)}"), [once(4)], 9, 2)
    holder(site, "grown", 0, 0, 0, days=0.01)
    record(site, objects.pod_name(f"grown-{objects.template_hash('grown', 7)}"), [90], 9, 0.01)
    holder(site, "young", 2, days=0.01)
    holder(site, "unseen", 0, days=0)
    holder(site, "notebook", 0, owned=False)
    site.deploy("plain", days=0)

    site.run_rule("IdleGPU", kinds=("Deployment", "Pod"))
    found = {name: one["status"] for name, one in site.of_rule("IdleGPU").items()}
    assert {name: (condition(one, "Idle") or condition(one, "Ready"))["reason"] for name, one in found.items()} == {
        **dict.fromkeys(("forgotten", "half", "notebook"), "Idle"),
        **dict.fromkeys(("weekly", "restarted"), "InUse"),
        **dict.fromkeys(("new", "grown"), "NotIdleLongEnough"),
        **{"light": "LowUse", "young": "LowUse", "unseen": "NoMetrics"},
    }
    assert found["half"]["summary"] == "release 2 GPUs: idle"
    assert found["light"]["evidence"]["gpus"]["migCandidate"] == "2g.20gb"
    assert "migCandidate" not in found["young"]["evidence"]["gpus"]
    assert {(one["action"], condition(one, "SafeToApply")["status"]) for one in found.values()} == {("None", "False")}
    assert "0 exported" in command("export", "--include-unsafe", "--to", tmp_path).err
    first = ("recommend", "-t", "IdleGPU", "--top", "1", "--prometheus-url", site.prometheus.url)
    assert command(*first).out.count("has idle GPUs") == 1
    assert [one["status"]["summary"] for one in json.loads(command(*first, "-o", "json").out)["items"]] == [
        found["forgotten"]["summary"]
    ]

    site.cluster.delete("Pod", "notebook", site.namespace)
    site.run_rule()
    assert "notebook" not in site.of_rule("IdleGPU")


def test_the_command_prices_them_by_their_node(site, command, tmp_path):
    add_node(site.cluster, node := site.namespace, {INSTANCE_TYPE: "gpu"})
    try:
        room = dict.fromkeys(("allocatable", "capacity"), {"cpu": "8", "memory": "32Gi", "nvidia.com/gpu": "4"})  # noqa: RUF024
        site.cluster.patch("Node", node, None, {"status": room}, subresource="status")
        holder(site, "forgotten", 0, 50, node=node)
        (prices := tmp_path / "prices.yaml").write_text("{currency: EUR, instanceTypes: {gpu: {onDemand: 4.368}}}")
        done = command("recommend", "-t", "IdleGPU", "--prometheus-url", site.prometheus.url, "--prices", prices)
    finally:
        site.cluster.delete("Node", node)
    # Its 8 cores and 32 GiB are worth 0.368, which leaves 1 for each GPU.
    assert "Idle: 1 of 2 GPUs, for 730.00 EUR a month" in done.out
