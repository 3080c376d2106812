"""The ways to the API server: proxies, server names, credential plugins and old certificates."""

import base64
import json
import socket
import ssl
import subprocess
import sys
from urllib.parse import urlsplit

import pytest
import urllib3

from localcluster import Operator, certificates, free_port, wait_for
from localcluster.forward_proxy import ForwardProxy
from sizewright.base.errors import SizewrightError
from sizewright.controller import endpoints
from sizewright.kube.client import KubeClient, KubeError
from sizewright.kube.kubeconfig import KubeSettings
from tests.integration.support import analytics, sizewright

# The certificate does not have this name. Only the test's proxies are ever asked for it.
BEHIND_THE_PROXY = {"server": "https://localhost:1", "tls-server-name": "127.0.0.1"}


@pytest.fixture
def kubeconfig(cluster, tmp_path):
    def write(settings=None, user=None):
        config = json.loads(cluster.kubeconfig.read_text())
        config["clusters"][0]["cluster"] |= settings or {}
        config["users"][0]["user"] = user or config["users"][0]["user"]
        (path := tmp_path / "kubeconfig").write_text(json.dumps(config))
        return path

    return write


@pytest.fixture
def corporate(cluster):
    with ForwardProxy(urlsplit(cluster.url).port) as running:
        yield running


def is_served(cluster, prometheus, namespace, kubeconfig, **env):
    """Only the watch tells the operator of an Analytics, and only the other client writes its status."""
    with Operator(prometheus.url, kubeconfig, "--watch-namespace", namespace, env=env) as operator:
        operator.wait_ready()
        # The first may be found by the list at the start, and the second only by the watch.
        for name in ("first", "second"):
            cluster.create(analytics(namespace, name=name))
            status = wait_for(lambda name=name: cluster.get("Analytics", name, namespace).get("status"), 30)
        return status


def plugin(script):
    command = {"command": sys.executable, "args": ["-c", script]}
    return {"exec": {"apiVersion": "client.authentication.k8s.io/v1", **command}}


def printing(**status):
    reply = {"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": status}
    return f"print({json.dumps(reply)!r})"


def token_of(cluster):
    return json.loads(cluster.kubeconfig.read_text())["users"][0]["user"]["token"]


def test_no_proxy_holds_for_the_watch(cluster, prometheus, namespace, corporate):
    variables = dict.fromkeys(("HTTPS_PROXY", "https_proxy"), f"http://{corporate.address}")

    assert is_served(cluster, prometheus, namespace, cluster.kubeconfig, **variables)
    assert corporate.greetings == []


def test_a_proxy_gets_its_own_password_and_not_the_token(cluster, prometheus, namespace, corporate, kubeconfig):
    path = kubeconfig({**BEHIND_THE_PROXY, "proxy-url": f"http://me:p%40ss@{corporate.address}"})

    assert is_served(cluster, prometheus, namespace, path, no_proxy="localhost,127.0.0.1")
    assert any("aiohttp" in one or "kopf" in one for one in corporate.greetings)
    for greeting in corporate.greetings:
        assert base64.b64encode(b"me:p@ss").decode() in greeting
        assert token_of(cluster) not in greeting


def test_a_socks_proxy_looks_the_name_up(cluster, prometheus, namespace, corporate, kubeconfig):
    path = kubeconfig({**BEHIND_THE_PROXY, "proxy-url": f"socks5://{corporate.address}"})

    assert is_served(cluster, prometheus, namespace, path)
    assert set(corporate.greetings) == {"SOCKS localhost"}


def test_the_name_is_still_verified(corporate, kubeconfig):
    path = kubeconfig({**BEHIND_THE_PROXY, "tls-server-name": "other", "proxy-url": f"socks5://{corporate.address}"})

    with pytest.raises(KubeError, match="mismatch"):
        KubeClient(KubeSettings(path)).get("/version")


@pytest.mark.parametrize("url", ["ftp://me:hunter2@127.0.0.1", "http://me:hunter2@127.0.0.1:port"])
def test_a_bad_proxy_is_named_without_its_password(url, kubeconfig):
    with pytest.raises(SizewrightError, match="proxy-url must look like") as caught:
        KubeClient(KubeSettings(kubeconfig({"proxy-url": url})))

    assert "hunter2" not in str(caught.value)


def test_a_failed_plugin_is_the_error(prometheus, kubeconfig):
    path = kubeconfig(user=plugin("import sys; sys.exit('the login has expired')"))

    result = sizewright("recommend", "--kubeconfig", path, "--prometheus-url", prometheus.url)

    [line] = result.stderr.splitlines()
    assert result.returncode == 1
    assert "credential plugin" in line
    assert "the login has expired" in line


