"""The backends of one config, checked and ready to call."""

import asyncio
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Self

from msgspec.structs import replace

from reins.core.config import Config, Tier
from reins.core.generation import Failure, GenerationError
from reins.daemon.caller import Caller, Wiring
from reins.daemon.servers import Servers
from reins.errors import ReinsError


@dataclass
class Roster:
    """What checking a config's backends found. `config` has the models that backends chose for themselves."""

    config: Config
    servers: dict[str, Servers] = field(default_factory=dict)
    errors: dict[str, GenerationError] = field(default_factory=dict)

    @classmethod
    async def check(
        cls, config: Config, tell: Callable[[str], None], known: Mapping[str, Servers] = {}
    ) -> Self:
        """`known` servers are used again where their tier is the same, which keeps a loaded model loaded."""
        roster = cls(config)

        async def enlist(tier: Tier) -> Tier:
            old = known.get(tier.name)
            servers = old if old and old.tier == tier else Servers(tier)
            try:
                for note in await servers.check():
                    tell(note)
            except GenerationError as error:
                roster.errors[tier.name] = error
            else:
                tier = servers.tier = replace(tier, model=servers.model)
            roster.servers[tier.name] = servers
            return tier

        tiers = await asyncio.gather(*map(enlist, (*config.ladder, *config.skeptics)))
        rungs = len(config.ladder)
        roster.config = replace(config, ladder=tuple(tiers[:rungs]), skeptics=tuple(tiers[rungs:]))
        return roster

    @property
    def fatal(self) -> dict[str, GenerationError]:
        return {name: error for name, error in self.errors.items() if error.failure is Failure.FATAL}

    def require_prices(self) -> None:
        for name, servers in self.servers.items():
            if self.config.max_cost is not None and servers.price is None and name not in self.errors:
                raise ReinsError(
                    f"A cost cap needs the price of {name}, which is not known. Give it in dollars per million "
                    f"tokens, as in --backend '{name}?price_in=0.5&price_out=2'."
                )

    async def close(self, keep: Mapping[str, Servers] = {}) -> None:
        for name, servers in self.servers.items():
            if keep.get(name) is not servers:
                await servers.close()


class Crew:
    def __init__(self, roster: Roster, wiring: Wiring) -> None:
        def caller(tier: Tier) -> Caller:
            return Caller(
                roster.servers[tier.name], tier, roster.config, wiring, tier.name not in roster.errors
            )

        self.roster = roster
        self.config = roster.config
        self.ladder = [caller(tier) for tier in self.config.ladder]
        self.skeptics = [caller(tier) for tier in self.config.skeptics]

    async def report_for_duty(self) -> None:
        for caller in (*self.ladder, *self.skeptics):
            if error := self.roster.errors.get(caller.tier.name):
                await caller.unusable(error)
