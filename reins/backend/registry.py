"""Finding a backend by name. The bundled ones are found in the same way as anyone else's."""

from functools import cache
from importlib.metadata import entry_points

from msgspec import ValidationError

from reins.backend.base import Backend
from reins.core.config import Tier
from reins.errors import ReinsError

GROUP = "reins.backends"


@cache
def backend_class(name: str) -> type[Backend]:
    installed = entry_points(group=GROUP)
    if name not in installed.names:
        raise ReinsError(
            f"There is no backend called {name!r}. Use one of: {', '.join(sorted(installed.names))}. "
            "A model goes after its backend, as in ollama:qwen3:8b. For a ladder, repeat --backend."
        )
    point = installed[name]
    try:
        found = point.load()
    except Exception as error:
        raise ReinsError(
            f"The backend {name!r} ({point.value}) does not load: {error}. Reinstall it."
        ) from error
    if not (isinstance(found, type) and issubclass(found, Backend)):
        raise ReinsError(
            f"The backend {name!r} ({point.value}) must be a subclass of reins.backend.base.Backend."
        )
    return found


def make(tier: Tier, base_url: str | None = None) -> Backend:
    """The backend for one of the tier's servers."""
    try:
        return backend_class(tier.backend)(tier, base_url)
    except ValidationError as error:
        raise ReinsError(
            f"The options of {tier.name} are not valid: {error}. Give the backend again."
        ) from error
