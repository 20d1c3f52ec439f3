"""See what a CLI would send, by letting it call a server of our own on loopback.

Flags change their meaning between versions, so only the request itself shows which tools a CLI offers.
"""

from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from typing import Any

from aiohttp import web

from reins.backend.wire import loads


@asynccontextmanager
async def listening() -> AsyncIterator[tuple[str, list[str]]]:
    """A URL that refuses every request, and the bodies that it has been sent so far."""
    bodies: list[str] = []

    async def refuse(request: web.BaseRequest) -> web.Response:
        bodies.append(await request.text())
        return web.json_response({"error": {"message": "This was only a probe."}}, status=400)

    runner = web.ServerRunner(web.Server(refuse, access_log=None))
    await runner.setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        yield f"http://127.0.0.1:{runner.addresses[0][1]}", bodies
    finally:
        await runner.cleanup()


def tools_in(body: str) -> set[str]:
    """The names of the tools that a request offers. One with no name, such as a vendor's own, is its type."""
    return {name for tool in _tools(loads(body)) for name in _names(tool)}


def _tools(value: Any) -> Iterator[Any]:
    """At any depth, since codex puts its tools among the messages."""
    if isinstance(value, dict):
        yield from value.get("tools") or ()
        value = [part for name, part in value.items() if name != "tools"]
    if isinstance(value, list):
        for part in value:
            yield from _tools(part)


def _names(tool: Any) -> list[str]:
    match tool:
        case {"functionDeclarations": list(group), **rest}:
            return [*map(str, rest), *(name for each in group for name in _names(each))]
        case {"type": "namespace", "name": namespace, "tools": list(group)}:
            return [f"{namespace}.{name}" for each in group for name in _names(each)]
        case {"name": name} | {"function": {"name": name}} | {"type": name}:
            return [str(name)]
    return list(tool) if isinstance(tool, dict) and tool else [str(tool)]
