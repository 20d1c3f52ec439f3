"""List prices, from the table that litellm ships. Reading the file spares the seconds of its import."""

from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import orjson

from reins.core.generation import Price


@cache
def _table() -> dict[str, Any]:
    package = find_spec("litellm")
    assert package and package.origin
    path = Path(package.origin).with_name("model_prices_and_context_window_backup.json")
    return dict(orjson.loads(path.read_bytes()))


def list_price(provider: str, model: str) -> Price | None:
    entry = _table().get(f"{provider}/{model}") or _table().get(model, {})
    if not entry.get("litellm_provider", "").startswith(provider):
        return None
    rates = entry.get("input_cost_per_token"), entry.get("output_cost_per_token")
    # The table also writes zeros for models that are priced in some other way.
    if not all(rates):
        return None
    return Price(round(rates[0] * 1e6, 9), round(rates[1] * 1e6, 9))
