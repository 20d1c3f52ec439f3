import signal

import pytest
from night import eventually, finish, run_args

# With 100 tokens out, a call costs $0.10, and its worst case is $0.20.
PAID = {"price_in": 0, "price_out": 1000, "max_tokens": 200}


def test_a_cost_cap_holds_across_restarts(reins, standin):
    standin.tokens = (50, 100)
    result = reins(*run_args(reins, 100, standin.spec(**PAID)), "--max-cost", 3.05, exit=4)
    assert "Worst case: about $260.00" in result.stderr  # 100 x (a cut-off at $0.20, then 3 x $0.80)
    assert reins.json("resume", exit=4)["cost"] == pytest.approx(2.9)
    assert standin.calls.total() == 29
    assert "max-cost: 3.05 -> 4.05" in reins("resume", "--max-cost", 4.05, exit=4).stderr
    assert standin.calls.total() == 39


def test_calls_in_flight_at_a_crash_stay_charged(reins, standin):
    standin.fault, standin.tokens = "hang", (50, 100)
    daemon = reins.start(*run_args(reins, 100, standin.spec(**PAID)), "--max-cost", 1.05)
    eventually(lambda: standin.in_flight == 5)
    daemon.kill()
    finish(daemon, exit=-signal.SIGKILL)
    standin.fault = ""
    status = reins.json("resume", exit=4)
    assert (status["reserved"], standin.calls.total()) == (1, 5)


@pytest.mark.parametrize(("script", "cost"), [({"fault": "hang"}, 0.2), ({"status": 503}, 0)])
def test_a_time_out_keeps_its_charge_and_a_refusal_does_not(reins, standin, script, cost):
    vars(standin).update(script)
    arguments = run_args(reins, 1, standin.spec(timeout=0.5, **PAID))
    status = reins.json(*arguments, "--max-cost", 5, "--max-errors", 1, exit=3)
    assert (status["cost"], status["reserved"]) == (cost, 0)


def test_a_cost_cap_without_a_price_is_refused(reins, standin):
    arguments = run_args(reins, 1, standin.spec(api_key_env="KEY"))
    result = reins(*arguments, "--max-cost", 1, env={"KEY": "sk-12345678"}, exit=2)
    assert "price_in" in result.stderr
    assert not (reins.cwd / ".reins").exists()


def test_max_calls_ends_one_tier_and_the_others_finish(reins, standin):
    status = reins.json(
        *run_args(reins, 100, standin.spec("weak"), standin.spec("strong", max_calls=4)), exit=4
    )
    reins("resume", exit=4)
    assert (standin.calls["strong"], status["states"]["PASS"]) == (4, 94)


def test_max_turns_is_a_total(reins, standin):
    reins(*run_args(reins, 100, standin.spec()), "--max-turns", 30, exit=4)
    reins("resume", exit=4)
    assert reins.json("resume", "--max-turns", 45, exit=4)["turns"] == standin.calls.total() == 45


def test_until_is_dropped_once_it_has_ended_a_run(reins, standin):
    standin.latency = 0.2
    status = reins.json(*run_args(reins, 200, standin.spec(concurrency=4)), "--until", "1s", exit=4)
    assert status["stop"]["reason"] == "until"
    standin.latency = 0
    reins("resume")


def test_a_pilot_projects_the_rest_which_resume_then_does(reins, standin):
    standin.tokens = (50, 100)
    result = reins(*run_args(reins, 100, standin.spec(**PAID)), "--limit", 10, exit=4)
    assert "the other 90 would take" in result.stdout
    assert "cost about $9.00" in result.stdout
    assert reins.json("resume")["turns"] == 100


def test_a_rate_limit_does_not_hide_errors_from_the_breaker(reins, standin):
    standin.status = 500
    reins(*run_args(reins, 10, standin.spec(rpm=0.1)), "--max-errors", 1, exit=3)


def test_a_rate_limit_spaces_calls_and_a_stop_does_not_wait_for_it(reins, standin):
    daemon = reins.start(*run_args(reins, 10, standin.spec(rpm=0.1)))
    eventually(lambda: standin.calls)
    reins("stop")
    finish(daemon, exit=4)
    assert standin.calls.total() == 1
