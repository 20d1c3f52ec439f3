"""Items per second: against the peers, against bare loops, and over several servers."""

import os
import subprocess
import sys
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from speed.bench import standin, table

PEER = Path(__file__).with_name("peer.py")
TOOLS = Path(os.environ.get("REINS_TOOLS") or Path.home() / ".cache/reins-tools")
PEERS = {"curator": "bespokelabs-curator==0.1.31", "data_designer": "data-designer==0.9.7"}
KEYS = dict.fromkeys(("OPENAI_API_KEY", "XAI_API_KEY", "GEMINI_API_KEY"), "not-a-real-key")
ITEMS = 10_000


def install(bench):
    """Give each peer an environment of its own. This is the only part that needs a network."""
    for name, requirement in PEERS.items():
        subprocess.run(["uv", "venv", "--quiet", "--allow-existing", TOOLS / name], check=True)
        into = ["--compile-bytecode", "--python", TOOLS / name]
        subprocess.run(["uv", "pip", "install", "--quiet", *into, requirement], check=True)


def peer(bench, name, count, url, in_flight):
    python, env = sys.executable, dict(KEYS)
    if name in PEERS:
        python = TOOLS / name / "bin/python"
        for tokenizers in (TOOLS / name).glob("lib/*/site-packages/litellm/litellm_core_utils/tokenizers"):
            env["TIKTOKEN_CACHE_DIR"] = str(tokenizers)  # or Curator would download one
    timing = bench.time([python, "-P", PEER, name, bench.documents(count), url, in_flight], env=env)
    assert int(timing.output.split()[-1]) == count, timing.output
    return timing


def against(bench, title, names, in_flight, latency):
    with standin(latency=latency) as server:
        spec, flags = f"openai:good?base_url={server.url}/v1", ("--concurrency", in_flight)
        runners = {"reins": lambda count: bench.reins(count, spec, *flags)}
        runners |= {name: partial(peer, bench, name, url=server.url, in_flight=in_flight) for name in names}
        for runner in runners.values():
            runner(100)
        timings = bench.compare({name: partial(runner, ITEMS) for name, runner in runners.items()})
    ours = timings["reins"]
    rows = [
        (name, f"{ITEMS / t.seconds:,.0f}", f"{t.seconds / ours.seconds:.2f}x", f"{t.megabytes:.0f}")
        for name, t in timings.items()
    ]
    table(title, ("Runner", "Items/s", "reins is", "Peak MB"), rows)


def peers(bench):
    """10,000 items, no latency, 64 in flight: reins, bare aiohttp, Curator and Data Designer."""
    against(bench, "No latency, 64 in flight", ["bare_aiohttp", *PEERS], 64, 0)


def latency(bench):
    """10,000 items, 200 ms, 256 in flight: reins and bare aiohttp."""
    against(bench, "200 ms, 256 in flight", ["bare_aiohttp"], 256, 0.2)


def litellm(bench, count=2000):
    """2,000 items through each litellm backend, beside a bare litellm loop."""
    rows = []
    with standin(models=["good", "grok-3", "gemini-2.5-flash"]) as server:
        for backend, provider, model in (
            ("ollama", "ollama_chat", "good"),
            ("xai", "xai", "grok-3"),
            ("gemini", "gemini", "gemini-2.5-flash"),
        ):
            spec = f"{backend}:{model}?base_url={server.url}"
            ours, bare = bench.compare(
                {
                    "reins": partial(bench.reins, count, spec, "--concurrency", 64, env=KEYS),
                    "bare": partial(peer, bench, f"bare_litellm:{provider}/{model}", count, server.url, 64),
                }
            ).values()
            rates = (f"{count / timing.seconds:,.0f}" for timing in (ours, bare))
            rows.append((backend, *rates, f"{bare.seconds / ours.seconds:.2f}x"))
    table("Through litellm", ("Backend", "reins, items/s", "Bare litellm", "reins is"), rows)


def servers(bench, count=6000, capacity=20, latency=0.2):
    """Servers that refuse calls beyond a capacity, with no --concurrency given: one of them, then three."""
    rows, rates = [], []
    for number in (1, 3):
        with ExitStack() as stack:
            pool = [stack.enter_context(standin(capacity=capacity, latency=latency)) for _ in range(number)]
            timing = bench.reins(count, "openai:good?base_url=" + ",".join(server.url for server in pool))
            refused = sum(server.ask("/stats")["refused"] for server in pool)
        rates.append(rate := count / timing.seconds)
        shares = (rate / (number * capacity / latency), refused / (count + refused))
        rows.append((number, f"{rate:.0f}", f"{rate / rates[0]:.2f}x", *(f"{share:.1%}" for share in shares)))
    table("Servers of capacity 20, 200 ms", ("Servers", "Items/s", "Of one", "Of possible", "Refused"), rows)
