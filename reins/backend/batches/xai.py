"""xAI's Batch API: an empty batch is made, requests are added to it, and it has counters for a state."""

import asyncio
from collections.abc import Collection, Iterator
from typing import IO

from reins.backend.batches.api import (
    MB,
    BatchApi,
    BatchResult,
    BatchStatus,
    by_token,
    id_in,
    rows_of,
    segment,
)
from reins.backend.chat import Body, read_completion
from reins.backend.complaints import Complaint
from reins.backend.failures import classify
from reins.backend.replies import Output
from reins.core.codec import dumps
from reins.core.generation import GenerationError

PIECE, PIECE_BYTES = 500, 4 * MB  # in one addition
PAUSE = 0.03  # seconds between additions, of which it takes 1,000 in 30 s
_NEVER_RAN = r"^\W*(request )?(was )?(cancell?ed|expired)\b"


class XAIBatches(BatchApi):
    """The `mark` is the empty batch's handle, so it is known before anything can be billed."""

    most_requests = 50_000
    most_bytes = 195 * MB
    largest_request = 24 * MB
    may_overrun = True

    def row(self, id: str, body: bytes) -> bytes:
        return b'{"batch_request_id":"%b","batch_request":{"chat_get_completion":%b}}\n' % (id.encode(), body)

    async def prepare(self, name: str, rows: IO[bytes]) -> str:
        return id_in(await self.server.json("POST", "/batches", {"name": name}), "batch_id")

    async def create(self, name: str, mark: str, rows: IO[bytes]) -> str:
        for added, piece in enumerate(_pieces(rows)):
            body = b'{"batch_requests":[%b]}' % b",".join(piece)
            await asyncio.sleep(PAUSE if added else 0)
            try:
                await self.server.upload(f"/batches/{segment(mark)}/requests", [body], len(body))
            except GenerationError as error:
                error.charged |= added > 0
                raise
        return mark

    async def find(self, name: str, mark: str, requests: int, others: Collection[str]) -> str | None:
        batch = await self.server.json("GET", f"/batches/{segment(mark)}")
        return mark if batch["state"].get("num_requests") else None

    async def poll(self, handle: str, requests: int) -> BatchStatus:
        batch = await self.server.json("GET", f"/batches/{segment(handle)}")
        arrived, pending, answered = (
            batch["state"].get(f"num_{n}", 0) for n in ("requests", "pending", "success")
        )
        if batch.get("cancel_time"):
            why = batch.get("cancel_by_xai_message")
            rejection = classify(Complaint(why)) if why else None
            return BatchStatus("cancelled", True, answered, False, rejection, (handle,), pending > 0, pending)
        if pending:
            return BatchStatus("running", False, answered)
        # Nothing is pending either while it has yet to count what was added.
        return BatchStatus("ended", True, answered, files=(handle,), unsure=arrived < requests)

    async def cancel(self, handle: str) -> None:
        await self.server.json("POST", f"/batches/{segment(handle)}:cancel", {})

    async def download(self, file: str, into: IO[bytes]) -> None:
        path, next_in = f"/batches/{segment(file)}/results", by_token("pagination_token", "pagination_token")
        async for page in self.pages(path, {"limit": 1000}, next_in):
            into.writelines(dumps(result) + b"\n" for result in page.get("results", ()))

    def result_in(self, line: Body) -> BatchResult:
        id = line["batch_request_id"]
        match line.get("batch_result") or line:
            case {"response": {"chat_get_completion": completion}}:
                return BatchResult(id, 200, completion)
            case {"error": {"message": str(said)} | str(said)} | {"error_message": str(said)}:
                is_unrun = Complaint(said).says(_NEVER_RAN)
                return BatchResult(id) if is_unrun else BatchResult(id, 500, {"error": said})
        return BatchResult(id)

    def output_in(self, body: Body) -> Output:
        return read_completion(body)


def _pieces(rows: IO[bytes]) -> Iterator[list[bytes]]:
    piece: list[bytes] = []
    size = 0
    for row in rows_of(rows):
        if piece and (len(piece) == PIECE or size + len(row) > PIECE_BYTES):
            yield piece
            piece, size = [], 0
        piece.append(row)
        size += len(row)
    yield piece
