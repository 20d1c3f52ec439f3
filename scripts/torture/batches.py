"""Killing a daemon that sends batches, and holding its books against the provider's bill."""

import json
import math
import signal
import time
from functools import partial

from standin_batches import BatchStandIn

from torture.night import Night, Trial, night_of
from torture.witness import require

ITEMS = 600
PRICES = {"weak": (1.0, 4.0), "strong": (5.0, 20.0)}
# Every call goes in a batch, since a direct one that is killed is paid for again.
BATCHED = {"batch": "true", "batch_min": 1, "batch_size": 40, "batch_poll": 0.01, "batch_grace": 0.5}


def kills(trial: Trial) -> None:
    while trial.figures["kills"] < trial.size:
        with night_of(trial, partial(BatchStandIn, "openai", prices=PRICES)) as night:
            _begin(night)
            while trial.figures["kills"] < trial.size and len(night.witness.locks) < night.items:
                _kill_once(night)
            night.server.on_step = None
            night.reins("resume", *_ladder(night))
            night.finish()
            _require_square(night)


def _ladder(night: Night) -> list[str]:
    specs = (
        night.server.spec(model, price_in=price_in, price_out=price_out, batch_discount=0.5, **BATCHED)
        for model, (price_in, price_out) in PRICES.items()
    )
    return [*(f"--backend={spec}" for spec in specs), "--agree=off"]


def _begin(night: Night) -> None:
    night.server.fates = night.chance.choices(["completed", "expired"], [9, 1], k=ITEMS)
    night.reins("scan", "--quest", "emails", night.more_documents(ITEMS))


def _kill_once(night: Night) -> None:
    """Soon after one of its first few requests to the provider."""
    steps: list[str] = []
    night.server.on_step, wanted = steps.append, night.chance.randint(1, 12)
    night.daemon = night.start("resume", *_ladder(night))
    night.until(lambda: len(steps) >= wanted, pause=0.0005)
    time.sleep(night.chance.choice([0, night.chance.uniform(0, 0.03)]))
    night.daemon.kill()
    night.ended(night.daemon, 0, -signal.SIGKILL)
    night.witness.look()
    if night.daemon.returncode:
        night.figures.update(["kills", f"kills after: {steps[-1]}"])
    if night.chance.random() < 0.1:
        (night.folder / night.chance.choice(["index.sqlite", "results.jsonl"])).unlink(missing_ok=True)


def _require_square(night: Night) -> None:
    server, replies = night.server, sum("reply" in attempt for attempt in night.witness.attempts)
    require(
        server.paid.total() == replies, f"{server.paid.total()} replies were paid for, and {replies} recorded"
    )
    cost = json.loads(night.reins("status", "--json"))["cost"]
    require(math.isclose(cost, server.bill), f"the run recorded ${cost}, and was billed ${server.bill}")
    require(not server.files, "an upload was left at the provider")
    night.figures["batches"] += len(server.jobs)
