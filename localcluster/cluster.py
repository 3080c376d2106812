"""A real Kubernetes control plane on loopback. `localcluster.node` gives it a node."""

import secrets
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Self

import orjson
import urllib3

from localcluster import certificates, servers
from localcluster.api import Api, ApiError, Object
from localcluster.audit import AuditLog
from localcluster.process import LOOPBACK, Process, free_port, isolated_env, wait_for

DEFAULT_CONTROLLERS = ("garbagecollector", "namespace", "resourcequota", "clusterrole-aggregation")


class Cluster(Api):
    """etcd, kube-apiserver and the controller manager, for the length of a `with` block."""

    ADMIN_USER = "admin"
    OPERATOR_USER = "system:serviceaccount:crane-system:sizewright"

    def __init__(
        self,
        *,
        controllers: Sequence[str] = (),
        controller_flags: Sequence[str] = (),
        scheduler: bool = False,
        audit: bool = False,
    ) -> None:
        self._binaries = servers.find()
        self._controllers = (*DEFAULT_CONTROLLERS, *controllers)
        self._controller_flags = controller_flags
        self._with_scheduler = scheduler
        self._with_audit = audit
        self._processes: dict[str, Process] = {}
        self._port = free_port()
        self._etcd_url = f"http://{LOOPBACK}:{free_port()}"
        # Separate users keep the harness's own requests out of the audit log.
        self._tokens = {user: secrets.token_hex(16) for user in (self.ADMIN_USER, "harness")}
        self.directory = Path(tempfile.mkdtemp(prefix="localcluster-"))
        self.kubeconfig = self.directory / "admin.kubeconfig"
        self.ca_file = self.directory / "ca.crt"
        self.audit = AuditLog(self.directory)
        super().__init__(f"https://{LOOPBACK}:{self._port}", self.ca_file, self._tokens["harness"])

    def __enter__(self) -> Self:
        try:
            self._write_credentials()
            self._start_etcd()
            self.start_apiserver()
            self.restart_controllers()
            if self._with_scheduler:
                self._start_component("kube-scheduler")
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        for process in reversed(self._processes.values()):
            process.kill()
        self._http.clear()
        shutil.rmtree(self.directory, ignore_errors=True)

    def kubectl(
        self, *args: str | Path, stdin: str | None = None, check: bool = True
    ) -> subprocess.CompletedProcess[str]:
        options = [f"--kubeconfig={self.kubeconfig}", f"--cache-dir={self.directory / 'kubectl-cache'}"]
        command = [self._binaries["kubectl"], *options, *map(str, args)]
        result = subprocess.run(
            command, input=stdin or "", capture_output=True, text=True, env=isolated_env(), timeout=180, check=False
        )
        if check and result.returncode:
            raise RuntimeError(f"kubectl {' '.join(map(str, args))}: {result.stderr.strip()}")
        return result

    def apply(self, manifest: Object) -> None:
        self.kubectl("apply", "-f", "-", stdin=orjson.dumps(manifest).decode())

    def install(self) -> None:
        """Install Sizewright as a user would. Its Deployment stays idle where no node runs pods."""
        self.kubectl("apply", "-k", servers.ROOT / "manifests")
        wait_for(lambda: all(map(_established, self.list("CustomResourceDefinition"))), what="the CRDs")
        self.restart_controllers()

    def create_crd(self, crd: Object) -> None:
        """Create a CRD and wait until its kind is served."""
        name = self.create(crd)["metadata"]["name"]
        spec = crd["spec"]
        kind = f"{spec['group']}/{spec['versions'][0]['name']}/{spec['names']['kind']}"
        wait_for(lambda: kind in self._discover(), what=name)

    def bind(self, pod: Object, node: str) -> None:
        namespace, name = pod["metadata"]["namespace"], pod["metadata"]["name"]
        binding = {"apiVersion": "v1", "kind": "Binding", "metadata": {"name": name}, "target": {"name": node}}
        self.request("POST", f"/api/v1/namespaces/{namespace}/pods/{name}/binding", binding)

    def service_account_kubeconfig(self, namespace: str = "crane-system", name: str = "sizewright") -> Path:
        path = f"/api/v1/namespaces/{namespace}/serviceaccounts/{name}/token"
        token = self.request("POST", path, {"spec": {"expirationSeconds": 7 * 86400}})["status"]["token"]
        return self._write_kubeconfig(f"{namespace}.{name}", token)

    def kubeconfig_for(self, server: str, ca_file: str) -> Object:
        """For a part of the cluster that has another way to the API server."""
        return _kubeconfig(server, ca_file, "harness", self._tokens["harness"])

    def stop_apiserver(self) -> None:
        # On SIGTERM it would wait a minute for open watches.
        self._processes["kube-apiserver"].kill()
        self._http.clear()

    def start_apiserver(self) -> None:
        signing_key = self.directory / "service-accounts.key"
        self._start(
            "kube-apiserver",
            f"--etcd-servers={self._etcd_url}",
            f"--bind-address={LOOPBACK}",
            f"--advertise-address={LOOPBACK}",
            f"--secure-port={self._port}",
            f"--tls-cert-file={self.directory / 'apiserver.crt'}",
            f"--tls-private-key-file={self.directory / 'apiserver.key'}",
            f"--token-auth-file={self.directory / 'tokens.csv'}",
            "--authorization-mode=RBAC",
            "--endpoint-reconciler-type=none",
            f"--service-account-key-file={signing_key}",
            f"--service-account-signing-key-file={signing_key}",
            f"--service-account-issuer={self.url}",
            "--service-cluster-ip-range=10.96.0.0/16",
            # A node's own address exists only inside its guest.
            "--kubelet-preferred-address-types=Hostname",
            # This plugin refuses pods where no controller creates the default ServiceAccounts.
            *(() if "serviceaccount" in self._controllers else ["--disable-admission-plugins=ServiceAccount"]),
            *(self.audit.configure(["harness", "system:apiserver"]) if self._with_audit else ()),
        ).wait_until(self._ready)

    def restart_apiserver(self) -> None:
        self.stop_apiserver()
        self.start_apiserver()

    def restart_controllers(self) -> None:
        """Make the garbage collector see new CRDs now; by itself it looks every 30 s."""
        if running := self._processes.get("kube-controller-manager"):
            running.kill()
        controllers = f"--controllers={','.join(self._controllers)}"
        authority = f"--root-ca-file={self.ca_file}"
        self._start_component("kube-controller-manager", controllers, authority, *self._controller_flags)

    def _ready(self) -> bool:
        try:
            self.request("GET", "/readyz")
            self.request("GET", "/api/v1/namespaces/default")
        except (ApiError, urllib3.exceptions.HTTPError):
            return False
        return True

    def _start_etcd(self) -> None:
        peer_url = f"http://{LOOPBACK}:{free_port()}"
        self._start(
            "etcd",
            f"--data-dir={self.directory / 'etcd'}",
            f"--listen-client-urls={self._etcd_url}",
            f"--advertise-client-urls={self._etcd_url}",
            f"--listen-peer-urls={peer_url}",
            f"--initial-advertise-peer-urls={peer_url}",
            f"--initial-cluster=default={peer_url}",
            "--unsafe-no-fsync",
        )

    def _start_component(self, name: str, *flags: str) -> None:
        kubeconfig = f"--kubeconfig={self.directory / 'harness.kubeconfig'}"
        unthrottled = ("--kube-api-qps=500", "--kube-api-burst=1000")
        self._start(name, kubeconfig, "--secure-port=0", "--leader-elect=false", *unthrottled, *flags)

    def _start(self, name: str, *flags: str) -> Process:
        process = Process([self._binaries[name], *flags], self.directory / f"{name}.log", isolated_env())
        self._processes[name] = process
        return process

    def _write_credentials(self) -> None:
        certificates.issue(self.directory, "apiserver", certificates.issue(self.directory, "ca"))
        certificates.private_key(self.directory / "service-accounts.key")
        rows = (f"{token},{user},{user},system:masters\n" for user, token in self._tokens.items())
        (self.directory / "tokens.csv").write_text("".join(rows))
        for user, token in self._tokens.items():
            self._write_kubeconfig(user, token)

    def _write_kubeconfig(self, user: str, token: str) -> Path:
        path = self.directory / f"{user}.kubeconfig"
        config = _kubeconfig(self.url, str(self.ca_file), user, token)
        path.write_bytes(orjson.dumps(config, option=orjson.OPT_INDENT_2))
        return path


def _kubeconfig(server: str, ca_file: str, user: str, token: str) -> Object:
    return {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "local",
        "contexts": [{"name": "local", "context": {"cluster": "local", "user": user}}],
        "clusters": [{"name": "local", "cluster": {"server": server, "certificate-authority": ca_file}}],
        "users": [{"name": user, "user": {"token": token}}],
    }


def _established(crd: Object) -> bool:
    conditions = crd["status"].get("conditions") or ()
    return any(each["type"] == "Established" and each["status"] == "True" for each in conditions)
