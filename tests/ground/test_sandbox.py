import asyncio
import os
import pickle
import socket
import subprocess
import sys
import time
import uuid
import venv
from pathlib import Path

import pytest

from reins.core.verdict import Finding
from reins.errors import ReinsError
from reins.ground.lookups import Command
from reins.ground.resolver import Resolver
from reins.ground.sandbox.commands import trouble

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="about bubblewrap")


def run(command, **options):
    return asyncio.run(Resolver(**options).look_up(command))


def python(code, **options):
    return run(Command(("python", "-c", code), **options))


def shell(script, **options):
    return run(Command(("sh", "-c", script), **options))


def running(mark):
    return mark in subprocess.run(["ps", "-A", "-ww", "-o", "args="], capture_output=True, text=True).stdout


def wait_until(condition):
    for _ in range(1500):
        if condition():
            return
        time.sleep(0.02)
    pytest.fail("it never happened")


def test_a_command_that_ends_is_confirmed_whatever_its_status():
    ground = shell("cat a/b.txt -; printf '\\377' >&2; exit 3", files={"a/b.txt": "é\n"}, stdin="in")
    assert ground.finding is Finding.CONFIRMED
    assert ground.value == {"exit": 3, "stdout": "é\nin", "stderr": "\ufffd"}
    assert trouble() is None


def test_a_lookup_has_the_same_id_in_another_process():
    code = "from reins.ground.lookups import *; print(Command(('python', 'a.py'), {'a.py': '1'}).id)"
    other = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, cwd="/").stdout
    assert other.strip() == Command(("python", "a.py"), {"a.py": "1"}).id
    assert other.strip() != Command(("python", "a.py"), {"a.py": "2"}).id
    assert other.strip() == pickle.loads(pickle.dumps(Command(("python", "a.py"), {"a.py": "1"}))).id


FORKS = """
import os, time
for _ in range(200):
    try:
        if not os.fork():
            time.sleep(60)
    except OSError:
        print("refused", flush=True)
        break
time.sleep(60)
"""


@pytest.mark.parametrize(
    ("code", "limit", "detail"),
    [
        ("while True: pass", {"seconds": 0.2}, "ran for more than 0.2 s"),
        ("import time; time.sleep(60)", {"seconds": 0.2}, "ran for more than 0.2 s"),
        ("while True: print('x' * 999)", {"output_kb": 4}, "printed more than 4 KB"),
        ("open('a', 'wb').write(bytes(9 << 20))", {"disk_mb": 2}, "wrote more than 2 MB"),
        ("for n in range(9999): open(str(n), 'w')", {"disk_mb": 2}, "wrote more than 2 MB"),
        ("open('/dev/shm/a', 'wb').write(bytes(9 << 20))", {"disk_mb": 2}, "wrote more than 2 MB"),
        (
            "x = [b'x' * 2**20 + b'%d' % n for n in range(400)]",
            {"memory_mb": 40},
            "used more than 40 MB of memory",
        ),
        (
            "import mmap; mmap.mmap(-1, 99 << 20).write(b'x' * (60 << 20))",
            {"memory_mb": 99},
            "used more than 99 MB of memory",
        ),
        (FORKS, {"processes": 8}, "ran more than 8 processes and threads"),
    ],
)
@linux_only
@pytest.mark.slow
def test_a_breached_limit_is_refuted_and_named(code, limit, detail):
    ground = python(code, **limit)
    assert (ground.finding, ground.detail) == (Finding.REFUTED, detail)
    assert len(ground.value["stdout"]) <= 4096


@linux_only
def test_the_kernel_refuses_forks_even_to_root():
    assert shell("ulimit -p 2>/dev/null || ulimit -u; id -u", processes=8).value["stdout"].split() == [
        "16",
        str(os.getuid() or 65534),
    ]


def test_the_environment_holds_no_secret(monkeypatch):
    monkeypatch.setenv("XAI_API_KEY", "hunter2")
    seen = shell("env; cat /proc/*/environ").value["stdout"]
    assert "PYTHONHASHSEED=0" in seen
    assert "hunter2" not in seen


def test_a_socket_reaches_nothing():
    with socket.create_server(("127.0.0.1", 0)) as server:
        ground = python(f"import socket; socket.create_connection({server.getsockname()})")
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    assert ground.value["exit"] == 1


def test_the_copy_has_the_source_and_no_secret_and_the_original_is_untouched(tmp_path):
    project = tmp_path / "project"
    secrets = [".env", ".git/config", ".reins/q/log.jsonl", "run/log.jsonl", "run/results.jsonl", "tls.pem"]
    secrets += ["env/pyvenv.cfg", "env/pip.conf", "app/client_secret.json", "../outside"]
    for name in [*secrets, "app/main.py"]:
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_text("hunter2" if name in secrets else "source\n")
    for name, target in {"out": "../outside", "in": ".env", "up": "..", "alias.py": "app/main.py"}.items():
        (project / name).symlink_to(target)
    os.mkfifo(project / "pipe")
    script = (
        f"find . ! -type d | sort; cat {project}/.env; echo x > app/main.py; echo x > {project}/run/log.jsonl"
    )
    ground = run(Command(("sh", "-c", script), folder="project"), base=tmp_path)
    assert ground.value["stdout"].split() == ["./alias.py", "./app/main.py"]
    assert (project / "app/main.py").read_text() == "source\n"
    assert (project / "run/log.jsonl").read_text() == "hunter2"


