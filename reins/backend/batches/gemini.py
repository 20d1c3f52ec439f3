"""Gemini's Batch API: a file is uploaded in two steps, and a job is a long-running operation."""

from collections.abc import Collection
from typing import IO
from urllib.parse import urlsplit

import orjson

from reins.backend.batches.api import (
    MB,
    BatchApi,
    BatchResult,
    BatchStatus,
    by_token,
    id_in,
    segment,
    unknown_state,
)
from reins.backend.batches.transfers import BRIEF, blocks_of, size_of
from reins.backend.chat import Body
from reins.backend.complaints import complaint_in
from reins.backend.confidence import tokens_in
from reins.backend.failures import classify
from reins.backend.replies import Output, Usage
from reins.core.codec import dumps

OFFICIAL = "https://generativelanguage.googleapis.com"
_RUNNING = ("unspecified", "queued", "pending", "running", "cancelling", "paused", "updating")
_ENDED = ("succeeded", "partially_succeeded", "failed", "cancelled", "expired")
_CANCELLED = 1
# Errors inside a job have gRPC's codes.
_STATUSES = {3: 400, 5: 404, 7: 403, 8: 429, 9: 400, 11: 400, 16: 401}


class GeminiBatches(BatchApi):
    """The uploaded file and the job both have the batch's name."""

    most_requests = 100_000  # it has no limit but that on bytes
    most_bytes = 1900 * MB
    largest_request = 20 * MB

    def root(self, url: str) -> str:
        return url.removesuffix("/v1beta")

    def headers(self) -> dict[str, str]:
        return {"x-goog-api-key": self.account.key}

    def row(self, id: str, body: bytes) -> bytes:
        return b'{"key":"%b","request":%b}\n' % (id.encode(), body)

    async def prepare(self, name: str, rows: IO[bytes]) -> str:
        size, file = size_of(rows), orjson.dumps({"file": {"name": f"files/{name}", "displayName": name}})
        start = {
            "X-Goog-Upload-Protocol": "resumable",
            "X-Goog-Upload-Command": "start",
            "X-Goog-Upload-Header-Content-Length": str(size),
            "X-Goog-Upload-Header-Content-Type": "application/jsonl",
        }
        started = await self.server.exchange("POST", "/upload/v1beta/files", BRIEF, start, body=file)
        session = urlsplit(started.headers["x-goog-upload-url"]).query  # the items go to no other host
        finish = {"X-Goog-Upload-Command": "upload, finalize", "X-Goog-Upload-Offset": "0"}
        path = f"/upload/v1beta/files?{session}"
        return id_in((await self.server.upload(path, blocks_of(rows, size), size, **finish))["file"], "name")

    async def create(self, name: str, mark: str, rows: IO[bytes]) -> str:
        path = f"/v1beta/models/{segment(self.account.model)}:batchGenerateContent"
        batch = {"displayName": name, "inputConfig": {"fileName": mark}}
        return _bare(id_in(await self.server.json("POST", path, {"batch": batch}), "name"))

    async def find(self, name: str, mark: str, requests: int, others: Collection[str]) -> str | None:
        async for page in self.pages(
            "/v1beta/batches", {"pageSize": 100}, by_token("nextPageToken", "pageToken")
        ):
            for job in page.get("operations", ()):
                if job["metadata"].get("displayName") == name:
                    return _bare(job["name"])
        return None

    async def poll(self, handle: str, requests: int) -> BatchStatus:
        job = await self.server.json("GET", f"/v1beta/batches/{segment(handle)}")
        about = job["metadata"]
        state = about.get("state", "unspecified").rpartition("_STATE_")[2].lower()
        if state not in (*_RUNNING, *_ENDED) and not job.get("done"):
            raise unknown_state(state)
        ended = state in _ENDED or bool(job.get("done"))
        answered = int(about.get("batchStats", {}).get("successfulRequestCount", 0))
        if file := (about.get("output") or job.get("response") or {}).get("responsesFile"):
            return BatchStatus(state, ended, answered, files=(_bare(file),))
        if state not in ("failed", "cancelled", "expired"):
            return BatchStatus(state, ended, answered)
        error = job.get("error") or {"message": "no reason was given."}
        rejection = classify(complaint_in(dumps(error), _status(error))) if state == "failed" else None
        return BatchStatus(state, True, rejection=rejection, withheld=answered)

    async def cancel(self, handle: str) -> None:
        await self.server.json("POST", f"/v1beta/batches/{segment(handle)}:cancel")

    async def download(self, file: str, into: IO[bytes]) -> None:
        await self.server.download(f"/download/v1beta/files/{segment(file)}:download?alt=media", into)

    def result_in(self, line: Body) -> BatchResult:
        if response := line.get("response"):
            return BatchResult(line["key"], 200, response)
        error = line.get("error") or line.get("status") or {}
        if error.get("code") == _CANCELLED:
            return BatchResult(line["key"])
        return BatchResult(line["key"], _status(error), {"error": error})

    def output_in(self, body: Body) -> Output:
        counts, (candidate, *_) = body["usageMetadata"], body.get("candidates") or [{}]
        thinking, cached = counts.get("thoughtsTokenCount", 0), counts.get("cachedContentTokenCount", 0)
        tokens_out = counts.get("candidatesTokenCount", 0) + thinking
        usage = Usage(counts.get("promptTokenCount", 0), tokens_out, cached, thinking=thinking)
        parts = candidate.get("content", {}).get("parts", ())
        text, thought = (
            "".join(part.get("text", "") for part in parts if bool(part.get("thought")) is is_thought)
            for is_thought in (False, True)
        )
        blocked = body.get("promptFeedback", {}).get("blockReason", "")
        chosen = candidate.get("logprobsResult", {}).get("chosenCandidates")
        tokens = tokens_in(chosen, "logProbability", missing=0.0) if chosen else ()
        return Output(text, candidate.get("finishReason"), usage, thought, blocked, tokens)

    async def delete_upload(self, name: str, mark: str) -> None:
        # Google answers for a file that is gone as for one that is someone else's.
        await self.server.delete(f"/v1beta/files/{segment(_bare(mark or name))}", gone=(403, 404))


def _bare(name: str) -> str:
    return name.rpartition("/")[2]


def _status(error: Body) -> int:
    code = error.get("code", 500)
    return int(code) if code >= 400 else _STATUSES.get(code, 500)
