import json

import pytest
from bench_quality import measure
from quality.meter import Meter
from quality.sets import mbpp, playlists

ROWS = [
    {"id": 1, "text": "add Low Tide to my road trip", "music": "Low Tide", "playlist": "road trip"},
    {"id": 2, "text": "put Ada Quill on Slow Jazz", "music": "Ada Quill", "playlist": "Slow Jazz"},
    {"id": 3, "text": "add Red Kite to Gym", "music": "Red Kite", "playlist": "Gym"},
]


@pytest.fixture
def meter(standin, tmp_path):
    with Meter(standin.url, tmp_path / "saved.jsonl") as meter:
        yield meter
        meter.shutdown()


def asking(room, logprobs=False, **options):
    return {
        "model": "smollm2:135m",
        "messages": [{"role": "user", "content": "Count to five."}],
        "options": {"temperature": 0, "num_predict": room, **options},
        "logprobs": logprobs,
        "stream": False,
    }


@pytest.mark.slow
def test_a_pass_is_scored_against_labels_that_the_run_never_sees(standin, meter, tmp_path):
    (tmp_path / "playlists.jsonl").write_text("\n".join(map(json.dumps, ROWS)))
    right, swapped = {"music": "Low Tide", "playlist": "Road Trip"}, {"music": "Slow Jazz", "playlist": "Ada"}
    replies = {ROWS[0]["text"]: right, ROWS[1]["text"]: swapped}
    standin.models = ["smollm2:135m"]
    standin.reply = lambda call: json.dumps(replies.get(call.prompt, {}))
    items = playlists(tmp_path)
    assert [list(row) for row in items.rows] == [["id", "text"]] * 3
    assert measure("smallest", items, meter, tmp_path / "run") == [
        "smallest",
        "135m",
        3,
        2,
        1,
        1,
        "5",
        "0.20",
    ]


def test_a_saved_reply_is_counted_and_not_asked_for_again(standin, meter, tmp_path):
    standin.logprob = -0.1
    first = meter.chat(asking(80))
    with Meter(standin.url, tmp_path / "saved.jsonl") as later:
        again = later.chat(asking(160, logprobs=True))
        later.shutdown()
    assert again["message"] == first["message"]
    assert again["logprobs"] and "logprobs" not in first
    assert later.calls == {"smollm2:135m": 1}
    assert len(standin.requests) == 1


def test_another_sample_or_too_little_room_is_a_new_call(standin, meter):
    standin.reply = lambda call: "one, two, three, four, five"
    for request in (asking(80), asking(80, seed=1), asking(80, temperature=0.7), asking(1)):
        meter.chat(request)
    assert len(standin.requests) == 4


def test_the_code_gate_is_given_every_test(tmp_path):
    tests = ["assert f(1) == 2", "assert f(2) == 3", "assert f(3) == 4"]
    tasks = [{"task_id": n, "prompt": "Add one.", "test_imports": [], "test_list": tests} for n in range(99)]
    (tmp_path / "sanitized-mbpp.json").write_text(json.dumps(tasks))
    rows = mbpp(tmp_path).rows
    assert [row["id"] for row in rows] == [str(n) for n in range(12, 71, 2)]
    assert all(row["test_list"] == tests for row in rows)


@pytest.mark.slow
def test_a_ladder_counts_the_calls_to_each_tier(standin, meter, tmp_path):
    (tmp_path / "playlists.jsonl").write_text(json.dumps(ROWS[2]))
    items = playlists(tmp_path)
    standin.models = items.ladder
    standin.reply = lambda call: json.dumps({"music": "Red Kite", "playlist": "Gym"})
    row = measure("agree-0.9", items, meter, tmp_path / "run")
    assert row[1:7] == ["135m + 360m + 1.7b", 1, 1, 1, 0, "0 + 0 + 1"]  # too few items for a sample
