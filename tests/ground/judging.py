"""Judges one reply on real grounds."""

import asyncio

from reins.core.verdict import Needs
from reins.gate.judge import judge
from reins.ground.resolver import Resolver


def verdict_on(quest, item, code):
    grounds = {}
    while isinstance(step := judge(quest, item, f"```python\n{code}\n```", grounds), Needs):
        grounds |= {lookup.id: asyncio.run(Resolver().look_up(lookup)) for lookup in step.lookups}
    return step
