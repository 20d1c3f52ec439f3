import time

import pytest
from night import assert_each_locked_once, attempts_of, eventually, finish, run_args, tries_spent
from standin import StandIn


def test_a_backend_that_is_down_from_the_start_spends_nothing(reins, standin):
    standin.stop()
    result = reins(*run_args(reins, 20, standin.spec()), exit=3)
    assert "cannot connect" in result.stdout
    assert not reins.records("attempt")
    standin.start()
    assert reins.json("resume")["states"]["PASS"] == 20


def test_a_backend_that_dies_mid_run_spends_nothing(reins, standin):
    standin.latency = 0.05
    daemon = reins.start(*run_args(reins, 200, standin.spec()), "--concurrency", 8, "--max-errors", 2)
    eventually(lambda: standin.calls.total() > 20)
    standin.stop()
    finish(daemon, exit=3)
    status = reins.json("status")
    assert (status["condition"], status["stop"]["reason"], tries_spent(reins)) == ("stopped", "breaker", 0)
    assert status["generation_errors"] == 8 + 1  # those in flight, and one probe
    standin.latency = 0
    standin.start()
    assert reins.json("resume")["states"]["PASS"] == 200


def test_a_ten_second_outage_with_64_calls_in_flight_does_not_stop_the_run(reins, standin):
    standin.latency = 0.2
    daemon = reins.start(*run_args(reins, 400, standin.spec()), "--concurrency", 64)
    eventually(lambda: standin.in_flight == 64)
    standin.stop()
    time.sleep(5)
    waiting = reins.json("status")
    time.sleep(5)
    standin.start()
    finish(daemon)
    assert (waiting["condition"], waiting["waiting"][0]["backend"]) == ("waiting", "openai:good")
    assert tries_spent(reins) == 0
    assert_each_locked_once(reins, 400)


@pytest.mark.parametrize("concurrency", [1, 16])
def test_one_item_that_always_errs_is_set_aside(reins, standin, concurrency):
    standin.status, standin.marker = 500, "sales@dunmore3.com"
    status = reins.json(*run_args(reins, 30, standin.spec()), "--concurrency", concurrency, exit=4)
    assert (status["states"]["PASS"], status["stop"]["reason"]) == (29, "set-aside")
    assert [a["then"] for a in attempts_of(reins, "doc-3")] == ["go last", "set aside", "set aside"]
    standin.status = 0
    reins("resume")


def test_an_item_that_is_too_long_moves_up_and_else_is_set_aside(reins, standin):
    standin.status, standin.message = 400, "This model's maximum context length is 4096 tokens."
    standin.marker = "sales@dunmore3.com"
    ladder = (standin.spec("good"), standin.spec("strong"))
    status = reins.json(*run_args(reins, 5, *ladder), "--max-errors", 1, exit=4)
    assert [a["backend"] for a in attempts_of(reins, "doc-3")] == ["openai:good", "openai:strong"]
    assert "maximum context length" in status["stop"]["message"]
    standin.only = "good"
    reins("resume")
    assert tries_spent(reins) == 0


def test_items_wait_for_their_own_tier_while_the_others_go_on(reins, standin):
    standin.status, standin.only = 401, "middle"
    ladder = (standin.spec("weak"), standin.spec("middle"), standin.spec("strong"))
    said = reins(*run_args(reins, 100, *ladder), exit=3).stderr
    assert said.count("is not answering") == 1
    assert (len(reins.lines("results.jsonl")), standin.calls["strong"]) == (90, 0)


def test_a_hanging_or_dripping_server_is_timed_out(reins, standin):
    standin.fault = "drip"
    status = reins.json(*run_args(reins, 3, standin.spec(timeout=0.3)), "--max-errors", 1, exit=3)
    assert "no reply within 0.3 s" in status["stop"]["message"]


def test_calls_that_time_out_together_narrow_the_backend(reins, standin):
    def recover(call):
        if len(standin.requests) == 9:
            standin.fault, standin.latency, standin.peak = "", 0.02, 0

    standin.fault, standin.on_request = "hang", recover
    reins(*run_args(reins, 24, standin.spec(timeout=0.5)))
    assert standin.peak <= 4


