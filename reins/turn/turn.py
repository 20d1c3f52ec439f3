"""The turn. Every driver enters here, and turn.md says which of the four steps each one takes."""

from typing import TYPE_CHECKING

from reins.core.generation import Request
from reins.core.records import Attempt, Split
from reins.core.routing import is_read_in_chunks, is_sampled
from reins.core.turn_tables import DriverName, Step
from reins.turn.compose import compose
from reins.turn.generate import generate, submitted
from reins.turn.judge import judge
from reins.turn.record import record
from reins.turn.samples import take_sampled_turn
from reins.turn.values import Call, Driver, Judgement, Turn, turn_tables

if TYPE_CHECKING:
    from reins.turn.landing import OnBranch


async def take_turn(turn: Turn, driver: Driver) -> Attempt | Split | Request:
    """The attempt or the split, as it was recorded; or, for a driver that only composes, the request."""
    steps = turn_tables().steps[driver.name]
    on_branch = on_branch_for(turn, driver)

    composed = await on_branch.compose() if on_branch else compose(turn)
    if isinstance(composed, Judgement):  # the quest screened the item out, or its code failed
        return await record(turn, driver, composed)
    if is_sampled(turn.progress, turn.tier.name, turn.config):
        return await take_sampled_turn(turn, driver, composed)
    is_long = turn.earlier and is_read_in_chunks(turn.progress, turn.tier.name, turn.config)
    if is_long and driver.name is not DriverName.SUBMIT:  # a person may answer for the whole of it
        from reins.turn.long import take_long_turn  # few runs need what it imports

        return await take_long_turn(turn, driver, composed)
    request = composed.request
    if Step.JUDGE not in steps:
        return request

    call = await generate(turn, driver, request) if Step.GENERATE in steps else submitted(driver, request)
    if on_branch:  # there it judges and records as below, on the tree that the patch lands on
        return await on_branch.settle(composed, call)
    judgement = await judge(turn, driver, call)
    return await record(turn, driver, judgement, composed, call)


def on_branch_for(turn: Turn, driver: Driver, call: Call | None = None) -> "OnBranch | None":
    """None unless the quest is a repository's. A `call` is one that a batch has answered."""
    if not driver.project:
        return None
    from reins.turn.landing import OnBranch  # only a repository quest pays for its imports

    return OnBranch.begin(turn, driver, driver.project, call)
