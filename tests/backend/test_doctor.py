import os
import re
from pathlib import Path

from backend.asking import KEY

DOCS = Path(__file__).parents[2] / "docs/writing-backends.md"


def test_every_server_of_every_tier_gets_one_call_and_a_verdict(reins, standin):
    standin.status, standin.only, standin.echo_key = 401, "strong", True
    config = reins.write(
        "ladder.toml",
        f"""
        backend = ["{standin.spec("weak")},{standin.url}/v1", "xai"]
        skeptic = ["{standin.spec("strong", api_key_env="MY_KEY")}"]
        """,
    )
    report = reins.json("doctor", "--config", config, env={"MY_KEY": KEY}, exit=1)
    first, second, keyless, refused = report["backends"]
    assert (report["ok"], first["ok"], second["ok"]) == (False, True, True)
    assert "XAI_API_KEY is not set" in keyless["problem"]
    assert "Check the key in MY_KEY" in refused["problem"] and KEY not in str(report)
    assert len(standin.requests) == 3


def test_it_checks_the_current_run_by_default(reins, standin):
    assert "reins doctor --backend" in reins("doctor", exit=2).stderr
    reins.write("docs.jsonl", '{"text": "Write to kim@acme.com."}')
    reins("run", "--quest", "emails", "--input", "docs.jsonl", "--backend", standin.spec())
    assert reins("doctor").stdout.startswith(f"ok    openai:good at {standin.url}: answered in")
    standin.fault = "empty"
    assert "reply was empty" in reins("doctor", exit=1).stdout


def test_the_backend_in_the_docs_works_through_its_entry_point(reins, standin, tmp_path):
    page = DOCS.read_text()
    [source] = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    [(group, name, target)] = re.findall(r'\[project\.entry-points\."(.+)"\]\n(\w+) = "(.+)"', page)
    site = tmp_path / "site"
    (site / "acme-1.0.dist-info").mkdir(parents=True)
    (site / "acme-1.0.dist-info/METADATA").write_text("Name: acme\nVersion: 1.0\n")
    (site / "acme-1.0.dist-info/entry_points.txt").write_text(f"[{group}]\n{name} = {target}\n")
    (site / f"{target.partition(':')[0]}.py").write_text(source)
    env = {"PYTHONPATH": os.fspath(site), "ACME_API_KEY": KEY}

    assert reins.json("doctor", "--backend", standin.spec("m", name, top_k=7), env=env)["ok"]
    assert (standin.requests[0].key, standin.requests[0].body["top_k"]) == (KEY, 7)
