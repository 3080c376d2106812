"""A cluster with one real node, and a Prometheus that scrapes it."""

from collections.abc import Sequence
from contextlib import ExitStack
from typing import Self
from urllib.parse import urlsplit

import orjson

from localcluster.api import Object
from localcluster.certificates import API_SERVICE_ADDRESS
from localcluster.cluster import Cluster
from localcluster.node import builds, emulator, host, images
from localcluster.node.images import Image
from localcluster.process import LOOPBACK, Process, free_port, wait_for
from localcluster.stores import Prometheus

_CONTROLLERS = ("deployment", "replicaset", "job", "cronjob", "serviceaccount", "root-ca-cert-publisher")
_PROMETHEUS_ADDRESS = "10.96.0.9:9090"
_BOOT_SECONDS = 600


class Node:
    """A kubelet and containerd in a QEMU guest with one core, for the length of a `with` block.

    Nothing plays kube-state-metrics or metrics-server. An error in the block carries the end of the guest's console.
    """

    # The API server reaches a kubelet by the name of its node.
    NAME = "localhost"
    MEMORY_MIB = 4096
    SCRAPE_SECONDS = 15
    PROMETHEUS_URL_IN_PODS = f"http://{_PROMETHEUS_ADDRESS}"

    def __init__(self, more_images: Sequence[Image] = (), *, kubelet: Object | None = None) -> None:
        """`kubelet` adds to the KubeletConfiguration."""
        host.ensure()
        self._images = (images.PAUSE, images.LOAD, *more_images)
        self._disks = {image.recipe.name: image.recipe.build() / "disk.img" for image in self._images}
        self._guest, self._port, self._kubelet = builds.GUEST.build(), free_port(), kubelet or {}

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self.cluster = stack.enter_context(Cluster(controllers=_CONTROLLERS, scheduler=True))
            self.prometheus = stack.enter_context(Prometheus(config=self._scrape_config()))
            self.process = self._boot()
            stack.callback(self.process.kill)
            self.process.wait_until(self._is_ready, _BOOT_SECONDS)
            # No controller runs that would lift the taint of a new node, or evict pods when the emulator is slow.
            self.cluster.patch("Node", self.NAME, None, {"spec": {"taints": None}})
            self._stack = stack.pop_all()
        return self

    def __exit__(self, _type: object, error: BaseException | None, _traceback: object) -> None:
        if error:
            error.add_note(f"The guest's console ends:\n{self.process.log[-4000:]}")
        self._stack.close()

    def create_namespace(self, name: str) -> None:
        """Returns once it takes pods."""
        self.cluster.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})
        wait_for(lambda: self.cluster.find("ServiceAccount", "default", name), what=f"the namespace {name}")

    def _is_ready(self) -> bool:
        node = self.cluster.find("Node", self.NAME) or {}
        conditions = node.get("status", {}).get("conditions", ())
        return any((each["type"], each["status"]) == ("Ready", "True") for each in conditions)

    def _boot(self) -> Process:
        directory = self.cluster.directory
        kubeconfig = self.cluster.kubeconfig_for(f"https://{API_SERVICE_ADDRESS}", "/etc/node/ca.crt")
        settings = {
            "ca.crt": self.cluster.ca_file.read_bytes(),
            "kubeconfig": orjson.dumps(kubeconfig),
            "kubelet.json": orjson.dumps(self._kubelet_config()),
            "images.tar": images.oci_archive(self._images),
        }
        (directory / "settings.tar").write_bytes(images.tar(settings))
        outward = {f"{API_SERVICE_ADDRESS}:443": self.cluster.url, _PROMETHEUS_ADDRESS: self.prometheus.url}
        command = emulator.command(
            self._guest,
            {"settings": directory / "settings.tar", **self._disks},
            memory_mib=self.MEMORY_MIB,
            inward_port=self._port,
            outward={address: urlsplit(url).port or 0 for address, url in outward.items()},
        )
        return Process(command, directory / "guest.log")

    def _kubelet_config(self) -> Object:
        return {
            "apiVersion": "kubelet.config.k8s.io/v1beta1",
            "kind": "KubeletConfiguration",
            "port": self._port,
            # Its port is forwarded from loopback alone.
            "authentication": {"anonymous": {"enabled": True}, "webhook": {"enabled": False}},
            "authorization": {"mode": "AlwaysAllow"},
            "cgroupDriver": "cgroupfs",
            "containerRuntimeEndpoint": "unix:///run/containerd/containerd.sock",
            "runtimeRequestTimeout": "10m",
            "makeIPTablesUtilChains": False,
            "clusterDNS": ["10.96.0.10"],
            "nodeStatusUpdateFrequency": "30s",
            **self._kubelet,
        }

    def _scrape_config(self) -> str:
        """As kube-prometheus-stack scrapes a kubelet, with those of its drops that bear on sizing."""
        target = {"node": self.NAME, "namespace": "kube-system", "metrics_path": "/metrics/cadvisor"}
        unwanted = "container_(spec_.*|cpu_cfs_throttled_seconds_total|memory_mapped_file|memory_swap)"
        job = {
            "job_name": "kubelet",
            "scheme": "https",
            "metrics_path": target["metrics_path"],
            "scrape_interval": f"{self.SCRAPE_SECONDS}s",
            "scrape_timeout": f"{self.SCRAPE_SECONDS}s",
            "honor_labels": True,
            "tls_config": {"insecure_skip_verify": True},
            "static_configs": [{"targets": [f"{LOOPBACK}:{self._port}"], "labels": target}],
            "metric_relabel_configs": [
                {"action": "drop", "source_labels": ["__name__"], "regex": unwanted},
                {"action": "drop", "source_labels": ["id", "pod"], "regex": ".+;"},
            ],
        }
        return orjson.dumps({"scrape_configs": [job]}).decode()
