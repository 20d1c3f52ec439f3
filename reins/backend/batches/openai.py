"""OpenAI's Batch API, which other servers copy: a file is uploaded, and two files come back."""

from collections.abc import Collection
from typing import IO

import wreq

from reins.backend.batches.api import (
    MB,
    BatchApi,
    BatchResult,
    BatchStatus,
    after_last,
    id_in,
    segment,
    unknown_state,
)
from reins.backend.batches.transfers import LONGEST, blocks_of, size_of, streamed
from reins.backend.chat import Body, read_completion, reports_error
from reins.backend.complaints import Complaint
from reins.backend.failures import classify
from reins.backend.replies import Output
from reins.core.generation import Failure, GenerationError

ENDPOINT = "/v1/chat/completions"
_RUNNING = ("validating", "in_progress", "finalizing", "cancelling")
_ENDED = ("completed", "expired", "cancelled", "failed")
_NEVER_RAN = ("batch_expired", "batch_cancelled")
_FULL = ("token_limit_exceeded", "request_limit_exceeded")


class OpenAIBatches(BatchApi):
    """The `mark` is the uploaded file's id, by which a batch is also found again."""

    most_requests = 50_000
    most_bytes = largest_request = 195 * MB

    def row(self, id: str, body: bytes) -> bytes:
        return b'{"custom_id":"%b","method":"POST","url":"%b","body":%b}\n' % (
            id.encode(),
            ENDPOINT.encode(),
            body,
        )

    async def prepare(self, name: str, rows: IO[bytes]) -> str:
        size = size_of(rows)
        file = wreq.Part("file", streamed(blocks_of(rows, size)), f"{name}.jsonl", "application/jsonl", size)
        form = wreq.Multipart(wreq.Part("purpose", "batch"), file)
        return id_in((await self.server.exchange("POST", "/files", LONGEST, multipart=form)).json())

    async def create(self, name: str, mark: str, rows: IO[bytes]) -> str:
        asked = {"input_file_id": mark, "endpoint": ENDPOINT, "completion_window": "24h"}
        return id_in(await self.server.json("POST", "/batches", asked | {"metadata": {"reins": name}}))

    async def find(self, name: str, mark: str, requests: int, others: Collection[str]) -> str | None:
        async for page in self.pages("/batches", {"limit": 100}, after_last("after")):
            for batch in page["data"]:
                if batch.get("input_file_id") == mark:
                    return str(batch["id"])
        return None

    async def poll(self, handle: str, requests: int) -> BatchStatus:
        batch = await self.server.json("GET", f"/batches/{segment(handle)}")
        if (state := batch.get("status")) not in (*_RUNNING, *_ENDED):
            raise unknown_state(state)
        answered = (batch.get("request_counts") or {}).get("completed") or 0
        files = tuple(filter(None, (batch.get("output_file_id"), batch.get("error_file_id"))))
        rejection = _rejection(batch) if state == "failed" else None
        return BatchStatus(state, state in _ENDED, answered, state == "validating", rejection, files)

    async def cancel(self, handle: str) -> None:
        await self.server.json("POST", f"/batches/{segment(handle)}/cancel")

    async def download(self, file: str, into: IO[bytes]) -> None:
        await self.server.download(f"/files/{segment(file)}/content", into)

    def result_in(self, line: Body) -> BatchResult:
        id = line["custom_id"]
        match line:
            case {"error": {"code": code}} | {"response": {"body": {"error": {"code": code}}}} if (
                code in _NEVER_RAN
            ):
                return BatchResult(id)
            case {"response": {"body": dict(body)} as response}:
                status = response.get("status_code") or 200
                return BatchResult(id, 500 if status == 200 and reports_error(body) else status, body)
        return BatchResult(id, 500, {"error": line.get("error")})

    def output_in(self, body: Body) -> Output:
        return read_completion(body)

    async def delete_upload(self, name: str, mark: str) -> None:
        files = [mark] if mark else []
        if not mark:
            async for page in self.pages("/files", {"purpose": "batch"}, after_last("after")):
                files += [file["id"] for file in page["data"] if file.get("filename") == f"{name}.jsonl"]
        for file in files:
            await self.server.delete(f"/files/{segment(file)}")

    async def delete_results(self, standing: BatchStatus) -> None:
        for file in standing.files:
            await self.server.delete(f"/files/{segment(file)}")


def _rejection(batch: Body) -> GenerationError:
    first, *_ = (batch.get("errors") or {}).get("data") or [{}]
    said = f"{first.get('message') or 'no reason was given.'} [{first.get('code')}]"
    return (
        GenerationError(Failure.THROTTLED, said) if first.get("code") in _FULL else classify(Complaint(said))
    )
