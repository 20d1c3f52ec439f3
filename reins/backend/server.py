"""One model server, over HTTP. wreq does most of a request's work in a thread of its own."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import timedelta
from functools import cache
from ipaddress import ip_address
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import urljoin, urlsplit

import orjson

from reins.backend.complaints import Complaint, complaint_in
from reins.backend.failures import classify, wait_asked
from reins.backend.wire import json_object
from reins.core.generation import Failure, GenerationError

if TYPE_CHECKING:
    import wreq

CHECK_SECONDS = 15.0

# wreq prints an error as nested Rust values. The innermost has a sentence or a name that says what happened.
_CAUSE = re.compile(r'\b(?:message|reason|error): "([^"]+)"|Error\((\w+)|source: Some\((\w+)\)')
_PROXY_SCHEMES = ("http", "https", "socks4", "socks4a", "socks5", "socks5h")


class Response(NamedTuple):
    """What a server sent back, with the request that it was `sent`. Only an error has `headers`."""

    status: int
    body: bytes
    headers: Mapping[str, str]
    sent: dict[str, Any] | None = None

    def json(self) -> dict[str, Any]:
        """The body if it is a JSON object, else an empty one."""
        return json_object(self.body)

    def complaint(self) -> Complaint:
        return complaint_in(self.body, self.status, self.sent, wait_asked(self.headers))

    def error(self, phrases: Iterable[str] = ()) -> GenerationError:
        return classify(self.complaint(), phrases)


def is_self_hosted(url: str) -> bool:
    """Whether the address is on this machine or a private network, going by its name alone."""
    host = urlsplit(url).hostname or ""
    try:
        return not ip_address(host).is_global
    except ValueError:
        return "." not in host or host.endswith((".localhost", ".local", ".lan", ".internal", ".home.arpa"))


class Server:
    """A base URL and its key, with one pool of connections."""

    def __init__(self, url: str, key: str = "") -> None:
        self.url = url
        self._key = key
        self._client: wreq.Client | None = None

    async def send(self, path: str, body: dict[str, Any] | None = None) -> Response:
        """POST the body, or GET without one. Raises GenerationError when no response comes."""
        client, url = self._client or self._open(), _joined(self.url, path)
        try:
            response = await (client.get(url) if body is None else client.post(url, body=orjson.dumps(body)))
            status, content = response.status.as_int(), bytes(await response.bytes())
        except Exception as error:
            raise self._no_response(error) from None
        if status == 200:
            return Response(status, content, {}, body)
        headers = {str(name, "latin-1"): str(value, "latin-1") for name, value in response.headers}
        return Response(status, content, headers, body)

    async def send_for_check(self, path: str, body: dict[str, Any] | None = None) -> Response:
        """`send` for a check, which has no deadline of its own."""
        import asyncio

        try:
            return await asyncio.wait_for(self.send(path, body), CHECK_SECONDS)
        except TimeoutError:
            raise GenerationError(
                Failure.TRANSIENT, f"{self.url} did not answer in {CHECK_SECONDS:g} s."
            ) from None

    async def close(self) -> None:
        self._client = None  # its connections and its thread end with its last call

    def _open(self) -> wreq.Client:
        import wreq

        authorization = {"Authorization": f"Bearer {self._key}"} if self._key else {}
        proxies = self._proxies()
        self._client = wreq.Client(
            runtime=wreq.Runtime(workers=1, work_steal=False),  # one thread has nobody to steal from
            headers={"Content-Type": "application/json", "User-Agent": "reins", **authorization},
            redirect=wreq.redirect.Policy.none(),  # one would carry the prompt to a server nobody named
            proxies=proxies,
            no_proxy=not proxies,
            tls_verify=_authorities() if self.url.startswith("https") else True,
            dns_options=wreq.DnsOptions(system_dns=True),
            http1_only=True,  # so that giving up a call closes its connection, which every server notices
            tcp_user_timeout=timedelta(0),  # a busy server may leave a long request unread for minutes
        )
        return self._client

    def _proxies(self) -> list[wreq.Proxy]:
        """The environment's proxy for this server, if any. It may hold a password, so no error quotes it."""
        from urllib.request import getproxies, proxy_bypass

        import wreq

        parts = urlsplit(self.url)
        proxy = getproxies().get(parts.scheme)
        if not proxy or is_self_hosted(self.url) or proxy_bypass(parts.netloc):
            return []
        proxy = proxy if "://" in proxy else f"http://{proxy}"
        if proxy.partition("://")[0].lower() in _PROXY_SCHEMES:  # wreq would go round any other
            with suppress(wreq.BuilderError):
                return [wreq.Proxy.all(proxy)]
        odd = f"{parts.scheme.upper()}_PROXY is not a proxy's URL. Write it like http://proxy:3128."
        raise GenerationError(Failure.FATAL, odd)

    def _no_response(self, error: Exception) -> GenerationError:
        import wreq

        found = _CAUSE.findall(str(error))
        cause = "".join(found[-1]) if found else type(error).__name__
        if isinstance(error, wreq.ProxyConnectionError):
            return GenerationError(Failure.TRANSIENT, f"cannot reach {self.url} through the proxy ({cause}).")
        if isinstance(error, wreq.ConnectionError):
            return GenerationError(Failure.TRANSIENT, f"cannot connect to {self.url} ({cause}).")
        lost = f"the connection to {self.url} failed ({cause})."
        return GenerationError(Failure.TRANSIENT, lost, charged=True)


@cache
def _joined(url: str, path: str) -> str:
    """With any `..` resolved, which wreq would send as it is."""
    return urljoin(f"{url}/", f".{path}")


def _authorities() -> wreq.CertStore:
    """The certificates that Python trusts, which include a company's own and those in SSL_CERT_FILE."""
    import ssl

    import wreq

    return wreq.CertStore(ssl.create_default_context().get_ca_certs(binary_form=True), default_paths=True)
