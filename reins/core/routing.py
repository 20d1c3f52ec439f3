"""An item's way up the ladder: a function of its own attempts, the config and the latest plan."""

from collections.abc import Sequence

from msgspec.structs import replace

from reins import agreement
from reins.core.chunk import TOO_LONG, UNREAD
from reins.core.config import Config
from reins.core.plan import Plan, Retry
from reins.core.progress import Progress, Trace
from reins.core.records import MANUAL
from reins.core.turn_tables import Sign, TurnTables
from reins.core.verdict import Outcome

FREE_TIER = 0.1  # where no price says more, a tier is taken to cost this much of the one above it


def route(tables: TurnTables, progress: Progress, config: Config, plan: Plan) -> int | None:
    """The position in the ladder of the tier for its next turn. None while it must wait for a sample."""
    if progress.is_chunk:  # it was cut for the top tier, whose answer for the whole item is wanted
        return len(config.ladder) - 1
    agreeing = plan.agreement and config.agrees and plan.ladder == config.names
    if not progress.traces and not agreeing:
        return 0
    top, tried = len(config.ladder) - 1, {trace.backend for trace in progress.traces}
    position = max((n for n, name in enumerate(config.names) if name in tried), default=-1)
    if position == top:
        return top
    if position >= 0:
        signs = _signs(progress, config.names[position], config, plan)
        if not next(climb for sign, climb in tables.climbs if sign in signs):
            return position
    if not agreeing:
        return position + 1
    fate = _fate(progress, plan)
    # An answer is accepted only as it is recorded. One that is still held goes on to the top.
    return fate if isinstance(fate, int) else None if fate is agreement.Fate.WAIT else top


def is_read_in_chunks(progress: Progress, tier: str, config: Config) -> bool:
    """Whether the item's next turn on this tier is to cut it or to merge its chunks, with no call."""
    refusals = [t for t in progress.traces if t.outcome is Outcome.REFUSED and t.backend == tier]
    is_too_long = bool(refusals) and refusals[-1].cause == TOO_LONG and config.is_top(tier)
    return progress.kept is None and (progress.unmerged or is_too_long)


def is_sampled(progress: Progress, tier: str, config: Config) -> bool:
    """Whether the item's next turn is to give it samples or to gather them, with no call."""
    if config.samples == 1 or progress.gathers:
        return progress.gathers
    return progress.parent is None and progress.kept is None and not is_read_in_chunks(progress, tier, config)


def must_go_up(progress: Progress, answer: Trace, config: Config, plan: Plan) -> bool:
    """Whether an answer on which no fail rule fired is held, so that a higher tier can be asked."""
    if answer.backend == MANUAL or progress.fell_back or config.is_top(answer.backend):
        return False
    if progress.gathers:  # its samples have each been as far up as they had to
        return False
    if progress.is_chunk:  # a swap overtook its turn, so it is the merged answer that goes up
        return False
    if not (plan.agreement and config.agrees):
        return answer.escalate and answer.backend in config.names
    if plan.ladder != config.names or answer.backend not in plan.ladder:  # a swap overtook its turn
        return True
    if any(
        trace.backend in plan.ladder[plan.ladder.index(answer.backend) + 1 :] for trace in progress.traces
    ):
        return True
    return _fate(replace(progress, traces=(*progress.traces, answer)), plan) is not agreement.Fate.ACCEPT


def is_last_try(progress: Progress, miss: Trace, config: Config, plan: Plan) -> bool:
    """Whether no try follows this FAIL. Only the top tier, or a reply given by hand, has the last."""
    if progress.gathers:  # each of its samples has had its tries
        return True
    top = config.names[-1] if config.ladder else MANUAL
    if miss.backend not in (top, MANUAL):
        return False
    if miss.cause == UNREAD:  # that chunk has had its tries
        return True
    if miss.outcome is Outcome.REPEAT and miss.escalate:  # the tier has no new answer for its item
        return True
    gives_up = not config.max_tries and plan.retry(miss.backend, miss.cause, progress.key) is Retry.MOVE_ON
    return gives_up or progress.tries_on(top) + 1 >= config.tries_allowed


def draw_of(progress: Progress, plan: Plan) -> float | None:
    """Its place in the plan's random order. It has none if it was on its way up before the plan began."""
    if not plan.agreement or (progress.attempts and progress.attempts[0] < plan.since):
        return None
    return agreement.draw(progress.key, plan.agreement.salt)


def known_from(traces: Sequence[Trace], plan: Plan) -> agreement.Known:
    """How each tier that has tried an item finished with it."""
    known = {}
    for position, name in enumerate(plan.ladder):
        if own := [trace for trace in traces if trace.backend == name]:
            answer = own[-1].comparable if own[-1].outcome is Outcome.PASS else None
            cost = sum(t.cost for t in own) if plan.priced else FREE_TIER ** (len(plan.ladder) - 1 - position)
            known[position] = agreement.Finish(answer, own[-1].confidence, cost, sum(t.tokens for t in own))
    return known


def _fate(progress: Progress, plan: Plan) -> int | agreement.Fate:
    assert plan.agreement
    return agreement.route(plan.agreement, draw_of(progress, plan), known_from(progress.traces, plan))


def _signs(progress: Progress, tier: str, config: Config, plan: Plan) -> set[Sign]:
    own = [trace for trace in progress.traces if trace.backend == tier]
    misses = [trace for trace in own if trace.spent]
    cut_offs = sum(trace.outcome is Outcome.CUT_OFF for trace in own)
    holding = {
        Sign.ALWAYS: True,
        Sign.HELD: any(trace.is_answer for trace in own),
        Sign.REFUSED: any(trace.outcome is Outcome.REFUSED for trace in own),
        Sign.ESCALATES: any(miss.escalate or miss.cause in config.escalate for miss in misses)
        or (cut_offs > 1 and Outcome.CUT_OFF in config.escalate),
        Sign.REPEATED: len({miss.cause for miss in misses}) < len(misses),
        Sign.OUT_OF_TRIES: progress.tries_on(tier) >= config.tries_allowed,
        Sign.MOVE_ON: any(
            plan.retry(tier, miss.cause, progress.key) is Retry.MOVE_ON for miss in misses[-1:]
        ),
    }
    return {sign for sign, holds in holding.items() if holds}
