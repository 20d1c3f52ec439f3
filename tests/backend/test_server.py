"""The HTTP client, against a server that sends raw bytes."""

import asyncio
import os
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from reins.backend.server import Server
from reins.core.generation import Failure, GenerationError


def get(response):
    async def answer(reader, writer):
        await reader.readuntil(b"\r\n\r\n")
        writer.write(response)
        writer.close()

    async def exchange():
        async with await asyncio.start_server(answer, "127.0.0.1", 0) as listener:
            server = Server(f"http://127.0.0.1:{listener.sockets[0].getsockname()[1]}")
            try:
                return await server.send_for_check("/models")
            finally:
                await server.close()

    return asyncio.run(exchange())


@pytest.mark.parametrize(
    ("headers", "wait"), [("Retry-After: 7\r\nVia: Zürich", 7), ("Retry-After: 4 févr. 2027", None)]
)
def test_a_header_that_is_not_ascii_does_not_hide_a_rate_limit(headers, wait):
    error = get(f"HTTP/1.1 429 Slow\r\n{headers}\r\nContent-Length: 0\r\n\r\n".encode()).error()
    assert (error.failure, error.retry_after) == (Failure.THROTTLED, wait)


@pytest.mark.parametrize("begun", [b"", b"HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n{"])
def test_a_call_that_is_given_up_hangs_up_so_that_the_server_can_stop_generating(begun):
    async def answer(reader, writer):
        await reader.readuntil(b"\r\n\r\n")
        writer.write(begun)
        asyncio.get_running_loop().call_later(0.02, call.cancel)
        await reader.read()
        writer.close()
        hung_up.set()

    async def exchange():
        nonlocal call
        async with await asyncio.start_server(answer, "127.0.0.1", 0) as listener:
            server = Server(f"http://127.0.0.1:{listener.sockets[0].getsockname()[1]}")
            call = asyncio.create_task(server.send("/models"))
            await asyncio.wait_for(hung_up.wait(), 10)
            await server.close()

    call, hung_up = None, asyncio.Event()
    asyncio.run(exchange())
    assert call.cancelled()


@pytest.mark.parametrize("response", [b"", b"HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n{", b"SSH-2.0\r\n"])
def test_a_connection_that_breaks_may_have_been_charged_for(response):
    with pytest.raises(GenerationError, match=r"the connection to \S+ failed \([\w ]+\)\.$") as caught:
        get(response)
    assert (caught.value.failure, caught.value.charged) == (Failure.TRANSIENT, True)


def test_a_redirect_is_not_followed():
    assert get(b"HTTP/1.1 307 Moved\r\nLocation: /other\r\nContent-Length: 0\r\n\r\n").status == 307


@pytest.fixture
def private_server(tmp_path):
    """The URL of an HTTPS server, and the file of its certificate, which it signed itself."""
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=private"
    files = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run([*make.split(), *files], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    with HTTPServer(("127.0.0.1", 0), BaseHTTPRequestHandler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"https://127.0.0.1:{server.server_port}", certificate
        server.shutdown()


def test_a_certificate_is_trusted_only_if_python_would_trust_it(private_server, monkeypatch):
    url, certificate = private_server
    with pytest.raises(GenerationError, match=r"cannot connect .*\(CERTIFICATE_VERIFY_FAILED\)") as caught:
        asyncio.run(Server(url).send_for_check("/models"))
    assert not caught.value.charged
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    assert asyncio.run(Server(url).send_for_check("/models")).status == 501


def test_a_path_may_lead_out_of_the_base_url(standin):
    assert asyncio.run(Server(f"{standin.url}/v1").send_for_check("/../api/tags")).json()["models"]


@pytest.fixture
def through(monkeypatch):
    """Asks a public server, with one proxy variable set and no other."""

    def ask(variable, proxy, scheme="http"):
        for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
            monkeypatch.delenv(name)
        monkeypatch.setenv(variable, proxy)
        return asyncio.run(Server(f"{scheme}://models.invalid/v1").send_for_check("/models"))

    return ask


@pytest.mark.parametrize(
    ("variable", "start"),
    [("http_proxy", "http://"), ("HTTP_PROXY", "kim:hidden@")],
)
def test_a_public_server_is_reached_through_the_proxy(standin, through, variable, start):
    assert through(variable, f"{start}127.0.0.1:{standin.port}").json()["data"]


@pytest.mark.parametrize("proxy", ["socks://kim:hidden@127.0.0.1:{}", "http://kim:hidden@[127.0.0.1:{}"])
def test_a_proxy_that_cannot_be_used_is_neither_gone_round_nor_quoted(standin, through, proxy):
    with pytest.raises(GenerationError, match="HTTP_PROXY is not a proxy's URL") as caught:
        through("http_proxy", proxy.format(standin.port))
    assert caught.value.failure is Failure.FATAL and "hidden" not in caught.value.message


def test_a_proxy_that_opens_no_tunnel_is_named_with_the_cause(standin, through):
    with pytest.raises(GenerationError, match=r"through the proxy \(TunnelUnsuccessful\)") as caught:
        through("https_proxy", standin.url, "https")
    assert not caught.value.charged
