"""Anthropic's Message Batches: the requests go with the creation, and a batch can be given no label."""

from collections.abc import Collection
from itertools import chain
from typing import IO

from reins.backend.batches.api import (
    MB,
    BatchApi,
    BatchResult,
    BatchStatus,
    UndecidedError,
    after_last,
    id_in,
    segment,
    unknown_state,
)
from reins.backend.batches.transfers import blocks_of, size_of
from reins.backend.chat import Body
from reins.backend.replies import Output, Usage
from reins.backend.wire import json_object
from reins.core.codec import dumps

OFFICIAL = "https://api.anthropic.com"
BATCHES = "/v1/messages/batches"
_STATUSES = {
    "invalid_request_error": 400,
    "authentication_error": 401,
    "billing_error": 402,
    "permission_error": 403,
    "not_found_error": 404,
    "request_too_large": 413,
    "rate_limit_error": 429,
}


class AnthropicBatches(BatchApi):
    """The `mark` is the newest batch before this one. Only its results can prove that a later one is ours."""

    most_requests = 100_000
    most_bytes = 240 * MB
    largest_request = 32 * MB

    def root(self, url: str) -> str:
        return url.removesuffix("/messages").removesuffix("/v1")

    def headers(self) -> dict[str, str]:
        return {"x-api-key": self.account.key, "anthropic-version": "2023-06-01"}

    def row(self, id: str, body: bytes) -> bytes:
        return b'{"custom_id":"%b","params":%b}\n' % (id.encode(), body)

    async def prepare(self, name: str, rows: IO[bytes]) -> str:
        newest = (await self.server.json("GET", f"{BATCHES}?limit=1"))["data"]
        return str(newest[0]["id"]) if newest else ""

    async def create(self, name: str, mark: str, rows: IO[bytes]) -> str:
        head, size, tail = b'{"requests":[', size_of(rows) - 1, b"]}"
        listed = (block.replace(b"\n", b",") for block in blocks_of(rows, size))
        body = chain([head], listed, [tail])
        return id_in(await self.server.upload(BATCHES, body, len(head) + size + len(tail)))

    async def find(self, name: str, mark: str, requests: int, others: Collection[str]) -> str | None:
        alike = [
            batch
            for batch in await self._since(mark)
            if sum(batch["request_counts"].values()) == requests and batch["id"] not in others
        ]
        ended = [batch for batch in alike if batch["processing_status"] == "ended"]
        for batch in filter(lambda batch: not batch.get("archived_at"), ended):
            first = json_object(await self.server.first_line(f"{BATCHES}/{segment(batch['id'])}/results"))
            if first["custom_id"].startswith(name):
                return str(batch["id"])
        if len(ended) < len(alike):
            raise UndecidedError
        return None

    async def poll(self, handle: str, requests: int) -> BatchStatus:
        batch = await self.server.json("GET", f"{BATCHES}/{segment(handle)}")
        if (state := batch.get("processing_status")) not in ("in_progress", "canceling", "ended"):
            raise unknown_state(state)
        return BatchStatus(state, state == "ended", batch["request_counts"]["succeeded"], files=(handle,))

    async def cancel(self, handle: str) -> None:
        await self.server.json("POST", f"{BATCHES}/{segment(handle)}/cancel")

    async def download(self, file: str, into: IO[bytes]) -> None:
        await self.server.download(f"{BATCHES}/{segment(file)}/results", into)

    def result_in(self, line: Body) -> BatchResult:
        id = line["custom_id"]
        match line["result"]:
            case {"type": "succeeded", "message": message}:
                return BatchResult(id, 200, message)
            case {"type": "canceled" | "expired"}:
                return BatchResult(id)
            case {"error": {"error": dict(error)} | dict(error)}:
                return BatchResult(id, _STATUSES.get(error.get("type", ""), 500), {"error": error})
        return BatchResult(id, 500, line["result"])

    def output_in(self, body: Body) -> Output:
        blocks, counts, reason = body["content"], body["usage"], body.get("stop_reason")
        cached, written = (counts.get(f"cache_{kind}_input_tokens") or 0 for kind in ("read", "creation"))
        usage = Usage(counts["input_tokens"] + cached + written, counts["output_tokens"], cached, written)
        # For older models, the schema is asked for as a tool.
        if reason == "tool_use" and (calls := [block for block in blocks if block["type"] == "tool_use"]):
            return Output(dumps(calls[0]["input"]).decode(), "stop", usage)
        text, thinking = ("".join(block.get(kind, "") for block in blocks) for kind in ("text", "thinking"))
        return Output(text, reason, usage, thinking)

    async def _since(self, mark: str) -> list[Body]:
        batches: list[Body] = []
        async for page in self.pages(BATCHES, {"limit": 100}, after_last("after_id")):
            for batch in page["data"]:
                if batch["id"] == mark:
                    return batches
                batches.append(batch)
        return batches
