import os

import pytest


@pytest.fixture(autouse=True)
def no_keys_or_servers_of_this_machine(monkeypatch):
    for name in list(os.environ):
        if name.endswith(("_API_KEY", "_API_BASE", "_BASE_URL")) or name == "OLLAMA_HOST":
            monkeypatch.delenv(name)
