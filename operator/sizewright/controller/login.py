"""Gives kopf a session that takes the same route to the API server as all other requests."""

from dataclasses import dataclass, field

import aiohttp
import kopf
from aiohttp_socks import ProxyConnectionError, ProxyConnector, ProxyError, ProxyTimeoutError
from yarl import URL

from sizewright.kube.kubeconfig import Connection
from sizewright.kube.routes import tls_context


@dataclass(frozen=True, kw_only=True)
class Login(kopf.AiohttpSession):
    """Equal if the credentials are. kopf then gives up on refused ones, where it would try new sessions for ever."""

    aiohttp_session: aiohttp.ClientSession = field(compare=False)
    credentials: tuple[str | None, ...] = field(repr=False)


def log_in(connection: Connection, authorization: str | None) -> Login:
    """Needs a running event loop."""
    configuration, proxy = connection.configuration, connection.proxy
    server, tls = URL(configuration.host), tls_context(configuration, names_server=True)

    async def send(request: aiohttp.ClientRequest, handler: aiohttp.ClientHandlerType) -> aiohttp.ClientResponse:
        # Not among the session's headers, which aiohttp also sends to a proxy.
        if (request.url.host, request.url.port) == (server.host, server.port):
            request.headers.update(
                connection.impersonation | ({"Authorization": authorization} if authorization else {})
            )
        try:
            return await handler(request)
        except (ProxyConnectionError, ProxyError, ProxyTimeoutError) as error:
            # kopf retries only the errors that it knows.
            raise aiohttp.ClientConnectionError(f"the SOCKS proxy failed: {error}") from None

    connector: aiohttp.TCPConnector
    if proxy and proxy.startswith("socks5h:"):
        connector, proxy = ProxyConnector.from_url(proxy.replace("5h:", "5:", 1), rdns=True, limit=0, ssl=tls), None
    else:
        connector = aiohttp.TCPConnector(limit=0, ssl=tls)
    return Login(
        server=configuration.host,
        aiohttp_session=aiohttp.ClientSession(connector=connector, proxy=proxy, middlewares=[send]),
        credentials=(authorization, configuration.cert_file, configuration.key_file),
    )
