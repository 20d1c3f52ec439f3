"""The next plan, from the Log as it stands.

Retries and examples are learnt first. Once the rule for agreement is under test they stay as they are,
since the test speaks only for items that are asked as its own were. There are two exceptions: the top tier
may still change from one kind of retry to another, as it would alone, and items may go up to it sooner.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from msgspec.structs import replace

from reins.agreement import Stage
from reins.core.lessons import Lessons
from reins.core.plan import Example, Examples, Plan, Retry
from reins.core.records import Attempt
from reins.core.summary import Summary
from reins.log.run import Run
from reins.planning import rounds
from reins.planning.examples import (
    FEWEST_LEFT,
    PROBATION,
    example_from,
    judged,
    probation_of,
    surest_own,
    vouched_for,
)
from reins.planning.retries import retries_of
from reins.quest.definition import Quest
from reins.quest_timeout import QuestFaultError, with_timeout


def revised(run: Run, quest: Quest, priced: bool) -> Plan:
    """The plan for this moment. `priced` says whether the top tier costs money."""
    summary = run.summary
    plan = summary.plan
    if summary.plan_is_stale:
        wanted = summary.config.agrees
        plan = Plan(plan.retries, _lasting_examples(run, quest), priced=priced and wanted)
        if wanted and quest.compared is not None:
            plan = replace(plan, only=quest.comparison.only, skips_prose=quest.comparison.skips_prose)
            return rounds.begun(run, _with_retries(summary, plan, exploring=True))
        plan = replace(plan, uncompared=wanted and not quest.proven)
    if _is_fixed(plan):
        return _with_early_climbs(summary, _with_top_retries(summary, plan))
    plan = _with_retries(summary, plan, exploring=True)
    return plan if is_sampling(plan) else _with_examples(run, quest, plan)


def after_round(run: Run, quest: Quest) -> Plan:
    """The plan once a round's sample has concluded. A change of examples makes agreement begin again."""
    summary = run.summary
    plan = summary.plan
    if _is_fixed(plan):
        return rounds.advanced(run, plan)
    if _shown(tried := _with_examples(run, quest, plan)) != _shown(plan):
        return rounds.begun(run, tried)
    following = rounds.advanced(run, tried)
    if not following.agreement or following.agreement.stage is Stage.LOOK:
        return following
    # Probations end with the looks even if no rule was found, since bad examples may be why there is none.
    settled = {
        tier: judged(each, _lessons(summary, tier), is_sampling=True)
        for tier, each in following.examples.items()
    }
    final = replace(following, examples=settled)
    if _shown(final) != _shown(following):
        return rounds.begun(run, final)
    return _with_retries(summary, final, exploring=False)


def is_sampling(plan: Plan) -> bool:
    """Only a round's items may have turns, and the others wait."""
    return bool(plan.agreement and plan.agreement.stage is not Stage.SETTLED)


def _is_fixed(plan: Plan) -> bool:
    """A rule is under test, or in force."""
    return bool(plan.agreement and plan.agreement.rule.rungs)


def _lessons(summary: Summary, tier: str) -> Lessons:
    return summary.lessons.get(tier) or Lessons()


def _with_retries(summary: Summary, plan: Plan, exploring: bool) -> Plan:
    names = summary.config.names
    top = _lessons(summary, names[-1])
    retries = {tier: retries_of(_lessons(summary, tier), top, tier == names[-1], exploring) for tier in names}
    return replace(plan, retries={tier: own for tier, own in retries.items() if own})


def _with_top_retries(summary: Summary, plan: Plan) -> Plan:
    """The top does not begin to give up, because the promise counts on its PASSes."""
    name = summary.config.names[-1]
    top = _lessons(summary, name)
    before, learnt = plan.retries.get(name, {}), retries_of(top, top, is_top=True, exploring=True)
    own = {cause: before.get(cause) if retry is Retry.MOVE_ON else retry for cause, retry in learnt.items()}
    retries = plan.retries | {name: {cause: retry for cause, retry in own.items() if retry}}
    return replace(plan, retries={tier: own for tier, own in retries.items() if own})


