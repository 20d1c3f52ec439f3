"""A verdict in words: the same bytes for a person at `submit` and for the model's next try."""

from collections.abc import Mapping, Sequence
from typing import Any

from reins.core.verdict import Fact, Outcome, facts_for_model
from reins.gate.data import as_json, clipped, plain

# Feedback shares a small model's window with the task, so it is bounded whatever the rules found.
CHARACTERS_OF_FACTS = 3000
CHARACTERS_OF_VALUE = 700
FACTS_OF_A_RULE = 8
SUPERSEDED_SHOWN = 5

_HEADINGS = {Outcome.SKIP: "SKIPPED", Outcome.BLOCK: "BLOCKED", Outcome.CUT_OFF: "CUT OFF"}


def feedback_for(
    outcome: Outcome, cause: str | None, facts: Sequence[Fact], superseded: Mapping[str, str] | None = None
) -> str:
    """Why the answer lost, what else stands against it, and what to change first. Facts come ranked."""
    heading = _HEADINGS.get(outcome, outcome.name)
    if cause is None:
        return f"{heading}. No rule fired." if outcome is Outcome.PASS else f"{heading}."
    by_rule: dict[str, list[str]] = {cause: []}
    said: set[str] = set()
    characters, left_out = CHARACTERS_OF_FACTS, 0
    for fact in facts_for_model(facts):
        rule = fact.rule or cause
        if characters <= 0 or len(by_rule.get(rule, ())) == FACTS_OF_A_RULE:
            left_out += 1
        elif (line := fact_line(fact)) not in said:  # rules that share a refuted ground all report it
            said.add(line)
            by_rule.setdefault(rule, []).append(line)
            characters -= len(line) + len(rule)

    lines = [f"{heading}. root cause = {cause}", *(f"  {line}" for line in by_rule.pop(cause))]
    for rule, own in by_rule.items():
        lines += [f"  Also: {rule}", *(f"    {line}" for line in own)]
    if left_out:
        lines.append(f"  Facts not shown: {left_out}")
    lines += [f"  Superseded: {rule}, by {by}" for rule, by in (superseded or {}).items()][:SUPERSEDED_SHOWN]
    if by_rule and outcome is Outcome.FAIL:
        lines.append(f"  Fix {cause} first, then the rest.")
    return "\n".join(lines)


def fact_line(fact: Fact) -> str:
    where = clipped(fact.where, 200)
    if not where.isprintable():
        where = as_json(where)
    return f"Fact: where={where} expected={_quoted(fact.expected)} actual={_quoted(fact.actual)}"


def _quoted(value: Any) -> str:
    return clipped(as_json(plain(value)), CHARACTERS_OF_VALUE)
