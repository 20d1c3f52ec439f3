"""What a run might use, from the prompts of a few of its items."""

from collections.abc import Iterable

from reins.core.events import Item
from reins.core.generation import FREE
from reins.core.sampling import MAX_TOKENS
from reins.daemon.crew import Roster
from reins.gate.judge import screen
from reins.gate.prompt import manual, task
from reins.gate.quest import Quest
from reins.leash import leashed
from reins.words import dollars

SAMPLE = 200
BYTES_PER_TOKEN = 4


def prompts(quest: Quest, items: Iterable[Item], timeout: float) -> Iterable[str]:
    """The first prompts of the items that are not screened out."""
    fields = (item.fields for item in items)
    return (leashed(timeout, task, quest, f) for f in fields if not leashed(timeout, screen, quest, f))


def tokens_per_prompt(quest: Quest, items: Iterable[Item], timeout: float) -> int:
    system = manual(quest, None)
    sizes = [len((system + prompt).encode(errors="replace")) for prompt in prompts(quest, items, timeout)]
    return sum(sizes) // (BYTES_PER_TOKEN * len(sizes)) if sizes else 0


def worst_case_note(quest: Quest, items: Iterable[Item], count: int, roster: Roster) -> str | None:
    """None for a ladder that is free."""
    config = roster.config
    prices = [
        (tier, roster.servers[tier.name].price) for tier in config.ladder if tier.name not in roster.errors
    ]
    if unknown := [tier.name for tier, price in prices if price is None]:
        return f"Calls to {', '.join(unknown)} count as $0 until price_in and price_out give their price."
    paid = [(tier, price) for tier, price in prices if price and price != FREE]
    if not paid:
        return None
    tokens = tokens_per_prompt(quest, items, config.rule_timeout)
    dearest = max(price.of(tokens, tier.max_tokens or quest.max_tokens or MAX_TOKENS) for tier, price in paid)
    cap = "Cap it with --max-cost." if config.max_cost is None else f"The cap is ${config.max_cost:g}."
    votes = ", before the skeptics' votes" if config.skeptics else ""
    return (
        f"Worst case: about {dollars(dearest * count * config.tries_allowed)}{votes}, if all {count:,} "
        f"items took {config.tries_allowed} tries at the dearest tier's output limit. {cap}"
    )
