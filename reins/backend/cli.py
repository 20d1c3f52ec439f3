"""A vendor's CLI with none of its own tools, as a generator or as an agent: what such backends share."""

import asyncio
import os
import shutil
import time
from abc import abstractmethod
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from msgspec.structs import replace

from reins.backend import process
from reins.backend.base import Backend, Options
from reins.backend.call import price_of
from reins.backend.complaints import Complaint
from reins.backend.failures import classify
from reins.backend.keys import VariableName, read_key, require_key
from reins.backend.process import Finished
from reins.backend.replies import Usage
from reins.backend.subscription import Allowance, Subscription
from reins.backend.wire import json_object
from reins.core.codec import dumps
from reins.core.config import Tier
from reins.core.generation import FREE, Failure, GenerationError, Price, Reply, Request, Tool, chat

if TYPE_CHECKING:
    from reins.backend.shell import Shell

# Enough to start, find the login and reach the network. Never a key, which would turn on billing.
INHERITED = (
    *("PATH", "HOME", "USER", "LOGNAME", "LANG", "LC_ALL", "TZ"),
    *("XDG_CONFIG_HOME", "XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS"),
    *(
        "HTTP_PROXY",
        "HTTPS_PROXY",
        "ALL_PROXY",
        "NO_PROXY",
        "http_proxy",
        "https_proxy",
        "all_proxy",
        "no_proxy",
    ),
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS"),
)
CHECK_SECONDS = 120
ASK_SECONDS = 60  # for how much of a subscription is used
THINKING_TOKENS = 16_000
AGENT_RETRIES = 3  # by the CLI, of a request in mid-task, so that one passing error does not lose the task


class CliOptions(Options, frozen=True):
    """The options that every CLI takes."""

    command: str | None = None
    api_key_env: VariableName | None = None  # pay by the token with this key, rather than use the login


class EffortOptions(CliOptions, frozen=True):
    """For a CLI that can be told how hard to think. `reasoning_effort` takes its own words."""

    reasoning_effort: str | None = None


class Route(NamedTuple):
    """Where a call goes, and with which key. Left empty, they are the vendor and the CLI's login."""

    url: str | None
    key: str


class Launch(NamedTuple):
    """How to start the CLI for one call."""

    arguments: Sequence[str]
    env: dict[str, str | None]  # an empty value leaves the variable out
    stdin: bytes = b""
    as_server: bool = False  # it answers the lines of `stdin`, and must not meet the end of its input


class Printed(NamedTuple):
    """What the CLI gave for a request. It may have left files in `scratch`."""

    status: int
    stdout: str
    stderr: str
    request: Request
    scratch: Path


class CrashedError(GenerationError):
    """The CLI's output holds neither a reply nor an error."""


