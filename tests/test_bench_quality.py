import json

import pytest
from bench_quality import measure
from quality.meter import Meter
from quality.orders import orders
from quality.policies import Policies
from quality.sets import HALVES, extraction

from reins.core.verdict import Outcome


@pytest.mark.parametrize("half", HALVES)
def test_every_known_answer_passes_the_gate(half):
    items = extraction(half)
    for row in orders(half):
        assert items.verdict(row, json.dumps(row["answer"])).outcome is Outcome.PASS


def test_the_halves_share_no_name_or_city():
    tune, held_out = (
        {row["answer"][key] for row in orders(half) for key in ("customer", "city")} for half in HALVES
    )
    assert not tune & held_out


def test_a_saved_call_is_counted_and_not_made_again(standin, tmp_path):
    items = extraction("tune")
    right, wrong, hopeless = orders("tune")[2], orders("tune")[5], orders("tune")[0]
    items.rows = [right, wrong, hopeless]
    depot = next(line for line in wrong["text"].splitlines() if "depot" in line).split(" in ")[1].rstrip(".")
    replies = {right["text"]: right["answer"], wrong["text"]: wrong["answer"] | {"city": depot}}
    standin.reply = lambda call: json.dumps(replies.get(call.prompt, {}))
    for _ in range(2):
        with Meter(standin.url, tmp_path / "saved.jsonl") as meter:
            policies = Policies(items, meter, None)
            row = measure("Go", lambda policies=policies: policies.go_reference("smollm2:135m"), policies)
            meter.shutdown()
        assert row[2:6] == [2, 1, 1, "5"]
    assert len(standin.requests) == 4  # the hopeless item's third request is its second again
