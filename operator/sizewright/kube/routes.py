"""The proxy and the TLS settings by which the API server is reached, for the requests and the watch alike."""

import ssl
from typing import Any
from urllib.parse import unquote, urlsplit

import urllib3
from kubernetes.client.rest import should_bypass_proxies


def settle_proxy(configuration: Any, *, is_from_kubeconfig: bool) -> str | None:
    """As in kubectl, NO_PROXY limits the proxy variables and not `proxy-url`. Raises ValueError for a bad proxy."""
    proxy: str | None = configuration.proxy
    if not proxy or (
        not is_from_kubeconfig and should_bypass_proxies(configuration.host, configuration.no_proxy or "")
    ):
        configuration.proxy = None
        return None
    try:
        address = urlsplit(proxy if "://" in proxy else f"http://{proxy}")
        is_valid = address.scheme in ("http", "https", "socks5", "socks5h") and address.hostname and address.port != 0
    except ValueError:
        is_valid = False
    if not is_valid:
        # The address is not repeated, since it may hold a password.
        origin = "proxy-url" if is_from_kubeconfig else "the proxy variable"
        raise ValueError(f"{origin} must look like http://host:port, https://host:port or socks5://host:port")
    if address.scheme == "socks5":
        # kubectl lets the proxy look the name up, as only it may be able to.
        address = address._replace(scheme="socks5h")
    elif address.username and address.scheme != "socks5h":
        login = f"{unquote(address.username)}:{unquote(address.password or '')}"
        configuration.proxy_headers = urllib3.make_headers(proxy_basic_auth=login)
    configuration.proxy, configuration.no_proxy = address.geturl(), ""
    return address.geturl()


class _Context(ssl.SSLContext):
    server_name: str | None = None

    def wrap_bio(self, incoming: Any, outgoing: Any, *args: Any, **options: Any) -> ssl.SSLObject:
        """For the watch, whose libraries have no setting for the name that holds through every kind of proxy."""
        if self.server_name:
            options["server_hostname"] = self.server_name
        return super().wrap_bio(incoming, outgoing, *args, **options)


def tls_context(configuration: Any, *, names_server: bool = False) -> ssl.SSLContext:
    """Verifies the chain and the name, as kubectl does.

    From Python 3.13 on, a default context also demands key identifiers, which the CAs of older EKS clusters lack.
    """
    context = _Context(ssl.PROTOCOL_TLS_CLIENT)
    context.server_name = configuration.tls_server_name if names_server else None
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    if not configuration.verify_ssl:
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    elif configuration.ssl_ca_cert:
        context.load_verify_locations(configuration.ssl_ca_cert)
    else:
        context.load_default_certs()
    if configuration.cert_file:
        context.load_cert_chain(configuration.cert_file, configuration.key_file)
    return context
