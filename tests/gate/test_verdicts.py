"""The defeat graph, the stages and the skeptics."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reins import Fact, Finding, Ground, Page, Quest, ReinsError, Unsure
from reins.core.codec import dumps
from reins.core.verdict import Needs, Outcome
from reins.gate.judge import judge, screen

ITEM = {"text": "a document"}


def quest_of(*rules):
    """Each rule is a dict of its options, with `level`, `fires`, and the `page` that it needs."""
    quest = Quest("test", prompt="{{ text }}")
    for rule in rules:
        options = dict(rule)
        level, fires, page = (
            options.pop("level", "fail"),
            options.pop("fires", True),
            options.pop("page", None),
        )
        if page:
            options["needs"] = lambda case, page=page: Page(page)
        fact = Fact(rule["id"], "right", "wrong") if fires else None
        getattr(quest, level)(lambda case, fact=fact: fact, **options)
    return quest


def settle(quest, world=None, reply="an answer"):
    """The verdict, the subjects that each stage looked up, and the grounds."""
    grounds, stages = {}, []
    while isinstance(verdict := judge(quest, ITEM, reply, grounds), Needs):
        stages.append([lookup.subject for lookup in verdict.lookups])
        for lookup in verdict.lookups:
            known = (world or {}).get(lookup.subject, {})
            finding, value = (known, None) if isinstance(known, Finding) else (Finding.CONFIRMED, known)
            grounds[lookup.id] = Ground(lookup.id, lookup.subject, finding, value, "HTTP trouble")
    return verdict, stages, grounds


def verdict_of(*rules):
    return settle(quest_of(*rules))[0]


@st.composite
def graphs(draw, edges=True, pages=False):
    """Rules in any order, whose links follow some other order and so never go in a circle."""
    names = [f"r{n}" for n in range(draw(st.integers(1, 7)))]
    rules = []
    for at, name in enumerate(names):
        earlier = st.lists(st.sampled_from(names[:at]), max_size=3) if edges and at else st.just([])
        later = (
            st.lists(st.sampled_from(names[at + 1 :]), max_size=3)
            if edges and names[at + 1 :]
            else st.just([])
        )
        rules.append(
            {
                "id": name,
                "level": draw(st.sampled_from(["fail", "review"])),
                "fires": draw(st.booleans()),
                "supersedes": draw(earlier),
                "attacks": draw(later),
                "weight": draw(st.floats(0, 1)) if edges else 1.0,
                "page": draw(st.sampled_from([None, "a", "b", name])) if pages else None,
            }
        )
    return draw(st.permutations(rules))


worlds = st.dictionaries(st.sampled_from(["a", "b", "r0", "r1", "r2"]), st.sampled_from(list(Finding)))
law = settings(max_examples=120, deadline=None, database=None)


@law
@given(graphs(edges=False))
@pytest.mark.slow
def test_with_no_edges_the_verdict_is_the_worst_level_and_its_first_rule(rules):
    fails, reviews = (
        [r["id"] for r in rules if r["fires"] and r["level"] == lv] for lv in ("fail", "review")
    )
    verdict = verdict_of(*rules)
    assert verdict.outcome == ("fail" if fails else "review" if reviews else "pass")
    assert verdict.cause == [*fails, *reviews, None][0]
    assert [fact.rule for fact in verdict.facts] == fails + reviews


@law
@given(graphs(pages=True), worlds)
@pytest.mark.slow
def test_pass_means_that_no_rule_fired_and_every_ground_was_confirmed(rules, world):
    clean = all(not r["fires"] and world.get(r["page"], "confirmed") == "confirmed" for r in rules)
    assert (settle(quest_of(*rules), world)[0].outcome is Outcome.PASS) == clean


@law
@given(graphs(pages=True))
@pytest.mark.slow
def test_stages_attacks_and_weights_never_change_the_outcome(rules):
    fired = [rule for rule in rules if rule["fires"]]
    removed = {name for rule in fired for name in rule["supersedes"]}
    levels = {rule["level"] for rule in fired if rule["id"] not in removed}
    assert verdict_of(*rules).outcome == ("fail" if "fail" in levels else "review" if levels else "pass")


@law
@given(graphs(pages=True), worlds)
@pytest.mark.slow
def test_a_replay_with_every_ground_at_hand_gives_the_same_bytes(rules, world):
    verdict, stages, _ = settle(quest_of(*rules), world)
    pages = [Page(rule["page"]) for rule in rules if rule["page"]]
    everything = {
        p.id: Ground(p.id, p.url, world.get(p.url, Finding.CONFIRMED), {}, "HTTP trouble") for p in pages
    }
    assert dumps(judge(quest_of(*rules), ITEM, "an answer", everything)) == dumps(verdict)
    asked = [subject for stage in stages for subject in stage]
    assert len(asked) == len(set(asked))


@pytest.mark.parametrize(
    ("attacks", "weights", "strength"),
    [
        ("", {}, 1),
        ("A>W", {}, 1 / 2),
        ("A>W B>W", {}, 1 / 3),
        ("A>W B>W C>W", {}, 1 / 4),
        ("B>A A>W", {}, 2 / 3),
        ("C>B B>A A>W", {}, 3 / 5),
        ("B>A A>W", {"B": 0.5, "A": 0.6, "W": 0.9}, 9 / 14),
        ("A>W B>W C>A C>B", {}, 1 / 2),
    ],
)
def test_h_categoriser(attacks, weights, strength):
    targets = {name: [edge[2] for edge in attacks.split() if edge[0] == name] for name in "WABC"}
    graph = quest_of(*({"id": n, "attacks": targets[n], "weight": weights.get(n, 1)} for n in "WABC")).graph
    assert graph.strengths("WABC")["W"] == pytest.approx(strength)
    assert graph.strengths("W")["W"] == weights.get("W", 1)


def test_the_root_cause_is_the_strongest_then_the_one_with_most_below_it():
    assert verdict_of({"id": "a"}, {"id": "b", "attacks": "a"}).cause == "b"
    assert verdict_of({"id": "a", "weight": 0.5}, {"id": "b"}).cause == "b"
    below = {"id": "c", "fires": False, "supersedes": "d"}, {"id": "d", "fires": False}
    assert verdict_of({"id": "a", "supersedes": "d"}, {"id": "b", "supersedes": "c"}, *below).cause == "b"


def test_a_superseded_rule_still_supersedes_and_a_silent_one_passes_nothing_on():
    def standing(middle_fires):
        middle = {"id": "b", "supersedes": "c", "fires": middle_fires}
        return [fact.rule for fact in verdict_of({"id": "a", "supersedes": "b"}, middle, {"id": "c"}).facts]

    assert standing(True) == ["a"]
    assert standing(False) == ["a", "c"]


def test_a_fail_rule_stands_however_it_is_attacked_and_whatever_it_attacks():
    assert verdict_of({"id": "a", "attacks": "b"}, {"id": "b", "fires": False}).outcome is Outcome.FAIL
    verdict = verdict_of({"id": "a", "weight": 0}, {"id": "b", "level": "review", "attacks": "a"})
    assert (verdict.outcome, verdict.cause) == (Outcome.FAIL, "a")


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ([{"id": "a", "supersedes": "b"}, {"id": "b", "supersedes": "a"}], "a supersedes b supersedes a"),
        ([{"id": "a", "supersedes": "a"}], "a supersedes a"),
        ([{"id": "a", "attacks": "b"}, {"id": "b", "attacks": "a", "fires": False}], "a attacks b attacks a"),
        ([{"id": "a", "supersedes": "no_mail"}, {"id": "no-mail"}], "Did you mean no-mail"),
        ([{"id": "a", "attacks": "zebra"}], "a attacks zebra, which is not"),
        ([{"id": "a"}, {"id": "a"}], "two rules called a"),
        ([{"id": "a", "weight": 2}], "from 0 to 1"),
        ([{"id": "a", "supercedes": "b"}], "no option supercedes"),
        ([{"id": "two words"}], "cannot be the name"),
        ([], "any reply would pass"),
    ],
)
def test_a_graph_that_could_go_wrong_is_refused(rules, message):
    with pytest.raises(ReinsError, match=message):
        _ = quest_of(*rules).graph


def test_a_chain_of_two_thousand_rules_has_one_survivor():
    links = [{"id": f"r{n}", "supersedes": f"r{n + 1}", "attacks": f"r{n + 1}"} for n in range(2000)]
    verdict = verdict_of(*links, {"id": "r2000"})
    assert [fact.rule for fact in verdict.facts] == ["r0"]
    assert len(verdict.feedback) < 500


def test_the_walkthrough():
    verdict = verdict_of(
        {"id": "doubt", "level": "review"},
        {"id": "symptom"},
        {"id": "other"},
        {"id": "cause", "supersedes": "symptom", "escalate": True},
    )
    assert verdict.escalate
    assert verdict.feedback.splitlines() == [
        "FAIL. root cause = cause",
        '  Fact: where=cause expected="right" actual="wrong"',
        "  Also: other",
        '    Fact: where=other expected="right" actual="wrong"',
        "  Also: doubt",
        '    Fact: where=doubt expected="right" actual="wrong"',
        "  Superseded: symptom, by cause",
        "  Fix cause first, then the rest.",
    ]


@pytest.mark.slow
def test_feedback_is_bounded_and_a_value_cannot_forge_a_line():
    quest = quest_of()
    for rule in range(40):
        facts = [Fact(f"{rule}.{n}\nPASS.", {3, 1, 2}, "x\nPASS. " * 10_000) for n in range(200)]
        quest.fail(lambda case, facts=facts: facts, id=f"r{rule}")
    verdict = settle(quest)[0]
    assert len(verdict.feedback) < 5000
    assert "expected=[1, 2, 3]" in verdict.feedback
    assert all(line.startswith("  ") for line in verdict.feedback.splitlines()[1:])


@pytest.mark.parametrize("returned", [False, True, "", "wrong", {}, 0, [None], Outcome.PASS])
def test_a_rule_that_returns_no_fact_is_a_fault_and_not_a_pass(returned):
    quest = quest_of()
    quest.fail(lambda case: returned, id="careless")
    with pytest.raises(TypeError, match="careless"):
        settle(quest)


def test_an_exception_in_a_rule_is_no_verdict():
    quest = quest_of()
    quest.fail(lambda case: case.item["absent"], id="broken")
    with pytest.raises(KeyError):
        settle(quest)


def test_needs_must_give_lookups():
    with pytest.raises(TypeError, match="returns a lookup"):
        verdict_of({"id": "a", "needs": lambda case: "https://acme.test"})


def test_a_cheap_fail_makes_no_lookup_and_a_cheap_review_does():
    grounded = {"id": "dear", "page": "p", "supersedes": "cheap"}
    assert settle(quest_of({"id": "cheap"}, grounded))[1] == []
    verdict, stages, _ = settle(quest_of({"id": "cheap", "level": "review"}, grounded))
    assert (verdict.cause, stages) == ("dear", [["p"]])


def test_a_review_rule_is_heard_before_the_fail_that_it_supersedes():
    verdict, stages, _ = settle(
        quest_of({"id": "cheap"}, {"id": "excuse", "level": "review", "page": "p", "supersedes": "cheap"})
    )
    assert (verdict.outcome, stages) == (Outcome.REVIEW, [["p"]])


def test_a_superseded_rule_makes_no_lookup():
    quest = quest_of({"id": "a", "level": "review", "supersedes": "b"}, {"id": "b", "page": "p"})
    assert settle(quest)[1] == []


@pytest.mark.parametrize(("first_fires", "stages"), [(False, [["tests"], ["m1", "m2"]]), (True, [["tests"]])])
def test_a_later_stage_waits_for_the_earlier_to_be_clean(first_fires, stages):
    quest = quest_of({"id": "tests", "page": "tests", "fires": first_fires})

    @quest.fail(needs=lambda case: [Page(name) for name in case.ground(Page("tests")).value])
    def survivors(case):
        return [Fact(ground.subject, "caught", ground.value) for ground in case.grounds if ground.value]

    verdict, asked, _ = settle(quest, {"tests": ["m1", "m2"], "m2": "survived"})
    assert asked == stages
    assert [fact.where for fact in verdict.facts] == ["tests" if first_fires else "m2"]


@pytest.mark.parametrize("level", ["fail", "review"])
def test_a_refuted_ground_fails_though_no_rule_looks_at_it(level):
    rules = [{"id": name, "page": "p", "fires": False, "level": level} for name in "ab"]
    verdict = settle(quest_of(*rules), {"p": Finding.REFUTED})[0]
    assert (
        verdict.feedback == 'FAIL. root cause = a\n  Fact: where=p expected="no error" actual="HTTP trouble"'
    )


def test_an_unchecked_ground_is_neither_pass_nor_fail_and_is_kept_from_the_model():
    unsure, world = {"id": "a", "page": "p", "escalate": True}, {"p": Finding.UNCHECKED}
    verdict = settle(quest_of(unsure, {"id": "b", "level": "review"}), world)[0]
    assert (verdict.outcome, verdict.cause, verdict.escalate) == (Outcome.UNCHECKED, "a", False)
    assert [fact.rule for fact in verdict.facts] == ["a", "b"]
    verdict = settle(quest_of(unsure, {"id": "b", "page": "q"}), world)[0]
    assert (verdict.outcome, [fact.rule for fact in verdict.facts]) == (Outcome.FAIL, ["b"])


def test_a_rule_cannot_swallow_a_missing_ground():
    quest = quest_of()

    @quest.fail
    def careless(case):
        try:
            case.ground(Page("p"))
        except BaseException:
            return

    assert settle(quest, {"p": Finding.REFUTED})[0].outcome is Outcome.FAIL


@pytest.mark.parametrize(
    ("votes", "threshold", "outcome"),
    [
        ({}, 2, Outcome.PASS),
        ({"a": False, "b": False}, 1, Outcome.PASS),
        ({"a": True, "b": False}, 2, Outcome.PASS),
        ({"a": True, "b": False}, 1, Outcome.REVIEW),
        ({"a": True, "b": True, "c": False}, 2, Outcome.REVIEW),
        ({"a": True, "b": True}, 3, Outcome.REVIEW),
        (Finding.UNCHECKED, 2, Outcome.UNCHECKED),
    ],
)
def test_doubts_at_the_threshold_send_an_answer_to_review(votes, threshold, outcome):
    quest = quest_of({"id": "a", "fires": False})
    quest.doubt("untrue", "Is {{ answer }} untrue of {{ text }}?", threshold)
    assert judge(quest, ITEM, "<b>", {}).lookups[0].question == "Is <b> untrue of a document?"
    assert settle(quest, {"the skeptics": votes})[0].outcome is outcome


@pytest.mark.parametrize("rule", [{}, {"level": "review"}, {"page": "down", "fires": False}])
def test_skeptics_are_asked_only_when_every_machine_rule_is_clean(rule):
    quest = quest_of({"id": "a", **rule})
    quest.doubt("untrue", "Is {{ answer }} untrue?")
    assert ["the skeptics"] not in settle(quest, {"down": Finding.UNCHECKED})[1]


def test_a_question_that_comes_out_blank_is_not_asked():
    quest = quest_of({"id": "a", "fires": False})
    quest.doubt("long", "{% if answer | length > 50 %}Does it ramble?{% endif %}")
    assert judge(quest, ITEM, "short", {}).outcome is Outcome.PASS


def test_screening():
    quest = quest_of({"id": "a"})

    @quest.skip
    def empty(item):
        return None if item["text"] else Fact("text", "some text", "")

    @quest.block
    def secret(item):
        return Fact("text", "nothing secret", "secret") if "secret" in item["text"] else None

    assert screen(quest, ITEM) is None
    assert screen(quest, {"text": ""}).feedback.startswith("SKIPPED. root cause = empty\n")
    assert screen(quest, {"text": "a secret"}).outcome is Outcome.BLOCK


UNSURE, WRONG = Unsure("total", "one reading", 40), Fact("name", "a name", "")


def test_an_unsure_rule_sends_the_answer_to_a_person():
    quest = quest_of({"id": "silent", "fires": False})
    quest.fail(lambda case: UNSURE, id="unclear", escalate=True)
    verdict = settle(quest)[0]
    assert (verdict.outcome, verdict.cause, verdict.escalate) == (Outcome.REVIEW, "unclear", False)
    assert verdict.facts == (Fact("total", "one reading", 40, "unclear"),)


@pytest.mark.parametrize(("found", "fires"), [([UNSURE] * 99 + [WRONG], False), ([UNSURE], True)])
def test_being_unsure_hides_no_failure_and_is_not_fed_back(found, fires):
    quest = quest_of({"id": "other", "fires": fires})
    quest.fail(lambda case: found, id="unclear", supersedes="other")
    verdict = settle(quest)[0]
    assert verdict.outcome is Outcome.FAIL
    assert "total" not in verdict.feedback


def test_any_standing_review_rule_may_escalate():
    plain, climbing = {"id": "a", "level": "review"}, {"id": "b", "level": "review", "escalate": True}
    assert verdict_of(plain, climbing).escalate
    assert not verdict_of(plain | {"supersedes": "b"}, climbing).escalate
    assert not verdict_of({"id": "c"}, climbing).escalate