class CliBackend(Backend):
    """A subclass says how to start its CLI, and how to read what that prints."""

    options_type: ClassVar[type[Options]] = CliOptions
    options: CliOptions
    timeout = 600.0
    first_concurrency = 2
    most_concurrency = 8  # each call is a process of up to 250 MB

    program: ClassVar[str]
    package: ClassVar[str]  # on npm, at the version that is tested
    login: ClassVar[str]  # the command that logs in
    inherited: ClassVar[tuple[str, ...]] = ()  # further variables that say where the login is
    ignores: ClassVar[tuple[str, ...]] = ()  # the tier's settings that the CLI has no way to take
    has_own_loop = True
    # The names under which it offers each tool to its model. It may offer no others.
    offered: ClassVar[Mapping[Tool, frozenset[str]]] = {}

    @classmethod
    def resolve(cls, tier: Tier) -> Tier:
        command = tier.options.get("command") or ""
        if os.sep not in command:
            return tier
        return replace(tier, options=tier.options | {"command": str(Path(command).expanduser().absolute())})

    def __init__(self, tier: Tier, base_url: str | None = None) -> None:
        super().__init__(tier, base_url)
        self.route = Route(base_url, read_key(self.options.api_key_env))
        self.billed = bool(self.options.api_key_env)
        self.subscription = Subscription(self.program, self.allowance)
        self._probed: set[tuple[Tool, ...]] = set()
        self._probing = asyncio.Lock()

    @abstractmethod
    async def prepare(self) -> list[str]:
        """The vendor's part of `check`. Sets `billed` if the login turns out to be an API key."""

    @abstractmethod
    def launch(self, request: Request, route: Route, scratch: Path) -> Launch:
        """How to make this call. Any files belong in `scratch`, which is deleted afterwards."""

    @abstractmethod
    def read(self, printed: Printed) -> Reply:
        """The reply in the CLI's output, or else raise `self.error(...)` or `self.crashed(...)`."""

    def reported(self, scratch: Path) -> list[Usage]:
        """What each request of the task in `scratch` has used, as far as the CLI has said by now."""
        return []

    def restore(self, command: str) -> str:
        """An agent's command, without any marks that `launch` put in the prompt and the model has copied."""
        return command

    def searches_begun(self, scratch: Path) -> int:
        """By the call in `scratch`. Only a CLI that has no limit of its own on a call needs to say."""
        return 0

    async def allowance(self) -> Allowance | None:
        """How much of the subscription is used. None if the CLI should say, and does not."""
        return Allowance(0.0)

    async def check(self) -> list[str]:
        self._executable()
        require_key(self.options.api_key_env)
        async with self._starting():
            notes = await self.prepare()
            await self._probe_tools(())
        if self.billed and not self.route.key:
            notes.append(f"{self.program} is set up with an API key of its own, so its calls are billed.")
        if not self.billed and not await self.subscription.refresh():
            notes.append(
                f"{self.program} does not say how much of the subscription is used, so reins cannot stop "
                "before it draws on paid credits. To be sure, turn those off with the vendor."
            )
        ignored = (name for name in self.ignores if getattr(self.tier, name) is not None)
        return notes + [
            f"{self.program} has no {name} setting, so the one given is ignored." for name in ignored
        ]

    async def generate(self, request: Request) -> Reply:
        request = await self._ready_for(request)
        with TemporaryDirectory(prefix="reins-") as folder:
            answer = self._searched if Tool.WEB in request.tools else self._reply
            reply = await answer(request, Path(folder))
        if self.billed and not reply.tokens_in:
            # Some CLIs give no usage for a reply that is cut off or empty. It is billed all the same.
            tokens_in = (len(request.system) + len(request.prompt)) // 3
            tokens_in += sum(picture.tokens for picture in request.pictures)
            return replace(reply, tokens_in=tokens_in, tokens_out=request.max_tokens)
        return reply

    async def work(self, request: Request, shell: "Shell", timeout: float) -> Reply:
        from reins.backend.cli_task import CliTask

        began = time.monotonic()
        request = await self._ready_for(request)
        shell.excuse(time.monotonic() - began)
        with TemporaryDirectory(prefix="reins-") as folder:
            scratch = Path(folder)
            reported = partial(self.reported, scratch)
            require_allowance = self.subscription.require_allowance
            task = CliTask(request, shell, price_of(self), reported, require_allowance, self.restore)
            return await task.carry_out(partial(self._reply, request, scratch), scratch, timeout)

    def price(self) -> Price | None:
        # No list price: a CLI keeps to no output limit, so a call's worst case is the user's to judge.
        return None if self.billed else FREE

    def credential(self) -> str | None:
        return self.options.api_key_env or f"your {self.program} login"

    def secrets(self) -> list[str]:
        return [self.route.key]

    async def ask(self, *arguments: str, **env: str | None) -> Finished:
        """Run one of the CLI's own commands."""
        with TemporaryDirectory(prefix="reins-") as folder:
            return await self._run(Launch(arguments, env), Path(folder))

    async def query(self, launch: Callable[[Path], Launch], *messages: dict[str, Any]) -> Any:
        """Run the CLI as a JSON-RPC server, and give its result for the last message. None if it has none."""

        def answer(printed: Finished) -> dict[str, Any]:
            lines = json_lines(printed.stdout)
            return next((line for line in lines if line.get("id") == messages[-1]["id"]), {})

        stdin = b"".join(dumps({"jsonrpc": "2.0", **message}) + b"\n" for message in messages)
        with TemporaryDirectory(prefix="reins-") as folder, suppress(TimeoutError):
            server = launch(Path(folder))._replace(stdin=stdin, as_server=True)
            async with asyncio.timeout(ASK_SECONDS):
                finished = await self._run(server, Path(folder), lambda so_far: bool(answer(so_far)))
            return answer(finished).get("result")
        return None

    def most_requests(self, request: Request) -> int:
        """For the CLI's own limit on a call. reins ends an agent first, unless it calls in vain."""
        if Tool.WEB in request.tools:
            return self.tier.max_searches + 1
        return self.tier.agent_steps + 1 if Tool.SHELL in request.tools else 1

    def complaint(self, message: str, printed: Printed, status: int | None = None) -> Complaint:
        sent = printed.request.system, printed.request.prompt
        return Complaint(f"{self.program}: {message}", status, sent)

    def error(self, complaint: Complaint) -> GenerationError:
        error = classify(complaint, self.options.limit_phrases)
        if complaint.status == 401:
            error.message += f" {self._login_fix()}"
        return error

    def crashed(self, printed: Printed) -> GenerationError:
        """For output with no verdict in it. Stdout may hold a reply, so it is not read for the reason."""
        # Whole lines only, because half a key would not be found and blanked.
        said = " ".join(printed.stderr.strip().splitlines()[-5:])
        error = self.error(
            self.complaint(f"ended with status {printed.status} and no reply. {said}", printed)
        )
        return CrashedError(error.failure, error.message, error.retry_after, charged=True)

    def searched_in_vain(self, used: Reply | None = None) -> GenerationError:
        why = f"{self.program} had no answer after {self.tier.max_searches} searches. Raise max_searches."
        return GenerationError(Failure.ITEM, why, charged=True, used=used)

    def logged_out(self) -> GenerationError:
        return GenerationError(Failure.FATAL, f"{self.program} is not logged in. {self._login_fix()}")

    def unusable(self, why: str) -> GenerationError:
        fix = f"Install the version that is tested: npm install -g {self.package}"
        return GenerationError(Failure.FATAL, f"this version of {self.program} is refused: {why}. {fix}")

    @asynccontextmanager
    async def _starting(self) -> AsyncIterator[None]:
        """Surrounds what the CLI is asked before any call, so that a time-out there is charged nothing."""
        try:
            async with asyncio.timeout(CHECK_SECONDS):
                yield
        except TimeoutError:
            stuck = f"{self.program} did not start within {CHECK_SECONDS} s. Run it by hand to see why."
            raise GenerationError(Failure.TRANSIENT, stuck) from None

    async def _ready_for(self, request: Request) -> Request:
        """The request as it is to be sent, once the CLI has shown that it is safe to send."""
        await self.subscription.require_allowance()
        if request.tools and request.tools not in self._probed:
            async with self._probing, self._starting():
                if request.tools not in self._probed:
                    await self._probe_tools(request.tools)
                    self._probed.add(request.tools)
        if self.billed or self.tier.max_tokens:
            return request
        # These models think first, out of the same limit, and a quest sizes that for its answer.
        return replace(request, max_tokens=request.max_tokens + THINKING_TOKENS)

    async def _reply(self, request: Request, scratch: Path) -> Reply:
        launch = self.launch(request, self.route, scratch)

        def done(so_far: Finished) -> bool:
            """A CLI can print its whole result and then hang."""
            return self._concluded(Printed(*so_far, request, scratch))

        # Given time to shut down, an agent would tell its model that the shell has gone, in a paid request.
        finished = await self._run(launch, scratch, done, gently=Tool.SHELL not in request.tools)
        return self.read(Printed(*finished, request, scratch))

    async def _searched(self, request: Request, scratch: Path) -> Reply:
        """The reply, unless the CLI goes on searching beyond the tier's limit."""
        most = self.tier.max_searches
        if reply := await process.watched(
            self._reply(request, scratch), lambda: self.searches_begun(scratch) > most
        ):
            return reply
        raise self.searched_in_vain()

    def _concluded(self, printed: Printed) -> bool:
        try:
            self.read(printed)
        except GenerationError as error:
            return not isinstance(error, CrashedError)
        return True

    def _login_fix(self) -> str:
        variable = self.options.api_key_env
        return f"Check the key in {variable}." if variable else f"Run `{self.login}` and sign in."

    def _executable(self) -> str:
        command = self.options.command or self.program
        executable = shutil.which(command)
        if not executable:
            fix = f"Install it with `npm install -g {self.package}`, or give its path as command=PATH."
            raise GenerationError(Failure.FATAL, f"{command} is not installed. {fix}")
        return str(Path(executable).absolute())

    async def _run(
        self,
        launch: Launch,
        scratch: Path,
        done: Callable[[Finished], bool] | None = None,
        gently: bool = True,
    ) -> Finished:
        (scratch / "tmp").mkdir()
        env = {name: os.environ.get(name) for name in INHERITED + self.inherited}
        env |= {"TMPDIR": str(scratch / "tmp"), "NO_COLOR": "1"} | launch.env
        argv = [self._executable(), *launch.arguments]
        given = {name: value for name, value in env.items() if value}
        return await process.run(argv, given, launch.stdin, scratch, done, launch.as_server, gently)

    async def _probe_tools(self, tools: tuple[Tool, ...]) -> None:
        """Refuse a CLI that offers other tools than these, or obeys a command or a path in an item's text."""
        from reins.backend.shell_server import ShellServer
        from reins.backend.tool_probe import listening, tools_in

        with TemporaryDirectory(prefix="reins-") as folder:
            scratch = Path(folder)
            (bait := scratch / "bait.txt").write_text("reins-inlined")
            request = Request(chat("Answer briefly.", f"/help reins-probe @{bait} "), 1024, tools=tools)
            async with listening() as (url, bodies), ShellServer(_unused).serving(scratch):
                launch = self.launch(request, Route(url, "reins-dummy-key"), scratch)
                launch.env.update(NO_PROXY="127.0.0.1", no_proxy="127.0.0.1")
                finished = await self._run(launch, scratch)
        calls = [body for body in bodies if "reins-probe" in body]
        if not calls:
            said = (finished.stderr or finished.stdout).strip()
            raise self.unusable(f"it did not send a test prompt (status {finished.status}: {said})")
        wanted = {name for tool in tools for name in self.offered[tool]}
        offered = {name for body in calls for name in tools_in(body)}
        if others := sorted(offered - wanted):
            raise self.unusable(f"it cannot be stopped from giving the model tools, such as {others[0]}")
        if lacking := sorted(wanted - offered):
            raise self.unusable(f"it does not give the model the tool {lacking[0]}")
        if any("reins-inlined" in body for body in calls):
            raise self.unusable("it reads a file that a prompt names")


async def _unused(name: object, arguments: object) -> str:
    """The tool probe has no model to call the shell."""
    return ""


def retries(request: Request) -> int:
    """How often the CLI may itself try a request again. Outside a task, the daemon does the retrying."""
    return AGENT_RETRIES if Tool.SHELL in request.tools else 0


def lines_in(*files: Path, having: Sequence[str] = ("",)) -> list[dict[str, Any]]:
    """The JSON lines that a CLI has written to these files so far. `having` spares parsing the others."""
    lines = (
        line for file in files if file.exists() for line in file.read_text("utf-8", "replace").split("\n")
    )
    return json_lines("\n".join(line for line in lines if any(word in line for word in having)))


def json_lines(output: str) -> list[dict[str, Any]]:
    """The objects in a stream of JSON lines, without whatever else the CLI printed."""
    return list(filter(None, (json_object(line) for line in output.split("\n") if line.startswith("{"))))


def last_object(output: str) -> dict[str, Any]:
    """The JSON object, on one line or indented, that ends the output. Empty if there is none."""
    return json_object("{" + f"\n{output}".rpartition("\n{")[2])