def test_a_token_file_may_end_in_a_newline_and_a_bad_token_is_not_shown(cluster, kubeconfig, tmp_path):
    (file := tmp_path / "token").write_text(f"{token_of(cluster)}\r\n")
    settings = KubeSettings(kubeconfig(user={"tokenFile": str(file)}))
    assert KubeClient(settings).get("/api/v1/namespaces/default")

    file.write_text("sec\nret")
    with pytest.raises(SizewrightError, match=r"the token is not one line of plain text$"):
        KubeClient(settings)


def test_a_kubeconfig_that_acts_as_another_user_has_only_that_users_rights(cluster, prometheus, namespace, kubeconfig):
    user = {"token": token_of(cluster), "as": "nobody"}
    with pytest.raises(KubeError, match='User "nobody" cannot'):
        KubeClient(KubeSettings(kubeconfig(user=user))).get("/api/v1/namespaces/default")

    assert is_served(cluster, prometheus, namespace, kubeconfig(user=user | {"as-groups": ["system:masters"]}))


def test_a_dead_proxy_is_named_without_its_password(kubeconfig):
    address = f"127.0.0.1:{free_port()}"
    client = KubeClient(KubeSettings(kubeconfig({"proxy-url": f"socks5://me:secret@{address}"})))

    with pytest.raises(KubeError, match=f"through the proxy {address}") as caught:
        client.get("/version")

    assert "secret" not in str(caught.value)


def test_a_plugin_that_fails_later_is_tried_again(cluster, kubeconfig, tmp_path):
    broken = tmp_path / "broken"
    expired = printing(token=token_of(cluster), expirationTimestamp="2020-01-01T00:00:00Z")
    script = f"import os; assert not os.path.exists({str(broken)!r}); {expired}"
    client = KubeClient(KubeSettings(kubeconfig(user=plugin(script))))

    broken.touch()
    with pytest.raises(KubeError, match="credential plugin") as caught:
        client.get("/api/v1/namespaces/default")
    broken.unlink()

    assert caught.value.is_transient
    assert client.get("/api/v1/namespaces/default")["kind"] == "Namespace"


def test_a_certificate_without_key_identifiers_is_trusted(kubeconfig, tmp_path):
    """The strict flag, which Python 3.13 sets by itself, is set here by hand to show that it would refuse it."""
    key, cert = certificates.private_key(tmp_path / "old.key"), tmp_path / "old.crt"
    authority = certificates.issue(tmp_path, "ca")
    (tmp_path / "ext").write_text("subjectAltName=IP:127.0.0.1\nauthorityKeyIdentifier=none\n")
    request = subprocess.check_output(["openssl", "req", "-new", "-key", key, "-subj", "/CN=old"])
    signing = ["-CA", authority.cert, "-CAkey", authority.key, "-set_serial", "1", "-extfile", tmp_path / "ext"]
    subprocess.run(["openssl", "x509", "-req", *signing, "-out", cert], input=request, check=True, capture_output=True)
    served = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    served.load_cert_chain(cert, key)
    strict = ssl.create_default_context(cafile=authority.cert)
    strict.verify_flags |= ssl.VERIFY_X509_STRICT
    ours = KubeClient(KubeSettings(kubeconfig({"certificate-authority": str(authority.cert)}))).connection.tls

    assert handshake(ours, served)["subject"] == ((("commonName", "old"),),)
    with pytest.raises(ssl.SSLCertVerificationError, match="Key Identifier"):
        handshake(strict, served)


def handshake(client, server):
    up, down = ssl.MemoryBIO(), ssl.MemoryBIO()
    near, far = client.wrap_bio(down, up, server_hostname="127.0.0.1"), server.wrap_bio(up, down, server_side=True)
    for side in (near, far):
        with pytest.raises(ssl.SSLWantReadError):
            side.do_handshake()
    near.do_handshake()
    return near.getpeercert()


@pytest.mark.skipif(not socket.has_dualstack_ipv6(), reason="this machine has no IPv6")
def test_probes_without_a_host_answer_on_both_families():
    port = free_port()
    endpoints.serve(f":{port}", {"/healthz": endpoints.probe(lambda: True)}, setting="--health-address")

    for host in ("127.0.0.1", "[::1]"):
        assert urllib3.request("GET", f"http://{host}:{port}/healthz").status == 200