def _with_early_climbs(summary: Summary, plan: Plan) -> Plan:
    """Once its test is over, a rule's last tier stops getting feedback that does not pay.

    That keeps the promise, since it only sends more items to the top.
    """
    assert plan.agreement
    if is_sampling(plan):
        return plan
    tier, top = plan.ladder[plan.agreement.rule.rungs[-1].tier], _lessons(summary, plan.ladder[-1])
    learnt = retries_of(_lessons(summary, tier), top, is_top=False, exploring=False)
    climbs = {cause: retry for cause, retry in learnt.items() if retry is Retry.MOVE_ON}
    own = climbs | plan.retries.get(tier, {})
    return replace(plan, retries=plan.retries | {tier: own}) if own else plan


def _with_examples(run: Run, quest: Quest, plan: Plan) -> Plan:
    """Examples on probation go to every item, so that a server's prefix cache hits then too."""
    summary = run.summary

    def of(tier: str) -> Examples | None:
        current, lessons = plan.examples.get(tier), _lessons(summary, tier)
        if current and current.chosen:
            is_due = lessons.with_examples.calls >= PROBATION
            return judged(current, lessons, is_sampling(plan)) if is_due else current
        return _first_examples(run, quest, tier) if summary.remaining >= FEWEST_LEFT else None

    tiers = _learners(summary, quest)
    found = {tier: examples for tier in tiers if (examples := of(tier))}
    if is_sampling(plan) and found.keys() - plan.examples.keys():
        found = _for_free_tiers(run, quest, tiers) | found
    return replace(plan, examples=found)


def _lasting_examples(run: Run, quest: Quest) -> dict[str, Examples]:
    """The plan's examples that still suit the ladder. A lower tier should learn from the present top."""
    summary = run.summary
    names = summary.config.names

    def suits(example: Example) -> bool:
        passed = run.story(run.progress(example.key)).last
        return quest.proven or len(names) == 1 or bool(passed and passed.backend == names[-1])

    return {
        tier: examples
        for tier, examples in summary.plan.examples.items()
        if tier in _learners(summary, quest) and all(map(suits, examples.chosen))
    }


def _for_free_tiers(run: Run, quest: Quest, tiers: Sequence[str]) -> dict[str, Examples]:
    """One tier's probation makes the sample begin again, so the free ones may as well have theirs with it."""
    top = run.summary.config.names[-1]
    free = [tier for tier in tiers if tier != top and not _lessons(run.summary, tier).plain.cost]
    return {tier: probation for tier in free if (probation := probation_of(_vouched(run, quest, tier)))}


def _first_examples(run: Run, quest: Quest, tier: str) -> Examples | None:
    plain = _lessons(run.summary, tier).plain
    if quest.proven or tier != run.summary.config.names[-1]:
        return vouched_for(plain, _vouched(run, quest, tier))
    return surest_own(plain, _passes(run, quest, tier))


def _passes(run: Run, quest: Quest, tier: str) -> Iterator[tuple[Attempt, Example]]:
    """The latest PASSes that could be a tier's examples, each with the attempt that locked it."""
    for key in run.summary.recent_passes:
        with suppress(QuestFaultError):
            story = run.story(run.progress(key))
            example = with_timeout(run.summary.config.rule_timeout, example_from, story, tier, quest)
            if example and story.last:
                yield story.last, example


def _vouched(run: Run, quest: Quest, tier: str) -> Iterator[Example]:
    """Those of them that the gate has proved, or the top tier has given."""
    top = run.summary.config.names[-1]
    return (example for passed, example in _passes(run, quest, tier) if quest.proven or passed.backend == top)


def _learners(summary: Summary, quest: Quest) -> tuple[str, ...]:
    """The tiers that may be shown examples. A ladder's top is not, since others are held to its answers."""
    names = summary.config.names if summary.config.examples else ()
    return names if quest.proven or len(names) == 1 else names[:-1]


def _shown(plan: Plan) -> set[str]:
    """The tiers that are shown examples."""
    return {tier for tier, examples in plan.examples.items() if examples.shown}
