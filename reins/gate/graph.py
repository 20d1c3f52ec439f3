"""The defeat graph: which fired rules stand, and which of them is the root cause.

`supersedes` decides what stands. `attacks` and weights only put what stands in order.
"""

from collections.abc import Collection, Mapping, Sequence
from difflib import get_close_matches
from graphlib import CycleError, TopologicalSorter

from reins.errors import ReinsError
from reins.gate.rule import Level, Rule


class GraphError(ReinsError):
    def __init__(self, rule: str, message: str) -> None:
        super().__init__(message)
        self.rule = rule


class Graph:
    """Has no cycle, which is why some rule always stands when any has fired."""

    def __init__(self, rules: Sequence[Rule]) -> None:
        self.rules = {rule.id: rule for rule in rules}
        self.machine = [rule for rule in rules if not rule.skeptic]
        self.skeptics = [rule for rule in rules if rule.skeptic]
        self._position = {rule.id: position for position, rule in enumerate(rules)}
        targets_first = _ordered({rule.id: rule.attacks for rule in rules}, "attacks")
        self._attackers_first = {name: place for place, name in enumerate(reversed(targets_first))}
        self._reach: dict[str, set[str]] = {}
        for name in _ordered({rule.id: rule.supersedes for rule in rules}, "supersedes"):
            below = self.rules[name].supersedes
            self._reach[name] = set(below).union(*(self._reach[target] for target in below))
        reviews = [rule.id for rule in rules if rule.level is Level.REVIEW]
        self._lenient = set(reviews).union(*(self._reach[name] for name in reviews))

    def superseded(self, fired: Collection[str]) -> dict[str, str]:
        """Each rule that a fired rule names, with the first that does. A superseded rule still supersedes."""
        removed: dict[str, str] = {}
        for name in sorted(fired, key=self._position.__getitem__):
            for target in self.rules[name].supersedes:
                removed.setdefault(target, name)
        return removed

    def may_pardon(self, waiting: Collection[Rule]) -> set[str]:
        """The rules whose FAIL these may yet turn into REVIEW, by their own level or that of one above."""
        return {target for rule in waiting if rule.id in self._lenient for target in rule.supersedes}

    def strengths(self, standing: Collection[str]) -> dict[str, float]:
        """The weighted h-Categoriser: a rule's weight, over one plus the strengths of its attackers."""
        attack = dict.fromkeys(standing, 0.0)
        strength = {}
        for name in sorted(standing, key=self._attackers_first.__getitem__):
            strength[name] = self.rules[name].weight / (1 + attack[name])
            for target in self.rules[name].attacks:
                if target in attack:
                    attack[target] += strength[name]
        return strength

    def ranked(self, standing: Collection[str]) -> list[str]:
        """The strongest first; then the one with most rules below it; then the first declared."""
        strength = self.strengths(standing)
        return sorted(standing, key=lambda n: (-strength[n], -len(self._reach[n]), self._position[n]))


def _ordered(edges: Mapping[str, tuple[str, ...]], verb: str) -> list[str]:
    """The rules, each after those that it names."""
    for name, targets in edges.items():
        for target in targets:
            if target not in edges:
                near = get_close_matches(target, edges, n=1)
                advice = f"Did you mean {near[0]}?" if near else f"Those are: {', '.join(edges)}."
                problem = (
                    f"the rule {name} {verb} {target}, which is not one of the quest's fail or review rules"
                )
                raise GraphError(name, f"{problem}. {advice}")
    try:
        return list(TopologicalSorter(edges).static_order())
    except CycleError as error:
        cycle = error.args[1][::-1]
        circle = f" {verb} ".join(cycle)
        raise GraphError(
            cycle[0], f"the rules go in a circle: {circle}. Remove one of those links."
        ) from None
