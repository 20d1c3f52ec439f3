"""The plan in plain words, for `status`: what was learnt, what is promised, and what was saved."""

from collections.abc import Iterator
from math import floor, log10

from msgspec import Struct

from reins.agreement import Stage, Terms, most_errors, terms
from reins.core.plan import Plan, Retry, Standing
from reins.core.summary import Summary, Tally
from reins.core.verdict import State
from reins.words import count, dollars


class Promise(Struct, frozen=True):
    """With 95% confidence, at least `share` of `passes` PASSes are what the top tier would have answered."""

    share: float
    passes: int
    accepted: int  # those of them that a lower tier gave
    saved: float  # dollars, against the top tier alone. It is negative where the lower tiers did not pay


def promise_of(summary: Summary) -> Promise | None:
    agreement = summary.plan.agreement
    if not (agreement and summary.config.agrees):
        return None
    # Less can be shown of a run that is unfinished, or whose earlier agreement had a lower share.
    last = summary.last_agreement
    errors = most_errors(last, summary.accepted_since_plan, summary.furthest_accepted) if last else 0
    share = max(0, min(agreement.share, floor(1000 - 1000 * errors / max(summary.promised, 1)) / 1000))
    *lower, top = (summary.backends.get(name, Tally()) for name in summary.config.names)
    saved = summary.accepted * top.cost / max(top.calls, 1) - sum(tally.cost for tally in lower)
    return Promise(share, summary.promised, summary.accepted, round(saved, 9))


def account_of(summary: Summary) -> list[str]:
    """At most three lines."""
    plan, promise = summary.plan, promise_of(summary)
    learnt = "; ".join([*(_rule(plan) if promise else ()), *_examples(plan), *_retries(summary)])
    lines = [f"Learnt: {learnt}."] if learnt else []
    if promise:
        lines += _promise(summary, promise)
    elif summary.config.samples > 1 and len(summary.config.ladder) > 1:
        lines.append("Samples are meant to differ, so --agree does not apply: any tier's new answer locks.")
    elif plan.uncompared:
        lines.append("The answers hold nothing to compare, so any tier's answer that passes the gate locks.")
    return lines


def _rule(plan: Plan) -> Iterator[str]:
    agreement, top = plan.agreement, plan.ladder[-1]
    assert agreement
    rule, goes_on = agreement.in_force, agreement.stage is not Stage.SETTLED
    if rule.reach:
        accepted = ", or ".join(filter(None, (_terms(each, plan.ladder) for each in terms(rule))))
        part = f" on {rule.reach:.0%} of the items" if rule.reach < 1 else ""
        tested = f"tested on {agreement.checked:,} answers{' so far' if goes_on else ''}"
        yield f"accept {accepted or 'the surest answers'}{part} ({tested})"
    elif goes_on:
        yield f"no rule yet, since a random sample is still being checked against {top}"
    elif agreement.sampled:
        yield f"no lower tier could be shown to agree often enough to pay, so the rest go to {top}"
    else:
        yield f"too few items to test a lower tier, so they go to {top} (unless --agree is off)"


def _terms(rung: Terms, ladder: tuple[str, ...]) -> str:
    def sure(least: float) -> str:
        nines = -floor(log10(max(1 - least, 1e-9)))  # so that 99.996% is not rounded to 100%
        return f"about {least:.{max(nines - 2, 0)}%} sure"

    if rung.alone == 0:
        return f"any answer of {ladder[rung.tier]}"
    whens = [f"it is {sure(rung.alone)}"] if rung.alone else []
    if rung.witness is not None and rung.seconded is not None:
        also = f" and it is {sure(rung.seconded)}" if rung.seconded else ""
        whens.append(f"{ladder[rung.witness]} agrees{also}")
    return f"{ladder[rung.tier]} when {' or '.join(whens)}" if whens else ""


def _examples(plan: Plan) -> Iterator[str]:
    if tiers := [tier for tier, each in plan.examples.items() if each.standing is Standing.KEPT]:
        yield f"show examples to {', '.join(tiers)}"


def _retries(summary: Summary) -> Iterator[str]:
    for tier, retries in summary.plan.retries.items():
        move_on = "give up" if summary.config.is_top(tier) else "climb"
        for retry, action in ((Retry.FRESH, "sample afresh"), (Retry.MOVE_ON, move_on)):
            causes = [cause for cause, chosen in retries.items() if chosen is retry]
            if causes and not (action == "give up" and summary.config.max_tries):
                yield f"{action} when {tier} fails on {', '.join(causes)}"


def _promise(summary: Summary, promise: Promise) -> list[str]:
    top, every = summary.config.names[-1], promise.passes == summary.states[State.PASS]
    which = "the PASSes" if every else f"the {promise.passes:,} PASSes made under --agree with this top tier"
    is_early = summary.remaining and promise.share < summary.config.agree
    plan = summary.plan
    scope = f" in {', '.join(plan.only)}" * bool(plan.only) + ", free text aside" * plan.skips_prose
    lines = [
        f"Promise: with 95% confidence, at least {promise.share * 100:g}% of {which} are what {top} "
        f"would have answered{scope}{'. That is so far; it rises as the run goes on' if is_early else ''}."
    ]
    spared = f"{count(promise.accepted, 'item')} of {promise.passes:,} passed without {top}"
    if promise.saved < 0 and every and not summary.remaining:
        lines.append(f"Lost: about {dollars(-promise.saved)}, against {top} alone; {spared}.")
    elif promise.accepted:
        share = promise.saved / (promise.saved + summary.cost) if promise.saved > 0 else 0
        money = f"about {dollars(promise.saved)}, or {share:.0%} of its bill; " if share else ""
        lines.append(f"Saved: {money}{spared}.")
    return lines
