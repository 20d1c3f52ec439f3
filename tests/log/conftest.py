import pytest
from log.logs import copy_fixture


@pytest.fixture
def folder(tmp_path):
    """A copy of the format-1 run, with its quest beside it and no derived file yet."""
    return copy_fixture(tmp_path / "night")
