"""How a request is sampled: a function of the tier and of the item's attempts on it."""

from typing import NamedTuple

from reins.core.config import Tier
from reins.core.progress import Progress, fingerprint

MAX_TOKENS = 2048
MORE_ROOM = 4  # times the limit, once a reply has been cut off
WARMER = 0.4  # for each time that the same request has already failed


class Sampling(NamedTuple):
    max_tokens: int
    temperature: float
    seed: int | None


def sampling(
    progress: Progress, tier: Tier, quest_max_tokens: int | None, system: str, prompt: str
) -> Sampling:
    max_tokens = tier.max_tokens or quest_max_tokens or MAX_TOKENS
    temperature = tier.temperature or 0.0
    if progress.cut_on and tier.name in progress.cut_on:
        max_tokens *= MORE_ROOM
    if not progress.misses:
        return Sampling(max_tokens, temperature, None)

    # The same request would get the same reply, which is a paid call that cannot pass.
    request = fingerprint(system, prompt)
    repeats = sum(miss.backend == tier.name and miss.request == request for miss in progress.misses)
    if not repeats:
        return Sampling(max_tokens, temperature, None)
    return Sampling(max_tokens, max(temperature, min(1.0, temperature + WARMER * repeats)), progress.tries)
