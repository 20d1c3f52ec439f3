"""API keys: read from the environment, and sent only where the user has paired them."""

import os
from typing import Annotated

from msgspec import Meta

from reins.core.generation import Failure, GenerationError

# Capitals only, so that a key pasted here by mistake is refused rather than stored.
VariableName = Annotated[str, Meta(pattern=r"^[A-Z_][A-Z0-9_]*$")]


def read_key(variable: str | None) -> str:
    return os.environ.get(variable, "").strip() if variable else ""


def require_key(variable: str | None) -> None:
    if variable and not read_key(variable):
        raise GenerationError(Failure.FATAL, f"{variable} is not set. Export your API key under that name.")