def test_an_interpreter_under_home_shows_nothing_beside_it(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    venv.create(tmp_path, symlinks=True)
    (tmp_path / "token").write_text("hunter2")
    (tmp_path / "lib/run").mkdir()
    (tmp_path / "lib/run/log.jsonl").write_text("hunter2")
    script = f"python -c 'import sys; print(sys.prefix)'; cd {tmp_path}; cat token lib/run/*; touch lib/x"
    command = Command(("sh", "-c", script), python=str(tmp_path / "bin/python"))
    assert run(command, hidden=[tmp_path / "lib/run"]).value["stdout"] == f"{tmp_path}\n"
    assert not (tmp_path / "lib/x").exists()
    with pytest.raises(ReinsError, match="home folder"):
        shell("true", folder=str(tmp_path))


@linux_only
def test_only_the_scratch_folders_can_be_written():
    script = "for d in / /dev /etc /usr/bin /scratch /tmp /dev/shm; do touch $d/x && echo $d; done"
    assert shell(script).value["stdout"].split() == ["/scratch", "/tmp", "/dev/shm"]


@linux_only
def test_the_command_cannot_stop_the_warden_or_write_its_report():
    ground = shell("kill -9 1; kill -STOP 1; kill -INT 1; echo x > /proc/1/fd/1; echo alive; exit 4")
    assert (ground.value["exit"], ground.value["stdout"]) == (4, "alive\n")


@linux_only
def test_links_pipes_and_daemons_that_it_leaves_hold_nothing_up():
    mark = uuid.uuid4().hex
    ground = shell(f"mkfifo .stream; ln -s /etc/passwd out; setsid sh -c 'sleep 60; : {mark}' & echo done")
    assert ground.value["stdout"] == "done\n"
    wait_until(lambda: not running(mark))


def test_the_sandbox_dies_with_its_parent():
    mark = uuid.uuid4().hex
    code = (
        "import asyncio; from reins.ground.resolver import *;"
        "asyncio.run(Resolver().look_up(Command(('sh', '-c', 'sleep 99; : ' + input()), seconds=99)))"
    )
    with subprocess.Popen([sys.executable, "-c", code], stdin=subprocess.PIPE, text=True) as parent:
        print(mark, file=parent.stdin, flush=True)
        wait_until(lambda: running(mark))
        parent.kill()
    wait_until(lambda: not running(mark))


def test_a_cancelled_lookup_ends_its_command():
    mark = uuid.uuid4().hex

    async def cancel():
        task = asyncio.create_task(
            Resolver().look_up(Command(("sh", "-c", f"sleep 99; : {mark}"), seconds=99))
        )
        await asyncio.to_thread(wait_until, lambda: running(mark))
        task.cancel()
        await asyncio.wait([task], timeout=30)
        assert task.cancelled()

    asyncio.run(cancel())
    wait_until(lambda: not running(mark))


@linux_only
@pytest.mark.slow
def test_commands_share_the_cores_and_waiting_is_not_on_the_clock():
    cores = len(os.sched_getaffinity(0))
    command = Command(("sh", "-c", "date +%s.%N; sleep 0.2; date +%s.%N"), seconds=0.7)

    async def many():
        resolver = Resolver()
        return await asyncio.gather(*(resolver.look_up(command) for _ in range(4 * cores)))

    grounds = asyncio.run(many())
    assert {ground.finding for ground in grounds} == {Finding.CONFIRMED}
    spans = [tuple(map(float, ground.value["stdout"].split())) for ground in grounds]
    assert max(sum(start <= moment < end for start, end in spans) for moment, _ in spans) <= cores


@pytest.mark.parametrize("name", ["../up", "/abs", "", "a\0b", "x" * 300, "dir"])
def test_a_file_name_cannot_lead_out(name):
    assert shell("true", files={name: "", "dir/file": ""}).finding is Finding.REFUTED


@linux_only
def test_a_missing_or_broken_sandbox_is_not_the_answers_fault(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(ReinsError, match="Install bubblewrap"):
        shell("true")
    broken = Path(tmp_path, "bwrap")
    broken.write_text("#!/bin/sh\necho 'bwrap: no permission to make a namespace' >&2; exit 1")
    broken.chmod(0o755)
    with pytest.raises(ReinsError, match="no permission to make a namespace"):
        shell("true")


@pytest.mark.parametrize(
    "command",
    [Command(("no-such-tool",)), Command(("true",), folder="gone"), Command(("python",), python="gone")],
)
def test_what_the_quest_names_must_exist(command):
    with pytest.raises(ReinsError, match=r"no-such-tool|gone"):
        run(command)
