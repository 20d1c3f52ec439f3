"""Servers for tests: the scripted stand-in, and a real Ollama."""

import os
import socket
import subprocess
import time
from pathlib import Path

import pytest
from standin import StandIn

OLLAMA = Path(os.environ.get("REINS_TOOLS") or Path.home() / ".cache/reins-tools") / "ollama"


@pytest.fixture
def standin():
    with StandIn() as server:
        yield server


@pytest.fixture(scope="session")
def ollama(tmp_path_factory):
    """The URL of a real Ollama that has smollm2:135m and smollm2:360m. Only for tests marked `live`."""
    program = OLLAMA / "env/bin/ollama"
    if not program.exists():
        pytest.fail("Ollama is not set up. Run scripts/setup_ollama.sh.")
    with socket.create_server(("127.0.0.1", 0)) as unused:
        address = unused.getsockname()
    home = tmp_path_factory.mktemp("ollama")
    env = {
        "HOME": str(home),
        "OLLAMA_HOST": "{}:{}".format(*address),
        "OLLAMA_MODELS": str(OLLAMA / "models"),
        "OLLAMA_NO_CLOUD": "1",
        "OLLAMA_NOPRUNE": "1",  # other servers may be using the same models
    }
    log = home / "server.log"
    with (
        log.open("w") as out,
        subprocess.Popen([program, "serve"], env=env, stdout=out, stderr=out) as server,
    ):
        try:
            while not _listening(address):
                assert server.poll() is None, log.read_text()
                time.sleep(0.1)
            yield f"http://{env['OLLAMA_HOST']}"
        finally:
            server.terminate()


def _listening(address):
    with socket.socket() as probe:
        return probe.connect_ex(address) == 0