def test_an_outage_that_names_its_length_is_left_alone_for_that_long(reins, standin):
    standin.status, standin.retry_after = 503, 240
    daemon = reins.start(*run_args(reins, 1, standin.spec()))
    [wait] = eventually(lambda: standin.requests and reins.records("wait"))
    reins("stop")
    finish(daemon, exit=4)
    assert (round(wait["until"] - wait["at"], -1), len(standin.requests)) == (240, 1)


def test_patience_waits_for_a_backend_that_starts_late(reins, standin):
    standin.models = ("only",)
    standin.stop()
    daemon = reins.start(*run_args(reins, 5, f"openai?base_url={standin.url}"), "--patience", "10s")
    eventually(lambda: list(reins.cwd.glob(".reins/*/log.jsonl")) and reins.records("wait"))
    standin.start()
    finish(daemon)
    assert reins.json("status")["ladder"] == ["openai:only"]


def test_concurrency_adapts_to_a_server_that_refuses_beyond_its_capacity(reins, standin):
    standin.capacity, standin.latency = 20, 0.05
    status = reins.json(*run_args(reins, 1000, standin.spec()), "--max-errors", 1)
    assert (status["generation_errors"], status["turns"], standin.peak) == (0, 1000, 20)
    assert standin.refused < 100


def test_a_usage_limit_parks_its_tier_visibly_while_the_others_go_on(reins, standin):
    standin.status, standin.retry_after, standin.only = 429, 3600, "strong"
    daemon = reins.start(*run_args(reins, 100, standin.spec("weak"), standin.spec("strong")))
    eventually(lambda: standin.calls["weak"] == 140)
    status = eventually(lambda: (s := reins.json("status"))["remaining"] == 10 and s)
    [wait] = status["waiting"]
    assert (wait["backend"], round(wait["until"] - wait["at"], -1)) == ("openai:strong", 3600)
    reins("stop")
    finish(daemon, exit=4)


def test_an_item_that_is_always_throttled_does_not_hold_up_the_rest(reins, standin):
    standin.status, standin.retry_after, standin.marker = 429, 0.01, "sales@alder0.com"
    daemon = reins.start(*run_args(reins, 5, standin.spec(concurrency=1)))
    try:
        eventually(lambda: standin.calls.total() == 4, 10)
    finally:
        daemon.terminate()
    finish(daemon, exit=4)


def test_waiting_in_our_own_queue_is_not_on_the_clock(reins, standin):
    standin.latency = 0.04
    status = reins.json(*run_args(reins, 32, standin.spec(concurrency=1, timeout=1)))
    assert (status["generation_errors"], standin.peak) == (0, 1)


@pytest.mark.parametrize(("reset", "flags", "exit"), [(13 * 3600, (), 3), (7200, ("--until", "1h"), 4)])
def test_a_reset_that_is_too_far_away_ends_the_run(reins, standin, reset, flags, exit):
    standin.status, standin.retry_after = 429, reset
    status = reins.json(*run_args(reins, 5, standin.spec()), *flags, exit=exit)
    assert (status["stop"]["reason"], status["turns"]) == ("usage-limit", 0)


def test_servers_share_a_tier_and_one_that_dies_is_routed_around_and_taken_back(reins):
    with StandIn(latency=0.05) as first, StandIn(latency=0.05) as second:
        spec = f"openai:good?base_url={first.url},{second.url}"
        daemon = reins.start(*run_args(reins, 5000, spec), "--concurrency", 8, "--max-errors", 1)
        eventually(lambda: second.calls.total() > 10)
        second.stop()
        before = first.calls.total()
        eventually(lambda: first.calls.total() > before + 40)
        second.calls.clear()
        second.start()
        eventually(lambda: second.calls.total() > 10)
        reins("stop")
        finish(daemon, exit=4)
    assert reins.json("status")["generation_errors"] == 0


def test_a_key_reaches_no_file_and_no_output_even_when_the_server_echoes_it(reins, standin):
    env, standin.echo_key = {"MY_KEY": "sk-planted-0123456789"}, True
    standin.status, standin.marker = 401, "sales@dunmore3.com"
    result = reins(*run_args(reins, 5, standin.spec(api_key_env="MY_KEY", concurrency=1)), env=env, exit=3)
    assert standin.requests[0].key == env["MY_KEY"]
    written = b"".join(path.read_bytes() for path in (reins.cwd / ".reins/emails").iterdir())
    assert b"planted" not in written + (result.stdout + result.stderr).encode()
